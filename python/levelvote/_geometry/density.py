"""The density estimates that a level set can be cut from, all as logarithms."""

import math
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from levelvote._core import Index, log_add
from levelvote._data.delegate import Delegate
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Rows


class Error(NamedTuple):
    """An amount that depends on the density p: `exp(log_factor) * p ** power`."""

    log_factor: float
    power: float  # 0, 1/2 or 1


class Density(Protocol):
    """An estimate made from the present points of an index."""

    def at(self, rows: Rows | None) -> Floats:
        """The log density at `rows`; None for every point of the index."""

    def error(self) -> Error:
        """The estimate's standard error."""


def log_ball_volume(n_features: int) -> float:
    """The logarithm of the unit ball's volume."""
    return n_features / 2 * math.log(math.pi) - math.lgamma(n_features / 2 + 1)


class KernelDensity(Record):
    """Equation 19 of Rigollet (2007). One row adds at most `exp(log_quantum)` to it."""

    index: Index
    bandwidth: float
    kernel: str
    log_quantum: float

    @classmethod
    def fit(cls, index: Index, n_features: int, bandwidth: float, kernel: str) -> Self:
        """Nothing is summed until `at` is called."""
        peak = Index.build(np.zeros((1, n_features)))[0].log_density(bandwidth, kernel)[0]
        return cls(index, bandwidth, kernel, float(peak) - math.log(index.weights.sum()))

    def at(self, rows: Rows | None) -> Floats:
        """See `Density`."""
        return self.index.log_density(self.bandwidth, self.kernel, rows)

    def counting(self, log_density: Floats, weights: Floats) -> Floats:
        """These densities, had the index also held rows of these `weights` at the same places."""
        return log_add(log_density, self.log_quantum, weights)

    def error(self) -> Error:
        """See `Density`. A sum of terms of at most q, with mean p, has variance at most p q."""
        return Error(self.log_quantum / 2, 0.5)


class HistogramDensity(Record):
    """Counts in cubes of side `width`. Only the occupied `cells` are stored."""

    index: Index
    cells: Index
    origin: Floats
    width: float
    log_quantum: float

    @classmethod
    def fit(cls, index: Index, width: float) -> Self:
        """Count the present points."""
        points, weights = index.points[index.weights > 0], index.weights[index.weights > 0]
        # The median, unlike a corner, costs no precision when there is a far outlier.
        origin = np.median(points.astype(np.float64), axis=0) - width / 2
        cells = Index.build(np.floor((points - origin) / width), weights)[0]
        log_quantum = -math.log(weights.sum()) - points.shape[1] * math.log(width)
        return cls(index, cells, origin, width, log_quantum)

    def at(self, rows: Rows | None) -> Floats:
        """See `Density`."""
        with np.errstate(over="ignore"):
            cells = ((self.index.points if rows is None else rows) - self.origin) / self.width
        cell = self.cells.nearest(1, np.floor(np.nan_to_num(cells)), 0.5)[1][:, 0]
        return np.where(cell >= 0, np.log(self.cells.weights[cell]) + self.log_quantum, -np.inf)

    def error(self) -> Error:
        """See `KernelDensity`."""
        return Error(self.log_quantum / 2, 0.5)


class NeighborDensity(Record):
    """The weight `count` over the volume of the smallest ball that holds it."""

    index: Index
    n_features: int
    count: float
    share: float
    min_radius: float  # copies of one point would have infinite density

    @classmethod
    def fit(cls, index: Index, n_features: int, n_neighbors: int, min_radius: float) -> Self:
        """Nothing is searched until `at` is called."""
        total = float(index.weights.sum())
        count = min(n_neighbors + 1, total * (1 - 1e-9))
        return cls(index, n_features, count, count / total, min_radius)

    def at(self, rows: Rows | None) -> Floats:
        """See `Density`."""
        radii = np.maximum(self.index.core_distances(self.count, rows), self.min_radius)
        log_volumes = log_ball_volume(self.n_features) + self.n_features * np.log(radii)
        return np.asarray(math.log(self.share) - log_volumes)

    def error(self) -> Error:
        """See `Density`."""
        return Error(-math.log(self.count) / 2, 1)


class ModelDensity(Delegate):
    """Any `estimator` with `score_samples`, taken to be as noisy as a count of `n_neighbors`."""

    index: Index
    n_neighbors: int

    def at(self, rows: Rows | None) -> Floats:
        """See `Density`."""
        points = np.asarray(self.index.points if rows is None else rows, dtype=np.float64)
        scores = self.fitted.score_samples(np.clip(points, -1e150, 1e150))
        return np.where(np.isnan(scores), -np.inf, scores).astype(np.float64)

    def error(self) -> Error:
        """See `Density`."""
        return Error(-math.log(self.n_neighbors) / 2, 1)

    def _fit(self, estimator: Any) -> None:
        from sklearn.utils.validation import has_fit_parameter

        present = self.index.weights > 0
        points, weights = self.index.points[present].astype(np.float64), self.index.weights[present]
        if np.all(weights == 1):
            estimator.fit(points)
        elif has_fit_parameter(estimator, "sample_weight"):
            estimator.fit(points, sample_weight=weights)
        elif np.all(weights % 1 == 0):
            estimator.fit(np.repeat(points, weights.astype(np.intp), axis=0))
        else:
            raise ValueError(
                f"{type(estimator).__name__} takes no sample_weight, so rows must be repeated for "
                "it. Give whole numbers as weights, or use another density."
            )
