"""What a user looks at between rounds of labelling: suggestions, suspects and shares."""

import numpy as np
import pytest
from estimators import blobs, both, few_labels
from scipy.stats import binomtest
from sklearn.datasets import load_digits

import levelvote as lv

X, TRUTH = blobs()
Y = few_labels(TRUTH, 6)


@both
def test_suggest_skips_labeled_and_excluded_rows_and_their_copies(kind):
    rows, y = np.r_[X[:20], X[:20]], np.r_[0, 2, np.full(38, -1)]
    model = kind().fit(rows, y, np.arange(40) % 20 != 19)
    assert sorted(model.suggest(100, exclude=[22, 3])) == list(range(4, 19))
    assert sorted(model.suggest(100, exclude=np.arange(40) < 10)) == list(range(10, 19))
    assert len(model.suggest(0)) == 0
    with pytest.raises(ValueError, match="positions from 0 to 39"):
        model.suggest(exclude=[40])


@both
def test_the_label_check_lists_wrong_labels_alone(kind):
    assert len(kind().fit(X, Y).check_labels()) == 0
    assert len(kind().fit(X, few_labels(TRUTH, 1)).check_labels()) == 0
    y = np.array(["a", "b", "c", None])[Y]
    y[[2, 303]] = "b", "a"
    suspects = kind().fit(X, y).check_labels()
    found = sorted(suspects[["row", "given", "suggested"]].tolist())
    assert found == [(2, "b", "a"), (303, "a", "c")]
    assert suspects["suspicion"][0] >= suspects["suspicion"][1] > 0.5


@both
def test_a_left_out_label_does_not_vote_for_itself(kind):
    y = Y.copy()
    y[2] = 1
    rows, proba = kind().fit(X, y).left_out_proba()
    np.testing.assert_array_equal(rows, np.flatnonzero(y >= 0))
    np.testing.assert_array_equal(proba.argmax(axis=1), TRUTH[rows])
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    assert proba[2, 1] < 0.1


@both
def test_shares_count_the_predictions_of_each_group(kind):
    model = kind(outside="reject").fit(X, Y)
    rows = np.r_[X, [[99, 99]]]
    groups = np.where(np.arange(len(rows)) < 200, "first", "second")
    predicted, table = model.predict(rows), model.class_shares(rows, groups)
    assert table["class"].tolist() == [0, 1, 2, -1] * 2
    for group, name, share, low, high in table.tolist():
        hits = predicted[groups == group] == name
        sampling = binomtest(hits.sum(), len(hits)).proportion_ci()
        assert share == pytest.approx(hits.mean())
        assert 0 <= low <= sampling.low + 1e-9
        assert sampling.high - 1e-9 <= high <= 1
        assert high - low < 0.35


@both
def test_shares_of_the_fit_use_its_weights(kind):
    weights = np.arange(len(X)) % 2 * (1 + TRUTH)
    model = kind().fit(X, Y, weights)
    weighted, repeated = model.class_shares(), model.class_shares(X.repeat(weights, axis=0))
    for field in ("share", "low", "high"):
        np.testing.assert_allclose(weighted[field], repeated[field])


@both
def test_the_intervals_widen_where_classes_overlap(kind):
    rng = np.random.default_rng(0)
    truth = (rng.random(4000) < 0.3).astype(int)
    noise = rng.normal(size=(4000, 2))
    apart, close = (
        kind().fit(noise + gap * truth[:, None], few_labels(truth, 20)).class_shares()[1]
        for gap in (10, 1.5)
    )
    assert apart["low"] < 0.3 < apart["high"]
    assert close["low"] < 0.3 < close["high"]
    assert close["high"] - close["low"] > 1.5 * (apart["high"] - apart["low"])


