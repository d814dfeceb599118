"""Which map each batch gets: none if it can do without, or else the simplest that fits."""

from functools import partial
from typing import NamedTuple

import numpy as np

from levelvote._data.batches.mixture import Mixture, covariance, posteriors, power
from levelvote._data.batches.registration import APART, Affine, Registration
from levelvote._data.batches.two_samples import Cells, overlap
from levelvote._data.sample import stride
from levelvote._runtime.record import Record, cached
from levelvote._runtime.threads import side_by_side
from levelvote._typing import Floats

REFERENCE_POINTS = 4000
LEAST_POINTS = 30  # fewer say more about their classes than about their batch
_FOUNDERS = 8  # the reference grows until it has this many batches, and all its points
_POLISHES = 2
_SOME, _CLEAR = 0.1, 0.35  # coincidences: shifted samples nearly always stay below the first
# A map's merit is the overlap that it gives, with these terms added.
_PER_LIKELIHOOD = 0.5  # of each dimension; it sees the fine differences that the overlap misses
_PER_DISTORTION = -0.35
_PER_DISTANCE = -0.2  # against the reference's own size, and at most 1
_PER_FREEDOM = -0.2  # from none to an offset, to gains, to a matrix; by the root of the points
_MERIT_NOISE = 0.05
_FEW_DIMENSIONS = 7
_AT_FLOOR = 0.01


class Match(NamedTuple):
    """A batch's map, or None to stay, and the `risk` that it puts a point into another class."""

    affine: Affine | None
    risk: float


class Reference(Record):
    """The `points` that a batch is to match."""

    points: Floats

    @cached
    def mixture(self) -> Mixture:
        """Their density."""
        return Mixture.fit(self.points)

    def match(self, points: Floats, alike: float | None = None) -> Match:
        """The map for a batch's `points`, whose coincidence with these may be known."""
        if min(len(points), len(self.points)) < LEAST_POINTS:
            return Match(None, 0.0)
        alike = Cells(points, self.points).coincidence() if alike is None else alike
        if alike > _CLEAR:
            return Match(None, 0.0)
        search = _Search(Registration(points, self.mixture), self.points)
        fit, stay = search.registration, search.maps[0]
        shift = search.best_of(1, *map(fit.fit_offset, (stay, *fit.paired())))
        for _ in range(_POLISHES):  # classes that only one side has draw the mixture's offset aside
            shift = shift._replace(offset=shift.offset + Cells(shift(points), self.points).gap())
        shifted = Cells(shift(points), self.points).coincidence()
        if alike > max(_SOME, shifted / 3):
            return Match(None, 0.0)
        if shifted > _CLEAR:
            return Match(shift, search.risk(shift))
        gains = search.best_of(2, *map(fit.fit_gains, (shift, fit.equal_variances())))
        if not _are_channels(points):
            search.best_of(3, *map(fit.fit_matrix, (gains, fit.equal_covariances())))
        best = search.maps[np.argmax(search.merits)]
        return Match(None if best is stay else best, search.risk(best))

    def distance(self, points: Floats) -> float:
        """Wasserstein's, squared, between Gaussians with the two samples' moments."""
        root, scatter = power(self.mixture.total, 0.5), covariance(points)
        shapes = scatter + self.mixture.total - 2 * power(root @ scatter @ root, 0.5)
        return float(np.sum((points.mean(axis=0) - self.mixture.centre) ** 2) + shapes.trace())


def match_all(samples: list[Floats]) -> list[Match]:
    """Start from the widest large batch, and join the others to it, the most similar first.

    Each joins the reference, so that later ones find there the classes that the first one lacks.
    """
    sizes = np.array([len(sample) for sample in samples])
    large = np.flatnonzero(sizes >= sizes.max() / 2).tolist()
    first = max(large, key=lambda batch: covariance(samples[batch]).trace())
    matches, joined = {first: Match(None, 0.0)}, [samples[first]]
    while waiting := [b for b in np.argsort(-sizes, kind="stable").tolist() if b not in matches]:
        pooled = np.vstack(joined)
        reference = Reference(pooled[stride(len(pooled), REFERENCE_POINTS)])
        front = [b for b in waiting[: _FOUNDERS + len(matches)] if sizes[b] >= LEAST_POINTS]
        if not front or (len(matches) >= _FOUNDERS and len(pooled) >= REFERENCE_POINTS):
            jobs = [partial(reference.match, samples[batch]) for batch in waiting]
            matches.update(zip(waiting, side_by_side(jobs), strict=True))
            break
        alike = {batch: Cells(samples[batch], reference.points).coincidence() for batch in front}
        if not (chosen := [batch for batch in front if alike[batch] > _CLEAR]):
            front.sort(key=lambda b: (-max(alike[b], _SOME), reference.distance(samples[b])))
            chosen = front[: max(len(matches) // 3, 1)]
        for batch in chosen:
            affine, _ = matches[batch] = reference.match(samples[batch], alike[batch])
            joined.append(samples[batch] if affine is None else affine(samples[batch]))
    return [matches[batch] for batch in range(len(samples))]


class _Search:
    """The `maps` that were tried for one batch, from the identity on, and their `merits`."""

    def __init__(self, registration: Registration, reference: Floats) -> None:
        self.registration, self._reference = registration, reference
        self.maps: list[Affine] = []
        self.merits: list[float] = []
        dim = reference.shape[1]
        self.best_of(0, Affine(np.eye(dim), np.zeros(dim)))

    def best_of(self, freedom: int, *maps: Affine) -> Affine:
        """Add these maps, and return the best of them."""
        points, size = self.registration.points, self.registration.mixture.total.trace()
        merits = [
            overlap(affine(points), self._reference)
            + _PER_LIKELIHOOD * self.registration.likelihood(affine) / points.shape[1]
            + _PER_DISTORTION * _distortion(affine.matrix, covariance(points))
            + _PER_DISTANCE * _saturate(np.sum((affine(points) - points) ** 2) / len(points) / size)
            + _PER_FREEDOM * freedom / np.sqrt(min(len(points), len(self._reference), 400))
            for affine in maps
        ]
        self.maps += maps
        self.merits += merits
        return maps[int(np.argmax(merits))]

    def risk(self, chosen: Affine) -> float:
        """The share of the points that the maps, by their merits, put elsewhere than this one."""
        points, whitening = self.registration.points, self.registration.mixture.whitening
        gaps = [(((it(points) - chosen(points)) @ whitening) ** 2).sum(axis=1) for it in self.maps]
        chances = posteriors(np.array([self.merits]) / _MERIT_NOISE)[0][0]
        return float(chances @ _saturate((np.array(gaps) / APART**2) ** 3).mean(axis=1))


def _are_channels(points: Floats) -> bool:
    """Whether values pile up at a floor in most columns, as counts and intensities do.

    Each such column has its own gain, and mixing them would blur the thresholds between classes.
    """
    at_floor = np.median(np.sum(points == points.min(axis=0), axis=0))
    return bool(at_floor > 1 + _AT_FLOOR * len(points))


def _distortion(matrix: Floats, scatter: Floats) -> float:
    """One less the squared correlation of the points before and after: 0 if only scaled.

    In many dimensions a slight distortion can take any class to any other, so it counts for more.
    """
    after, dimensions = matrix @ scatter, scatter.trace() ** 2 / np.sum(scatter**2)
    kept = after.trace() ** 2 / (np.sum(after * matrix) * scatter.trace())
    return float((1 - kept) * max(dimensions / _FEW_DIMENSIONS, 1) ** 2)


def _saturate(squares: Floats) -> Floats:
    return squares / (1 + squares)
