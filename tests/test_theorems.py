"""Small seeded runs of the simulations in benches/theorems."""

import numpy as np
import pytest
from scipy.stats import binom

from benches.theorems import intervals, known_clusters, procedure, recovery, report
from levelvote import datasets, metrics, theory


def test_the_risk_in_known_clusters_is_exponential_and_under_the_bound():
    population, counts = datasets.blobs(noise=0.2), np.array([1, 20, 40, 60])
    runs = known_clusters.simulate(population, counts, n_sets=1000, n_batches=3)
    risks, inside = runs.mean(axis=0), np.arange(61)
    lost = binom.pmf(inside, counts[:, None], population.masses[0]) @ binom.cdf(
        inside // 2, inside, 0.8
    )
    assert risks == pytest.approx(population.margins.sum() * lost, rel=0.15)
    assert np.all(risks < theory.known_cluster_bound(counts, population.margins))
    assert np.all(risks[1:] < 0.4 * risks[:-1])


def test_the_bound_fails_without_the_cluster_assumption():
    population = datasets.mixed_blobs()
    risk = known_clusters.simulate(population, [60], n_sets=100, n_batches=1)[0, 0]
    assert risk > 0.3 > theory.known_cluster_bound(60, population.margins)


def test_votes_side_by_side_equal_the_classifier_on_each_label_set():
    population = datasets.moons(noise=0.3)
    unlabeled = population.sample(2000, random_state=0).X
    X, y, _ = population.sample(240, random_state=1)
    model, risks = procedure.fixed_level(population, 2000), []
    for rows in np.arange(240).reshape(-1, 20):
        model.fit(np.r_[unlabeled, X[rows]], np.r_[np.full(2000, -1), y[rows]])
        truth = population.regression(X), population.clusters(X)
        risks.append(metrics.cluster_excess_risk(model.predict(X), *truth))
    found = model.fit(unlabeled).explain(X).cluster
    assert np.ptp(risks) > 0
    assert procedure.vote_risks(population, X, y, found, [20]) == pytest.approx([np.mean(risks)])


@pytest.mark.parametrize("case", ["3 rings", "close pieces", "vanishing ribbon"])
def test_recovery_becomes_certain_as_rows_are_added(case):
    few, many = recovery.simulate(recovery.CASES[case], [500, 32_000], n_runs=4).mean(axis=0)
    assert few < 0.5
    assert many == 1


def test_a_ribbon_defeats_recovery_without_clipping():
    assert not recovery.simulate(recovery.vanishing_ribbon, [32_000], n_runs=4, clipping=0).any()


@pytest.mark.parametrize(
    ("found", "expected"),
    [([1, -1, 0, 0], True), ([0, 0, 0, -1], False), ([0, 1, 2, -1], False), ([0, 0, 1, 2], False)],
    ids=["exact", "merged", "split", "spurious"],
)
def test_what_counts_as_recovery(found, expected):
    assert recovery.recovers(np.array([0, 0, 1, -1]), np.array(found)) == expected


@pytest.mark.parametrize("model", intervals.MODELS.values(), ids=intervals.MODELS)
def test_error_bounds_keep_their_level_and_still_say_something(model):
    wrong, _ = intervals.simulate(model, intervals.CLOSE_CALL, n_sets=150, n_rows=600)
    assert np.all(wrong.mean(axis=0) <= intervals.LEVELS)
    wrong, vouched = intervals.simulate(model, intervals.CLEAR_CALL, n_sets=10, n_rows=600)
    assert not wrong.any()
    assert vouched[:, 1].mean() > 1


def test_the_slope_of_an_exact_power_law():
    sizes = np.array([10, 100, 1000])
    assert report.slope(np.log(sizes), np.c_[[1, 2, 3]] / np.sqrt(sizes)) == "-0.500 ± 0.000"
