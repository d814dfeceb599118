"""Two ways to look at the points: as given, and with the columns put on an equal footing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from levelvote._core import Index
from levelvote._input.sample import stride
from levelvote._spread.numeric import median
from levelvote._state import State
from levelvote._typing import Floats, Ids, Rows

FEW_COLUMNS = 40  # further principal axes cost time, and most add more noise than signal
_MAX_AXES = 256
_KEPT_VARIANCE = 0.75
_SAMPLE = 2000
_FAR = 1e12  # in typical deviations; beyond it, rows are all just far away
_LINEAR_RANGE = 2.0  # in typical deviations; beyond it, the even view is logarithmic
_WHITENING_FLOOR = 0.05  # of the mean variance, so that no direction is stretched without limit
_ROUNDING_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class PlainView(State):
    """The given geometry, centred and in a `unit` of its own; on principal `axes` if it is wide.

    `unseen` is the typical distance between two points along the axes that were dropped.
    """

    centre: Floats
    unit: float
    axes: Floats | None
    unseen: float

    @classmethod
    def fit(cls, points: Rows) -> Self:
        """Find the view from an even sample of the points."""
        sample = np.asarray(points[stride(len(points), _SAMPLE)], dtype=np.float64)
        centre = median(sample[stride(len(sample), 255)])
        offsets = sample - centre
        lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
        unit = float(typical_size(lengths)[0])
        if points.shape[1] <= FEW_COLUMNS:
            return cls(centre, unit, None, 0.0)
        offsets /= np.maximum(lengths, 3 * unit)  # an outlier must not claim an axis
        offsets -= offsets.mean(axis=0)
        axes = _principal_axes(offsets)
        offsets -= offsets @ axes.T @ axes
        unseen = 3 * np.sqrt(2) * float(median(np.linalg.norm(offsets, axis=1)))
        return cls(centre, unit, np.ascontiguousarray(axes.T), unseen)

    def __call__(self, rows: Rows) -> Floats:
        """The coordinates of `rows`."""
        offsets: Floats = rows - self.centre
        np.clip(offsets, -_FAR * self.unit, _FAR * self.unit, out=offsets)
        offsets /= self.unit
        return offsets if self.axes is None else offsets @ self.axes


@dataclass(frozen=True, eq=False)
class EvenView(State):
    """A change of plain coordinates under which neighbours lie equally in all directions.

    Columns are divided by their `widths` and their long tails drawn in. Then `whitening` shrinks
    the directions along which neighbours differ most, as those seldom tell classes apart. It
    also shrinks a rounded column until the sheets of its values touch.
    """

    widths: Floats | None
    whitening: Floats

    @classmethod
    def fit(cls, plain: Floats, *, projected: bool) -> Self:
        """Find the view from the landmarks' `plain` coordinates."""
        dim = plain.shape[1]
        flat = dim <= 2  # a plane's shapes are seen best as they are
        widths = None if flat or projected else _LINEAR_RANGE * typical_size(np.abs(plain))
        index = Index.build(cls(widths, np.eye(dim))(plain))[0]
        if len(index) == 1:
            return cls(widths, np.eye(dim))
        probes = stride(len(index), _SAMPLE // 2)
        lengths, nearest = index.nearest(min(10, len(index) - 1), probes)
        lengths = np.maximum(lengths, 1 / _FAR)
        steps = (index.points[nearest] - index.points[probes, None]) / lengths[..., None]
        steps = steps.reshape(-1, dim)
        scatter = np.eye(dim) / dim if flat else steps.T @ steps / len(steps)
        scatter += _WHITENING_FLOOR / dim * np.eye(dim)
        if not projected:  # principal axes are never rounded
            rounding = median(_grid_steps(index.points, probes) / lengths[:, -1:])
            scatter += _ROUNDING_SHARE * np.diag(np.minimum(rounding, 1e3) ** 2)
        return cls(
            widths, np.diag(scatter.diagonal() ** -0.5) if flat else _whitening(scatter * dim)
        )

    def __call__(self, plain: Floats) -> Floats:
        """The coordinates of rows with these `plain` ones."""
        even = plain if self.widths is None else np.arcsinh(plain / self.widths)
        return even @ self.whitening


def _principal_axes(offsets: Floats) -> Floats:
    """As rows: `FEW_COLUMNS` of them, or as many more as it takes to keep most of the variance."""
    wanted = _KEPT_VARIANCE * np.einsum("ij,ij->", offsets, offsets)
    for most in (FEW_COLUMNS, _MAX_AXES):
        count = min(most, *offsets.shape)
        _, deviations, axes = randomized_svd(offsets, count, n_iter=2, random_state=0)
        needed = int(np.searchsorted(np.cumsum(deviations**2), wanted)) + 1
        if needed <= count:
            break
    return np.asarray(axes[: max(needed, FEW_COLUMNS)])


def _whitening(scatter: Floats) -> Floats:
    """The principal axes, each divided by its deviation and with a sign that rounding keeps."""
    variances, axes = np.linalg.eigh(scatter)
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return np.asarray(axes / np.sqrt(variances))


def _grid_steps(points: Rows, probes: Ids) -> Floats:
    """For each probe and column with ties, the distance to the nearest other value in it."""
    steps, rising = np.zeros((len(probes), points.shape[1])), np.sort(points.T)
    tied = rising[:, 1:] == rising[:, :-1]
    for column in np.flatnonzero(tied.any(axis=1) & ~tied.all(axis=1)):
        levels = rising[column, np.append(True, ~tied[column])]
        gaps = np.diff(levels, prepend=-np.inf, append=np.inf)
        at = np.searchsorted(levels, points[probes, column])
        steps[:, column] = np.minimum(gaps[at], gaps[at + 1])
    return steps


def typical_size(sizes: Floats) -> Floats:
    """The mean of each column, which the largest few values cannot sway; 1 if all are zero."""
    rank = len(sizes) - 1 - min(len(sizes) // 500 + 1, len(sizes) - 1)
    ceiling = np.partition(sizes, rank, axis=0)[rank]
    means = np.minimum(sizes, np.where(ceiling > 0, ceiling, np.inf)).mean(axis=0)
    return np.where(means > 0, means, 1.0)
