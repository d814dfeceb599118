"""Tables as people have them: categories, blanks, vectors, mixed units and sparse matrices."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimators import assert_same_answers, few_labels
from scipy import sparse

import levelvote as lv
from levelvote._data.encoding import Encoding
from levelvote._data.projection import SparseProjection
from levelvote._data.table import read_table

RNG, N = np.random.default_rng(0), 450
TRUTH = np.arange(N) // 150
Y = few_labels(TRUTH, 5)
CELLS = {
    "age": [None if row % 11 == 0 else int(age) for row, age in enumerate(RNG.normal(40, 9, N))],
    "income": (RNG.normal(5e4, 4e3, N) + 3e4 * (TRUTH == 1)).tolist(),
    "town": [None if row % 50 == 0 else ["Oslo", "Lima"][row >= 300] for row in range(N)],
    "member": (RNG.random(N) < 0.5).tolist(),
    "taste": (RNG.normal(size=(N, 3)) + 3 * np.eye(3)[TRUTH]).tolist(),
}
FRAME = pd.DataFrame(CELLS)


def fit(X, y=Y, sample_weight=None, **options):
    return lv.ClusterTreeClassifier(**options).fit(X, y, sample_weight)


def accuracy(model, truth=TRUTH):
    return np.mean(model.transduction_ == truth)


def test_the_encoding_is_as_stated():
    table = read_table(pd.DataFrame({"x": [1, None, 5, 2], "c": ["b", "a", "b", None]}))
    encoding = Encoding.fit(table, None, "euclidean")
    expected = [[1, 0, 1, 0, 0], [2, 1, 0, 0, 1], [5, 0, 1, 0, 0], [2, 0, 0, 1, 0]]
    np.testing.assert_array_equal(encoding.transform(table), expected)
    unseen = read_table(pd.DataFrame({"x": [7], "c": ["z"]}), table.columns)
    np.testing.assert_array_equal(encoding.transform(unseen), [[7, 0, 0, 0, 0]])


@pytest.mark.parametrize(
    "X",
    [
        pl.DataFrame(CELLS),
        pl.DataFrame(CELLS).cast({"town": pl.Categorical, "taste": pl.Array(pl.Float64, 3)}),
        pa.table(CELLS),
        FRAME.astype({"age": "Int64", "town": "category", "member": "boolean"}),
        FRAME.astype({"age": str, "town": "string", "member": object}),
    ],
    ids=["polars", "polars typed", "arrow", "pandas typed", "pandas text"],
)
def test_every_library_gives_the_same_answers(X):
    model, expected = fit(X), fit(FRAME)
    assert accuracy(expected) > 0.97
    assert model.feature_names_in_.tolist() == list(CELLS)
    assert_same_answers(model, expected, (X, FRAME))


def test_fitted_rows_are_known_again_and_row_order_does_not_matter():
    model, order = fit(FRAME), RNG.permutation(N)
    np.testing.assert_array_equal(model.predict(FRAME)[Y < 0], model.transduction_[Y < 0])
    assert model.predict(FRAME.iloc[[0]]) == model.predict(FRAME)[0]  # its age and town are blank
    assert_same_answers(fit(FRAME.iloc[order], Y[order]), model, FRAME)


def test_weights_are_repeats():
    weights = np.where(Y >= 0, 1, np.arange(N) % 3)
    rows = np.repeat(np.arange(N), weights)
    assert_same_answers(fit(FRAME, Y, weights), fit(FRAME.iloc[rows], Y[rows]), FRAME)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_dates_count_as_seconds(frame):
    table = read_table(frame({"day": [datetime.date(1970, 1, 2), None]}))
    np.testing.assert_array_equal(table.numbers, [[86400], [np.nan]])


def test_a_blank_can_tell_the_class():
    X = np.c_[RNG.normal(size=N) + 8 * (TRUTH == 1), RNG.normal(size=N)]
    X[TRUTH == 2, 1] = np.nan
    assert accuracy(fit(X)) > 0.97


def test_a_blank_where_the_fit_had_none_takes_the_median():
    X = np.c_[RNG.normal(size=N) + 8 * TRUTH, RNG.normal(size=N)][1:]
    model = fit(X, Y[1:])
    blank, filled = ([[8, value]] for value in (np.nan, np.median(X[:, 1])))
    np.testing.assert_array_equal(model.predict_proba(blank), model.predict_proba(filled))


def test_a_category_with_many_levels_has_bounded_width_and_still_tells_the_class():
    level = np.arange(N) // 5
    y = np.where(np.arange(N) % 5 == 0, level % 3, -1)
    model = fit(
        pd.DataFrame({"shop": [f"s{n}" for n in level], "id": [f"r{n}" for n in range(N)]}), y
    )
    assert model.model_.data.sample.index.points.shape[1] == 33
    assert accuracy(model, level % 3) > 0.97


def test_mixed_units_need_no_scale_and_none_still_means_none():
    X = np.c_[RNG.normal(size=(N, 4)) + 8 * np.eye(4)[TRUTH], RNG.normal(0, 1e4, N)]
    assert accuracy(fit(X)) > 0.97
    assert fit(X, scale=None).scale_ is None
    np.testing.assert_array_equal(fit(FRAME, scale=[1, 2, 3, 4, 5]).scale_, [1, 2, 3, 4, 5])


def words(n_columns):
    """Each class uses 30 words of its own, and all use any."""
    own = 30 * TRUTH[:, None] + RNG.integers(30, size=(N, 12))
    columns = np.c_[own, RNG.integers(n_columns, size=(N, 3))].ravel()
    entries = np.ones(len(columns)), (np.repeat(np.arange(N), 15), columns)
    return sparse.coo_matrix(entries, shape=(N, n_columns))


def test_a_narrow_sparse_matrix_is_its_dense_copy():
    X = words(100)
    assert_same_answers(fit(X), fit(X.toarray()), (X, X.toarray()))


def test_a_wide_sparse_matrix_is_never_dense():
    X = words(2**30).tocsr()
    model = fit(X, metric="cosine")
    assert accuracy(model) > 0.97
    np.testing.assert_array_equal(model.predict(X)[Y < 0], model.transduction_[Y < 0])
    unseen = sparse.csr_array(([1.0], ([0], [2**29 + 1])), shape=(1, 2**30))
    assert len(model.predict(unseen)) == 1


def test_the_projection_keeps_distances_up_to_its_rank():
    X = sparse.random_array((80, 3000), density=0.01, format="csr", rng=0)
    rows = SparseProjection.fit(X, None, unit=False).transform(X)
    np.testing.assert_allclose(rows @ rows.T, (X @ X.T).toarray(), atol=1e-4)


@pytest.mark.parametrize("X", [FRAME, words(5000).tocsr()], ids=["frame", "sparse"])
def test_the_encoding_is_saved(X, tmp_path):
    lv.save(model := fit(X), tmp_path / "model.lv")
    new = X.assign(town="Pune", income=np.nan) if X is FRAME else 2 * X
    assert_same_answers(lv.load(tmp_path / "model.lv"), model, new)


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        ("income", ["1,5", *CELLS["income"][1:]], "row 0, column \"income\": '1,5'"),
        ("income", [*CELLS["income"][1:], np.inf], 'infinity in row 449, column "income"'),
        ("taste", [[1.0], *CELLS["taste"][1:]], 'numbers in each row of column "taste"'),
        ("town", [{"a": 1}] * N, 'column "town"'),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(column, cells, message):
    for call in (lv.ClusterTreeClassifier().fit, fit(FRAME).predict):
        with pytest.raises(ValueError, match=message):
            call(FRAME.assign(**{column: cells}))


@pytest.mark.parametrize("X", [FRAME[["income", "town"]], FRAME[["age"]], words(100)])
def test_calls_that_need_numbers_name_the_one_that_does_not(X):
    for call in (lv.LevelSetClassifier().fit, lv.ClusterTree().fit, lambda X: lv.kneighbors(X, 2)):
        with pytest.raises(ValueError, match="use ClusterTreeClassifier"):
            call(X)


@pytest.mark.parametrize(
    "cells",
    [
        [datetime.time(0, 0), datetime.time(1, 0)],
        [datetime.timedelta(0), datetime.timedelta(hours=1)],
        pd.to_datetime([0, 3600], unit="s").tolist(),
        pd.to_datetime([0, 3600], unit="s", utc=True).tz_convert("Asia/Tokyo").tolist(),
        pd.period_range("1970", periods=2, freq="h").tolist(),
    ],
)
def test_times_of_any_type_count_as_seconds(cells):
    table = read_table(pd.DataFrame({"when": [*cells, None]}, dtype=object))
    np.testing.assert_array_equal(table.numbers[:, 0], [0, 3600, np.nan])


def test_digits_with_an_underscore_are_words():
    table = read_table(pd.DataFrame({"well": ["1_11", "11_1"]}))
    assert table.categories[0].levels.tolist() == ["11_1", "1_11"]


def test_a_table_of_free_text_is_refused():
    with pytest.raises(ValueError, match="TextEmbedder"):
        fit(pd.DataFrame({"text": [f"sentence {row}" for row in range(N)]}))


def test_a_projection_has_no_axis_beyond_the_rank():
    matrix = sparse.random_array((40, 3000), density=0.02, format="csr", rng=0)
    one, other = (SparseProjection.fit(it, None, unit=False) for it in (matrix, matrix[::-1]))
    assert one.axes.shape[1] == 40
    np.testing.assert_array_equal(one.axes, other.axes)
    halved = SparseProjection.fit(matrix, np.repeat([1.0, 0.0], 20), unit=False)
    removed = SparseProjection.fit(matrix[:20], None, unit=False)
    np.testing.assert_allclose(halved.axes, removed.axes, atol=1e-6)


@pytest.mark.parametrize("more", [{}, {"town": "Oslo", "age": CELLS["age"]}])
def test_a_new_blank_lowers_the_confidence_only_where_it_matters(more):
    noise = np.random.default_rng(0).normal(size=(2, N))
    X = pd.DataFrame({"telling": 9 * TRUTH + noise[0], "idle": noise[1], **more})
    model = fit(X, min_confidence=0.7)
    assert np.mean(model.predict(X.assign(telling=np.nan)) == -1) > 0.85
    assert np.mean(model.predict(X.assign(idle=np.nan)) == TRUTH) > 0.9
