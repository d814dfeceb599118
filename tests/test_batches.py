"""Labels from one batch serve for the others, and batches that are alike are left alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import levelvote as lv

CENTRES = np.random.default_rng(0).normal(size=(5, 6)) * [[5], [5], [5], [5], [-5]]
SHARES = {"a": [1, 1, 1, 1, 0], "b": [6, 1, 2, 0, 0], "c": [1, 3, 3, 1, 0]}


def draw(shares=SHARES, *, shift=6.0, gain=0.0, n=300, seed=0, columns=6):
    """Rows, labels on five of each class in the first batch, the truth, and the batches."""
    rng = np.random.default_rng(seed)
    centres = np.pad(CENTRES, [(0, 0), (0, columns - 6)])
    truth = np.concatenate([rng.choice(5, n, p=np.divide(p, sum(p))) for p in shares.values()])
    X, batch = centres[truth] + rng.normal(size=(len(truth), columns)), np.repeat([*shares], n)
    for name in [*shares][1:]:
        X[batch == name] *= np.exp(gain * rng.normal(size=columns))
        X[batch == name] += shift * rng.normal(size=columns)
    first = pd.Series(truth).groupby(truth).cumcount().to_numpy() < 5
    return X, np.where(first & (batch == batch[0]), truth, -1), truth, batch


@pytest.fixture(scope="module")
def shifted():
    X, y, truth, batch = draw()
    return lv.ClusterTreeClassifier().fit(X, y, batch=batch), X, y, truth, batch


@pytest.mark.parametrize("estimator", [lv.ClusterTreeClassifier, lv.LevelSetClassifier])
@pytest.mark.parametrize("effect", [{}, {"gain": 0.4}, {"shift": 1e4}, {"columns": 60}], ids=str)
def test_labels_carry_to_batches_with_other_shares(estimator, effect):
    X, y, truth, batch = draw(**effect)
    model = estimator(outside="spread")
    assert np.mean(model.fit(X, y).transduction_ == truth) < 0.97
    assert np.mean(model.fit(X, y, batch=batch).transduction_ == truth) > 0.98


def test_mixed_columns_of_a_batch_are_unmixed():
    X, y, truth, batch = draw({"a": [1] * 5, "b": [1, 2, 1, 1, 2]}, shift=0, n=600)
    mixing = np.eye(6) + 0.25 * np.random.default_rng(1).normal(size=(6, 6))
    X[batch == "b"] = 0.3 * X[batch == "b"] @ mixing + 3
    assert np.mean(lv.ClusterTreeClassifier().fit(X, y, batch=batch).transduction_ == truth) > 0.98


def test_categories_are_not_moved_unless_they_name_the_batch():
    X, y, truth, batch = draw(gain=0.4)
    frame = pd.DataFrame(X).add_prefix("x").assign(odd=truth % 2 == 1)
    for table in (frame.assign(donor=batch), frame):
        model = lv.ClusterTreeClassifier().fit(table, y, batch=batch)
        assert np.mean(model.transduction_ == truth) > 0.98
    assert len(np.unique(model.model_.data.sample.rows()[:, 6])) == 2


def test_directions_stay_directions(tmp_path):
    X, y, truth, batch = draw(columns=60)
    X = (X + 40).astype(np.float32)
    model = lv.ClusterTreeClassifier(metric="cosine").fit(X, y, batch=batch)
    assert np.mean(model.transduction_ == truth) > 0.98
    np.testing.assert_allclose(np.linalg.norm(model.model_.data.sample.rows(), axis=1), 1, 1e-6)
    assert not model.model_.queries(X, batch).distance.any()


@pytest.mark.parametrize("seed", range(4))
def test_batches_that_differ_only_in_their_shares_are_left_alone(seed):
    shares = {"a": [1, 1, 1, 1, 0], "b": [20, 0, 1, 0, 0], "c": [0, 1, 0, 0, 4]}
    X, y, _, batch = draw(shares, shift=0, seed=seed)
    model, blind = (lv.ClusterTreeClassifier().fit(X, y, batch=it) for it in (batch, None))
    assert not model.batches_["moved"].any()
    np.testing.assert_array_equal(model.predict_proba(X), blind.predict_proba(X))


def test_a_class_that_one_batch_alone_has_stays_apart_and_is_suggested():
    X, y, truth, batch = draw({"a": [1, 1, 1, 1, 0], "b": [2, 1, 1, 0, 2]}, n=500)
    model = lv.ClusterTreeClassifier().fit(X, y, batch=batch)
    assert np.mean((model.transduction_ == truth)[truth < 4]) > 0.98
    assert np.median(model.explain().confidence[truth == 4]) < 0.5
    assert truth[model.suggest(3)[0]] == 4


def test_a_fitted_row_gets_its_own_answer_alone_or_among_others(shifted):
    model, X, _, _, batch = shifted
    for own, asked in zip(model.explain(), model.explain(X, batch=batch), strict=True):
        np.testing.assert_array_equal(own, asked)
    assert model.model_.queries(X[-1:], "c").distance == 0


def test_new_rows_of_known_and_of_new_batches_are_answered(shifted):
    model = shifted[0]
    X, _, truth, batch = draw(SHARES | {"new": [0, 1, 4, 1, 0]})
    X[batch == "new"] += 20
    new = batch == "new"
    assert model.score(X[new], truth[new], batch="new") > 0.98
    _, old, _, old_truth, old_batch = shifted
    both = model.predict(np.r_[old + 0.01, X[new]], batch=np.r_[old_batch, batch[new]])
    assert np.mean(both == np.r_[old_truth, truth[new]]) > 0.98
    shares = model.class_shares(X[new], batch="new")
    np.testing.assert_allclose(shares["share"], np.bincount(truth[new]) / 300, atol=0.02)


def test_a_fit_on_one_sample_takes_new_batches():
    X, y, truth, batch = draw()
    model = lv.ClusterTreeClassifier().fit(X[:300], y[:300])
    assert model.batches_ is None
    assert model.score(X, truth) < 0.9 < 0.98 < model.score(X, truth, batch=batch)


def test_relabel_add_shuffling_and_threads_give_the_same_fit(shifted):
    model, X, y, _, batch = shifted
    expected, fresh = model.predict_proba(X, batch=batch), clone(model)
    order = np.random.default_rng(0).permutation(len(X))
    for other in (
        clone(fresh).fit(X, batch=batch).relabel(y),
        clone(fresh).fit(X[:600], y[:600], batch=batch[:600]).add(X[600:], batch="c"),
        clone(fresh).set_params(n_jobs=2).fit(X[order], y[order], batch=batch[order]),
    ):
        np.testing.assert_array_equal(other.predict_proba(X, batch=batch), expected)


def test_weights_are_counts(shifted):
    model, X, y, _, batch = shifted
    counts = np.where(batch == "b", 0, np.arange(len(X)) % 3)
    repeated = clone(model).fit(X.repeat(counts, 0), y.repeat(counts), batch=batch.repeat(counts))
    weighted = clone(model).fit(X, y, counts, batch=batch)
    np.testing.assert_array_equal(weighted.transduction_.repeat(counts), repeated.transduction_)
    np.testing.assert_array_equal(weighted.batches_["size"], [300, 0, 300])


@pytest.mark.parametrize("columns", [6, 60])
def test_the_alignment_is_saved(columns, tmp_path):
    X, y, _, batch = draw(columns=columns)
    model = lv.ClusterTreeClassifier().fit(X, y, batch=pd.Series(batch, dtype="category"))
    lv.save(model, tmp_path / "model.lv")
    loaded = lv.load(tmp_path / "model.lv")
    np.testing.assert_array_equal(loaded.batches_, model.batches_)
    for names in (batch, "new"):
        ours, theirs = (it.predict_proba(X + 0.1, batch=names) for it in (model, loaded))
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    assert len(loaded.add(X[:50] + 0.1, batch="d").batches_) == 4


def test_suggest_turns_to_the_batches_with_no_label(shifted):
    model, _, _, _, batch = shifted
    assert model.batches_[["batch", "labels"]].tolist() == [("a", 20), ("b", 0), ("c", 0)]
    picks = model.suggest(6)
    assert sorted(batch[picks]) == list("bbbccc")
    assert not set(model.suggest(6, exclude=picks)) & set(picks)
    assert len(set(model.suggest(200))) == 200


def test_a_batch_that_could_be_either_class_is_in_doubt_until_it_has_labels():
    rng = np.random.default_rng(0)
    truth, batch = np.repeat([0, 1, 1], 300), np.repeat(["both", "both", "one"], 300)
    X = rng.normal(size=(900, 4)) + np.repeat([[-5, 0, 0, 0], [5, 0, 0, 0], [0, 9, 0, 0]], 300, 0)
    y = np.where((np.arange(900) % 300 < 5) & (batch == "both"), truth, -1)
    model = lv.ClusterTreeClassifier().fit(X, y, batch=batch)
    confidence = model.explain().confidence
    assert np.median(confidence[600:]) < 0.85 < 0.9 < np.median(confidence[:600])
    shares = pd.DataFrame(model.class_shares(groups=batch)).set_index(["group", "class"])
    assert np.ptp(shares.loc[("one", 1), ["low", "high"]].to_numpy()) > 0.15
    y[600:610] = model.transduction_[600:610]
    assert np.median(model.relabel(y).explain().confidence[600:]) > 0.9


def test_labels_correct_a_wrong_map_whether_fitted_relabeled_or_loaded(tmp_path):
    rng = np.random.default_rng(0)
    truth, batch = np.repeat([0, 1, 2, 1, 2], 200), np.repeat(["a", "b"], [600, 400])
    X = rng.normal(size=(1000, 3)) + np.outer(10 * (truth - (batch == "b")), [1, 0, 0])
    y = np.where(np.arange(1000) % 200 < 4, truth, -1)
    only_a = np.where(batch == "a", y, -1)
    model = lv.ClusterTreeClassifier(scale=None).fit(X, only_a, batch=batch)
    wrong = model.transduction_
    assert np.mean(wrong == truth) < 0.7
    fresh = clone(model).fit(X, y, batch=batch)
    assert np.mean(fresh.transduction_ == truth) > 0.99
    np.testing.assert_array_equal(model.relabel(y).explain(), fresh.explain())
    lv.save(model, tmp_path / "model.lv")
    loaded = lv.load(tmp_path / "model.lv")
    assert loaded.score(X + 0.01, truth, batch=batch) > 0.99
    np.testing.assert_array_equal(loaded.relabel(only_a).transduction_, wrong)


def test_tiny_constant_and_outlying_batches_do_no_harm(shifted):
    model, X, y, truth, batch = shifted
    extra = np.r_[X[:3], np.ones((40, 6)), np.full((2, 6), 1e15)]
    names = np.r_[batch, ["tiny"] * 3, ["constant"] * 40, ["a", "b"]]
    found = clone(model).fit(np.r_[X, extra], np.r_[y, [-1] * 45], batch=names)
    assert np.mean(found.transduction_[:900] == truth) > 0.98
    assert np.isfinite(found.predict_proba(np.full((2, 6), 1e300), batch=["b", "new"])).all()
    for rows in (X[:1], X[:, :1]):
        assert len(clone(model).fit(rows, batch=batch[: len(rows)]).transduction_) == len(rows)


def test_bad_batches_are_named(shifted):
    model, X, y, _, batch = shifted
    frame, fresh = pd.DataFrame(X), clone(model)
    for message, call in {
        "an answer depends on the row's batch": lambda: model.predict(X),
        r"batch has shape \(899,\)": lambda: model.predict(X, batch=batch[1:]),
        "batch is missing in row 0": lambda: model.predict(X, batch=[None, *batch[1:]]),
        "only integers or only strings": lambda: model.predict(X, batch=X[:, 0]),
        "Pass batch only with X": lambda: model.explain(batch=batch),
        "to both fit and add": lambda: model.add(X),
        "in another order": lambda: fresh.fit(frame, y, batch=pd.Series(batch)[::-1]),
        "globe": lambda: fresh.set_params(metric="haversine").fit(X[:, :2], y, batch=batch),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("seed", range(3))
def test_labels_keep_a_batch_of_one_new_class_off_the_others(seed):
    truth = np.arange(900) % 3
    X = np.array([[0, 0], [9, 0], [4, 9]])[truth] + np.random.default_rng(seed).normal(
        size=(900, 2)
    )
    model = lv.ClusterTreeClassifier().fit(
        X, np.where(np.arange(900) < 60, truth, -1), batch=truth == 1
    )
    assert np.mean(model.transduction_ == truth) > 0.99
