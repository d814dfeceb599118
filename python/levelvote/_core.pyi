from collections.abc import Sequence
from typing import Protocol, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Ids: TypeAlias = NDArray[np.int32]
_Rows: TypeAlias = NDArray[np.float32] | NDArray[np.float64]
# None asks about every point, a 1-D array about those points, a 2-D array about new rows.
_Queries: TypeAlias = _Rows | _Ids | None

__all__ = [
    "KERNELS",
    "MAX_ROWS",
    "WIDE",
    "Hierarchy",
    "Index",
    "Laplacian",
    "column_summaries",
    "embed",
    "find_anchors",
    "forest_votes",
    "gather",
    "grow_forest",
    "interpolate",
    "interpolate_argmax",
    "kneighbors",
    "log_add",
    "log_moments",
    "longest_steps",
    "project",
    "radius_graph",
    "rescale",
    "set_threads",
    "vector_level",
    "within_limits",
]

KERNELS: list[str]
MAX_ROWS: int
WIDE: int

def set_threads(count: int) -> int: ...
def vector_level() -> str: ...
def kneighbors(rows: _Rows, k: int) -> tuple[_Floats, _Ids]: ...
def radius_graph(rows: _Rows, radius: float, max_entries: int) -> tuple[_Floats, _Ids, _Ids]: ...

@final
class Index:
    """Distinct weighted points, in an order that depends on their coordinates alone.

    A point of weight zero is absent: it can be asked about, but no search finds it.
    """

    def __new__(cls, points: _Rows, weights: _Floats) -> Self:
        """Restore an index from its `points` and `weights`."""
    @staticmethod
    def build(rows: _Rows, weights: _Floats | None = None) -> tuple[Index, _Ids]:
        """Merge equal rows, summing their weights. Also gives the point of each row."""
    @property
    def points(self) -> _Rows:
        """float64, unless the rows were float32 with at least `WIDE` columns."""
    @property
    def weights(self) -> _Floats: ...
    def __len__(self) -> int: ...
    def weighted(self, weights: _Floats) -> Index:
        """The same points under other weights, sharing the search tree."""
    def nearest(
        self, k: int, queries: _Queries = None, radius: float = ...
    ) -> tuple[_Floats, _Ids]:
        """The k nearest points within `radius`, padded with (inf, -1). A point skips itself."""
    def core_distances(self, weight: float, queries: _Queries = None) -> _Floats:
        """The smallest radius that holds `weight`, a point's own included; inf if none does."""
    def holds(self, radius: float, weight: float, queries: _Queries = None) -> NDArray[np.bool_]:
        """Whether the closed ball of `radius` holds at least `weight`."""
    def log_density(
        self, bandwidth: float, kernel: str, queries: _Queries = None, rtol: float = ...
    ) -> _Floats: ...
    def components(self, radius: float) -> _Ids:
        """The components of the present points, numbered from 0; -1 for absent points."""
    def dbscan(self, eps: float, min_weight: float) -> _Ids: ...
    def cluster_summary(self, clusters: _Ids, density: _Floats) -> tuple[_Floats, _Ids]:
        """The weight and the densest point of each cluster; points of cluster -1 are in none."""
    def cluster_tree(
        self, n_neighbors: int, approximate: bool = False
    ) -> tuple[Hierarchy, _Floats, _Ids, _Ids]:
        """The tree of clusters, each point's core distance, its nearest points in order, and the
        two points that each merge's edge joins."""

@final
class Hierarchy:
    """Merges in ascending height. Nodes below n are points; merge i makes node n + i."""

    def __new__(cls, children: _Ids, heights: _Floats, weights: _Floats) -> Self: ...
    @property
    def children(self) -> _Ids: ...
    @property
    def heights(self) -> _Floats: ...
    @property
    def sizes(self) -> _Floats:
        """The weight of each of the 2 n - 1 nodes."""
    def runt_sizes(self) -> _Floats:
        """The weight of each merge's smaller side."""
    def merge_heights(self) -> _Floats:
        """The height at which each node merges; infinite for the root."""
    def cut(self, height: float) -> _Ids:
        """Each point's highest node at or below `height`."""
    def branches(self, min_runt_size: float) -> tuple[_Ids, _Ids, _Ids]:
        """The tree of the splits that reach the runt size.

        Gives each point's branch, each branch's parent (-1 for the root, branch 0; parents come
        before their children), and each branch's highest node.
        """
    def ordering(self) -> tuple[_Ids, _Floats]:
        """The points in an order that keeps each cluster together, and the height at which each
        joins the one before it."""

