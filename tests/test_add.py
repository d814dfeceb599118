"""`add` gives what a fresh fit on all the rows would."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimators import assert_same_answers, blobs, both, few_labels
from scipy import sparse

import levelvote as lv

X, TRUTH = blobs()
Y = few_labels(TRUTH)
OLD, NEW = slice(280), slice(280, None)  # the third class is new


@both
@pytest.mark.parametrize("options", [{}, {"scale": "standard"}, {"metric": "cosine"}])
@pytest.mark.parametrize("saved", [False, True])
def test_adding_equals_a_fresh_fit(kind, options, saved, tmp_path):
    rows, y = X[OLD].copy(), np.array(["b", "c", "a", None])[Y]
    model = kind(**options).fit(rows, y[OLD])
    rows[:] = 0  # the model has its own copy
    if saved:
        lv.save(model, tmp_path / "model.lv")
        model = lv.load(tmp_path / "model.lv")
    assert model.add(X[NEW], y[NEW]) is model
    fresh = kind(**options).fit(X, y)
    np.testing.assert_array_equal(model.transduction_, fresh.transduction_)
    assert_same_answers(model, fresh, X + 0.3)


def test_the_encoding_is_fitted_again():
    frame = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "town": np.array(["b", "c", "a"])[TRUTH]})
    frame.loc[400:, "y"] = np.nan
    model = lv.ClusterTreeClassifier().fit(frame[OLD], Y[OLD]).add(frame[NEW], Y[NEW])
    assert_same_answers(model, lv.ClusterTreeClassifier().fit(frame, Y), frame.assign(x=1.0))


def test_sparse_rows_weights_and_no_labels():
    rows, weights = sparse.csr_array(X), np.r_[np.ones(280), np.arange(170) % 3]
    model = lv.ClusterTreeClassifier().fit(rows[OLD], Y[OLD]).add(rows[NEW], None, weights[NEW])
    fresh = lv.ClusterTreeClassifier().fit(rows, np.r_[Y[OLD], [-1] * 170], weights)
    assert_same_answers(model, fresh, X + 0.3)


@both
def test_rows_of_one_class_or_the_first_labels_can_be_added(kind):
    assert kind().fit(X, Y).add(X[:2] + 0.1, [1, -1]).classes_.tolist() == [0, 1, 2]
    assert kind().fit(X).add(X[:2] + 0.1, ["a", None]).classes_.tolist() == ["a"]


@both
def test_a_refused_addition_leaves_the_model(kind):
    model = kind().fit(X, Y)
    with pytest.raises(ValueError, match="text, and the other numbers"):
        model.add(X[:1], ["a"])
    with pytest.raises(ValueError, match="3 features"):
        model.add(np.ones((1, 3)))
    assert len(model.transduction_) == len(X)


@pytest.mark.parametrize("name", ["landmarks", "spread_level"])
def test_a_model_of_the_first_format_gets_its_rows_back(name):
    path = Path(__file__).parent / "saved_models" / "format_1" / name
    recorded, model = np.load(path.with_suffix(".npz")), lv.load(path.with_suffix(".lv"))
    rows = model.add(recorded["queries"]).model_.data.table().numbers
    np.testing.assert_allclose(rows, np.r_[recorded["rows"], recorded["queries"]], atol=1e-9)


def test_reordered_labels_are_refused_after_an_addition():
    X, truth = blobs()
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1])
    y = pd.Series(few_labels(truth, 3), frame.index)
    model = lv.ClusterTreeClassifier().fit(frame[:100], y[:100]).add(frame[100:], y[100:])
    model.relabel(y)
    with pytest.raises(ValueError, match="another order"):
        model.relabel(y.sort_index())
    with pytest.raises(ValueError, match="index of exclude"):
        model.suggest(exclude=y.sort_index() >= 0)


def test_added_rows_are_checked_by_themselves():
    X, _ = blobs()
    model = lv.ClusterTreeClassifier().fit(X, ["a", "b"] + [None] * (len(X) - 2))
    with pytest.raises(ValueError, match="unlabeled='unknown'"):
        model.add(X[:30] + 0.1, ["unknown"] * 30)
    with pytest.raises(ValueError, match="in row 1"):
        model.add(X[:2], sample_weight=[1, -1])
    model.add(X[:2] + 0.1, ["unknown"] * 2).add(X[:30] + 0.2, ["unknown"] * 30)
    assert model.add(X[:1], ["c"], [0]).classes_.tolist() == ["a", "b", "unknown"]
