"""The rows of a fit as distinct weighted points, and the queries that are asked about them."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index, gather
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Ids, Rows


class Queries(NamedTuple):
    """Transformed `rows`, each with its `nearest` fitted point and the `distance` to it.

    `doubt` is the chance that a row is misplaced, by its batch's map or by the fills of its blanks,
    if that is not the nearest point's.
    """

    rows: Rows
    nearest: Ids
    distance: Floats
    doubt: Floats | None = None

    def take(self, which: slice | NDArray[np.bool_] | NDArray[np.integer]) -> "Queries":
        """A subset of the queries."""
        doubt = None if self.doubt is None else self.doubt[which]
        return Queries(self.rows[which], self.nearest[which], self.distance[which], doubt)


class Sample(Record):
    """The `index` of the points, and how the rows map to them.

    A row of weight zero has point -1. Those rows are kept in `absent`, to be answered as new ones.
    """

    index: Index
    point_of_row: Ids
    row_weights: Floats | None
    absent: Floats

    @classmethod
    def build(cls, rows: Rows, weights: Floats | None) -> Self:
        """Merge equal rows."""
        weights = None if weights is None else weights.copy()  # the caller may reuse its array
        if weights is None or weights.all():
            return cls(*Index.build(rows, weights), weights, np.empty((0, rows.shape[1])))
        counted = weights > 0
        point_of_row = np.full(len(rows), -1, dtype=np.int32)
        index, point_of_row[counted] = Index.build(rows[counted], weights[counted])
        return cls(index, point_of_row, weights, rows[~counted].astype(np.float64))

    def without(self, rows: NDArray[np.intp]) -> Index:
        """The index with the weight of these rows taken away."""
        weights = np.ones(len(self.point_of_row)) if self.row_weights is None else self.row_weights
        left = weights > 0
        left[rows] = False
        if not left.any():
            raise ValueError(
                "Every row is labeled, so none is left for the clusters. Use pooled=True."
            )
        totals = np.bincount(self.point_of_row[left], weights[left], len(self.index))
        return self.index.weighted(totals.astype(np.float64))

    def locate(self, rows: Rows) -> Queries:
        """The queries of transformed rows."""
        distance, nearest = self.index.nearest(1, rows)
        return Queries(rows, nearest[:, 0], distance[:, 0])

    def own_queries(self) -> Queries:
        """The queries of the fitted points."""
        n_points = len(self.index)
        return Queries(self.index.points, np.arange(n_points, dtype=np.int32), np.zeros(n_points))

    def row_queries(self) -> tuple[Queries, Ids]:
        """The fitted points and then the absent rows, and each row's position among them."""
        queries = self.own_queries()
        extra = np.arange(len(self.absent), dtype=np.int32) + len(self.index)
        if len(extra):
            pairs: Any = zip(queries[:3], self.locate(self.absent)[:3], strict=True)
            parts: list[Any] = [np.concatenate(pair) for pair in pairs]
            queries = Queries(*parts)
        return queries, self.by_row(np.arange(len(self.index), dtype=np.int32), extra)

    def by_row(self, of_points: Ids, of_absent: Ids) -> Ids:
        """One value per row, from those of the points and those of the absent rows."""
        values = gather(of_points, self.point_of_row)
        if len(of_absent):
            values[self.point_of_row < 0] = of_absent
        return values

    def rows(self) -> Rows:
        """The transformed rows."""
        rows = self.index.points.take(self.point_of_row, axis=0)
        rows[self.point_of_row < 0] = self.absent
        return rows

    def first_rows(self, points: Ids) -> NDArray[np.intp]:
        """The first row of each of the given distinct points."""
        wanted = np.zeros(len(self.index) + 1, dtype=np.int32)
        wanted[points] = 1
        rows = np.flatnonzero(gather(wanted, self.point_of_row))
        found, first = np.unique(self.point_of_row[rows], return_index=True)
        return rows[first][np.searchsorted(found, points)]


def stride(n_points: int, at_most: int) -> Ids:
    """Evenly spaced points. Their order is canonical, so row order does not change the choice."""
    count = min(n_points, at_most)
    return ((2 * np.arange(count) + 1) * n_points // (2 * count)).astype(np.int32)


def thin(index: Index, at_most: int) -> tuple[Index, Ids | slice]:
    """An index of evenly spaced present points, and which of the given points they are."""
    present = np.flatnonzero(index.weights)
    if len(present) <= at_most:
        return index, slice(None)
    chosen = present[stride(len(present), at_most)].astype(np.int32)
    thinned, point = Index.build(index.points.take(chosen, 0), index.weights.take(chosen))
    origin = np.empty_like(chosen)
    origin[point] = chosen
    return thinned, origin