@final
class Laplacian:
    """A sparse, randomised factorisation of a graph's Laplacian plus the nodes' leaks.

    With G its inverse, the covariance is G diag(leaks) G.
    """

    def __new__(cls, ends: _Ids, weights: _Floats, leaks: _Floats) -> Self: ...
    def solve(self, values: _Floats) -> _Floats:
        """G times one value for each node."""
    def covariance(self, sources: _Ids, targets: _Ids) -> _Floats:
        """A row for each target and a column for each source."""
    def spread(self, sources: _Ids, values: _Floats, targets: _Ids) -> _Floats:
        """`covariance(sources, targets) @ values`, without that table."""

def embed(
    neighbors: _Ids, start: NDArray[np.float32], repulsion: float, epochs: int
) -> NDArray[np.float32]:
    """Move the nodes of a k-NN graph, in 2 or 4 dimensions, so that neighbours end up together."""

def grow_forest(
    rows: _Rows,
    classes: _Ids,
    weights: _Floats,
    n_classes: int,
    rounds: int,
    tries: int,
    chances: _Floats,
) -> tuple[_Ids, _Ids, _Floats, _Floats]:
    """The roots, nodes and thresholds of three trees a round, and each row's held-out votes.

    A node compares `tries` columns, each of which takes its turn with its own chance.
    """

def forest_votes(
    roots: _Ids, nodes: _Ids, thresholds: _Floats, n_classes: int, rows: _Rows
) -> _Floats:
    """Each class's share of the trees, at each row."""

class _View(Protocol):
    @property
    def centre(self) -> _Floats: ...
    @property
    def scale(self) -> _Floats: ...
    @property
    def compress(self) -> bool: ...
    @property
    def axes(self) -> _Floats | None: ...

class _Anchors(Protocol):
    @property
    def landmarks(self) -> _Ids: ...
    @property
    def weights(self) -> NDArray[np.float32]: ...
    @property
    def chosen(self) -> _Ids | None: ...

def project(rows: _Rows, view: _View) -> _Floats: ...
def find_anchors(
    landmarks: Index, rows: _Rows, views: Sequence[_View], k: int
) -> tuple[_Ids, NDArray[np.float32]]:
    """For each row, in the `views`: its k nearest landmarks, and their weights, which sum to 1."""

def longest_steps(index: Index, count: int) -> _Ids:
    """The points that are farthest from the one before them, as in a small, distant group."""

def interpolate(anchors: _Anchors, values: _Floats) -> _Floats:
    """Each row's weighted mean of the `values`, which have a row for each landmark."""

def interpolate_argmax(anchors: _Anchors, values: _Floats, leaders: _Ids) -> _Ids:
    """The largest column of each such mean. `leaders` has that of each row of `values`."""

def gather(values: _Ids, positions: _Ids) -> _Ids:
    """`values[positions]`, where -1 is the last."""

def within_limits(groups: _Ids, values: _Floats, limits: _Floats) -> _Ids:
    """Each item's group, or -1 if its value is above the group's limit."""

def log_add(logs: _Floats, log_unit: float, weights: _Floats) -> _Floats:
    """The logarithms of `exp(logs) + exp(log_unit) * weights`."""

def log_moments(groups: _Ids, values: _Floats, weights: _Floats, n_groups: int) -> _Floats:
    """For each group, the weighted sums of the powers 0, 1 and 2 of its values' logarithms."""

def rescale(rows: _Rows, divisors: _Floats | None, unit: bool, single: bool) -> _Rows:
    """The rows over the `divisors`, and then at length 1 if `unit`; NaN for a row of zeros."""

def column_summaries(rows: _Rows, weights: _Floats | None, tail: float) -> _Floats:
    """The mean, deviation and range of each column, with the share `tail` clipped at each end."""
