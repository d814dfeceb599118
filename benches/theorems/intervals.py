"""Whether `error_bound` in `clusters_`, and `estimate_accuracy`'s interval, keep their levels."""

from itertools import product

import numpy as np
from sklearn.base import clone

import levelvote as lv
from benches.theorems import report

LEVELS = np.array([0.01, 0.05, 0.1, 0.2, 0.5])
# Votes err most where the classes are all but tied.
CLOSE_CALL = lv.datasets.blobs(noise=0.49)
CLEAR_CALL = lv.datasets.blobs(noise=0.1)
CLUTTERED = {"shapes": lv.datasets.shapes(clutter=0.3), "rings": lv.datasets.rings(3, clutter=0.5)}
MODELS = {
    "fixed level": lv.LevelSetClassifier(log_level=CLOSE_CALL.log_level, pooled=False),
    "chosen level": lv.LevelSetClassifier(),
    "cluster tree": lv.ClusterTreeClassifier(outside="reject"),
}


def label_sets(population, X, n_labels, n_sets):
    """Independent labels, each set on its own random rows of `X`."""
    rng, regression = np.random.default_rng(0), population.regression(X)
    for _ in range(n_sets):
        y, rows = np.full(len(X), -1), rng.choice(len(X), n_labels, replace=False)
        y[rows] = rng.random(n_labels) < regression[rows]
        yield y


def simulate(model, population, n_sets, n_rows=1500, n_labels=100):
    """At each level: whether any cluster that it vouches for is wrong, and how many there are."""
    X = population.sample(n_rows, random_state=1).X
    model, lead = clone(model).fit(X), 2 * population.regression(X) - 1
    wrong, vouched = [], []
    for y in label_sets(population, X, n_labels, n_sets):
        table = model.relabel(y).clusters_
        best = np.bincount(model.cluster_labels_ + 1, lead, len(table) + 1)[1:] > 0
        trusted = (table["error_bound"] <= LEVELS[:, None]) & (table["class"] >= 0)
        wrong.append((trusted & (table["class"] != best)).any(axis=1))
        vouched.append(trusted.sum(axis=1))
    return np.array(wrong), np.array(vouched)


def estimate_against_truth(population, suggested, seed, n_labels=30):
    """A model's estimate of its accuracy, its true accuracy, and whether the interval holds it."""
    X, answers, _ = population.sample(1000, random_state=seed)
    model, y = lv.ClusterTreeClassifier().fit(X), np.full(len(X), -1)
    for start in range(0, n_labels, 10):
        rows = model.suggest(10) if suggested else np.arange(start, start + 10)
        y[rows] = answers[rows]
        model.relabel(y)
    estimate = lv.metrics.estimate_accuracy(model)
    truth = np.mean((model.transduction_ == answers)[y < 0])
    return estimate.accuracy, truth, estimate.low <= truth <= estimate.high


def run():
    figure, (errors, power) = report.panels(2)
    rows, n_sets = [], 1000
    for name, model in MODELS.items():
        wrong = simulate(model, CLOSE_CALL, n_sets)[0]
        vouched = simulate(model, CLEAR_CALL, 100)[1]
        report.draw_chances(errors, LEVELS, wrong, label=name)
        report.draw_means(power, LEVELS, vouched)
        rows.append([name, *wrong.sum(axis=0), report.mean(vouched[:, 1])])
    header = [f"Of {n_sets:,} label sets", *(f"t = {level}" for level in LEVELS)]
    report.print_table([*header, f"Clusters within {LEVELS[1]} at 10% noise"], rows)
    errors.plot(LEVELS, LEVELS, "k--", label="nominal")
    errors.set(title="49% noise", xlabel="level t", ylabel="chance of a wrong cluster within t")
    power.set(title="10% noise", xlabel="level t", ylabel="clusters within t, of 4", ylim=(0, 4.2))
    errors.legend(frameon=False)

    rows = []
    for (name, population), how in product(CLUTTERED.items(), ["random", "suggested"]):
        runs = [estimate_against_truth(population, how == "suggested", seed) for seed in range(100)]
        rows.append([name, how, *map(report.mean, np.transpose(runs))])
    report.print_table(["Data", "Labels", "Estimate", "True accuracy", "Interval holds it"], rows)
    return figure
