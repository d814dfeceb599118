"""Two ways to look at the points: as given, and with the columns put on an equal footing."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index, project
from levelvote._data.sample import stride
from levelvote._runtime.record import Record
from levelvote._typing import Bools, Floats, Ids, Rows

FEW_COLUMNS = 40  # further principal axes cost time, and most add more noise than signal
_MAX_AXES = 256
_WIDE_AXES = 160
_KEPT_VARIANCE = 0.75
_SAMPLE = 2000
_LINEAR_RANGE = 2.0  # in typical deviations; beyond it, the whitened view is logarithmic
_WHITENING_FLOOR = 0.05  # of the mean variance, so that no direction is stretched without limit
_ROUNDING_SHARE = 0.25
_FAINT = 1e-4  # of the largest span; `_data.scaling` puts flags that bear on nothing below it

_Real = TypeVar("_Real", np.float32, np.float64)


class View(Record):
    """A change of coordinates: `(rows - centre) / scale`, times the `axes` if there are any.

    With `compress`, long tails are first drawn in by the inverse hyperbolic sine.
    """

    centre: Floats
    scale: Floats
    compress: bool
    axes: Floats | None

    def __call__(self, rows: Rows) -> Floats:
        """The coordinates of `rows`."""
        return project(rows, self)


def centring_view(points: Rows) -> tuple[View, float]:
    """The given geometry, centred and in a unit of its own; on principal axes if it is wide.

    Faint flags are left out. Also gives the typical distance between two points along the
    principal axes that were dropped, which is zero only if the view is not on such axes.
    """
    sample = np.asarray(points[stride(len(points), _SAMPLE)], dtype=np.float64)
    centre = np.median(sample[stride(len(sample), 255)], axis=0)
    offsets = sample - centre
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
    scale = np.repeat(typical_size(lengths), len(centre))
    faint = describe_flags(sample)[1]
    if np.count_nonzero(~faint) <= FEW_COLUMNS:
        kept = np.flatnonzero(~faint) == np.arange(len(faint))[:, None]
        return View(centre, scale, False, kept.astype(np.float64) if faint.any() else None), 0.0
    offsets /= np.maximum(lengths, 3 * scale[0])  # an outlier must not claim an axis
    offsets -= offsets.mean(axis=0)
    axes = _principal_axes(offsets)
    offsets -= offsets @ axes.T @ axes
    residual = 3 * np.sqrt(2) * float(np.median(np.linalg.norm(offsets, axis=1)))
    return View(centre, scale, False, np.ascontiguousarray(axes.T)), max(residual, 1e-300)


def wider_view(centring: View, rows: Rows, *, widen: bool) -> View:
    """`centring` about the mean of the `rows`, and on more principal axes if asked to `widen`."""
    offsets = (rows[stride(len(rows), 2 * _SAMPLE)] - centring.centre) / centring.scale
    offsets /= np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True) / 3, 1)  # outliers
    view = replace(centring, centre=centring.centre + centring.scale * offsets.mean(axis=0))
    if not widen:
        return view
    offsets -= offsets.mean(axis=0)
    axes = _leading_axes(offsets, _WIDE_AXES)[1].T
    return replace(view, axes=np.ascontiguousarray(axes))


def whitening_view(centred: Floats, *, projected: bool) -> View:
    """A change of the landmarks' coordinates under which neighbours lie equally in all directions.

    Columns are scaled and their long tails drawn in. Then the directions along which neighbours
    differ most shrink, as those seldom tell classes apart. So does a rounded column, until the
    sheets of its values touch.
    """
    dim = centred.shape[1]
    flat = dim <= 2  # a plane's shapes are seen best as they are
    compress = not (flat or projected)
    scale = _LINEAR_RANGE * typical_size(np.abs(centred)) if compress else np.ones(dim)
    if compress and (flags := describe_flags(centred)[0]).any():  # a rare one must not be blown up
        scale[flags] = scale.max() if flags.all() else np.median(scale[~flags])
    view = View(np.zeros(dim), scale, compress, None)
    index = Index.build(view(centred))[0]
    if len(index) == 1:
        return view
    probes = stride(len(index), _SAMPLE // 2)
    lengths, nearest = index.nearest(min(10, len(index) - 1), probes)
    lengths = np.maximum(lengths, 1e-12)
    steps = (index.points[nearest] - index.points[probes, None]) / lengths[..., None]
    steps = steps.reshape(-1, dim)
    scatter = np.eye(dim) / dim if flat else steps.T @ steps / len(steps)
    scatter += _WHITENING_FLOOR / dim * np.eye(dim)
    if not projected:  # principal axes are never rounded
        rounding = np.median(_grid_steps(index.points, probes) / lengths[:, -1:], axis=0)
        scatter += _ROUNDING_SHARE * np.diag(np.minimum(rounding, 1e3) ** 2)
    axes = np.diag(scatter.diagonal() ** -0.5) if flat else _whitening(scatter * dim)
    return replace(view, axes=np.ascontiguousarray(axes))


def _principal_axes(offsets: Floats) -> Floats:
    """As rows: `FEW_COLUMNS` of them, or as many more as it takes to keep most of the variance."""
    wanted = _KEPT_VARIANCE * np.einsum("ij,ij->", offsets, offsets)
    for most in (FEW_COLUMNS, _MAX_AXES):
        variances, axes = _leading_axes(offsets, most)
        needed = int(np.searchsorted(np.cumsum(variances), wanted)) + 1
        if needed <= len(axes):
            break
    return np.asarray(axes[: max(needed, FEW_COLUMNS)])


def _leading_axes(offsets: Floats, count: int) -> tuple[Floats, Floats]:
    """The sums of squares along the first principal axes, and those (Halko et al., 2011)."""
    start = np.random.default_rng(0).normal(size=(offsets.shape[1], count + 10))
    basis = np.linalg.qr(start)[0]
    for _ in range(3 if len(start) > count + 10 else 0):
        basis = np.linalg.qr(offsets.T @ (offsets @ basis))[0]
    projected = offsets @ basis
    variances, axes = np.linalg.eigh(projected.T @ projected)
    count = min(count, *offsets.shape)
    return variances[::-1][:count], (basis @ axes).T[::-1][:count]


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


def describe_flags(rows: Floats) -> tuple[Bools, Bools]:
    """Which columns have two values, and which of those are too faint to bear on a distance."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    signs = (rows == 0) & (low == -high)  # rare levels of a category share columns of signs
    flags = np.asarray(((rows == low) | (rows == high) | signs).all(axis=0) & (low < high))
    if not flags.any():
        return flags, flags
    # A median, as one outlier must not make every flag look faint.
    sizes = np.where(flags, high - low, np.median(np.abs(rows - np.median(rows, axis=0)), axis=0))
    return flags, flags & (sizes < _FAINT * sizes.max())


def unit_rows(rows: NDArray[_Real]) -> NDArray[_Real]:
    """The rows at length 1, or 0 if they have none."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.asarray(rows / np.maximum(lengths, 1e-12)[:, None])


def typical_size(sizes: Floats) -> Floats:
    """The mean of each column, which the largest few values cannot sway; 1 if all are zero."""
    rank = len(sizes) - 1 - min(len(sizes) // 500 + 1, len(sizes) - 1)
    ceiling = np.partition(sizes, rank, axis=0)[rank]
    means = np.minimum(sizes, np.where(ceiling > 0, ceiling, np.inf)).mean(axis=0)
    return np.where(means > 0, means, 1.0)
