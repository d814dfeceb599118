"""Labels that can be read, but that are not what the user meant."""

import numpy as np
import pandas as pd
import pytest
from estimators import blobs, both, few_labels

import levelvote as lv

X, TRUTH = blobs()
Y, N = few_labels(TRUTH), len(X)
RNG = np.random.default_rng(0)


@both
@pytest.mark.parametrize("word", ["nan", "None", " Unknown", "UNLABELED", "n/a", "?", "-1.0"])
def test_a_placeholder_on_most_rows_is_refused_unless_the_user_has_spoken(kind, word):
    y = np.array(["a", "b", "c", word])[Y]
    for call in (lambda y: kind().fit(X, y), kind().fit(X).relabel):
        with pytest.raises(ValueError, match=r"says .* unlabeled="):
            call(y)
    assert kind(unlabeled=word).fit(X, y).classes_.tolist() == ["a", "b", "c"]
    assert word in kind(unlabeled=None).fit(X, y).classes_
    assert word in kind(background=word).fit(X, y).classes_


@both
def test_a_class_called_unknown_may_have_a_few_labels(kind):
    assert "unknown" in kind().fit(X, np.array(["a", "b", "unknown", None])[Y]).classes_


@both
@pytest.mark.parametrize(
    ("y", "looks"),
    [
        (RNG.normal(100, 15, N).round(1).astype(str), "a measurement"),
        (RNG.normal(1000, 150, N).astype(int), "a measurement"),
        (np.arange(N), "an id"),
        ([None if row % 20 == 0 else f"cell{row}" for row in range(N)], "an id"),
    ],
)
def test_a_measurement_or_an_id_is_refused(kind, y, looks):
    with pytest.raises(ValueError, match=f"looks like {looks}"):
        kind().fit(X, y)


@pytest.mark.parametrize("y", [np.where(np.arange(N) % 2, -1, np.arange(N)), np.arange(N) // 2])
def test_many_classes_with_one_or_two_labels_are_classes(y):
    assert len(lv.LevelSetClassifier().fit(X, y).classes_) == N // 2


@both
@pytest.mark.parametrize("wrap", [list, pd.Series])
@pytest.mark.parametrize("cell", [["a"], {"a"}, np.arange(2), {"a": 1}])
def test_labels_that_are_lists_are_refused(kind, wrap, cell):
    with pytest.raises(ValueError, match="y holds lists"):
        kind().fit(X, wrap([None if code < 0 else cell for code in Y]))


@pytest.mark.parametrize(
    ("common", "rare"), [("<=50K", "<=50"), ("setosa", "Setosa"), ("T cell", "T celk")]
)
def test_a_class_one_character_from_another_is_pointed_out(common, rare):
    with pytest.warns(UserWarning, match=f"'{rare}' has one label.*'{common}'"):
        lv.LevelSetClassifier().fit(X, [common, common, rare, *[None] * (N - 3)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("common", "rare"), [("CD4 T", "CD8 T"), ("type A", "type B"), ("a", "b")])
def test_names_in_a_series_are_no_misspelling(common, rare):
    model = lv.LevelSetClassifier().fit(X, [common, common, rare, *[None] * (N - 3)])
    assert len(model.classes_) == 2


@both
@pytest.mark.parametrize("index", [[f"cell{row}" for row in range(N)], range(N)])
def test_the_same_keys_in_another_order_are_refused_by_every_call(kind, index, tmp_path):
    table, y = pd.DataFrame(X, index), pd.Series(Y, index)
    mixed, weights = y.sample(frac=1, random_state=0), pd.Series(1.0, index)[::-1]
    lv.save(kind().fit(table, y), tmp_path / "model.lv")
    model = lv.load(tmp_path / "model.lv")
    for call in (
        lambda: kind().fit(table, mixed),
        lambda: kind().fit(table, y, weights),
        lambda: model.relabel(mixed),
        lambda: model.add(table, mixed),
        lambda: model.score(table, mixed),
        lambda: model.class_shares(groups=mixed),
        lambda: lv.ClusterTree().fit(table, sample_weight=weights),
        lambda: lv.dbscan(table, eps=1, min_samples=3, sample_weight=weights),
        lambda: lv.majority_vote(pd.Series(TRUTH, index), mixed),
        lambda: next(lv.model_selection.LabeledKFold(2).split(table, mixed)),
    ):
        with pytest.raises(ValueError, match=r"same keys .* another order.*\.loc\["):
            call()
    expected = model.transduction_
    for fine in (mixed.loc[table.index], pd.Series(Y, range(5, N + 5))):
        np.testing.assert_array_equal(model.relabel(fine).transduction_, expected)


@pytest.mark.parametrize(
    ("own", "other"), [("i8", "f8"), ("i4", "Int64"), ("i8", object), ("M8[s]", "M8[ns]")]
)
def test_reordered_keys_of_another_dtype_are_refused(own, other):
    keys = pd.Index(np.arange(-3, 3).astype(own))
    y = pd.Series([0, 1, -1, -1, -1, -1], keys.astype(other)[::-1])
    with pytest.raises(ValueError, match="another order"):
        lv.ClusterTreeClassifier().fit(pd.DataFrame(np.eye(6), keys), y)


def test_text_is_not_scored_against_numbers():
    X, truth = blobs()
    model = lv.ClusterTreeClassifier().fit(X, few_labels(truth, 3))
    with pytest.raises(ValueError, match="Convert y"):
        model.score(X, truth.astype(str))
