"""Large or awkward inputs to the plain functions. A quadratic path would not finish these."""

import hashlib

import numpy as np
import pytest
from point_clouds import distances, same_partition
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import levelvote as lv
from levelvote._core import Index
from levelvote._runtime.threads import threads

rng = np.random.default_rng(0)
TIED = {
    "copies of one point": np.r_[np.zeros((100_000, 2)), rng.normal(size=(50, 2))],
    "8-bit colours": rng.normal(128, 6, (100_000, 3)).astype(np.uint8),
    "lattice": np.indices((300, 300)).reshape(2, -1).T,
    "sorted and rounded": np.sort(rng.normal(size=(300_000, 1)) * 30, axis=0).round(2),
    "repeated column": rng.normal(size=(50_000, 1)).repeat(3, axis=1) * 1e3,
    "one-hot": np.eye(700),
    "tiny blobs far apart": rng.normal(size=(20_000, 2)) + rng.integers(0, 4, (20_000, 1)) * 2**36,
}
CALLS = {
    "log_density": lambda X: lv.log_density(X, bandwidth=3),
    "kneighbors": lambda X: lv.kneighbors(X, 2)[0],
    "radius_graph": lambda X: lv.radius_graph(X, 3).toarray(),
    "components": lambda X: lv.connected_components(X, 3),
    "dbscan": lambda X: lv.dbscan(X, eps=3, min_samples=3),
    "tree": lambda X: lv.ClusterTree(2).fit(X).to_linkage(),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.mark.parametrize("X", TIED.values(), ids=TIED)
def test_tied_inputs_equal_brute_force_on_a_sample(X):
    rows = np.r_[0 : len(X) : len(X) // 20, len(X) - 1]
    D = distances(X[rows], X)
    expected = np.sort(D)[:, 1:11]
    np.testing.assert_array_equal(lv.kneighbors(X, 10)[0][rows], expected)
    tree = lv.ClusterTree().fit(X)
    np.testing.assert_array_equal(tree.core_distances_[rows], expected[:, -1])
    counts = np.log((D <= 1).sum(axis=1))
    found = lv.log_density(X, bandwidth=1, kernel="ball")[rows]
    np.testing.assert_allclose(found - found[0], counts - counts[0], atol=1e-9)
    labels = lv.connected_components(X, 1)
    assert (labels == labels[rows, None])[D <= 1].all()
    cut = tree.cut(1)
    assert same_partition(cut[cut >= 0], lv.dbscan(X, eps=1, min_samples=11)[cut >= 0])


def test_a_million_points_within_one_radius_stay_near_linear():
    X = np.random.default_rng(0).uniform(size=(1_000_000, 2))
    assert not lv.connected_components(X, 2).any()
    assert not lv.dbscan(X, eps=2, min_samples=len(X)).any()
    mean_square = ((X - X.mean(axis=0)) ** 2).sum(axis=1) + X.var(axis=0).sum()
    expected = (1 - mean_square / 4) / (2 * np.pi)
    np.testing.assert_allclose(np.exp(lv.log_density(X, bandwidth=2)), expected, rtol=1e-9)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_matrix_products_stay_exact_beside_outliers_at_any_scale(scale):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 24)) * rng.choice([1e-7, 1], (3000, 1))
    X = np.r_[X + rng.integers(0, 3, (3000, 1)) * 1e5, np.full((1, 24), 1e15)] * scale
    np.testing.assert_allclose(lv.kneighbors(X, 5)[0], KDTree(X).query(X, 6)[0][:, 1:], rtol=1e-14)
    assert np.isfinite(Index.build(X)[0].nearest(1, np.full((1, 24), 1e300))[0]).all()


def test_screened_searches_within_a_radius_equal_brute_force():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(1500, 4)) @ rng.normal(size=(4, 50))).round()
    D = distances(X)
    radius = np.quantile(D, 0.006, method="higher")
    near = radius >= D
    np.testing.assert_array_equal(lv.radius_graph(X, radius).toarray(), D * near)
    assert same_partition(lv.connected_components(X, radius), connected_components(near)[1])
    density = lv.log_density(X, X[::-1], bandwidth=radius, kernel="ball")[::-1]
    np.testing.assert_allclose(np.exp(density - density[0]), near.sum(axis=1) / near[0].sum())
    core, labels = near.sum(axis=1) >= 8, lv.dbscan(X, eps=radius, min_samples=8)
    assert same_partition(labels[core], connected_components(near[core][:, core])[1])
    np.testing.assert_array_equal(labels >= 0, near[:, core].any(axis=1))


