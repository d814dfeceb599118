"""The metrics against plain loops, and the accuracy estimate against refitting."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import beta
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import levelvote as lv
from levelvote import metrics


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("names", [[0, 1, 2, -1], ["b", "a", "c", None]])
def test_selective_scores_equal_plain_loops(seed, names):
    rng = np.random.default_rng(seed)
    truth, answer = rng.integers(-1, 3, (2, 60))
    confidence, weights = rng.integers(0, 6, 60) / 5, rng.integers(0, 3, 60)
    y_true, y_pred = [names[code] for code in truth], [names[code] for code in answer]
    rows = [row for row in np.repeat(np.arange(60), weights) if truth[row] >= 0]
    thresholds = sorted({confidence[row] for row in rows if answer[row] >= 0}, reverse=True)
    errors = [
        [truth[row] != answer[row] for row in rows if answer[row] >= 0 and confidence[row] >= least]
        for least in thresholds
    ]

    curve = metrics.risk_coverage_curve(y_true, y_pred, confidence, sample_weight=weights)
    assert_allclose(curve.threshold, thresholds)
    assert_allclose(curve.coverage, [len(accepted) / len(rows) for accepted in errors])
    assert_allclose(curve.risk, [np.mean(accepted) for accepted in errors])
    accuracy = metrics.answered_accuracy(y_true, y_pred, sample_weight=weights)
    assert accuracy == pytest.approx(1 - np.mean(errors[-1]))
    coverage = metrics.coverage(y_pred, sample_weight=weights)
    assert coverage == pytest.approx(np.mean(np.repeat(answer, weights) >= 0))


def test_minus_one_is_a_reject_unless_it_is_a_class():
    assert metrics.answered_accuracy([0, 1, 1], [-1, 1, 1]) == 1
    assert metrics.answered_accuracy([-1, 1, 1], [-1, -1, np.nan], unlabeled=None) == 0.5
    assert metrics.coverage([-1, 1], unlabeled=None) == 1


def test_no_answers_give_no_accuracy():
    assert np.isnan(metrics.answered_accuracy(["a", "b"], ["-1", "-1"]))
    assert len(metrics.risk_coverage_curve([0, 1], [-1, -1], [0, 0]).risk) == 0


@pytest.mark.parametrize("generator", [lv.datasets.moons, lv.datasets.shapes])
def test_excess_risk_is_the_error_beyond_bayes(generator):
    population = generator(noise=0.2)
    X, y, bayes = population.sample(50_000, random_state=0)
    answers, inside = (X[:, 0] > 0.5).astype(int), population.clusters(X) >= 0
    extra_errors, regression = 1.0 * (answers != y) - (bayes != y), population.regression(X)
    assert metrics.excess_risk(bayes, regression) == 0
    assert metrics.excess_risk(answers, regression) == pytest.approx(extra_errors.mean(), abs=0.008)
    for clusters in (inside, population.clusters(X)):
        risk = metrics.cluster_excess_risk(answers, regression, clusters)
        assert risk == pytest.approx((extra_errors * inside).mean(), abs=0.008)
    rejects = metrics.cluster_excess_risk(np.full(len(X), -1), regression, inside)
    assert rejects == pytest.approx(population.margins.sum(), abs=0.008)


@pytest.mark.parametrize("names", [[0, 1, 2, 3, 4, -1], ["e", "d", "c", "b", "a", None]])
@pytest.mark.parametrize("estimator", [lv.LevelSetClassifier, lv.ClusterTreeClassifier])
def test_the_estimate_equals_refitting_without_each_label(names, estimator):
    X, codes, _ = lv.datasets.shapes(noise=0.1).sample(800, n_labels=14, random_state=2)
    y = np.array(names)[codes]
    model = estimator().fit(X, y)
    before = model.transduction_.copy()
    answers = [
        clone(model).fit(X, np.where(np.arange(800) == row, names[-1], y)).transduction_[row]
        for row in range(14)
    ]
    n_right = sum(answer == label for answer, label in zip(answers, y, strict=False))

    estimate = metrics.estimate_accuracy(model, n_splits=100, level=0.9)
    assert 0 < n_right < estimate.n_labels == 14
    assert estimate.accuracy == n_right / 14
    assert estimate.coverage == metrics.coverage(answers)
    hits, misses = n_right / 2, (14 - n_right) / 2
    assert beta.cdf(estimate.low, hits, misses + 1) == pytest.approx(0.05)
    assert beta.sf(estimate.high, hits + 1, misses) == pytest.approx(0.05)
    assert_array_equal(model.transduction_, before)
    assert model.unlabeled == "auto"


@pytest.mark.parametrize(
    ("first", "missing", "options"), [(0, -1, {}), (-1, np.nan, {"background": -1})]
)
def test_the_estimate_bears_a_fold_that_loses_a_class(first, missing, options):
    X, _, truth = lv.datasets.moons(clutter=0).sample(600, random_state=0)
    y = np.full(600, missing)
    y[np.flatnonzero(truth == 1)[:3]], y[np.argmin(truth)] = 1, first
    model = lv.LevelSetClassifier(outside="spread", **options).fit(X, y)
    assert metrics.estimate_accuracy(model).accuracy == 0.75


def test_the_estimate_needs_a_fit_with_labels():
    with pytest.raises(NotFittedError):
        metrics.estimate_accuracy(lv.LevelSetClassifier())
    with pytest.raises(ValueError, match="0 of the 2 labels"):
        metrics.estimate_accuracy(lv.LevelSetClassifier().fit(np.eye(3)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.coverage([]), "no rows"),
        (lambda: metrics.answered_accuracy([0, 1], [0]), "y_pred has shape"),
        (lambda: metrics.answered_accuracy([-1, -1], [0, 1]), "no labeled row"),
        (lambda: metrics.answered_accuracy([0, 1], ["0", "1"]), "text and the other numbers"),
        (lambda: metrics.risk_coverage_curve([0, 1], [0, 1], [1, np.nan]), "NaN in row 1"),
        (lambda: metrics.excess_risk([0, 2], [0.1, 0.2]), "in row 1"),
        (lambda: metrics.excess_risk(["a"], [0.1]), "Number the classes"),
        (lambda: metrics.excess_risk([0, 1], [0.1, np.nan]), "between 0 and 1 in row 1"),
        (lambda: metrics.excess_risk([0, 0], [[0.1], [0.2]]), "regression has shape"),
        (lambda: metrics.cluster_excess_risk([0, 1], [0.1, 0.2], [0]), "clusters has shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_estimate_takes_a_pipeline_whose_steps_ignore_the_labels():
    X, y, _ = lv.datasets.moons().sample(400, n_labels=12, random_state=0)
    inner = make_pipeline("passthrough", lv.LevelSetClassifier())
    pipeline = make_pipeline(StandardScaler(), inner).fit(X, y)
    direct = lv.LevelSetClassifier().fit(StandardScaler().fit_transform(X), y)
    assert lv.metrics.estimate_accuracy(pipeline) == lv.metrics.estimate_accuracy(direct)
    with pytest.raises(ValueError, match='"selectkbest" has learnt'):
        lv.metrics.estimate_accuracy(make_pipeline(SelectKBest(k=1), direct).fit(X, y))
    with pytest.raises(ValueError, match="got StandardScaler"):
        lv.metrics.estimate_accuracy(pipeline[:1])
