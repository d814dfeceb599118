import numpy as np
import pytest
from hypothesis import given, settings
from point_clouds import SHAPES, clouds, distances, same_partition, some_radius
from scipy.sparse import csgraph
from sklearn.cluster import DBSCAN

import levelvote as lv
from levelvote._core import Index

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@quick
@given(clouds(min_rows=2))
def test_kneighbors_equals_brute_force(cloud):
    X, rng = cloud
    k = min(rng.choice([1, 3, 10, 64, 65, 200]), len(X) - 1)
    D = distances(X)
    np.fill_diagonal(D, np.inf)
    found, indices = lv.kneighbors(X, k)
    np.testing.assert_array_equal(found, np.sort(D)[:, :k])
    np.testing.assert_array_equal(found, np.take_along_axis(D, indices, axis=1))
    assert np.diff(np.sort(indices)).all()


@quick
@given(clouds())
def test_radius_graph_equals_brute_force(cloud):
    X, rng = cloud
    D = distances(X)
    radius = some_radius(D, rng)
    rows, columns = np.nonzero((radius >= D) & ~np.eye(len(X), dtype=bool))
    graph = lv.radius_graph(X, radius).tocoo()
    np.testing.assert_array_equal(graph.coords, (rows, columns))
    np.testing.assert_array_equal(graph.data, D[rows, columns])


@quick
@given(clouds())
def test_components_equal_brute_force(cloud):
    X, rng = cloud
    D = distances(X)
    radius = some_radius(D, rng)
    count, expected = csgraph.connected_components(radius >= D)
    labels = lv.connected_components(X, radius)
    assert same_partition(labels, expected)
    assert set(labels) == set(range(count))


@quick
@given(clouds())
def test_dbscan_has_scikit_learns_cores_and_the_nearest_core_for_borders(cloud):
    X, rng = cloud
    D = distances(X)
    eps, min_samples = max(some_radius(D, rng), 1e-9), rng.choice([1, 3, 10])
    weights = rng.integers(1, 4, len(X)) if rng.random() < 0.5 else None
    peer = DBSCAN(eps, min_samples=min_samples, metric="precomputed").fit(D, sample_weight=weights)
    labels = lv.dbscan(X, eps=eps, min_samples=min_samples, sample_weight=weights)
    cores = peer.core_sample_indices_
    assert same_partition(labels[cores], peer.labels_[cores])
    np.testing.assert_array_equal(labels < 0, peer.labels_ < 0)
    for row in np.flatnonzero(labels >= 0):
        assert labels[row] in labels[cores][D[row, cores] == D[row, cores].min()]


@quick
@given(clouds())
def test_every_search_of_a_weighted_index_equals_brute_force(cloud):
    X, rng = cloud
    index = Index.build(X)[0]
    if rng.random() < 0.6:
        index = index.weighted(rng.choice([0, 0, 0.125, 1, 3], len(index)))
    points, weights = index.points, index.weights
    # A few new rows go to kiddo in 2 and 3 dimensions, and many go through packets.
    chosen = rng.integers(len(index), size=rng.choice([1, 20, 200])).astype(np.int32)
    new = (points[chosen] + points[chosen[::-1]]) / 2
    for queries, D in ((new, distances(new, points)), (chosen, distances(points[chosen], points))):
        radius, weight, k = some_radius(D, rng), rng.choice([0.5, 4, 30]), rng.choice([1, 7, 70])
        holds = index.holds(radius, weight, queries)
        np.testing.assert_array_equal(holds, (radius >= D) @ weights >= weight)

        order = np.argsort(D, kind="stable")
        enough = np.cumsum(weights[order], axis=1) >= weight
        cores = np.where(enough, np.sort(D), np.inf).min(axis=1)
        np.testing.assert_array_equal(index.core_distances(weight, queries), cores)

        D = np.where((weights > 0) & (radius >= D), D, np.inf)
        if queries is chosen:
            D[np.arange(len(chosen)), chosen] = np.inf
        D = np.c_[D, np.full((len(D), k), np.inf)]
        found, nearest = index.nearest(k, queries, radius)
        np.testing.assert_array_equal(found, np.sort(D)[:, :k])
        np.testing.assert_array_equal(found, np.take_along_axis(D, nearest, axis=1))


@pytest.mark.parametrize("unit", [1e-120, 1, 1e120])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_bounds_of_wide_searches_hold_at_any_scale(shape, unit):
    rng = np.random.default_rng(0)
    X = SHAPES[shape](rng, 900, 33)
    X = X if unit == 1 else np.clip(X.astype(float), -1e25, 1e25) * unit
    near = X[:60] + rng.normal(size=(60, 33)) * np.geomspace(1e-9, 1e25, 60)[:, None] * unit
    index = Index.build(X)[0]
    queries = np.r_[X[:200], near]
    D = distances(queries, index.points)
    np.testing.assert_array_equal(index.nearest(12, queries)[0], np.sort(D)[:, :12])
    for radius in np.quantile(D, [0.002, 0.05], method="higher"):
        counts = (radius >= D) @ index.weights
        for count in np.quantile(counts, [0.5, 0.7, 0.9], method="higher"):
            np.testing.assert_array_equal(index.holds(radius, count, queries), counts >= count)


def test_wide_float32_points_stay_float32_and_in_the_same_order():
    X = np.random.default_rng(0).normal(size=(3000, 20)).round(1).astype(np.float32)
    single, double = Index.build(X)[0].points, Index.build(X.astype(float))[0].points
    assert (single.dtype, double.dtype) == (np.float32, np.float64)
    np.testing.assert_array_equal(single, double)


@pytest.mark.parametrize("d", [2, 3, 4, 20])
def test_ties_go_to_the_same_point_in_a_batch_and_alone(d):
    rng = np.random.default_rng(d)
    index = Index.build(rng.integers(0, 9, (900, d)).astype(float))[0]
    queries = rng.integers(0, 18, (200, d)) / 2
    expected = np.argsort(distances(queries, index.points), kind="stable")[:, :3]
    np.testing.assert_array_equal(index.nearest(3, queries)[1], expected)
    np.testing.assert_array_equal([index.nearest(3, q[None])[1][0] for q in queries], expected)


@quick
@given(clouds())
def test_the_order_of_points_ignores_row_order_and_copies(cloud):
    X, rng = cloud
    again = rng.permutation(np.r_[X, X[: len(X) // 2]])
    np.testing.assert_array_equal(Index.build(again)[0].points, Index.build(X)[0].points)


def test_negative_zero_is_a_copy_of_zero():
    assert Index.build(np.array([[0.0], [-0.0]]))[0].weights.tolist() == [2]
