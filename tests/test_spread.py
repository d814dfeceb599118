"""The parts of the spreading, against plain statements of them."""

from functools import partial

import numpy as np
import pytest
from scipy.sparse import coo_array

from levelvote._core import Index, Laplacian, forest_votes, grow_forest
from levelvote._data.counts import LabelCounts
from levelvote._data.sample import Queries
from levelvote._geometry.graph import Graph
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.landmarks import Landmarks
from levelvote._spreading.gaussian_process import inverse, regress
from levelvote._spreading.rule import Spreading


def ids(values):
    return np.asarray(values, dtype=np.int32)


def dense_inverse(ends, weights, leaks):
    half = coo_array((weights, ends.T), shape=(len(leaks),) * 2).toarray()
    adjacency = half + half.T
    return np.linalg.inv(np.diag(adjacency.sum(axis=1) + leaks) - adjacency)


@pytest.mark.parametrize("n", [2, 15, 16, 17, 70])
@pytest.mark.parametrize("shape", ["tree", "cycle"])
def test_the_solver_is_exact_where_nothing_is_drawn(n, shape):
    rng, nodes = np.random.default_rng(n), ids(range(n))
    tree = np.c_[nodes[1:], rng.integers(nodes[1:])]
    ends = ids(tree if shape == "tree" else np.c_[nodes, np.roll(nodes, 1)])
    weights, leaks = rng.uniform(0.1, 2, len(ends)), rng.uniform(0.05, 0.5, n)
    exact, laplacian = dense_inverse(ends, weights, leaks), Laplacian(ends, weights, leaks)
    sources, targets = ids(rng.integers(n, size=n + 3)), ids(rng.integers(n, size=3))
    expected = (exact * leaks @ exact)[np.ix_(targets, sources)]
    values = rng.uniform(size=(len(sources), 19))
    close = {"rtol": 1e-4, "atol": 1e-12}
    np.testing.assert_allclose(laplacian.covariance(sources, targets), expected, **close)
    np.testing.assert_allclose(
        laplacian.spread(sources, values, targets), expected @ values, **close
    )
    np.testing.assert_allclose(laplacian.solve(leaks**2), exact @ leaks**2, **close)


@pytest.mark.parametrize("dim", [2, 10])
def test_the_solver_is_close_on_a_graph_of_neighbours(dim):
    graph = Graph.connect(np.random.default_rng(0).normal(size=(400, dim)), 16, coarse=True)
    exact = dense_inverse(graph.ends, graph.weights, graph.leaks)
    drawn = np.array([graph.laplacian.solve(unit) for unit in np.eye(400)])
    ratios = np.linalg.eigvals(np.linalg.solve(exact, drawn)).real
    assert 0.5 < ratios.min() < ratios.max() < 2
    assert np.median(np.abs(ratios - 1)) < 0.06


@pytest.mark.parametrize(
    ("ends", "weight", "message"),
    [([[0, 2]], 1.0, "no point 2"), ([[0, -1]], 1.0, "no point"), ([[0, 1]], np.nan, "positive")],
)
def test_the_solver_refuses_a_damaged_graph(ends, weight, message):
    with pytest.raises(ValueError, match=message):
        Laplacian(ids(ends), np.array([weight]), np.ones(2))


def test_leaving_out_equals_refitting():
    rng = np.random.default_rng(0)
    rows, codes, weights = rng.normal(size=(12, 3)), ids([0, 1, 2] * 4), rng.uniform(1, 3, 12)
    covariance, centred = rows @ rows.T + 1, np.eye(3)[codes] - 1 / 3
    left_out = regress(covariance, 0.5 / weights, np.eye(3)[codes], np.full(3, 1 / 3))[1]
    for label in range(12):
        rest = np.arange(12) != label
        noisy = covariance[np.ix_(rest, rest)] + np.diag(0.5 / weights[rest])
        expected = covariance[label, rest] @ np.linalg.solve(noisy, centred[rest]) + 1 / 3
        np.testing.assert_allclose(left_out[label], expected, atol=1e-7)


def test_a_covariance_that_rounding_left_indefinite_is_inverted_and_any_other_refused():
    nearly = np.ones((5, 5)) - 1e-9 * np.eye(5)
    assert np.linalg.eigvalsh(inverse(nearly, 0)).min() > 0
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        inverse(np.array([[1.0, 2.0], [2.0, 1.0]]), 0)


