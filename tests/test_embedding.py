"""The neighbour embedding: the vote in many dimensions, and the map."""

import numpy as np
import pytest
from estimators import assert_same_answers, both, few_labels
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

import levelvote as lv
from levelvote._core import embed, kneighbors
from levelvote._review.row_map import map_rows


def clouds(n=1500, dim=30, n_classes=5, gap=7.0, seed=0):
    """Classes that hardly overlap, though their distances show no gap."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_classes, size=n)
    X = rng.normal(size=(n, dim)) * rng.uniform(0.7, 1.3, (n, 1))
    return X + gap / np.sqrt(2) * np.eye(dim)[truth], truth


def embedded(model):
    return model.model_.geometry.value.branches.embedded


def test_without_repulsion_one_epoch_moves_each_node_to_a_mean_of_its_neighbours():
    start = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)
    neighbors = kneighbors(start, 3)[1]
    edges = np.zeros((50, 50))
    edges[np.arange(50)[:, None], neighbors] = 1
    pulls = (edges + edges.T) / (1 + np.sum((start[:, None] - start) ** 2, axis=2))
    expected = pulls @ start / pulls.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(embed(neighbors, start, 0, 1), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("neighbors", "dim", "message"),
    [([[1], [2]], 2, "no point 2"), ([[1], [0]], 3, "2 or 4"), ([[1], [0], [0]], 2, "neighbours")],
)
def test_a_bad_graph_is_refused(neighbors, dim, message):
    with pytest.raises(ValueError, match=message):
        embed(np.int32(neighbors), np.zeros((2, dim), np.float32), 1, 1)


def test_the_vote_answers_fitted_and_new_rows_in_many_columns():
    X, truth = clouds(2000)
    model = lv.ClusterTreeClassifier().fit(X[:1500], few_labels(truth[:1500], 5))
    assert embedded(model)
    for why, right in ((model.explain(), truth[:1500]), (model.explain(X[1500:]), truth[1500:])):
        voted = why.reason == "vote"
        assert voted.mean() > 0.85
        assert np.mean(why.label[voted] == right[voted]) > 0.97
    assert set(model.explain(X[:20] + 10).reason) == {"low density"}


def test_an_embedded_cluster_leaves_out_the_rows_that_the_spreading_disputes():
    X, truth = clouds(gap=5)
    y = few_labels(truth, 5)
    model = lv.ClusterTreeClassifier().fit(X, y)
    record, why = model.model_, model.explain()
    queries, position = record.queries_by_row(None)
    spread = record.outside.classify(queries, position.astype(np.intp))
    assert np.mean(why.reason == "vote") > 0.5
    np.testing.assert_array_equal(why.label[y < 0], spread[y < 0])


@pytest.mark.parametrize(("dim", "gap"), [(5, 4), (30, 40)])
def test_nothing_is_embedded_in_few_columns_or_behind_wide_gaps(dim, gap):
    assert not embedded(lv.ClusterTreeClassifier().fit(clouds(600, dim, gap=gap)[0]))


def test_a_far_group_stays_apart_and_outliers_stay_outside():
    X, truth = clouds()
    rng = np.random.default_rng(1)
    far, outliers = 20 + rng.normal(size=(40, 30)), 30 * rng.normal(size=(25, 30))
    y = np.r_[few_labels(truth, 5), [-1] * 65]
    model = lv.ClusterTreeClassifier().fit(np.r_[X, far, outliers], y)
    reason = model.explain().reason
    assert embedded(model)
    assert np.mean(reason[:1500] == "vote") > 0.85
    assert set(reason[1500:1540]) == {"unlabeled cluster"}
    assert set(reason[1540:]) == {"low density"}


@pytest.mark.parametrize("dim", [2, 30])
def test_one_cloud_has_no_gap(dim):
    X, truth = clouds(dim=dim, n_classes=2, gap=0)
    reason = lv.ClusterTreeClassifier().fit(X, few_labels(truth, 5)).explain().reason
    assert np.mean(reason == "no gap") > 0.8
    assert "conflict" not in reason


def test_row_order_threads_units_and_saving_change_nothing(tmp_path):
    X, truth = clouds(2500, 12)
    y, order = few_labels(truth), np.random.default_rng(0).permutation(len(X))
    one = lv.ClusterTreeClassifier(n_jobs=1).fit(X, y)
    other = lv.ClusterTreeClassifier(n_jobs=3).fit(X[order], y[order])
    assert embedded(one)
    np.testing.assert_array_equal(one.cluster_labels_[order], other.cluster_labels_)
    np.testing.assert_array_equal(map_rows(one.model_)[order], map_rows(other.model_))
    scaled = lv.ClusterTreeClassifier().fit(1000 * X + 7, y)
    np.testing.assert_array_equal(one.cluster_labels_, scaled.cluster_labels_)
    lv.save(one, tmp_path / "model.lv")
    assert_same_answers(one, lv.load(tmp_path / "model.lv"), np.r_[X[:200], 1.5 * X[:200]])


@both
def test_the_map_keeps_neighbours_together_despite_an_outlying_column(kind):
    X, truth = clouds(800, 8)
    X[::50, 7] = 1e6 * (1 + np.arange(16))
    plane = map_rows(kind().fit(X).model_)
    assert trustworthiness(X, plane) > 0.85
    assert KNeighborsClassifier().fit(plane[::2], truth[::2]).score(plane[1::2], truth[1::2]) > 0.95


def test_rows_beyond_the_landmarks_and_new_ones_get_places_of_their_own():
    X, truth = clouds(3500, 8)
    model = lv.ClusterTreeClassifier(n_landmarks=400).fit(X[:3000]).model_
    plane, new = map_rows(model), map_rows(model, model.queries(X[3000:]))
    assert len(np.unique(plane, axis=0)) > 0.95 * len(plane)
    assert KNeighborsClassifier().fit(plane, truth[:3000]).score(new, truth[3000:]) > 0.95


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (5, 2), (12, 40)])
def test_the_map_of_a_tiny_table(shape):
    X = np.random.default_rng(0).normal(size=shape)
    plane = map_rows(lv.ClusterTreeClassifier().fit(X).model_)
    assert plane.shape == (len(X), 2)
    assert np.isfinite(plane).all()


def test_the_drawn_tree_says_that_it_is_embedded():
    pytest.importorskip("matplotlib").use("agg")
    from levelvote import plot

    X, truth = clouds(600)
    model = lv.ClusterTreeClassifier(metric="cosine").fit(X + 1, few_labels(truth))
    for draw in (plot.cluster_tree, plot.reachability):
        assert draw(model).get_ylabel() == "radius in the embedding"
