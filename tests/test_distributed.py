"""Sampling and answering on Dask, against the same in one process."""

import collections
import os
import pickle
import uuid

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import levelvote as lv
from levelvote import distributed as lvd

X, Y, TRUTH = lv.datasets.shapes().sample(12_000, labels_per_class=3, random_state=0)
NAMES = np.array(["a", "b", "c", "d", "e", None], dtype=object)
FRAME = pd.DataFrame(X, columns=["x", "y"], index=np.arange(len(X)) * 2)
MODEL = lv.LevelSetClassifier()


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def test_the_sample_keeps_the_labels_however_the_table_is_cut():
    whole = lvd.sample(MODEL, da.from_array(X, -1), Y, max_rows=1000)
    assert len(whole.rows) == 1000
    assert set(np.flatnonzero(Y >= 0)) <= set(whole.rows)
    np.testing.assert_equal(
        (whole.X, whole.y), (X[whole.rows], np.where(Y < 0, None, Y)[whole.rows])
    )
    cut = da.from_array(X, ((5, 0, 7000, 4995), 1))
    for table, y in (
        (cut, da.from_array(Y, 999)),
        (dd.from_pandas(FRAME, 7), dd.from_pandas(pd.Series(Y), 3)),
        (dd.from_pandas(FRAME, 2).to_dask_array(), list(Y)),
    ):
        drawn = lvd.sample(MODEL, table, y, max_rows=1000)
        np.testing.assert_equal((np.asarray(drawn.X), *drawn[1:]), tuple(whole))
    other = lvd.sample(MODEL, cut, Y, max_rows=1000, random_state=1)
    assert len(np.intersect1d(other.rows, whole.rows)) < 600


TABLE = FRAME.assign(id=np.random.default_rng(0).permutation(len(X)), label=Y, weight=1.0 + TRUTH)
REORDERINGS = {
    "merge": lambda t: t[["x", "y", "id"]].merge(t[["id", "label", "weight"]], on="id"),
    "sort_values": lambda t: t.sort_values("id"),
    "set_index": lambda t: t.set_index("id"),
    "shuffle": lambda t: t.shuffle("id"),
    "unseeded": lambda t: t.map_partitions(lambda rows: rows.sample(frac=1)),
}


def assert_on_their_rows(drawn):
    source = TABLE.set_index("x").loc[drawn.X["x"]]
    labeled = pd.notna(drawn.y)
    assert labeled.sum() == np.sum(Y >= 0)
    assert drawn.y[labeled].tolist() == source["label"][labeled].tolist()
    assert drawn.sample_weight[labeled].tolist() == source["weight"][labeled].tolist()


@pytest.mark.parametrize("how", REORDERINGS)
def test_labels_and_weights_stay_on_rows_that_come_in_any_order(how):
    table = REORDERINGS[how](dd.from_pandas(TABLE, 5))
    with dask.config.set(scheduler="threads", num_workers=4):
        columns = table.fillna(0)[["x", "y"]], table["label"], table["weight"] * 1
        assert_on_their_rows(lvd.sample(MODEL, *columns, max_rows=1000))


def test_answers_keep_the_ids_of_shuffled_rows():
    model = lv.LevelSetClassifier().fit(FRAME, Y)
    table = REORDERINGS["merge"](dd.from_pandas(TABLE, 5))
    with dask.config.set(scheduler="threads", num_workers=4):
        both = lvd.explain(model, table[["x", "y", "id"]], keep=["id"]).compute()
    assert both.columns.tolist() == ["id", "label", "confidence", "cluster", "reason"]
    found = both.set_index("id").loc[TABLE["id"], "label"]
    np.testing.assert_equal(found.to_numpy(), model.predict(FRAME))


def test_labels_that_position_cannot_match_are_refused():
    table = dd.from_pandas(TABLE, 5)
    merged, reordered = REORDERINGS["merge"](table), TABLE["label"].sample(frac=1, random_state=0)
    for rows, y, message in (
        (merged, merged["label"].compute(), "another order each time"),
        (table.sort_values("id"), table["label"], "another order each time"),
        (table, merged["label"], "another order each time"),
        (table, reordered, "index of y"),
        (table, dd.from_pandas(reordered, 3, sort=False), "index of y"),
        (table[table["x"] > 0.5], table["label"], "Filter the frame first"),
    ):
        with pytest.raises(ValueError, match=message):
            lvd.sample(MODEL, rows[["x", "y"]], y)
    with pytest.raises(ValueError, match="another order each time"):
        lvd.sample(MODEL, merged[["x", "y"]].to_dask_array(), merged["label"].to_dask_array())
    held = merged.persist()
    assert_on_their_rows(lvd.sample(MODEL, held[["x", "y"]], held.label.compute(), held.weight))