def test_the_approximate_tree_has_its_recall_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    X = np.tanh(rng.normal(size=(20_000, 9)) @ rng.normal(size=(9, 32)) / 3)
    index = Index.build(X + rng.integers(0, 3, (len(X), 1)) * 5)[0]
    trees = []
    for n_jobs in (1, 5):
        with threads(n_jobs):
            trees.append(index.cluster_tree(10, approximate=True))
    exact, _, true_neighbors, _ = index.cluster_tree(10)
    hierarchy, _, neighbors, edges = trees[0]
    assert 0.95 <= (neighbors[:, :, None] == true_neighbors[:, None]).any(axis=2).mean() < 1
    assert 1 <= hierarchy.heights.sum() / exact.heights.sum() < 1.02
    np.testing.assert_array_equal(edges, trees[1][3])


@pytest.mark.parametrize("directions", [3, 16])
def test_the_search_suits_the_directions_in_which_the_rows_vary(directions):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(16, directions)))[0].T
    index = Index.build(rng.normal(size=(16_000, directions)) @ axes)[0]
    sample = np.arange(0, len(index), 80)
    true = np.argsort(cdist(index.points[sample], index.points))[:, 1:11]
    np.testing.assert_array_equal(index.cluster_tree(10)[2][sample], true)
    found = index.cluster_tree(10, approximate=True)[2][sample]
    recall = (found[:, :, None] == true[:, None]).any(axis=2).mean()
    assert recall == 1 if directions == 3 else 0.95 <= recall < 1


@pytest.mark.parametrize(("seed", "n", "spread"), [(3, 20_000, 1e-4), (35, 2000, 1e-3)])
def test_the_approximate_tree_spans_clumps_whose_cells_look_alike(seed, n, spread):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2, 20))[np.arange(n) % 2]
    X[:, :2] += spread * rng.normal(size=(n, 2))
    index = Index.build(X)[0]
    hierarchy, _, neighbors, _ = index.cluster_tree(10, approximate=True)
    assert hierarchy.runt_sizes().max() == n / 2
    assert (neighbors[:, :, None] == index.nearest(10)[1][:, None]).any(axis=2).mean() >= 0.95


@each_call
def test_any_layout_equals_the_plain_copy(call, tmp_path):
    X = np.random.default_rng(0).integers(0, 40, (90, 2)).astype(float)
    np.save(tmp_path / "X.npy", X)
    layouts = [np.asfortranarray(X), X.repeat(2, axis=0)[::2], X[::-1].copy()[::-1], X.tolist()]
    layouts += [np.load(tmp_path / "X.npy", mmap_mode="r")]
    layouts += [X.astype(dtype) for dtype in (">f8", "f4", "f2", "u1")]
    for layout in layouts:
        np.testing.assert_array_equal(call(layout), call(X))
        np.testing.assert_array_equal(layout, X)


@each_call
@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[0, 0], [1, np.nan], [2, 2]], "NaN in row 1, column 1"),
        ([[0, 0], [1, 1], [1e300, 2]], "row 2, column 0 .* Rescale"),
        (np.eye(3) * 1e-200, "underflow"),
        (np.empty((0, 2)), "0 sample"),
        (csr_array(np.eye(3)), "toarray"),
    ],
)
def test_bad_rows_are_named(call, X, message):
    with pytest.raises(ValueError, match=message):
        call(X)


def test_the_order_of_points_is_the_one_that_saved_models_rely_on():
    digest = hashlib.sha256()
    for d in (1, 2, 3, 7, 40):
        X = (np.arange(5000 * d, dtype=np.int64).reshape(-1, d) ** 2 * 7919 % 10_007).astype(float)
        X[:300] = np.ldexp(X[:300], np.arange(300)[:, None])  # deep enough to split by count
        digest.update(Index.build(X)[0].points.astype("<f8").tobytes())
    assert digest.hexdigest()[:16] == "ff8c83f35b75ac9a"
