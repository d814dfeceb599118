"""The audit: its bounds against enumeration, and its reports against the truth."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from estimators import blobs, both, few_labels
from scipy.stats import hypergeom

import levelvote as lv
from levelvote._review import bounds, certificate
from levelvote._review.bounds import Stratum
from levelvote._review.certificate import Draws, Population

X, TRUTH = blobs(size=1000)
Y = few_labels(TRUTH, 5)


@pytest.fixture(scope="module")
def model():
    return lv.ClusterTreeClassifier().fit(X, Y)


@pytest.fixture(scope="module")
def overlapping():
    rng = np.random.default_rng(0)
    truth = (rng.random(4000) < 0.3).astype(int)
    rows = rng.normal(size=(4000, 2)) + [3, 0] * truth[:, None]
    y = few_labels(truth, 20)
    return lv.ClusterTreeClassifier().fit(rows, y), y, truth


@pytest.mark.parametrize(("size", "drawn"), [(30, 7), (500, 60), (12, 12), (9, 0)])
def test_a_count_s_bound_is_the_hypergeometric_one(size, drawn):
    for hits in range(drawn + 1):
        plausible = hypergeom.cdf(hits, size, np.arange(size + 1), drawn) > 0.025
        assert bounds.upper_count(Stratum(size, drawn, hits), 0.025) == plausible.sum() - 1


@pytest.mark.parametrize("strata", [((20, 5), (60, 12)), ((3, 0), (40, 20)), ((900, 4), (2000, 9))])
def test_the_bound_on_two_strata_holds_for_every_population(strata):
    (size_a, drawn_a), (size_b, drawn_b) = strata
    outcomes = list(itertools.product(range(drawn_a + 1), range(drawn_b + 1)))
    counts_a, counts_b = (np.arange(0, size + 1, size // 300 + 1) for size, _ in strata)
    failing = np.zeros((len(counts_a), len(counts_b)))
    for a, b in outcomes:
        bound = bounds.upper_total(Stratum(size_a, drawn_a, a), Stratum(size_b, drawn_b, b), 0.1)
        chance = np.outer(
            hypergeom.pmf(a, size_a, counts_a, drawn_a), hypergeom.pmf(b, size_b, counts_b, drawn_b)
        )
        failing += chance * (counts_a[:, None] + counts_b > bound)
    assert 0.08 < failing.max() <= 0.1


def test_the_band_fails_in_the_share_of_all_samples_that_it_claims():
    size, drawn = 22, 6
    band = bounds.error_band(size, drawn, 0.2)[:-1]
    samples = np.array(list(itertools.combinations(range(size), drawn)))
    crossed = np.mean(np.any(samples > band, axis=1))
    assert crossed == pytest.approx(bounds.crossing_chance(size, drawn, np.arange(drawn), band))
    assert 0.12 < crossed <= 0.2


@pytest.mark.parametrize(("size", "drawn"), [(10**11, 300), (5000, 1000)])
def test_the_band_spends_its_risk_and_no_more(size, drawn):
    rng, band = np.random.default_rng(0), bounds.error_band(size, drawn, 0.05)[:-1]
    samples = np.sort([rng.choice(size, drawn, replace=False) for _ in range(4000)])
    assert np.mean(np.any(samples > band, axis=1)) == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize("errors", ["even", "first", "last"])
def test_no_target_is_certified_falsely_even_if_chosen_afterwards(errors):
    rng, size, place = np.random.default_rng(0), 2000, np.arange(2000)
    wrong = {"even": place % 19 == 0, "first": place < 101, "last": place % 1000 > 945}[errors]
    codes, confidence = np.zeros(size, dtype=np.int32), np.linspace(0.99, 0.5, size)
    ranks = certificate.ranks_of(codes, confidence)
    population, failures = Population.of(codes, ranks, None, 1), []
    for _ in range(300):
        rows, ones = rng.choice(size, 200, replace=False), np.ones(200, dtype=int)
        draws, failed = Draws(codes[rows], ranks[rows], ones, ones), False
        for at_least in (0.9, 0.94, 0.955, 0.97):
            threshold, units = certificate.certify(population, draws, ~wrong[rows], at_least, 0.2)
            accepted = confidence >= threshold
            accepted[rows] = ~wrong[rows] & (units > 0)
            assert accepted.sum() == units
            failed |= wrong[accepted].sum() > (1 - at_least) * units
        failures.append(failed)
    assert np.mean(failures) <= 0.2


@both
def test_a_right_model_is_certified_whole(kind):
    fitted = kind(outside="spread").fit(X, Y)
    audit = fitted.audit(300)
    assert len(set(audit.rows)) == 300
    assert (Y[audit.rows] < 0).all()
    assert np.any(np.diff(audit.rows) < 0)
    report = audit.score(TRUTH[audit.rows])
    assert report.low < report.accuracy <= report.high
    assert report.low > 0.97
    assert not report.accepted[Y >= 0].any()
    assert report.coverage == report.accepted[Y < 0].mean() > 0.99
    assert report.shares["class"].tolist() == [0, 1, 2]
    assert np.all((report.shares["low"] <= 1 / 3) & (report.shares["high"] >= 1 / 3))
    assert np.all(report.shares["high"] - report.shares["low"] < 0.035)  # counting gives 0.1
    assert report.n_needed is None


def test_the_statements_hold_where_classes_overlap(overlapping):
    fitted, y, truth = overlapping
    right, held, coverages = fitted.transduction_ == truth, [], []
    for seed in range(40):
        audit = fitted.audit(300, random_state=seed)
        report = audit.score(truth[audit.rows])
        share = report.shares[1]
        coverages.append(report.coverage)
        held.append(
            [
                report.low <= right[y < 0].mean() <= report.high,
                right[report.accepted].sum() >= 0.95 * report.accepted.sum(),
                share["low"] <= truth.mean() <= share["high"],
            ]
        )
    assert np.all(np.mean(held, axis=0) >= 0.9)
    assert 0.3 < np.mean(coverages) < 0.95


def test_a_wrong_model_gets_nothing_certified_and_its_shares_corrected():
    truth = np.minimum(TRUTH, 1)
    audit = lv.ClusterTreeClassifier().fit(X, np.where(Y < 0, -1, Y == 0)).audit(300)
    report = audit.score(truth[audit.rows])
    assert (report.accepted.sum(), report.n_needed, report.threshold) == (0, None, np.inf)
    assert report.high < 0.03
    assert report.shares["share"] == pytest.approx([1 / 3, 2 / 3], abs=0.01)
    assert "even the surest" in str(report)


@pytest.mark.parametrize(("n", "at_least"), [(1, 0.95), (20, 0.95), (100, 0.99)])
def test_a_small_audit_says_how_large_a_fresh_one_should_be(model, n, at_least):
    small = model.audit(n)
    report = small.score(TRUTH[small.rows], at_least)
    assert not report.accepted.any()
    assert f"about {report.n_needed} rows" in str(report)
    assert report.n_needed < 15 / (1 - at_least)
    fresh = model.audit(report.n_needed)
    assert fresh.score(TRUTH[fresh.rows], at_least).coverage > 0.9


def test_one_confident_error_in_a_tiny_audit_does_not_condemn_the_model(model):
    audit = model.audit(10)
    answers = TRUTH[audit.rows]
    answers[model.explain().confidence[audit.rows].argmax()] = 7
    assert audit.score(answers).n_needed == 300


def test_an_audit_of_every_row_is_exact():
    y, noise = few_labels(TRUTH[::10], 3), np.random.default_rng(0).normal(0, 8, (300, 2))
    small = lv.ClusterTreeClassifier().fit(X[::10] + noise, y)
    audit, truth = small.audit(1000), TRUTH[::10]
    report = audit.score(truth[audit.rows])
    accuracy = np.mean((small.transduction_ == truth)[y < 0])
    assert report.low == report.accuracy == report.high == pytest.approx(accuracy)
    for name in ("share", "low", "high"):
        assert report.shares[name] == pytest.approx(np.bincount(truth) / len(truth))


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", "-1"])
def test_a_row_without_an_answer_is_wrong_and_may_be_of_any_class(blank):
    names = np.array(["a", "b", "c", None])
    audit = lv.ClusterTreeClassifier().fit(X, names[Y]).audit(200)
    answers = names[TRUTH[audit.rows]]
    full = audit.score(answers)
    answers[:20], answers[20:30] = blank, "new"
    report = audit.score(answers, at_least=0.7)
    assert report.accuracy == pytest.approx(full.accuracy - 0.15, abs=0.01)
    assert (report.n_unknown, report.new_classes) == (20, ["new"])
    assert report.accepted.any()
    assert not report.accepted[audit.rows[:30]].any()
    assert np.all(report.shares["high"] > full.shares["high"] + 0.03)


def test_rejects_are_wrong_and_never_accepted():
    fitted = lv.LevelSetClassifier(mass=0.7).fit(X, Y)
    audit, answered = fitted.audit(300), fitted.transduction_ >= 0
    report = audit.score(TRUTH[audit.rows])
    assert report.accuracy == answered[audit.rows].mean() < 0.9
    np.testing.assert_array_equal(report.accepted, answered & (Y < 0))
    assert audit.score([-1] * 300).accuracy == 0


@pytest.mark.parametrize("unit", [1, 0.37])
def test_weights_are_counts(unit):
    weights = unit * np.where(Y >= 0, 1, np.array([0, 1, 9])[TRUTH])
    audit = lv.ClusterTreeClassifier().fit(X, Y, weights).audit(400)
    assert weights[audit.rows].all()
    report = audit.score(np.where(TRUTH == 1, 0, TRUTH)[audit.rows], at_least=0.8)
    assert 0.85 < report.low < 0.9 < report.high < 0.95
    assert report.shares["share"] == pytest.approx([0.1, 0, 0.9], abs=0.01)
    assert not report.accepted[weights == 0].any()


def test_the_answers_are_frozen_and_a_later_audit_is_a_new_draw():
    fitted, y = lv.ClusterTreeClassifier().fit(X, Y), Y.copy()
    audit = fitted.audit(100)
    before, twin = audit.score(TRUTH[audit.rows]), lv.ClusterTreeClassifier().fit(X, Y).audit(100)
    assert (twin.fingerprint, twin.rows.tolist()) == (audit.fingerprint, audit.rows.tolist())
    for other in (fitted.audit(100, random_state=1), fitted.audit(101)):
        assert len(np.intersect1d(other.rows, audit.rows)) < 15
    y[audit.rows] = TRUTH[audit.rows]
    later = fitted.relabel(np.where(y < 0, -1, 2 - y)).audit(100)
    assert later.fingerprint != audit.fingerprint
    assert np.median(np.abs(later.rows - audit.rows)) > 300
    after = pickle.loads(pickle.dumps(audit)).score(TRUTH[audit.rows])
    np.testing.assert_equal(vars(after), vars(before))


def test_bad_input(model):
    audit = model.audit(50)
    answers = pd.Series(TRUTH)[audit.rows]
    for series in (answers, answers.reset_index(drop=True), answers.rename(str)):
        assert audit.score(series).accuracy > 0.9
    for call, message in (
        (lambda: audit.score(answers[:40]), "has 50 rows"),
        (lambda: audit.score(answers.sort_index()), "another order"),
        (lambda: audit.score(answers.rename("cell{}".format).sort_index()), "sorted"),
        (lambda: audit.score(answers.astype(str)), "classes are numbers"),
        (lambda: audit.score(answers, at_least=95), "at_least must"),
        (lambda: audit.score(answers, level=1), "level must"),
        (lambda: model.audit(0), "n must"),
        (lambda: lv.LevelSetClassifier().fit(X).audit(), "no answers"),
        (lambda: lv.LevelSetClassifier().fit(X, TRUTH).audit(), "Every row is labeled"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
