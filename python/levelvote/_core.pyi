from typing import Self, TypeAlias, final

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
    "forest_votes",
    "kneighbors",
    "radius_graph",
    "set_threads",
    "vector_level",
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
    def census(self, clusters: _Ids, density: _Floats) -> tuple[_Floats, _Ids]:
        """The weight and the densest point of each cluster; points of cluster -1 are in none."""
    def hierarchy(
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

def forest_votes(
    rows: _Rows, classes: _Ids, n_classes: int, queries: _Rows
) -> tuple[_Floats, _Floats]:
    """Each class's share of the trees: at the queries, and at each row when it is held out."""
