"""Metrics and column scaling, as one transform after which every distance is Euclidean."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from levelvote._core import WIDE, column_summaries, rescale
from levelvote._data.checks import check_choice, refuse_rows
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Rows

METRICS = ("euclidean", "cosine", "haversine")
_CLIPPED_TAIL = 0.01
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
        cls, rows: Rows, weights: Floats | None, metric: str, scale: str | bool | ArrayLike | None
    ) -> Self:
        """Fit to `rows`. `scale` is None or False, True or "standard", "auto", or the divisors."""
        check_choice("metric", metric, METRICS)
        divisors = _find_divisors(rows, weights, metric, scale)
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


def _find_divisors(
    rows: Rows, weights: Floats | None, metric: str, scale: str | bool | ArrayLike | None
) -> Floats | None:
    if isinstance(scale, str):
        check_choice("scale", scale, ("auto", "standard"))
    automatic = isinstance(scale, str) and scale == "auto"
    if scale is None or scale is False or (automatic and metric != "euclidean"):
        return None
    if metric == "haversine":
        raise ValueError("Latitude and longitude cannot be scaled. Pass scale=None.")
    if scale is not True and not isinstance(scale, str):
        return _as_divisors(scale, rows.shape[1])
    means, deviations, ranges = column_summaries(rows, weights, _CLIPPED_TAIL).T
    if automatic and not _in_mixed_units(means, deviations, ranges):
        return None
    return np.where(deviations > 0, deviations, 1.0)


def _as_divisors(scale: ArrayLike, n_columns: int) -> Floats:
    divisors = np.array(scale, dtype=np.float64)
    if divisors.shape != (n_columns,) or not np.all((divisors > 0) & np.isfinite(divisors)):
        raise ValueError(
            f'scale must be None, "auto", "standard" or one positive divisor for each of the '
            f"{n_columns} columns; got {scale!r}."
        )
    return divisors


def _in_mixed_units(means: Floats, deviations: Floats, ranges: Floats) -> bool:
    """Whether some columns would drown the others for no better reason than their units."""
    varying = deviations > 0
    means, deviations, ranges = means[varying], deviations[varying], ranges[varying]
    if len(ranges) < 2:
        return False
    if len(ranges) <= 3:  # a map may be flat, and a strip of it long
        second, widest = np.sort(ranges)[-2:]
        return bool(widest > 100 * second)
    # Principal components are centred and come in falling order, give or take a subset's noise.
    if np.all(np.abs(means) < deviations) and np.all(deviations[1:] < 1.25 * deviations[:-1]):
        return False
    # Pixels at an image's edge vary little, but most pixels span the same range.
    if np.median(ranges) > 0.9 * ranges.max():
        return False
    return bool(deviations.max() > 10 * np.quantile(deviations, 0.25))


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