@both
def test_shares_name_what_is_missing(kind):
    with pytest.raises(ValueError, match="no classes"):
        kind().fit(X).class_shares()
    with pytest.raises(ValueError, match="groups is missing in row 1"):
        kind().fit(X, Y).class_shares(X[:2], ["a", None])
    with pytest.raises(ValueError, match="groups has shape"):
        kind().fit(X, Y).class_shares(groups=[1, 2])


@both
@pytest.mark.parametrize(("background", "missing"), [(9, -1), (-1, np.nan)])
def test_the_background_takes_the_rows_that_no_label_supports(kind, background, missing):
    debris = np.random.default_rng(0).uniform([-20, -20], [35, 50], (150, 2))
    rows, y = np.r_[X, debris], np.r_[np.where(Y < 0, missing, Y), np.full(150, missing)]
    y[-2:] = background
    model = kind(outside="spread", background=background).fit(rows, y)
    assert background in model.classes_
    assert np.mean(model.transduction_[: len(X)] == TRUTH) > 0.95
    assert np.mean(model.transduction_[len(X) :] == background) > 0.8
    assert model.predict([[1e3, 0], [0, -1e3], [-1e3, 0]]).tolist() == [background] * 3


@both
@pytest.mark.parametrize("scale", [None, [2, 3]])
def test_a_batch_shift_is_found_whatever_the_shares(kind, scale):
    rows, truth = blobs(size=1000)
    model = kind(scale=scale, outside="spread").fit(rows, few_labels(truth))
    new, classes = blobs(size=1000, seed=1)
    new = new[(classes == 2) | (np.arange(len(new)) % 5 == 0)]
    np.testing.assert_allclose(model.batch_shift(new), [0, 0], atol=0.2)
    np.testing.assert_allclose(model.batch_shift(new + np.array([4, -3])), [4, -3], atol=0.2)
    np.testing.assert_array_equal(model.batch_shift(new[::-1]), model.batch_shift(new))


@both
def test_a_batch_shift_needs_classes_and_a_euclidean_space(kind):
    rows, truth = blobs()
    with pytest.raises(ValueError, match="No class has 10"):
        kind().fit(rows).batch_shift(rows)
    with pytest.raises(ValueError, match="No class has 10"):
        kind().fit(rows, truth).batch_shift(rows[:5])
    with pytest.raises(ValueError, match="cosine"):
        kind(metric="cosine").fit(rows, truth).batch_shift(rows)


@both
def test_relabel_says_what_share_of_the_rows_changed_class(kind):
    weights, names = 1.0 + TRUTH, np.array(["b", "c", "d", None])
    model = kind(outside="spread").fit(X, names[Y], weights)
    assert model.changed_ is None
    assert model.relabel(names[Y]).changed_ == 0
    names[2] = "a"  # which moves every class's position
    assert model.relabel(names[Y]).changed_ == pytest.approx(0.5)
    assert model.relabel(None).changed_ == 1
    assert model.fit(X, Y).changed_ is None


@pytest.mark.parametrize("each", [5, 100])
def test_labels_drawn_class_by_class_do_not_set_the_shares(each):
    held, widths = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        truth = (rng.random(1500) < 0.1).astype(int)
        rows = rng.normal(size=(1500, 3)) + [2, 0, 0] * truth[:, None]
        rare = lv.ClusterTreeClassifier().fit(rows, few_labels(truth, each)).class_shares()[1]
        held.append(rare["low"] <= truth.mean() <= rare["high"])
        widths.append(rare["high"] - rare["low"])
    assert np.mean(held) >= 0.9
    assert np.mean(widths) < (0.7 if each == 5 else 0.45)


def test_the_label_check_is_quiet_on_right_labels_that_were_suggested():
    rows, truth = load_digits(return_X_y=True)
    model, y = lv.ClusterTreeClassifier().fit(rows), np.full(len(truth), -1)
    for _ in range(6):
        asked = model.suggest(10)
        y[asked] = truth[asked]
        model.relabel(y)
    assert len(model.check_labels()) <= 6
