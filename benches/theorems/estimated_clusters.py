"""Theorem 4.1: in estimated clusters, the risk falls exponentially in n to a floor set by m."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from benches.theorems import report
from benches.theorems.procedure import fixed_level, vote_risks
from levelvote import datasets, metrics

POPULATION = datasets.rings(3, noise=0.1)
LABELS = np.array([1, 5, 10, 20, 30, 40, 60, 80, 100, 150, 200])
UNLABELED = np.array([16_000, 64_000, 256_000, 1_024_000])
NEIGHBORS = np.array([1, 3, 5, 7, 9, 13, 17, 25])


def simulate(population, n_unlabeled, label_counts, n_sets, seed):
    """One estimate of the clusters: the risk for each number of labels, and then its floor.

    With pooled=False the clusters do not depend on the labels, so one fit serves all label sets.
    The floor is the risk when every vote is right.
    """
    rng = np.random.default_rng([n_unlabeled, seed])
    unlabeled = population.sample(n_unlabeled, random_state=rng).X
    X, y, truth = population.sample(n_sets * max(label_counts), random_state=rng)
    found = fixed_level(population, n_unlabeled).fit(unlabeled).explain(X).cluster
    floor = vote_risks(population, X, truth, found, [len(X)])
    return vote_risks(population, X, y, found, label_counts) + floor


def neighbor_risks(population, label_counts, n_runs):
    """The risk of k-NN on the labels alone, with the k that is best on the test rows for each n."""
    risks = np.empty((n_runs, len(label_counts), len(NEIGHBORS)))
    for seed in range(n_runs):
        X, y, _ = population.sample(max(label_counts) + 2000, random_state=seed)
        test = X[-2000:]
        truth = population.regression(test), population.clusters(test)
        for place, n in enumerate(label_counts):
            search = NearestNeighbors(n_neighbors=min(n, NEIGHBORS[-1])).fit(X[:n])
            votes = y[search.kneighbors(test, return_distance=False)]
            answers = [votes[:, :k].mean(axis=1) > 0.5 for k in NEIGHBORS]
            risks[seed, place] = [metrics.cluster_excess_risk(each, *truth) for each in answers]
    return risks[:, np.arange(len(label_counts)), risks.mean(axis=0).argmin(axis=1)]


def run():
    figure, (whole, above, lowest) = report.panels(3)
    early = LABELS <= 80  # later, the label sets that still err are too few to count
    shown = np.isin(LABELS, [20, 40, 100, 200])
    floors, rows = [], []
    for m in UNLABELED:
        runs = np.array([simulate(POPULATION, m, LABELS, 500, seed) for seed in range(5)])
        risks, floor = runs[:, :-1], runs[:, -1]
        excess = (risks - floor[:, None])[:, early]
        report.draw_means(whole, LABELS, risks, label=f"m = {m:,}")
        report.draw_means(above, LABELS[early], excess)
        floors.append(floor)
        means = map(report.mean, [*risks.T[shown], floor])
        rows.append([f"m = {m:,}", *means, report.slope(LABELS[early], excess)])
    supervised = neighbor_risks(POPULATION, LABELS, n_runs=60)
    report.draw_means(whole, LABELS, supervised, color="k", label="tuned k-NN")
    decay = report.slope(LABELS[early], supervised[:, early])
    rows.append(["Tuned k-NN", *map(report.mean, supervised.T[shown]), "", decay])
    header = ["Risk", *(f"n = {n}" for n in LABELS[shown]), "Floor", "Log excess per label"]
    report.print_table(header, rows)

    floors = np.transpose(floors)
    for first in (0, 1):
        slope = report.slope(np.log(UNLABELED[first:]), floors[:, first:])
        print(f"\nSlope of the floor in log m, from m = {UNLABELED[first]:,}: {slope}")
    report.draw_means(lowest, UNLABELED, floors, color="C4", label="measured")
    guide = floors[:, -1].mean() * (UNLABELED / UNLABELED[-1]) ** (-1 / 3)
    lowest.plot(UNLABELED, guide, "k--", label="slope -1/3 (not a bound)")
    whole.set(title="3 rings, 10% noise", xlabel="labels n", ylabel="cluster excess risk")
    above.set(title="the risk above the floor", xlabel="labels n")
    lowest.set(title="the floor", xlabel="unlabeled rows m", xscale="log")
    for ax in (whole, above, lowest):
        ax.set_yscale("log")
    whole.legend(frameon=False, fontsize="small", loc="lower left")
    lowest.legend(frameon=False)
    return figure
