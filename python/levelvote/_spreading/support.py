"""How well the labels cover each landmark: low where a class may be missing."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from levelvote._core import Laplacian
from levelvote._geometry.graph import LEAK, Graph
from levelvote._typing import Floats, Ids

_REMOTE = 2.5  # times the typical remoteness; support is a half there
_STEEPNESS = 4  # steep enough to leave the order of ordinary rows to their probabilities


def landmark_support(graph: Graph, labeled: Ids) -> Floats:
    """From 0 to 1, by two measures: a path finds what is far, a walk what is behind a neck."""
    labeled = np.unique(labeled)
    remoteness = np.sqrt(_path_lengths(graph, labeled) * _chances_to_miss(graph, labeled))
    return fade(remoteness / _REMOTE)


def fade(excess: Floats) -> Floats:
    """Nearly 1 below 1, and nearly 0 above."""
    return np.asarray(1 / (1 + np.minimum(excess, 1e3) ** _STEEPNESS))


def _path_lengths(graph: Graph, labeled: Ids) -> Floats:
    """Of the easiest path to a label, against the typical one."""
    n_nodes, width = graph.neighbors.shape
    lengths = graph.weights[: n_nodes * width] ** -0.5
    starts = np.arange(n_nodes + 1, dtype=np.int32) * width  # older SciPy takes no other type
    edges = csr_array((lengths, graph.neighbors.ravel(), starts))
    edges.resize(n_nodes, n_nodes)
    edges.check_format()  # SciPy trusts the indices, and they may come from a file
    paths = dijkstra(edges, directed=False, indices=labeled, min_only=True)
    return np.asarray(paths / (np.median(paths[np.isfinite(paths)]) + np.median(lengths)))


def _chances_to_miss(graph: Graph, labeled: Ids) -> Floats:
    """That a random walk leaks away before it meets a label, against the typical chance."""
    sinks = graph.leaks.copy()
    sinks[labeled] /= LEAK
    chances = Laplacian(graph.ends, graph.weights, sinks).solve(graph.leaks)
    return np.asarray(chances / (np.median(chances) + 100 * LEAK))
