"""Theorem 3.1: in known clusters, the vote's risk falls exponentially and under the bound."""

import numpy as np

from benches.theorems import report
from benches.theorems.procedure import vote_risks
from levelvote import datasets, theory

CASES = {
    "4 blobs, 20% noise": datasets.blobs(noise=0.2),
    "moons in 8-D, 30% noise": datasets.moons(n_features=8, noise=0.3),
    "assumption false": datasets.mixed_blobs(noise=0.1),
}
LABELS = np.array([1, 10, 20, 40, 60, 80, 100, 120, 140, 160])


def simulate(population, label_counts, n_sets, n_batches):
    """The mean risk over `n_sets` label sets; shape (n_batches, label counts)."""
    risks = []
    for seed in range(n_batches):
        X, y, _ = population.sample(n_sets * max(label_counts), random_state=seed)
        risks.append(vote_risks(population, X, y, population.clusters(X), label_counts))
    return np.array(risks)


def run():
    figure, axes = report.panels(len(CASES))
    rows = []
    for ax, (name, population) in zip(axes, CASES.items(), strict=True):
        risks = simulate(population, LABELS, n_sets=2000, n_batches=10)
        bound = theory.known_cluster_bound(LABELS, population.margins)
        loose = theory.smallest_margin_bound(LABELS, population.margins)
        report.draw_means(ax, LABELS, risks, label="measured")
        ax.plot(LABELS, bound, "k--", label="equation 6")
        ax.plot(LABELS, loose, "k:", label="equation 7")
        ax.set(title=name, xlabel="labels n", yscale="log")
        under = f"{np.sum(risks.mean(axis=0) < bound)} of {len(LABELS)}"
        promised = f"{-(population.margins.min() ** 2) / 2:.3f}"
        last = report.mean(risks[:, -1]), f"{bound[-1]:.2g}"
        rows.append([name, under, *last, report.slope(LABELS, risks), promised])
    axes[0].set_ylabel("cluster excess risk")
    axes[0].legend(frameon=False)
    header = ["Case", "n under the bound", f"Risk at n = {LABELS[-1]}", "Bound there"]
    report.print_table([*header, "Log risk per label", "The bound's"], rows)
    return figure