def grown(rows, classes, weights=None, tries=3):
    """The forest's votes as a function of rows, and its held-out votes."""
    weights, chances = np.ones(len(rows)) if weights is None else weights, np.ones(rows.shape[1])
    *trees, held_out = grow_forest(rows, classes, weights, classes.max() + 1, 20, tries, chances)
    return partial(forest_votes, *trees, classes.max() + 1), held_out


def test_the_forest_finds_the_one_column_that_matters():
    rows = np.random.default_rng(0).uniform(-1, 1, (3000, 8))
    truth = ids(rows[:, 5] > 0.2)
    forest, held_out = grown(rows[:100], truth[:100])
    votes = forest(rows)
    np.testing.assert_allclose([*votes.sum(axis=1), *held_out.sum(axis=1)], 1)
    assert np.mean(votes.argmax(axis=1) == truth) > 0.97
    assert np.mean(held_out.argmax(axis=1) == truth[:100]) > 0.9


def test_held_out_votes_do_not_know_their_own_label():
    rng = np.random.default_rng(0)
    rows, classes = rng.normal(size=(400, 3)), ids(rng.integers(2, size=400))
    forest, held_out = grown(rows, classes)
    assert (forest(rows).argmax(axis=1) == classes).all()
    assert np.mean(held_out.argmax(axis=1) == classes) < 0.6


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_starts_with_the_cut_of_least_impurity(seed):
    rng = np.random.default_rng(seed)
    rows, weights = rng.normal(size=(30, 4)), rng.uniform(1, 3, 30)
    # A class's only label is never held out, so that every tree sees all of these.
    roots, nodes, thresholds, _ = grow_forest(rows, ids(range(30)), weights, 30, 1, 4, np.ones(4))

    def purity(column, threshold):
        below = rows[:, column] <= threshold
        return sum(np.sum(side**2) / side.sum() for side in (weights[below], weights[~below]))

    best = max(purity(j, value) for j in range(4) for value in np.sort(rows[:, j])[:-1])
    assert purity(nodes[roots[0], 0], thresholds[roots[0]]) == pytest.approx(best)


def test_equal_rows_that_disagree_are_believed_by_their_weights():
    forest = grown(np.zeros((2, 1)), ids([0, 1]), np.array([9.0, 1.0]))[0]
    assert 0.8 < forest(np.zeros((1, 1)))[0, 0] < 1


@pytest.mark.parametrize("node", [[0, 0], [0, 5], [3, 1], [-1, 2], [-2, 1]])
def test_a_damaged_forest_is_refused(node):
    nodes = ids([node, [-1, 0], [-1, 1]])
    with pytest.raises(ValueError, match="damaged"):
        forest_votes(ids([0]), nodes, np.zeros(3), 2, np.zeros((1, 1)))


def test_points_are_anchored_to_their_nearest_landmarks():
    index = Index.build(np.random.default_rng(0).lognormal(size=(2000, 4)))[0]
    landmarks = Landmarks.choose(index, 200)
    whitened = landmarks.whitening(landmarks.centring(index.points))
    squares = ((whitened[:, None] - whitened[landmarks.points]) ** 2).sum(axis=2)
    weights = 1 / (np.sort(squares)[:, :4] + 1e-200)
    assert len(landmarks) <= 200
    assert landmarks.mass.sum() == 2000
    np.testing.assert_array_equal(landmarks.anchors.landmarks, np.argsort(squares)[:, :4])
    np.testing.assert_allclose(
        landmarks.anchors.weights, weights / weights.sum(axis=1)[:, None], atol=1e-6
    )


@pytest.mark.parametrize("n_labels", [12, 3000])
def test_the_short_cut_gives_the_most_probable_class(n_labels):
    rng = np.random.default_rng(0)
    index = Index.build(rng.normal(size=(4000, 3)))[0]
    labeled = ids(rng.choice(4000, n_labels, replace=False))
    labels = LabelCounts.collect(labeled, ids(index.points[labeled].argmax(axis=1)), None, 3)
    spread = Spreading.fit(LandmarkGraphs.connect(Landmarks.choose(index, 500)), labels, None)
    queries = Queries(index.points + 0.01, ids(range(4000)), 0.02 * rng.integers(2, size=4000))
    expected = spread.posterior(queries).proba.argmax(axis=1)
    np.testing.assert_array_equal(spread.classify(queries, np.arange(4000)), expected)
