"""Labels of the kinds that break classifiers."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimators import blobs, both, few_labels
from sklearn.exceptions import NotFittedError

X, TRUTH = blobs()
Y = few_labels(TRUTH)


def named(names, missing):
    return [missing if code < 0 else names[code] for code in Y]


@both
def test_a_blob_without_labels_is_reported(kind):
    why = kind().fit(X, np.where(Y == 2, -1, Y)).explain(X)
    assert np.mean(why.reason[TRUTH == 2] == "unlabeled cluster") > 0.9
    assert not np.any(why.reason[TRUTH == 2] == "vote")
    assert why.cluster[300] not in (-1, why.cluster[0], why.cluster[150])
    assert why.confidence[TRUTH == 2].max() < 0.5 < np.median(why.confidence[TRUTH < 2])


@both
def test_a_tie_is_reported_whatever_the_names(kind):
    y = np.full(150, -1)
    y[:2] = 0, 2
    one, swapped = (
        kind().fit(X[:150], labels).explain() for labels in (y, np.where(y < 0, y, 2 - y))
    )
    assert np.isfinite(one.confidence).all()
    assert np.mean(one.reason == ("conflict" if "Level" in kind.__name__ else "no gap")) > 0.5
    np.testing.assert_array_equal(one.reason, swapped.reason)
    confident = (one.confidence > 0.5 + 1e-6) & (one.label >= 0)
    np.testing.assert_array_equal(one.label[confident], 2 - swapped.label[confident])


LETTERS, NUMBERS = ["a", "b", "c"], [10, 20, 2**60 + 1]


@both
@pytest.mark.parametrize(
    ("y", "names", "marker"),
    [
        (named(LETTERS, -1), LETTERS, "-1"),
        (named(LETTERS, None), LETTERS, "-1"),
        (named(LETTERS, np.nan), LETTERS, "-1"),
        (np.array(named(LETTERS, "-1")), LETTERS, "-1"),
        (np.array(named(LETTERS, "")), LETTERS, "-1"),
        (np.array(named([0.0, 2.0, 4.0], np.nan)), [0.0, 2.0, 4.0], -1),
        (np.ma.masked_less(Y, 0), [0, 1, 2], -1),
        (pd.Series(named(NUMBERS, None), dtype="Int64"), NUMBERS, -1),
        (pd.Series(named(LETTERS, None), dtype="string"), LETTERS, "-1"),
        (pd.Categorical(named(LETTERS, None), ["unused", *LETTERS]), LETTERS, "-1"),
        (pd.Categorical(named([1, 2, 3], None)), [1, 2, 3], -1),
        (pl.Series(named(LETTERS, None)), LETTERS, "-1"),
        (pl.Series(named(NUMBERS, None)), NUMBERS, -1),
        (pa.chunked_array([named(NUMBERS, None)]), NUMBERS, -1),
        (pa.chunked_array([named(LETTERS, None)]).dictionary_encode(), LETTERS, "-1"),
        (pa.table({"y": pa.array(named(LETTERS, None)).dictionary_encode()}), LETTERS, "-1"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_missing_means_unlabeled_and_answers_are_the_users_own(kind, y, names, marker):
    model = kind(outside="reject").fit(X, y)
    answers = model.predict(np.r_[X[[5, 155, 305]], [[99, 99]]]).tolist()
    assert model.classes_.tolist() == names
    assert answers == [*names, marker] == [*names, model.unlabeled_]
    assert type(answers[0]) is type(names[0])


@both
def test_minus_one_and_plus_one_are_ambiguous(kind):
    signs = np.where(TRUTH == 0, 1, -1)
    with pytest.raises(ValueError, match=r"unlabeled=-1 .* unlabeled=None"):
        kind().fit(X, signs)
    assert kind(unlabeled=-1).fit(X, signs).classes_.tolist() == [1]
    model = kind(unlabeled=None, outside="reject").fit(X, np.where(Y < 0, np.nan, signs))
    np.testing.assert_array_equal(model.predict([[0, 0], [14, 0], [99, 99]]), [1, -1, np.nan])


@both
def test_the_marker_does_not_wrap_or_get_cut(kind):
    far = [[0, 0], [99, 99]]
    model = kind(outside="reject")
    assert model.fit(X, TRUTH.astype(np.uint8)).predict(far).tolist() == [0, -1]
    assert model.fit(X, np.array(LETTERS)[TRUTH]).predict(far).tolist() == ["a", "-1"]
    assert model.fit(X, TRUTH == 0).predict(far).tolist() == [True, -1]
    with pytest.raises(ValueError, match="one-character dtype"):
        model.fit(X, np.array(named(LETTERS, -1), dtype="U1"))
    assert kind(unlabeled=255, outside="reject").fit(X, Y.astype(np.uint8)).predict(far)[1] == 255


@both
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y[:-1], "450 rows"),
        (np.c_[Y, Y], "one label per row"),
        (Y + 0.5, "continuous"),
        (np.where(Y < 0, np.inf, Y), "continuous"),
        (named(["a", 1, 2], None), "int, str"),
    ],
)
def test_bad_labels_are_named_and_leave_the_model_as_it_was(kind, y, message):
    model = kind()
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.fit(X, Y).predict(X)
    for call in (lambda: model.relabel(y), lambda: model.fit(X[:, :1], y)):
        with pytest.raises(ValueError, match=message):
            call()
        np.testing.assert_array_equal(model.predict(X), before)


@both
def test_score_ignores_unlabeled_rows_and_counts_a_reject_as_wrong(kind):
    model = kind(outside="reject").fit(X, Y)
    rows = [[0, 0], [14, 0], [99, 99], [7, 30]]
    assert model.score(rows, [0, 2, 0, -1]) == pytest.approx(1 / 3)
    assert model.score(rows, [0, 2, 0, None], sample_weight=[2, 1, 1, 9]) == 0.5
    assert model.score(rows, [-1, 1, -1, -1]) == 1
    with pytest.raises(ValueError, match="no labeled row"):
        model.score(rows, [-1] * 4)


@both
def test_five_outvote_one_which_is_kept_and_listed(kind):
    y = np.full(len(X), -1)
    y[:6] = [0, 0, 0, 0, 0, 1]
    model = kind().fit(X, y)
    assert np.mean(model.transduction_[:150] == 0) > 0.9
    assert (model.transduction_[5], model.predict(X[5:6])[0]) == (1, 0)
    assert model.check_labels()[["row", "given", "suggested", "outvoted"]].tolist() == [
        (5, 1, 0, True)
    ]


@both
@pytest.mark.parametrize("n_bridge", [30, 100, 400])
def test_a_bridge_does_not_hand_one_blob_to_the_other(kind, n_bridge):
    rng = np.random.default_rng(0)
    bridge = np.c_[rng.uniform(0, 14, n_bridge), rng.normal(size=n_bridge) * 0.05]
    y = np.full(300 + n_bridge, -1)
    y[:6], y[150:154] = 0, 1
    why = kind().fit(np.r_[X[:300], bridge], y).explain()
    assert not np.any((why.label == 0)[150:300] & (why.reason == "vote")[150:300])


@both
@pytest.mark.parametrize("y", [None, np.full(len(X), -1), [None] * len(X)])
def test_no_labels(kind, y):
    model = kind().fit(X, y)
    assert (model.transduction_ == -1).all()
    assert (model.predict(X + 0.1) == -1).all()
    assert model.predict_proba(X).shape == (len(X), 0)
    assert not model.explain().confidence.any()
    assert len(model.check_labels()) == 0
    assert len(set(model.cluster_labels_[[0, 150, 300]]) - {-1}) == 3


@both
def test_one_class_and_every_row_labeled(kind):
    model = kind().fit(X, np.where(Y == 0, 7, -1))
    assert model.predict(X[:20]).tolist() == [7] * 20
    assert (model.predict_proba(X) == 1).all()
    np.testing.assert_array_equal(model.fit(X, TRUTH).transduction_, TRUTH)
    assert model.score(X, TRUTH) > 0.95


@both
@pytest.mark.parametrize(("n_classes", "size", "each"), [(200, 30, 2), (4, 30_000, 25_000)])
def test_many_classes_or_labels_need_no_array_of_rows_by_labels(kind, n_classes, size, each):
    truth = np.repeat(np.arange(n_classes), size)
    rows = np.random.default_rng(0).normal(size=(len(truth), 2)) + 30 * np.c_[divmod(truth, 15)]
    tracemalloc.start()
    model = kind().fit(rows, few_labels(truth, each))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.mean(model.transduction_ == truth) > 0.9
    assert peak < 200e6
