"""The clusters of every level at once, without labels."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array, csgraph
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from levelvote._core import Hierarchy
from levelvote._data.checks import as_rows, as_weights, check_number
from levelvote._data.dataset import Dataset, Origin
from levelvote._data.keys import refuse_reordered
from levelvote._data.table import Table
from levelvote._runtime.record import Record
from levelvote._runtime.threads import threads
from levelvote._typing import Floats, Ids


class FittedTree(Record):
    """The rows, their `hierarchy`, each point's core distance and the two ends of each merge."""

    data: Dataset
    hierarchy: Hierarchy
    cores: Floats
    edges: Ids


class ClusterTree(BaseEstimator):  # type: ignore[misc]
    """The tree of clusters, from the exact minimum spanning tree under mutual reachability.

    A row's core distance is the smallest radius that holds `n_neighbors` other rows. Two rows are
    as far apart as the largest of their distance and their core distances. Equal rows act as one
    point with their summed weight, and rows of weight 0 are in no cluster.

    Parameters
    ----------
    n_neighbors : int, default=10
        Leaves out the row itself; 1 gives single linkage.
    metric : {"euclidean", "cosine", "haversine"}, default="euclidean"
        Radii are in the metric's units: one minus the cosine, or degrees of arc.
    scale : None, "auto", "standard" or array-like of shape (n_columns,), default=None
        What each column is divided by.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Attributes
    ----------
    runt_sizes_ : ndarray of shape (n_distinct_rows - 1,)
        The weight of each split's smaller side, in descending order.
    core_distances_ : ndarray of shape (n_rows,)
    ordering_ : ndarray of shape (n_rows,)
        The rows, in an order that keeps each cluster of each level together.
    reachability_ : ndarray of shape (n_rows,)
        The radius at which each row joins the one before it in that order; infinite for the
        first. As with OPTICS, ``reachability_[ordering_]`` is the reachability plot.

    Examples
    --------
    >>> tree = ClusterTree(n_neighbors=1).fit([[0.0], [1.0], [2.5], [10.0], [11.0], [30.0]])
    >>> tree.runt_sizes_.tolist()
    [2.0, 1.0, 1.0, 1.0, 1.0]
    >>> tree.cut(2).tolist()
    [0, 0, 0, 1, 1, -1]
    >>> tree.prune(2).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        metric: str = "euclidean",
        scale: str | bool | ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Build the tree of `X`, of shape (n_rows, n_columns). Weights are counts."""
        check_number("n_neighbors", self.n_neighbors, 1, 2**30, whole=True)
        origin, rows = Origin.of(X, mixed=False), as_rows(X)
        refuse_reordered(origin.keys, sample_weight=sample_weight)
        weights = as_weights(sample_weight, len(rows))
        with threads(self.n_jobs):
            data = Dataset.fit(origin, Table(rows), weights, self.metric, self.scale)
            hierarchy, cores, _, edges = data.sample.index.cluster_tree(self.n_neighbors)
            runt_sizes = hierarchy.runt_sizes()
        validate_data(self, X, skip_check_array=True)
        self.model_ = FittedTree(replace(data, original=None), hierarchy, cores, edges)
        self.runt_sizes_ = np.sort(runt_sizes)[::-1]
        return self

    def cut(self, radius: float | None = None, *, mass: float | None = None) -> Ids:
        """DBSCAN's clusters of core rows at one radius, with -1 for the other rows.

        Give either `radius`, which is DBSCAN's `eps` with ``min_samples = n_neighbors + 1``, or
        `mass`, for the smallest radius at which that share of the rows are core rows.
        """
        tree = self._fitted()
        if radius is not None and mass is None:
            check_number("radius", radius, 0)
            height = tree.data.space.to_euclidean(radius)
        elif mass is not None and radius is None:
            check_number("mass", mass, 0, 1, above=True)
            weights = tree.data.sample.index.weights
            height = np.quantile(tree.cores, mass, weights=weights, method="inverted_cdf")
        else:
            raise ValueError("Give either radius or mass, and not both.")
        return self._label_rows(tree.hierarchy.cut(height), tree.cores <= height)

    def prune(self, min_runt_size: float, *, cores_only: bool = False) -> Ids:
        """The clusters left by keeping the splits whose runt size reaches `min_runt_size`.

        This is Stuetzle's runt pruning (2003). A row that leaves the tree above its last split
        goes where the spanning tree attaches it, or gets -1 with `cores_only`.
        """
        tree = self._fitted()
        check_number("min_runt_size", min_runt_size, 0)
        with threads(self.n_jobs):
            ends = tree.edges[tree.hierarchy.runt_sizes() < min_runt_size].T
        forest = coo_array((np.ones(ends.shape[1], bool), ends), shape=(len(tree.cores),) * 2)
        kept = np.ones(len(tree.cores), dtype=bool)
        if cores_only:
            branch, parents, _ = tree.hierarchy.branches(min_runt_size)
            kept = ~np.isin(branch, parents)
        return self._label_rows(csgraph.connected_components(forest, directed=False)[1], kept)

    def to_linkage(self) -> Floats:
        """The merges in SciPy's format, of shape (n_rows - 1, 4), without rows of weight 0.

        The last column counts rows, as SciPy requires, whatever their weights.
        """
        tree = self._fitted()
        point = tree.data.sample.point_of_row[tree.data.sample.point_of_row >= 0]
        rows = np.argsort(point, kind="stable")
        point, n_rows = point[rows], len(rows)
        # Each further copy of a point joins the earlier ones at the point's core distance.
        copies = np.flatnonzero(np.diff(point) == 0) + 1
        node = rows.copy()
        node[copies] = n_rows + np.arange(len(copies))
        last_copies = np.flatnonzero(np.diff(point, append=-1))
        renamed = np.r_[node[last_copies], n_rows + np.arange(len(copies), n_rows - 1)]
        children = np.r_[np.c_[node[copies - 1], rows[copies]], renamed[tree.hierarchy.children]]
        heights = np.r_[tree.cores[point[copies]], tree.hierarchy.heights]

        order = np.argsort(heights, kind="stable")
        renamed = np.r_[np.arange(n_rows), n_rows + np.argsort(order)].astype(np.int32)
        children, heights = np.sort(renamed[children[order]], axis=1), heights[order]
        counts = Hierarchy(children, heights, np.ones(n_rows)).sizes[n_rows:]
        return np.column_stack([children, tree.data.space.from_euclidean(heights), counts])

    @property
    def core_distances_(self) -> Floats:
        tree = self._fitted()
        return tree.data.space.from_euclidean(np.append(tree.cores, np.inf))[
            tree.data.sample.point_of_row
        ]

    @property
    def ordering_(self) -> NDArray[np.intp]:
        return self._plot()[0]

    @property
    def reachability_(self) -> Floats:
        return self._plot()[1]

    def _fitted(self) -> FittedTree:
        check_is_fitted(self)
        return self.model_

    def _plot(self) -> tuple[NDArray[np.intp], Floats]:
        tree = self._fitted()
        points, gaps = tree.hierarchy.ordering()
        rank = np.full(len(points) + 1, len(points))  # rows of weight 0 go last
        rank[points] = np.arange(len(points))
        rank_of_row = rank[tree.data.sample.point_of_row]
        ordering = np.argsort(rank_of_row, kind="stable")
        first_copies = ordering[np.diff(rank_of_row[ordering], prepend=-1) > 0][: len(points)]
        reachability = self.core_distances_
        reachability[first_copies] = tree.data.space.from_euclidean(gaps)
        return ordering, reachability

    def _label_rows(self, groups: Ids, kept: NDArray[np.bool_]) -> Ids:
        """Number the groups of the kept points by their first points, as `dbscan` does."""
        _, first, inverse = np.unique(groups[kept], return_index=True, return_inverse=True)
        labels = np.full(len(groups) + 1, -1, dtype=np.int32)
        labels[:-1][kept] = np.argsort(np.argsort(first))[inverse]
        return labels[self.model_.data.sample.point_of_row]
