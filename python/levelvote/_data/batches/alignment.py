"""The maps of all batches, on the leading principal axes of their points."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index, project
from levelvote._data.batches.correction import Labeled, corrections
from levelvote._data.batches.matching import REFERENCE_POINTS, Match, Reference, match_all
from levelvote._data.batches.mixture import covariance
from levelvote._data.batches.registration import Affine
from levelvote._data.sample import stride
from levelvote._runtime.record import Record
from levelvote._typing import Bools, Floats, Ids, Rows

_BATCH_POINTS = 1500
_BATCH_LABELS = 300
_MOST_AXES = 40  # an effect that is too weak to be among them is drowned by the others anyway
_LARGEST = 1e150  # that an index takes; a query may lie farther out
_FAR = 4  # times the distance from the median that holds 95% of the points


class _Projection(NamedTuple):
    """As the core's `project` takes it."""

    centre: Floats
    scale: Floats
    axes: Floats | None
    compress: bool = False


class Alignment(Record):
    """A point's coordinates are ``u = (point - centre) / unit @ axes``, with None for all axes.

    Batch b adds ``changes[b] @ u + offsets[b]`` to them. `risks` are those of `Match`.
    """

    centre: Floats
    unit: float
    axes: Floats | None
    changes: Floats
    offsets: Floats
    risks: Floats

    @classmethod
    def fit(cls, batches: list[Rows]) -> Self:
        """Bring batches together, given the `even_sample` of each."""
        view = _principal_view(batches)
        return cls._of(view, match_all([_coordinates(batch, view) for batch in batches]))

    @classmethod
    def onto(cls, fitted: Index, points: Rows) -> Self:
        """Bring one batch of `points` to the `fitted` ones."""
        both = [_without_outliers(fitted.points[stride(len(fitted), REFERENCE_POINTS)])]
        both.append(even_sample(points))
        view = _principal_view(both)
        reference, batch = (_coordinates(one, view) for one in both)
        return cls._of(view, [Reference(reference).match(batch)])

    @classmethod
    def _of(cls, view: _Projection, matches: list[Match]) -> Self:
        dim = len(view.centre) if view.axes is None else view.axes.shape[1]
        changes, offsets = np.zeros((len(matches), dim, dim)), np.zeros((len(matches), dim))
        for batch, (affine, _) in enumerate(matches):
            if affine is not None:
                changes[batch], offsets[batch] = affine.matrix - np.eye(dim), affine.offset
        risks = np.array([match.risk for match in matches])
        return cls(view.centre, float(view.scale[0]), view.axes, changes, offsets, risks)

    @property
    def moved(self) -> Bools:
        """Whether each batch has a map other than the identity."""
        return np.asarray(self.offsets.any(axis=1) | self.changes.any(axis=(1, 2)))

    @property
    def _view(self) -> _Projection:
        return _Projection(self.centre, np.full(len(self.centre), self.unit), self.axes)

    def corrected(self, points: Rows, members: list[NDArray[np.intp]], codes: Ids) -> Self:
        """With other maps where the labels, given by each point's code, refute these."""
        labeled, view, identity = {}, self._view, np.eye(self.offsets.shape[1])
        for batch in np.lexsort((self.moved, self.risks)).tolist():
            if len(rows := members[batch][codes[members[batch]] >= 0]):
                both = np.unique(np.c_[codes[rows], project(points[rows], view)], axis=0)
                both = both[stride(len(both), _BATCH_LABELS)]
                labeled[batch] = Labeled(both[:, 1:], both[:, 0].astype(np.int32))
        maps = [Affine(identity + a, b) for a, b in zip(self.changes, self.offsets, strict=True)]
        sample = cache(lambda batch: project(even_sample(points[members[batch]]), view))
        if not (found := corrections(labeled, maps, sample)):
            return self
        changes, offsets, risks = self.changes.copy(), self.offsets.copy(), self.risks.copy()
        for batch, (matrix, offset) in found.items():
            changes[batch], offsets[batch], risks[batch] = matrix - identity, offset, 0
        return replace(self, changes=changes, offsets=offsets, risks=risks)

    def move(self, points: Rows, batch: int) -> Floats:
        """The `points` of one batch, in the common space. No point's result depends on another."""
        steps = _times(project(points, self._view), self.changes[batch].T) + self.offsets[batch]
        moved: Floats = self.unit * (steps if self.axes is None else _times(steps, self.axes.T))
        moved += points
        return moved


def even_sample(points: Rows) -> Rows:
    """A bounded sample of the distinct points, which their order does not change."""
    if not len(points):
        return points
    limit = min(_LARGEST, float(np.finfo(points.dtype).max))
    distinct = Index.build(points.clip(-limit, limit))[0].points
    return _without_outliers(distinct[stride(len(distinct), _BATCH_POINTS)])


def _without_outliers(points: Rows) -> Rows:
    """One of them would set the means and the covariances."""
    distances = np.abs(points - np.median(points, axis=0)).max(axis=1)
    return np.asarray(points[distances <= _FAR * np.quantile(distances, 0.95, method="lower")])


def _principal_view(samples: list[Rows]) -> _Projection:
    count = REFERENCE_POINTS // len(samples) + 1
    points = np.vstack([one[stride(len(one), count)] for one in samples], dtype=np.float64)
    centre = points.mean(axis=0)
    unit = float(np.abs(points - centre).mean()) or 1.0
    movable, axes = ~_are_flags(points, samples), None
    if movable.sum() > _MOST_AXES:
        scatter = covariance((points - centre)[:, movable] / unit)
        axes = np.zeros((len(centre), _MOST_AXES))
        axes[movable] = np.linalg.eigh(scatter)[1][:, -_MOST_AXES:]
    elif not movable.all():
        axes = np.eye(len(centre))[:, movable]
    return _Projection(centre, np.full(len(centre), unit), axes)


def _are_flags(points: Floats, samples: list[Rows]) -> Bools:
    """The columns of two values, as for categories, unless they are all or only name the batch."""
    flags = ((points == points.min(axis=0)) | (points == points.max(axis=0))).all(axis=0)
    flags &= np.any([np.ptp(one, axis=0) > 0 for one in samples if len(one)], axis=0)
    return np.asarray(flags & ~flags.all())


def _coordinates(points: Rows, view: _Projection) -> Floats:
    return project(points, view) if len(points) else np.empty((0, 0))


def _times(rows: Floats, matrix: Floats) -> Floats:
    """The product by the core, as BLAS rounds a row differently among other rows."""
    return project(rows, _Projection(np.zeros(len(matrix)), np.ones(len(matrix)), matrix))
