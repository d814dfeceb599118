"""The splitter, alone and inside scikit-learn's searches."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, cross_val_score

import levelvote as lv
from levelvote.model_selection import LabeledKFold

X, Y, _ = lv.datasets.moons(clutter=0).sample(600, n_labels=18, random_state=0)
GROUPS = np.arange(len(Y)) % 6


def spelled(missing, names=("a", "b")):
    return [missing if label < 0 else names[label] for label in Y]


FORMS = {
    "integers": (Y, "auto"),
    "floats": (np.where(Y < 0, np.nan, Y), "auto"),
    "text": (np.array(spelled("-1")), "auto"),
    "text and -1": (np.array(spelled(-1), dtype=object), "auto"),
    "list with None": (spelled(None), "auto"),
    "list with NaN": (spelled(np.nan), "auto"),
    "booleans": (spelled(None, (False, True)), "auto"),
    "masked": (np.ma.masked_less(Y, 0), "auto"),
    "signs": (np.array(spelled(np.nan, (-1, 1))), None),
    "uint8": (Y.astype(np.uint8), 255),
    "pandas Int64": (pd.Series(spelled(None, (3, 7)), dtype="Int64"), "auto"),
    "pandas string": (pd.Series(spelled(None), dtype="string"), "auto"),
    "pandas category": (pd.Series(spelled(None), dtype="category"), "auto"),
    "polars text": (pl.Series(spelled(None)), "auto"),
    "polars integers": (pl.Series(spelled(None, (3, 7))), "auto"),
}


@pytest.mark.parametrize(("y", "unlabeled"), FORMS.values(), ids=FORMS)
def test_every_form_of_labels_gives_the_same_scores(y, unlabeled):
    model = lv.LevelSetClassifier(mass=0.7)
    expected = cross_val_score(model, X, Y, cv=LabeledKFold(3))
    model.set_params(unlabeled=unlabeled)
    folds = LabeledKFold(3, unlabeled=unlabeled)
    assert_array_equal(cross_val_score(model, X, y, cv=folds, error_score="raise"), expected)
    search = GridSearchCV(model, {"mass": [0.05, 0.7]}, cv=folds, error_score="raise")
    assert search.fit(X, y, groups=GROUPS).best_params_ == {"mass": 0.7}


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("grouped", [False, True])
def test_folds_share_out_the_labels_and_keep_the_rest(seed, grouped):
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 0, 1, 2], 200, p=[0.8, 0.12, 0.06, 0.02])
    groups = rng.integers(-1, 8, 200) if grouped else None
    folds = list(LabeledKFold(4, random_state=seed).split(y, y, groups))
    assert_array_equal(np.sort(np.concatenate([test for _, test in folds])), np.flatnonzero(y >= 0))
    for train, test in folds:
        assert len(test)
        assert_array_equal(train, np.setdiff1d(np.arange(200), test))
        if grouped:
            assert not set(groups[test]) & set(groups[train][y[train] >= 0])
    if not grouped:
        counts = [np.bincount(y[test], minlength=3) for _, test in folds]
        assert np.ptp(counts, axis=0).max() <= 1


def test_groups_are_stratified():
    y = np.repeat([0, 1], 12)
    for seed in range(5):
        for _, test in LabeledKFold(3, random_state=seed).split(y, y + 2, np.arange(24) // 2):
            assert np.bincount(y[test]).tolist() == [4, 4]


def test_whole_groups_leave_training_together():
    for train, test in LabeledKFold(3, whole_groups=True).split(X, Y, GROUPS.astype(str)):
        assert_array_equal(train, np.flatnonzero(~np.isin(GROUPS, GROUPS[test])))
        assert (Y[test] >= 0).all()


def test_groups_arrive_through_metadata_routing():
    folds = LabeledKFold(3, whole_groups=True)
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(lv.LevelSetClassifier(), X, Y, cv=folds, params={"groups": GROUPS})
    assert scores.mean() > 0.8


@pytest.mark.parametrize(
    ("folds", "arguments", "message"),
    [
        (LabeledKFold(), (X,), "needs y"),
        (LabeledKFold(19), (X, Y), "labeled rows, but there are 18"),
        (LabeledKFold(7), (X, Y, GROUPS), "groups with labels, but there are 6"),
        (LabeledKFold(whole_groups=True), (X, Y), "needs groups"),
        (LabeledKFold(), (X, Y, np.where(GROUPS == 2, np.nan, GROUPS)), "missing in row 2"),
        (LabeledKFold(), (X, Y[1:]), "inconsistent"),
    ],
)
def test_bad_input_is_named(folds, arguments, message):
    with pytest.raises(ValueError, match=message):
        next(folds.split(*arguments))
