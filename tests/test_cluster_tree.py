import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from point_clouds import clouds, distances, same_partition, some_radius
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from scipy.stats import special_ortho_group
from sklearn.datasets import load_iris, make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

import levelvote as lv

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def reachabilities(D, n_neighbors, weights):
    enough = np.cumsum(weights[np.argsort(D)], axis=1) >= n_neighbors + 1
    cores = np.where(enough, np.sort(D), np.inf).min(axis=1)
    return cores, np.maximum(D, np.maximum.outer(cores, cores))


@quick
@given(clouds(min_rows=2))
def test_the_linkage_is_single_linkage_under_mutual_reachability(cloud):
    X, rng = cloud
    weights = np.r_[1, 1, rng.choice([[1], [0.125, 1, 4]][rng.integers(2)], len(X) - 2)]
    k = int(min(rng.choice([1, 2, 10, 40, 80]), weights.sum() - 1))
    cores, R = reachabilities(distances(X), k, weights)
    expected = hierarchy.linkage(squareform(R, checks=False), "single")
    tree = lv.ClusterTree(k).fit(X, sample_weight=weights)
    linkage = tree.to_linkage()
    assert hierarchy.is_valid_linkage(linkage)
    assert linkage[-1, 3] == len(X)
    np.testing.assert_array_equal(tree.core_distances_, cores)
    np.testing.assert_array_equal(hierarchy.cophenet(linkage), hierarchy.cophenet(expected))

    order = tree.ordering_
    joins = squareform(hierarchy.cophenet(expected))[order[:-1], order[1:]]
    np.testing.assert_array_equal(tree.reachability_[order], np.r_[np.inf, joins])
    assert np.max(tree.reachability_[order][1:]) == expected[-1, 2]


@quick
@given(clouds(min_rows=12))
def test_cut_is_dbscan_on_core_rows(cloud):
    X, rng = cloud
    D, k = distances(X), rng.choice([1, 4, 10])
    radius = some_radius(D, rng)
    is_core = (radius >= D).sum(axis=1) > k
    expected = np.where(is_core, lv.dbscan(X, eps=radius, min_samples=k + 1), -1)
    np.testing.assert_array_equal(lv.ClusterTree(k).fit(X).cut(radius), expected)


def test_cut_by_mass_keeps_the_densest_share():
    tree = lv.ClusterTree().fit(make_blobs(1000, random_state=0)[0])
    kept = tree.cut(mass=0.7) >= 0
    assert kept.sum() in (700, 701)  # mutual neighbours share a core distance
    assert tree.core_distances_[kept].max() < tree.core_distances_[~kept].min()
    for arguments in ({}, {"radius": 1, "mass": 0.5}):
        with pytest.raises(ValueError, match="either radius or mass"):
            tree.cut(**arguments)


@pytest.mark.parametrize("d", [2, 3, 7, 30])
def test_runt_sizes_are_those_of_scipys_single_linkage(d):
    X = make_blobs(1500, d, centers=6, random_state=d)[0]
    linkage = hierarchy.linkage(X, "single")
    sizes = np.r_[np.ones(len(X)), linkage[:, 3]][linkage[:, :2].astype(int)].min(axis=1)
    np.testing.assert_array_equal(lv.ClusterTree(1).fit(X).runt_sizes_, np.sort(sizes)[::-1])


def test_iris_has_the_published_runt_sizes_and_prunes_to_them():
    X, species = load_iris(return_X_y=True)
    tree = lv.ClusterTree(1).fit(X)
    assert tree.runt_sizes_[:2].tolist() == [50, 38]
    assert [len(set(tree.prune(size))) for size in (51, 50, 39, 38)] == [1, 2, 2, 3]
    assert same_partition(tree.prune(50), species == 0)
    labels, cores = tree.prune(38), tree.prune(38, cores_only=True)
    assert min(np.bincount(cores[cores >= 0])) == 38
    assert (cores < 0).any()
    assert same_partition(labels[cores >= 0], cores[cores >= 0])


def test_the_tree_ignores_row_order_threads_and_rigid_motions():
    X = make_blobs(20_000, 3, centers=8, random_state=0)[0]
    order = np.random.default_rng(0).permutation(len(X))
    tree = lv.ClusterTree(n_jobs=1).fit(X)
    shuffled = lv.ClusterTree(n_jobs=8).fit(X[order])
    np.testing.assert_array_equal(shuffled.prune(20), tree.prune(20)[order])
    moved = lv.ClusterTree().fit(X @ special_ortho_group.rvs(3, random_state=0) * 1e6 + 5)
    assert same_partition(moved.prune(20), tree.prune(20))


def test_integer_weights_are_repeats_and_removals():
    X = make_blobs(400, random_state=0)[0]
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = lv.ClusterTree().fit(X, sample_weight=weights)
    repeated = lv.ClusterTree().fit(X.repeat(weights, axis=0))
    np.testing.assert_array_equal(weighted.runt_sizes_, repeated.runt_sizes_)
    np.testing.assert_array_equal(weighted.cut(mass=0.8).repeat(weights), repeated.cut(mass=0.8))
    assert (weighted.prune(10)[weights == 0] == -1).all()
    assert sorted(weighted.ordering_) == list(range(len(X)))


def test_a_chain_of_growing_gaps_needs_no_recursion():
    X = np.cumsum(np.arange(200_000.0))[:, None]
    tree = pickle.loads(pickle.dumps(lv.ClusterTree(1).fit(X)))
    np.testing.assert_array_equal(tree.to_linkage()[:, 2], np.arange(1, len(X)))
    assert tree.runt_sizes_[0] == 1
    assert set(tree.prune(2)) == {0}


def test_radii_are_in_the_metrics_units():
    places = [[0, 179.5], [0, -179.5], [0, 0], [0, 3]]
    tree = lv.ClusterTree(1, metric="haversine").fit(places)
    np.testing.assert_allclose(tree.to_linkage()[:, 2], [1, 3, 176.5])
    assert tree.cut(2).tolist() == [0, 0, -1, -1]


def test_too_few_rows_are_named():
    with pytest.raises(ValueError, match="10 neighbours need more than 10 rows"):
        lv.ClusterTree().fit(np.eye(5))


@parametrize_with_checks([lv.ClusterTree(1)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
