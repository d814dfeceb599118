"""A vote in the clusters of one density level."""

import math
from typing import Any

import numpy as np

from levelvote._core import KERNELS, Index
from levelvote._data.checks import check_choice, check_number
from levelvote._data.counts import Labels
from levelvote._data.dataset import Dataset
from levelvote._data.delegate import seeded_clone
from levelvote._data.sample import thin
from levelvote._data.space import Space
from levelvote._fitting.method import Method
from levelvote._geometry.density import (
    Density,
    HistogramDensity,
    KernelDensity,
    ModelDensity,
    NeighborDensity,
)
from levelvote._geometry.level_geometry import LevelGeometry
from levelvote._geometry.level_sets import LevelSets
from levelvote._geometry.schedule import AdaptiveSchedule, PaperSchedule, Schedule, Spacing
from levelvote._model import FittedModel, Geometry
from levelvote._spreading.outside import Outside, supervised_rule
from levelvote._spreading.rule import Spreading
from levelvote._vote.levels import choose_level

_MASSES = np.array([1, 0.98, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1])
_BANDWIDTH_QUANTILE = 0.75  # wider ranks sparse points better, and costs more at dense ones


class LevelSetMethod(Method):
    """The method of `LevelSetClassifier`."""

    log_level: float | None
    mass: float | None
    min_samples: float | None
    schedule: str
    density: Any
    kernel: str
    bandwidth: float | None
    n_neighbors: int | None
    separation: float | None
    link_radius: float | None
    offset: float
    clipping: float
    min_measure: float
    smoothness: float
    level_exponent: float
    path_points: int | None
    algorithm: str
    pooled: bool
    min_purity: float | None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("schedule", self.schedule, ("adaptive", "paper"))
        check_choice("algorithm", self.algorithm, ("auto", "exact"))
        check_choice("kernel", self.kernel, KERNELS)
        if not hasattr(self.density, "score_samples"):
            check_choice("density", self.density, ("kernel", "neighbors", "histogram"))
        for name in ("offset", "clipping", "min_measure"):
            check_number(name, getattr(self, name), 0)
        for name in ("smoothness", "level_exponent"):
            check_number(name, getattr(self, name), 0, above=True)
        positive = {"low": 0, "above": True}
        optional: dict[str, dict[str, Any]] = {
            "log_level": {},
            "mass": positive | {"high": 1},
            "min_samples": positive,
            "bandwidth": positive,
            "n_neighbors": positive | {"whole": True},
            "path_points": positive | {"whole": True},
            "separation": {"low": 0},
            "link_radius": {"low": 0},
            "min_purity": {"low": 0, "high": 1},
        }
        for name, limits in optional.items():
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), **limits)
        if len(given := self._given_levels()) > 1:
            raise ValueError(f"{' and '.join(given)} each set the level. Give only one of them.")
        if self.min_samples is not None and (self.density, self.kernel) != ("kernel", "ball"):
            raise ValueError('min_samples counts the rows in a ball, so it needs kernel="ball".')

    def _given_levels(self) -> list[str]:
        return [n for n in ("log_level", "mass", "min_samples") if getattr(self, n) is not None]

    def fit_geometry(self, data: Dataset, labels: Labels) -> LevelGeometry:
        """Estimate the density, and cut the levels to choose from."""
        index = data.sample.index if self.pooled else data.sample.without(labels.rows)
        n_points, width = int(np.count_nonzero(index.weights)), data.n_features
        reference, origin = thin(index, self._n_reference_points(n_points, width))
        n_neighbors = self.n_neighbors or math.ceil(3 * math.log(min(n_points, len(reference)) + 1))
        spacing = Spacing.measure(reference, n_neighbors)
        schedule = self._make_schedule(index, data.space)
        if self.bandwidth is not None:
            bandwidth = data.space.to_euclidean(self.bandwidth)
        elif isinstance(schedule, PaperSchedule):
            bandwidth = schedule.side * schedule.rates.bandwidth
        else:
            bandwidth = float(np.quantile(spacing.radii(n_neighbors), _BANDWIDTH_QUANTILE))
        density = self._make_density(reference, spacing, n_neighbors, bandwidth, width)
        sampled = reference is not index
        log_density = density.at(index.points if sampled else None)
        if sampled and isinstance(density, KernelDensity):
            uncounted = index.weights.copy()
            uncounted[origin] = 0
            log_density = density.counting(log_density, uncounted)
        sets = LevelSets(reference, log_density[origin], spacing, schedule)
        if not self._given_levels():
            sets = sets.thinned(self._n_path_points(n_points, width))
        levels = tuple(map(sets.cut, self._thresholds(density, sets)))
        if isinstance(schedule, PaperSchedule) and not any(level.n_clusters for level in levels):
            lowest = schedule.log_threshold(density.error(), -math.inf)
            if not sets.cut(lowest).n_clusters:
                raise schedule.refusal("even at level 0, the offset and the clipping leave nothing")
        fitted = data.sample.index
        return LevelGeometry(fitted, density, bandwidth, sampled, log_density, sets, levels)

    def vote(self, data: Dataset, labels: Labels, geometry: LevelGeometry) -> FittedModel:
        counts, given = labels.counts, bool(self._given_levels())
        outside: Outside | None = None
        if counts.n_classes and self.outside == "spread":
            outside = Spreading.fit(geometry.graphs, counts, None)
        elif counts.n_classes:
            outside = supervised_rule(self.outside, data.sample.index, counts)
        chosen = choose_level(geometry, counts, self.min_purity, given=given)
        policy = self._policy(labels, calibrated=False)
        return FittedModel.fit(data, labels, geometry, *chosen, outside, policy)

    def _geometry_for(self, model: FittedModel, labels: Labels) -> Geometry:
        return model.geometry.value if self.pooled else self.fit_geometry(model.data, labels)

    def _n_reference_points(self, n_points: int, width: int) -> int:
        """Fewer in more dimensions, where a density's cost nears the square of their number."""
        if self.algorithm == "exact" or self.schedule == "paper" or self._given_levels():
            return n_points
        return max(2**22 // width**2, min(2**20 // width, 15_000), 2000, self.path_points or 0)

    def _n_path_points(self, n_points: int, width: int) -> int:
        """Enough for a dozen cuts to cost less than the density does."""
        if self.path_points is not None:
            return self.path_points
        if self.algorithm == "exact":
            return n_points
        return max(min(10_000, 2**19 // width), 1000, n_points // 32)

    def _make_schedule(self, index: Index, space: Space) -> Schedule:
        separation, link_radius = (
            None if length is None else space.to_euclidean(length)
            for length in (self.separation, self.link_radius)
        )
        given = separation, link_radius, self.offset, self.clipping, self.min_measure
        if self.schedule == "adaptive":
            return AdaptiveSchedule(*given)
        extents = np.ptp(index.points[index.weights > 0].astype(np.float64), axis=0)
        cube = float(index.weights.sum()), len(extents), float(extents.max()) or 1.0
        return PaperSchedule(*given, *cube, self.smoothness, self.level_exponent)

    def _make_density(
        self, index: Index, spacing: Spacing, n_neighbors: int, bandwidth: float, n_features: int
    ) -> Density:
        if not isinstance(self.density, str):
            return ModelDensity(seeded_clone(self.density), index, n_neighbors)
        if self.density == "kernel":
            return KernelDensity.fit(index, n_features, bandwidth, self.kernel)
        if self.density == "histogram":
            return HistogramDensity.fit(index, 2 * bandwidth)
        return NeighborDensity.fit(index, n_features, n_neighbors, spacing.radii(1).min() / 2)

    def _thresholds(self, density: Density, sets: LevelSets) -> list[float]:
        """The log densities at which to cut, rising."""
        schedule = sets.schedule
        if self.log_level is not None:
            return [schedule.log_threshold(density.error(), self.log_level)]
        if self.min_samples is not None and isinstance(density, KernelDensity):
            log_level = math.log(self.min_samples) + density.log_quantum
            return [schedule.log_threshold(density.error(), log_level)]
        masses = _MASSES if self.mass is None else np.array([self.mass])
        lowest = schedule.log_threshold(density.error(), -math.inf)
        return sorted(set(np.maximum(sets.thresholds(masses), lowest).tolist()))