def test_weights_are_counts():
    weights = np.where(Y >= 0, 1, np.array([0, 1, 1, 5, 40])[TRUTH])
    weights[:3000][Y[:3000] < 0] = 0
    drawn = lvd.sample(MODEL, da.from_array(X, 1000), Y, weights, max_rows=3000)
    shares = np.bincount(TRUTH[drawn.rows], drawn.sample_weight) / drawn.sample_weight.sum()
    assert shares == pytest.approx(np.bincount(TRUTH, weights) / weights.sum(), abs=0.01)
    whole = lvd.sample(MODEL, da.from_array(X, 1000), Y, weights)
    np.testing.assert_equal(whole.sample_weight, weights[weights > 0])


def test_rare_regions_are_favoured_and_the_weights_undo_it():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200_000, 2))
    rows[:40] = rng.normal(30, 0.1, (40, 2))
    drawn = lvd.sample(MODEL, da.from_array(rows, 50_000), max_rows=8000)
    assert np.count_nonzero(drawn.rows < 40) > 30  # a uniform sample would hold 1.6
    tail = np.hypot(*rows.T) > 2.5
    assert np.mean(tail[drawn.rows]) > 3 * np.mean(tail)
    weighted = np.average(tail[drawn.rows], weights=drawn.sample_weight)
    assert weighted == pytest.approx(np.mean(tail), rel=0.1)


def test_a_small_table_is_fitted_whole():
    model = lvd.fit(lv.LevelSetClassifier(), da.from_array(X, 5000), Y)
    np.testing.assert_equal(model.transduction_, lv.LevelSetClassifier().fit(X, Y).transduction_)


@pytest.mark.parametrize("dtype", ["Int64", "string", "category"])
def test_missing_values_mark_unlabeled_rows(dtype):
    y = (
        pd.Series(Y, dtype=dtype).mask(Y < 0)
        if dtype == "Int64"
        else pd.Series(NAMES[Y], dtype=dtype)
    )
    table = dd.from_pandas(FRAME, 40)
    model = lvd.fit(lv.ClusterTreeClassifier(), table, dd.from_pandas(y, 40), max_rows=3000)
    names = np.arange(5) if dtype == "Int64" else NAMES[:5]
    assert model.classes_.tolist() == names.tolist()
    assert np.mean(lvd.predict(model, table).compute() == names[TRUTH]) > 0.97


@pytest.mark.parametrize("form", [np.asarray, list, pd.Series])
def test_labels_in_memory_keep_their_type(form):
    model = lvd.fit(
        lv.LevelSetClassifier(),
        da.from_array(X, 5000),
        form(np.where(Y < 0, None, Y)),
        max_rows=500,
    )
    assert (model.classes_.tolist(), model.classes_.dtype.kind) == ([0, 1, 2, 3, 4], "i")


@pytest.mark.parametrize("call", [lvd.predict, lvd.predict_proba, lvd.explain])
def test_an_answer_s_error_names_the_partition(call):
    holed = FRAME.copy()
    holed.iloc[6003, 1] = np.nan
    for fitted, table, name in (
        (X, da.from_array(holed.to_numpy(), 3000), "block 2"),
        (FRAME, dd.from_pandas(holed, 4), "starts at index 12000"),
    ):
        with pytest.raises(ValueError, match=f"{name}: X has NaN in row 3,"):
            dask.compute(call(lv.LevelSetClassifier().fit(fitted, Y), table))


@pytest.mark.parametrize("max_rows", [1000, 20_000])
def test_labels_that_mislead_are_refused_as_in_memory(max_rows):
    table, words = dd.from_pandas(FRAME, 12), np.where(Y < 0, "Unknown", NAMES[Y])
    for y, message in (
        (words, "unlabeled='Unknown'"),
        ([f"cell{number}" for number in range(len(X))], "looks like an id"),
        (np.random.default_rng(0).normal(1000, 150, len(X)).astype(int), "a measurement"),
        (X[:, 0], "continuous"),
    ):
        with pytest.raises(ValueError, match=message):
            lvd.sample(MODEL, table, dd.from_pandas(pd.Series(y), 12), max_rows=max_rows)
    model = lv.LevelSetClassifier(unlabeled="Unknown")
    drawn = lvd.sample(model, table, dd.from_pandas(pd.Series(words), 5), max_rows=max_rows)
    assert pd.notna(drawn.y).sum() == np.sum(Y >= 0)


