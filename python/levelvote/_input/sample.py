"""The rows of a fit as distinct weighted points, and places to ask about."""

from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index
from levelvote._runtime.parallel import gather
from levelvote._state import State
from levelvote._typing import Floats, Ids, Rows

_Value = TypeVar("_Value", bound=np.generic)


class Places(NamedTuple):
    """Transformed `rows`, each with its `nearest` fitted point and the `distance` to it."""

    rows: Rows
    nearest: Ids
    distance: Floats

    def take(self, which: slice | NDArray[np.bool_] | NDArray[np.integer]) -> "Places":
        """A subset of the places."""
        return Places(self.rows[which], self.nearest[which], self.distance[which])


@dataclass(frozen=True, eq=False)
class Sample(State):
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

    def locate(self, rows: Rows) -> Places:
        """The places of transformed rows."""
        distance, nearest = self.index.nearest(1, rows)
        return Places(rows, nearest[:, 0], distance[:, 0])

    def own_places(self) -> Places:
        """The places of the fitted points."""
        n_points = len(self.index)
        return Places(self.index.points, np.arange(n_points, dtype=np.int32), np.zeros(n_points))

    def row_places(self) -> tuple[Places, Ids]:
        """The places of the fitted points and then of the absent rows, and each row's place."""
        places = self.own_places()
        extra = np.arange(len(self.absent), dtype=np.int32) + len(self.index)
        if len(extra):
            pairs = zip(places, self.locate(self.absent), strict=True)
            places = Places._make(np.concatenate(pair) for pair in pairs)
        return places, self.by_row(np.arange(len(self.index), dtype=np.int32), extra)

    def by_row(self, of_points: NDArray[_Value], of_absent: NDArray[_Value]) -> NDArray[_Value]:
        """One value per row, from those of the points and those of the absent rows."""
        values = gather(of_points, self.point_of_row)
        if len(of_absent):
            values[self.point_of_row < 0] = of_absent
        return values

    def first_rows(self, points: Ids) -> NDArray[np.intp]:
        """The first row of each of the given distinct points."""
        wanted = np.zeros(len(self.index) + 1, dtype=bool)
        wanted[points] = True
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
