"""Proposition 2.1: outside the clusters, unlabeled rows do not change the rate in n."""

import numpy as np
from scipy.special import ndtr

import levelvote as lv
from benches.theorems import report

POPULATION = lv.datasets.blobs(noise=0.1, clutter=0.5)
LABELS = np.array([50, 100, 200, 400, 800, 1600])
UNLABELED = np.array([2000, 8000, 32_000])
WAVES, FREQUENCY = 64, 5


def random_regression(rng):
    """The population's regression function in the clusters, and a random smooth one elsewhere."""
    waves, phases = rng.normal(0, FREQUENCY, (2, WAVES)), rng.uniform(0, 2 * np.pi, WAVES)

    def regression(X):
        field = np.cos(X @ waves + phases).sum(axis=1) * np.sqrt(2 / WAVES)
        return np.where(POPULATION.clusters(X) >= 0, POPULATION.regression(X), ndtr(2 * field))

    return regression


def simulate(seed):
    """The excess risk outside the clusters; shape (unlabeled counts, label counts)."""
    rng = np.random.default_rng(seed)
    regression = random_regression(rng)
    labeled, unlabeled, test = (
        POPULATION.sample(count, random_state=rng).X for count in (LABELS[-1], UNLABELED[-1], 4000)
    )
    y = (rng.random(len(labeled)) < regression(labeled)).astype(int)
    truth, outside = regression(test), POPULATION.clusters(test) < 0
    model = lv.LevelSetClassifier(log_level=POPULATION.log_level, outside="spread")
    risks = np.empty((len(UNLABELED), len(LABELS)))
    for row, m in enumerate(UNLABELED):
        for column, n in enumerate(LABELS):
            model.fit(np.r_[labeled[:n], unlabeled[:m]], np.r_[y[:n], np.full(m, -1)])
            risks[row, column] = lv.metrics.cluster_excess_risk(model.predict(test), truth, outside)
    return risks


def run():
    figure, (ax,) = report.panels(1)
    runs = np.array([simulate(seed) for seed in range(10)])
    rows = []
    for m, risks in zip(UNLABELED, runs.swapaxes(0, 1), strict=True):
        report.draw_means(ax, LABELS, risks, label=f"m = {m:,}")
        rows.append([f"{m:,}", report.mean(risks[:, -1]), report.slope(np.log(LABELS), risks)])
    ax.set(xlabel="labels n", ylabel="excess risk outside the clusters", xscale="log", yscale="log")
    ax.legend(frameon=False)
    report.print_table(["m", f"Risk outside at n = {LABELS[-1]:,}", "Its slope in log n"], rows)
    return figure