def mixed_frame():
    """Three classes that show in a category, a word, a vector and a blank, and few labels."""
    rng, truth = np.random.default_rng(0), np.arange(3000) % 3
    frame = pd.DataFrame(
        {
            "code": 100 * truth + np.arange(3000) // 1000,
            "word": np.array(["red", "green", None])[truth],
            "size": np.where(truth == 1, np.nan, rng.normal(size=3000)),
            "count": pd.array(rng.integers(3, size=3000), "Int64"),
            "vector": list(4 * np.eye(6)[truth] + rng.normal(size=(3000, 6))),
        }
    )
    frame.loc[2000:, "word"] = frame["word"][2000:].replace("red", None)
    frame.loc[::7, "count"] = None
    return frame, np.where(np.arange(3000) % 100 == 0, truth, -1), truth


@pytest.mark.parametrize("backend", [None, "pyarrow"])
@pytest.mark.parametrize("max_rows", [1000, 3000])
def test_columns_of_any_kind_fit_and_answer(backend, max_rows, tmp_path):
    frame, y, truth = mixed_frame()
    frame.to_parquet(tmp_path / "table.parquet", row_group_size=500)
    table = dd.read_parquet(tmp_path, split_row_groups=True, dtype_backend=backend)
    table = table.astype({"code": "category"})  # each partition has categories of its own
    model = lvd.fit(lv.ClusterTreeClassifier(), table, y, max_rows=max_rows)
    kinds = [column.holds for column in model.model_.data.columns]
    assert kinds == ["category", "category", "number", "number", "vector"]
    predicted = lvd.explain(model, table)["label"].compute()
    np.testing.assert_equal(predicted.to_numpy(), model.predict(frame))
    assert np.mean(predicted == truth) > 0.97
    audit = pickle.loads(pickle.dumps(lvd.audit(model, table)))
    assert audit.score(truth[audit.rows]).accepted.mean().compute() > 0.9


def test_vectors_that_dask_printed_are_refused():
    frame, y, _ = mixed_frame()
    with pytest.raises(ValueError, match='"vector" holds vectors that Dask has turned into text'):
        lvd.sample(lv.ClusterTreeClassifier(), dd.from_pandas(frame, 3), y)
    with dask.config.set({"dataframe.convert-string": False}):
        drawn = lvd.sample(lv.ClusterTreeClassifier(), dd.from_pandas(frame, 3), y, max_rows=500)
    assert drawn.X["vector"].iloc[0].shape == (6,)


def test_bad_input():
    table, holed = da.from_array(X, 5000), X.copy()
    holed[5003, 1] = np.nan
    for arguments, message in (
        ((X, Y), "model's own methods"),
        ((table, da.from_array(Y[1:])), "11999 rows"),
        ((table, TRUTH), "12000 labeled rows"),
        ((table, da.from_array(TRUTH)), "12000 labeled rows"),
        ((table, da.from_array(np.where(Y < 0, -1, 1))), "ambiguous"),
        ((da.from_array(holed, 5000), Y), "starts at row 5000: X has NaN in row 3"),
        ((table[:0], None), "no rows"),
    ):
        with pytest.raises(ValueError, match=message):
            lvd.fit(lv.LevelSetClassifier(), *arguments, max_rows=1000)
    with pytest.raises(ValueError, match="same order"):
        lvd.predict(lv.LevelSetClassifier().fit(FRAME, Y), dd.from_pandas(FRAME[["y", "x"]], 2))


@pytest.mark.parametrize("y", [Y, NAMES[Y], None], ids=["integers", "strings", "none"])
def test_arrays_get_the_model_s_own_answers(y):
    model = lv.LevelSetClassifier().fit(X[::2], None if y is None else y[::2])
    table = da.from_array(X, ((5, 0, 7000, 4995), 1))
    lazy = [call(model, table) for call in (lvd.predict, lvd.predict_proba, lvd.explain)]
    expected = model.predict(X), model.predict_proba(X), model.explain(X)
    model.relabel(None)  # too late to matter
    np.testing.assert_equal(dask.compute(*lazy), expected)


def test_frames_get_the_model_s_own_answers(tmp_path):
    model = lv.LevelSetClassifier().fit(FRAME, NAMES[Y])
    table = dd.from_pandas(FRAME, 4)
    table, rows = table.query("index >= 7000"), FRAME[FRAME.index >= 7000]  # one partition is empty
    lvd.explain(model, table).to_parquet(tmp_path)
    written = pd.read_parquet(tmp_path)
    assert written.index.equals(rows.index)
    for name, expected in model.explain(rows)._asdict().items():
        assert written[name].tolist() == expected.tolist()
    proba = lvd.predict_proba(model, table).compute()
    assert proba.columns.tolist() == model.classes_.tolist()
    np.testing.assert_equal(proba.to_numpy(), model.predict_proba(rows))


