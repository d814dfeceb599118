"""The bounds against their formulas, and against the exact risk of a vote."""

import math

import numpy as np
import pytest
from scipy.stats import binom

import levelvote as lv
from levelvote import theory

MARGINS = [0.3, 0.1, 0.0, 0.25]


def test_bounds_equal_the_papers_formulas():
    def by_hand(n, theta):
        return sum(2 * delta * math.exp(-n * (theta * delta) ** 2 / 2) for delta in MARGINS)

    assert theory.known_cluster_bound(70, MARGINS) == pytest.approx(by_hand(70, 1))
    assert theory.label_term(70, MARGINS, 0.3) == pytest.approx(by_hand(70, 0.3))
    assert theory.smallest_margin_bound(70, MARGINS) == pytest.approx(2 * math.exp(-0.35))
    assert theory.known_cluster_bound([[0, 9]], MARGINS)[0] == pytest.approx(
        [by_hand(0, 1), by_hand(9, 1)]
    )


@pytest.mark.parametrize("n", [0, 1, 5, 40, 400])
@pytest.mark.parametrize(("mass", "purity"), [(1.0, 0.6), (0.3, 0.9), (0.05, 1.0)])
def test_bounds_hold_for_the_exact_risk(n, mass, purity):
    inside, margin = np.arange(n + 1), mass * (2 * purity - 1)
    risk = margin * binom.pmf(inside, n, mass) @ binom.cdf(inside // 2, inside, purity)
    assert risk < theory.known_cluster_bound(n, margin) <= theory.smallest_margin_bound(n, margin)


def test_clusters_without_a_margin_cost_nothing():
    assert theory.known_cluster_bound(3, [0, 0]) == theory.smallest_margin_bound(3, [0, 0]) == 0
    assert theory.labels_needed(1e-9, [0.0]) == 0


@pytest.mark.parametrize("theta", [1, 0.4])
@pytest.mark.parametrize("target", [0.5, 0.01, 1e-12])
def test_labels_needed_is_the_first_count_that_reaches_the_target(target, theta):
    n = theory.labels_needed(target, MARGINS, theta)
    assert theory.label_term(n, MARGINS, theta) <= target < theory.label_term(n - 1, MARGINS, theta)


def test_rates_follow_theorem_5_1():
    rates = theory.level_set_rates(4096, 4, smoothness=1, level_exponent=3)
    assert rates == pytest.approx((1 / 3, 1 / 2, 1 / 4, math.log(4096) / 4))


def test_rates_are_those_of_the_paper_schedule():
    X = lv.datasets.blobs().sample(2000, random_state=0).X
    X = X / np.ptp(X, axis=0).max()
    model = lv.LevelSetClassifier(schedule="paper", log_level=0.0).fit(X)
    rates = theory.level_set_rates(*X.shape)
    assert model.bandwidth_ == pytest.approx(rates.bandwidth)
    assert math.exp(model.log_threshold_) == pytest.approx(1 + rates.offset)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.known_cluster_bound(5, [0.8, 0.8]), "share of the rows"),
        (lambda: theory.known_cluster_bound(5, [np.nan]), "margins"),
        (lambda: theory.known_cluster_bound(5, []), "margins"),
        (lambda: theory.known_cluster_bound(-1, [0.5]), "n_labels"),
        (lambda: theory.label_term(5, [0.5], theta=0), "theta"),
        (lambda: theory.labels_needed(0, [0.5]), "target_risk"),
        (lambda: theory.labels_needed(1e-20, [1e-12]), "No number of labels"),
        (lambda: theory.level_set_rates(1, 2), "n_unlabeled"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
