"""Proposition 4.3: the chance of finding exactly the true clusters, with clipping and without."""

import numpy as np

from benches.theorems import report
from benches.theorems.procedure import fixed_level
from levelvote import datasets

UNLABELED = np.array([500, 1000, 2000, 4000, 8000, 16_000, 32_000, 64_000])
ADAPTIVE = {"schedule": "adaptive", "bandwidth": None, "separation": None}


class KnownDensity:
    """Stands in for a density estimate, and gives the truth."""

    def __init__(self, population):
        self.population = population

    def fit(self, X):
        return self

    def score_samples(self, X):
        with np.errstate(divide="ignore"):
            return np.log(self.population.density(X))


def vanishing_ribbon(m):
    """The clusters plus a ribbon of measure near m^(-2 alpha): still consistent from inside."""
    population = datasets.ribbon(m ** (-2 / 3))
    return population, {"density": KnownDensity(population)}


# For each m: the population, and how the classifier differs from `fixed_level`.
CASES = {
    "3 rings": lambda m: (datasets.rings(3), {}),
    "close pieces": lambda m: (datasets.close_pieces(), {}),
    "4 blobs, bandwidth x 1": lambda m: (datasets.blobs(), {"bandwidth_factor": 1}),
    "vanishing ribbon": vanishing_ribbon,
    "4 blobs, adaptive": lambda m: (datasets.blobs(), ADAPTIVE),
}


def recovers(true, found):
    """Whether true and found clusters meet one to one, with none of either left over."""
    both = (true >= 0) & (found >= 0)
    n_true, n_found = true.max() + 1, found.max() + 1
    meets = np.zeros((n_true, n_found), dtype=bool)
    meets[true[both], found[both]] = True
    return bool(np.all(meets.sum(axis=0) == 1) and np.all(meets.sum(axis=1) == 1))


def clusters_found(model, X):
    """Each row's cluster. Where the paper's constants pass nothing, there are none."""
    try:
        return model.fit(X).cluster_labels_
    except ValueError as error:
        if not str(error).startswith("Nothing can pass"):
            raise
        return np.full(len(X), -1)


def simulate(case, unlabeled_counts, n_runs, **options):
    """Whether the clusters were recovered; shape (n_runs, unlabeled counts)."""
    outcomes = np.empty((n_runs, len(unlabeled_counts)), dtype=bool)
    for place, m in enumerate(unlabeled_counts):
        population, settings = case(m)
        model = fixed_level(population, m, **settings | options)
        for seed in range(n_runs):
            X = population.sample(m, random_state=np.random.default_rng([m, seed])).X
            outcomes[seed, place] = recovers(population.clusters(X), clusters_found(model, X))
    return outcomes


def run():
    figure, axes = report.panels(len(CASES))
    figure.set_size_inches(13, 3.2)
    rows = []
    for ax, (name, case) in zip(axes, CASES.items(), strict=True):
        clipped, unclipped = (simulate(case, UNLABELED, 20, clipping=on) for on in (1, 0))
        report.draw_chances(ax, UNLABELED, clipped, label="clipping")
        report.draw_chances(ax, UNLABELED * 1.1, unclipped, label="no clipping", linestyle="--")
        ax.set(title=name, xlabel="unlabeled rows m", xscale="log", ylim=(-0.03, 1.03))
        counts = zip(clipped.sum(axis=0), unclipped.sum(axis=0), strict=True)
        rows.append([name, *(f"{first} / {second}" for first, second in counts)])
    axes[0].set_ylabel("chance of exact recovery")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    report.print_table(["Of 20, clipping / none", *(f"{m:,}" for m in UNLABELED)], rows)
    return figure