@pytest.mark.parametrize("call", [lvd.explain, lvd.predict_proba])
@pytest.mark.parametrize(
    ("classes", "unlabeled"), [([0, 1], "auto"), ([False, True], "auto"), ([3, 4], "?")]
)
def test_answers_of_any_type_go_to_parquet(call, classes, unlabeled, tmp_path):
    y = np.array([*classes, None], dtype=object)[np.where(Y < 0, -1, Y % 2)]
    model = lv.LevelSetClassifier(unlabeled=unlabeled).fit(FRAME, y)
    call(model, dd.from_pandas(FRAME, 3)).to_parquet(tmp_path)
    written = pd.read_parquet(tmp_path)
    if call is lvd.predict_proba:
        assert written.columns.tolist() == list(map(str, classes))
    else:
        labels = written["label"].astype(object).where(written["label"].notna(), model.unlabeled_)
        assert labels.tolist() == model.predict(FRAME).tolist()
        assert set(labels) == {*classes, model.unlabeled_}


def test_an_audit_of_a_table_is_the_same_however_it_is_cut():
    model = lv.LevelSetClassifier(mass=0.8).fit(X, Y)
    whole = lvd.audit(model, da.from_array(X, -1))
    audit = lvd.audit(model, da.from_array(X, ((5, 0, *[1000] * 11, 995), 1)))
    np.testing.assert_equal((audit.rows, audit.X), (whole.rows, X[whole.rows]))
    assert len(set(audit.rows)) == 300
    predicted = model.predict(X)
    model.relabel(None)  # too late to matter
    report = audit.score(TRUTH[audit.rows])
    assert report.accuracy == np.mean((predicted == TRUTH)[audit.rows])
    assert report.low < np.mean(predicted == TRUTH) < report.high
    np.testing.assert_equal(
        dask.compute(report.label, report.accepted), (predicted, predicted >= 0)
    )
    assert report.coverage == np.mean(predicted >= 0)
    assert report.shares["share"] == pytest.approx(np.bincount(TRUTH) / len(X), abs=0.04)


def test_an_audit_of_a_shuffled_frame_certifies_its_surer_rows():
    noisy = TABLE.assign(x=TABLE["x"] + np.random.default_rng(0).normal(0, X.std() / 3, len(X)))
    model = lv.ClusterTreeClassifier().fit(noisy[["x", "y"]][:3000], NAMES[TRUTH[:3000]])
    table = REORDERINGS["merge"](dd.from_pandas(noisy, 5))[["x", "y", "id"]]
    truth = pd.Series(NAMES[TRUTH], TABLE["id"])
    audit = lvd.audit(model, table, 500, keep=["id"])
    report = audit.score(truth[audit.X["id"]], at_least=0.97)
    answers = lvd.explain(model, table, keep=["id"])
    accepted = answers[answers["confidence"] >= report.threshold].compute()
    assert len(accepted) == report.accepted.sum().compute() == round(report.coverage * len(X))
    assert 0.2 < report.coverage < 1
    assert np.mean(accepted["label"].to_numpy() == truth[accepted["id"]].to_numpy()) >= 0.97


class Traced(lv.LevelSetClassifier):
    """Answers with the process and the copy of the model that were asked."""

    def predict(self, X):
        if not hasattr(self, "copy") or self.copy[0] != os.getpid():
            self.copy = os.getpid(), uuid.uuid4().int % 2**30
        return np.full(len(X), self.copy[0] * 2**30 + self.copy[1])


def die_once(rows, flag):
    """Ends the worker that first meets the table's last partition."""
    if rows.index[-1] == FRAME.index[-1] and not flag.exists():
        flag.touch()
        os._exit(1)
    return rows


def test_on_a_cluster_each_worker_gets_the_model_once_and_may_die(tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
        dask.config.set(scheduler="distributed"),  # a restarted worker could not be sent a client
    ):
        table = dd.from_pandas(FRAME, 24)
        model = lvd.fit(lv.ClusterTreeClassifier(), table, Y, max_rows=3000)
        asked = set(lvd.predict(Traced().fit(FRAME, Y), table).compute())
        assert set(collections.Counter(code >> 30 for code in asked).values()) == {1}

        for how in ("merge", "shuffle"):
            moved = REORDERINGS[how](dd.from_pandas(TABLE, 3))
            assert_on_their_rows(lvd.sample(MODEL, moved[["x", "y"]], moved.label, moved.weight))
            with pytest.raises(ValueError, match="another order each time"):
                lvd.sample(MODEL, moved[["x", "y"]], Y)

        fragile = table.map_partitions(die_once, tmp_path / "died", meta=table._meta)
        answers = lvd.predict(model, fragile).compute()
        client.wait_for_workers(2, timeout=120)
    assert (tmp_path / "died").exists()
    np.testing.assert_equal(answers.to_numpy(), model.predict(FRAME))
