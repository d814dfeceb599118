"""Numbers, shapes and array layouts of the kinds that break classifiers."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators import KINDS, assert_same_answers, blobs, both, few_labels
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_info, threadpool_limits

import levelvote as lv

X, TRUTH = blobs()
Y = few_labels(TRUTH)
RNG = np.random.default_rng(0)


def accuracy(model, truth=TRUTH):
    return np.mean(model.transduction_[: len(truth)] == truth)


@both
@pytest.mark.parametrize("moved", [X * 1e-6, X * 1e6, np.add(X, [5e5, 5e6]), X + 1.7e9])
def test_units_and_origin_do_not_matter(kind, moved):
    np.testing.assert_array_equal(
        kind().fit(moved, Y).transduction_, kind().fit(X, Y).transduction_
    )


@both
@pytest.mark.parametrize("extra", [np.ones(len(X)), X[:, 0]], ids=["constant", "repeated"])
def test_a_column_that_says_nothing_new(kind, extra):
    assert accuracy(kind().fit(np.c_[X, extra], Y)) > 0.95


@both
def test_copies_share_a_label_and_do_not_hide_the_rest(kind):
    model = kind().fit(np.r_[X, np.tile(X[9], (100_000, 1))], np.r_[Y, np.full(100_000, -1)])
    assert (model.transduction_[len(X) :] == 0).all()
    assert accuracy(model) > 0.95
    only_copies = kind().fit(np.ones((100_000, 3)), np.r_[4, np.full(99_999, -1)])
    assert (only_copies.transduction_ == 4).all()


@both
@pytest.mark.parametrize(
    "half",
    [
        pytest.param(np.mgrid[:100, :50].reshape(2, -1).T, id="lattice"),
        pytest.param(RNG.normal(60, 5, (10_000, 3)).astype(np.uint8), id="colours"),
        pytest.param(np.sort(RNG.normal(size=(150_000, 1)), axis=0).round(2), id="rounded"),
    ],
)
def test_tied_distances(kind, half):
    truth = np.repeat([0, 1], len(half))
    y = np.full(len(truth), -1)
    central = np.argsort(np.abs(half - half.mean(axis=0)).sum(axis=1))[:3]
    y[central], y[central + len(half)] = 0, 1
    assert accuracy(kind().fit(np.r_[half, half + 130], y), truth) > 0.9


@both
def test_far_apart_blobs_an_outlier_and_a_far_query(kind):
    rows = np.r_[X + 2.0**32 * TRUTH[:, None], [[1e15, -1e15]]]
    model = kind().fit(rows, np.r_[Y, -1])
    assert accuracy(model) > 0.95
    far = [[1e300, 0], [-1e308, 1e308]]
    np.testing.assert_allclose(model.predict_proba(far).sum(axis=1), 1)
    assert (model.explain(far).confidence < 0.01).all()
    assert (model.explain(far).reason == "low density").all()


@both
def test_a_line_with_growing_gaps_needs_no_recursion(kind):
    line = np.cumsum(np.linspace(1, 2, 50_000))[:, None]
    y = np.full(len(line), -1)
    y[[100, -100]] = 0, 1
    with ThreadPoolExecutor(1) as pool:
        model = pool.submit(kind().fit, line, y).result()
    assert_same_answers(pickle.loads(pickle.dumps(model)), model, line[::500] + 0.3)


@both
@pytest.mark.parametrize("d", [1, 21, 64, 768, 2000])
def test_any_dimension(kind, d):
    truth = np.repeat([0, 1], 100)
    rows = np.random.default_rng(d).normal(size=(200, d)) + 12 * truth[:, None]
    model = kind().fit(rows, few_labels(truth, 5))
    assert accuracy(model, truth) > 0.9
    assert np.mean(model.predict(rows + 0.01) == truth) > 0.85
    assert np.isfinite(model.explain(rows + 1).confidence).all()


@both
@pytest.mark.parametrize("n", [1, 2, 3, 9, 10, 11, 12, 31, 32, 33, 65])
def test_few_rows(kind, n):
    y = np.r_[5, np.full(n - 1, -1)]
    model = kind().fit(X[:n], y)
    assert model.transduction_[0] == 5
    assert set(model.predict(X)) <= {5, -1}
    assert (model.predict_proba(X) == 1).all()
    assert len(model.suggest(3)) == min(3, n - 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("kind", "value", "word"),
    [(lv.LevelSetClassifier, np.nan, "NaN"), *((kind, -np.inf, "infinity") for kind in KINDS)],
)
def test_a_bad_number_is_named_by_row_and_column(kind, frame, value, word):
    bad = X.copy()
    bad[[42, 50, 51], 1] = value
    for call in (kind().fit, kind().fit(X, Y).predict):
        with pytest.raises(ValueError, match=rf"{word} in row 42, column 1 \(and in 2 more rows"):
            call(bad)
    with pytest.raises(ValueError, match='row 42, column "CD4"'):
        kind().fit(frame({"CD3": bad[:, 0], "CD4": bad[:, 1]}))
    with pytest.raises(ValueError, match='not a number in column "id"'):
        lv.LevelSetClassifier().fit(frame({"CD3": X[:, 0], "id": ["cell"] * len(X)}))


@both
def test_bad_weights_and_sparse_rows_are_refused(kind):
    for value in (-1, np.nan, np.inf):
        with pytest.raises(ValueError, match=r"sample_weight .* in row 3\."):
            kind().fit(X, Y, np.where(np.arange(len(X)) == 3, value, 1))
    with pytest.raises(ValueError, match=r"sparse.*toarray"):
        lv.LevelSetClassifier().fit(csr_array(X), Y)
    with pytest.raises(ValueError, match="NaN in row 0"):
        lv.LevelSetClassifier().fit(np.ma.masked_equal(X, X[0, 0]), Y)


@both
def test_too_many_rows_are_refused_before_they_are_read(kind):
    with pytest.raises(ValueError, match="too many rows"):
        kind().fit(np.broadcast_to(0.0, (2**31, 2)))


def mapped(rows, folder):
    np.save(folder / "rows.npy", rows)
    return np.load(folder / "rows.npy", mmap_mode="r")


def unaligned(rows):
    return np.frombuffer(b"x" + rows.tobytes(), offset=1).reshape(rows.shape)


@both
@pytest.mark.parametrize(
    "layout",
    [
        lambda rows, _: np.asfortranarray(rows),
        lambda rows, _: rows.repeat(2, axis=0)[::2],
        lambda rows, _: rows[::-1].copy()[::-1],
        lambda rows, _: unaligned(rows),
        lambda rows, _: rows.tolist(),
        *(lambda rows, _, t=t: rows.astype(t) for t in (">f8", ">f4", "i2", "f2", "f4", object)),
        mapped,
    ],
)
def test_any_layout_equals_the_plain_copy(kind, layout, tmp_path):
    plain = (16 * X).round()
    given = layout(plain, tmp_path)
    model, expected = kind().fit(given, Y), kind().fit(plain, Y)
    assert_same_answers(model, expected, (given, plain))
    assert_same_answers(model, expected, plain + 0.1)
    np.testing.assert_array_equal(given, plain)


@both
def test_changing_the_input_afterwards_does_not_change_the_model(kind):
    rows, y, weights = X.copy(), Y.copy(), np.full(len(X), 2.0)
    model = kind().fit(rows, y, weights)
    rows[:], y[:], weights[:] = 0, 0, 0
    assert_same_answers(model.relabel(Y), kind().fit(X, Y, np.full(len(X), 2)), X + 0.1)


@both
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_reordered_columns_are_refused(kind, frame):
    table = frame({"a": X[:, 0], "b": X[:, 1]})
    model = kind().fit(table, Y)
    for call in (model.predict, model.predict_proba, model.explain, model.class_shares):
        with pytest.raises(ValueError, match="same order"):
            call(table[["b", "a"]])


@both
def test_copies_of_a_model_answer_alike(kind):
    model = kind().fit(X, Y)
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), clone(model).fit(X, Y)):
        assert_same_answers(other, model, X + 0.3)
        assert_same_answers(other.relabel(TRUTH), kind().fit(X, TRUTH), X + 0.3)


@both
def test_a_pickle_whose_arrays_arrive_at_odd_addresses(kind):
    model, buffers = kind(outside="spread").fit(X, Y), []
    head = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(b"0" + bytes(buffer.raw()))[1:] for buffer in buffers]
    other = pickle.loads(head, buffers=shifted)
    assert_same_answers(other, model, X + 0.3)
    assert_same_answers(other.relabel(TRUTH), model.relabel(TRUTH), X + 0.3)


@both
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fit_in_a_forked_child(kind):
    rows, truth = blobs(size=4000)
    model = kind(n_jobs=2).fit(rows, few_labels(truth))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(clone(model).fit, (rows, few_labels(truth))).get(60)
    assert_same_answers(child, model, rows[::50] + 0.1)


@both
def test_fits_from_several_threads_do_not_disturb_each_other(kind):
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda i: kind(n_jobs=1 + i % 3).fit(X, Y), range(12)))
    for model in models:
        assert_same_answers(model, models[0], X + 0.1)


@both
def test_blas_has_one_thread_during_a_call_and_its_own_afterwards(kind):
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    class Watching(KNeighborsClassifier):
        def fit(self, X, y):
            during.update(counts())
            return super().fit(X, y)

    during = set()
    with threadpool_limits(2, "blas"):
        before = counts()
        kind(outside=Watching(1)).fit(X, Y)
        assert counts() == before
    assert during == ({1} if before else set())


@both
def test_verbose_alone_shows_progress(kind, capsys):
    kind().fit(X, Y)
    assert capsys.readouterr().err == ""
    kind(verbose=True).fit(X, Y)
    assert "100%" in capsys.readouterr().err
