"""Metrics and column scaling, as one transform after which every distance is Euclidean."""

import math
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from levelvote._core import WIDE, rescale
from levelvote._data.checks import check_choice, refuse_rows
from levelvote._data.encoding import Layout
from levelvote._data.scaling import Scale, find_divisors
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Rows

METRICS = ("euclidean", "cosine", "haversine")
_SINGLE_DECADES = 12  # a divisor farther from 1 could take a column out of float32's range


class Space(Record):
    """A fitted transform. `divisors` holds what each column is divided by, if anything.

    Distances in the user's units are Euclidean ones between the scaled rows, one minus the
    cosine, or degrees of arc. Where it is `single`, what it computes is rounded to float32.
    """

    metric: str
    divisors: Floats | None
    single: bool

    @classmethod
    def fit(
        cls,
        rows: Rows,
        weights: Floats | None,
        metric: str,
        scale: Scale,
        layout: Layout | None = None,
    ) -> Self:
        """Fit to `rows`, whose columns are plain numbers unless a `layout` says otherwise."""
        check_choice("metric", metric, METRICS)
        divisors = find_divisors(rows, weights, metric, scale, layout)
        single = rows.dtype == np.float32 and rows.shape[1] >= WIDE
        in_range = divisors is None or bool(np.all(np.abs(np.log10(divisors)) < _SINGLE_DECADES))
        return cls(metric, divisors, single and in_range)

    @property
    def is_identity(self) -> bool:
        """Whether the points are the rows themselves."""
        return self.metric == "euclidean" and self.divisors is None

    def transform(self, rows: Rows) -> Rows:
        """The rows as points of the Euclidean space; the same array if nothing changes."""
        if self.metric == "haversine":
            return _on_globe(rows)
        if self.is_identity:
            return rows
        points = rescale(rows, self.divisors, self.metric == "cosine", self.single)
        refuse_rows(
            np.isnan(points[:, 0]),
            "X is all zeros",
            'Such a row has no direction: drop it, or use metric="euclidean".',
        )
        return points

    def invert(self, points: Rows) -> Rows:
        """Rows that would become these points, but for rounding."""
        if self.metric == "haversine":
            x, y, z = points.T
            angles = np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)
            return np.asarray(np.degrees(np.column_stack(angles)))
        rows: Any = points if self.divisors is None else points * self.divisors
        return cast(Rows, rows.astype(points.dtype, copy=False))

    def refuse_to_move(self) -> None:
        """Batches cannot be aligned on the globe."""
        if self.metric == "haversine":
            raise ValueError("Places on the globe cannot be aligned. Leave out batch.")

    def to_euclidean(self, distance: float) -> float:
        """A distance in the user's units, as a distance between transformed rows."""
        if self.metric == "cosine":
            return math.sqrt(2 * distance)
        if self.metric == "haversine":
            return 2 * math.sin(math.radians(min(distance, 180)) / 2)
        return distance

    def from_euclidean(self, distances: ArrayLike) -> Floats:
        """Distances between transformed rows, in the user's units."""
        lengths = np.asarray(distances, dtype=np.float64)
        if self.metric == "cosine":
            return np.asarray(lengths**2 / 2)
        if self.metric == "haversine":
            arcs = np.degrees(2 * np.arcsin(np.minimum(lengths / 2, 1)))
            return np.where(np.isinf(lengths), lengths, arcs)
        return lengths


def _on_globe(rows: Rows) -> Floats:
    if rows.shape[1] != 2:
        raise ValueError(
            f'metric="haversine" takes two columns, latitude then longitude; X has {rows.shape[1]}.'
        )
    north, east = rows.astype(np.float64).T
    refuse_rows(
        np.abs(north) > 90,
        "X has a latitude beyond 90 degrees",
        "Give latitude, then longitude, in degrees.",
    )
    latitude, longitude = np.radians(north), np.radians(east % 360)
    ring = np.where(np.abs(north) == 90, 0, np.cos(latitude))
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
