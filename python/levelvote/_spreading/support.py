"""Support: the chance that a row is of any labeled class."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.special import expit

from levelvote._core import Index
from levelvote._data.counts import LabelCounts
from levelvote._data.sample import Queries, stride
from levelvote._geometry.core_distances import CoreDistances
from levelvote._geometry.graph import Graph
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._runtime.record import Record
from levelvote._spreading.outside import Posterior
from levelvote._typing import Floats, Ids

_REMOTE = 5.0  # times the typical path to a label; support is a half there
_STEEPNESS = 4  # steep enough to leave ordinary rows a support of 0.99 or more

# These are in deviations of the logarithm of a core distance, above what is typical of the class.
_OUTLIER = 5.0
_OUT_OF_SCOPE = 1.25
_SLOPE = 6.0  # log-odds for each deviation

_MANY_COLUMNS = 100  # from here on, rows are taken to be embeddings or pixels


def landmark_support(graph: Graph, labeled: Ids) -> Floats:
    """From 0 to 1, by the shortest path to a label."""
    return fade(path_lengths(graph, labeled) / _REMOTE)


def path_lengths(graph: Graph, labeled: Ids) -> Floats:
    """To the nearest label, against the typical one. Steps through sparse regions are long."""
    n_nodes, width = graph.neighbors.shape
    lengths = graph.weights[: n_nodes * width] ** -0.5
    starts = np.arange(n_nodes + 1, dtype=np.int32) * width  # older SciPy takes no other type
    edges = csr_array((lengths, graph.neighbors.ravel(), starts), shape=(n_nodes, n_nodes))
    edges.check_format()  # SciPy trusts the indices, and they may come from a file
    paths = dijkstra(edges, directed=False, indices=np.unique(labeled), min_only=True)
    return np.asarray(paths / (np.median(paths[np.isfinite(paths)]) + np.median(lengths)))


def log_remoteness(support: Floats) -> Floats:
    """The logarithm of the path, against the typical one, that gives this `landmark_support`."""
    support = support.clip(1e-9, 1 - 1e-9)
    return np.asarray(np.log(_REMOTE) + np.log(1 / support - 1) / _STEEPNESS)


def fade(excess: Floats) -> Floats:
    """Nearly 1 below 1, and nearly 0 above."""
    return np.asarray(1 / (1 + np.minimum(excess, 1e3) ** _STEEPNESS))


def are_directions(fitted: Index) -> bool:
    """Whether the points are wide and of length 1, as embeddings are under the cosine metric."""
    some = fitted.points[stride(len(fitted), 16)].astype(np.float64)
    wide = some.shape[1] >= _MANY_COLUMNS
    return wide and bool(np.allclose(np.linalg.norm(some, axis=1), 1, atol=0.01))


class DensitySupport(Record):
    """Support by a row's core distance, which fitted and new rows have alike.

    `usual` is the logarithm of each class's typical one. No row is an outlier within `least`.
    """

    fitted: Index
    cores: CoreDistances
    usual: Floats
    least: float

    @classmethod
    def fit(cls, cores: CoreDistances, graphs: LandmarkGraphs, labels: LabelCounts) -> Self:
        """A class is taken to be sparser than the rest as far as its labels clearly are."""
        logs = np.log(np.maximum(cores.distances[labels.groups], cores.typical))
        mean = np.bincount(labels.codes, logs) / np.bincount(labels.codes)
        usual = np.maximum(mean - cores.deviation, np.log(cores.typical))
        # Among near-copies, core distances say nothing of the data's scale. The landmarks do.
        spacing = graphs.landmarks.centring.scale[0] * np.median(graphs.fine.radius)
        return cls(graphs.landmarks.fitted, cores, usual, 2 * float(spacing))

    def lower(self, posterior: Posterior, queries: Queries) -> Posterior:
        """The `posterior` of the `queries`, with less support where the data are sparse.

        Among embeddings, rows of no class are only a little sparser than the rest. They show
        by being both sparse and unlike any one class.
        """
        cores, proba, wide = self.cores, posterior.proba, queries.rows.shape[1] >= _MANY_COLUMNS
        distances = np.maximum(cores.distances[queries.nearest], queries.distance)
        if wide and (new := queries.distance > 0).any():  # only there is a search worth its time
            distances[new] = self.fitted.core_distances(cores.n_neighbors, queries.rows[new])
        logs, usual = np.log(distances + np.finfo(float).tiny), self.usual[proba.argmax(axis=1)]
        limit = np.maximum(usual + _OUTLIER * cores.deviation, np.log(self.least))
        support = expit(_SLOPE * (limit - logs) / cores.deviation)
        if are_directions(self.fitted):
            doubt = 1.002 - proba.max(axis=1)
            excess = (logs - usual) / cores.deviation - _OUT_OF_SCOPE
            support *= expit(-_SLOPE * excess - np.log(doubt) / 2)
        return posterior._replace(support=posterior.support * support)
