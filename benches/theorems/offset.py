"""Theorem 5.1: the offset makes the estimated level set consistent from inside."""

import numpy as np

from benches.theorems import report
from benches.theorems.procedure import NARROW, fixed_level
from levelvote import datasets

CASES = {
    f"{generator.__name__}, bandwidth x {factor:g}": (generator(), factor)
    for factor in (NARROW, 1)
    for generator in (datasets.blobs, datasets.moons)
}
UNLABELED = np.array([1000, 4000, 16_000, 64_000, 256_000])
PROBES = 50_000


def simulate(population, bandwidth_factor, n_unlabeled, seed):
    """The measures of the symmetric difference and of its outer part: with the offset, without."""
    rng = np.random.default_rng([n_unlabeled, seed])
    X = population.sample(n_unlabeled, random_state=rng).X
    # The theorem is about step 1, so the later steps are off.
    model = fixed_level(population, n_unlabeled, bandwidth_factor, clipping=0, min_measure=0).fit(X)
    probes = rng.random((PROBES, population.n_features))
    inside, log_density = population.clusters(probes) >= 0, model.score_samples(probes)
    estimates = log_density >= model.log_threshold_, log_density >= model.log_level_
    return [[np.mean(kept != inside), np.mean(kept & ~inside)] for kept in estimates]


def run():
    figure, axes = report.panels(len(CASES))
    rows = []
    for ax, (name, (population, factor)) in zip(axes, CASES.items(), strict=True):
        n_runs = 12 if factor == NARROW else 4  # a wide kernel is slower, and far less noisy
        runs = np.array(
            [[simulate(population, factor, m, seed) for m in UNLABELED] for seed in range(n_runs)]
        )
        rows.append([name])
        for variant, offset in enumerate(["offset", "no offset"]):
            for part, (what, line) in enumerate([("difference", "-"), ("included", "--")]):
                measures = runs[:, :, variant, part]
                style = {"color": f"C{variant}", "linestyle": line, "label": f"{offset}: {what}"}
                report.draw_means(ax, UNLABELED, measures, **style)
                rows[-1].append(report.slope(np.log(UNLABELED), measures))
        ax.set(title=name, xlabel="unlabeled rows m", xscale="log", yscale="log")
    axes[0].set_ylabel("Lebesgue measure")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    header = ["Offset: difference", "included", "No offset: difference", "included"]
    report.print_table(["Slopes in log m", *header], rows)
    return figure
