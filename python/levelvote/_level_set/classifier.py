"""The three-step classifier of Rigollet (2007), at one density level."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from levelvote._core import KERNELS, Index
from levelvote._input.checks import check_choice, check_number
from levelvote._input.sample import Places, thin
from levelvote._level_set.cuts import LevelSets
from levelvote._level_set.density import (
    Density,
    HistogramDensity,
    KernelDensity,
    ModelDensity,
    NeighborDensity,
)
from levelvote._level_set.path import MASSES, Jury, LevelPath
from levelvote._level_set.schedule import TIE, AdaptiveSchedule, PaperSchedule, Schedule, Spacing
from levelvote._runtime.threads import threads
from levelvote._state import seeded_clone
from levelvote._typing import Floats, Ids
from levelvote._voting.base import VotingClassifierBase
from levelvote._voting.clusters import Clusters, records
from levelvote._voting.vote import Ballots

_BANDWIDTH_QUANTILE = 0.75  # wider ranks sparse points better, and costs more at dense ones
_MIN_PURITY = 5 / 8  # six against four is a conflict; two against one is not


class LevelSetClassifier(VotingClassifierBase):
    """Classify by a vote in the clusters of one density level set (Rigollet 2007).

    The three steps: keep the points whose estimated density reaches the level plus an offset; clip
    the thin parts of that set and link the rest into clusters; let the labels vote in each cluster.
    Time is that of one density estimate, and memory is linear in the number of rows.

    The paper's theorems cover a given `log_level` with `pooled=False`, not the defaults. Lengths
    are in the units of `metric`, after `scale`.

    Parameters
    ----------
    log_level : float, default=None
        The logarithm of the level, lambda in the paper. Without this, `mass` or `min_samples`,
        the labels choose among a dozen levels.
    mass : float in (0, 1], default=None
        The level, as the share of the rows that reach it and its offset.
    min_samples : float, default=None
        The level, as a count of rows within `bandwidth`. Needs `kernel="ball"`.
    schedule : {"adaptive", "paper"}, default="adaptive"
        Where the offset, the radii and the minimum measure come from: the data's own noise and
        spacing at the level, or the paper's constants on the cube around the data.
    density : {"kernel", "neighbors", "histogram"} or estimator, default="kernel"
        The density estimate. An estimator needs `score_samples`; a clone of it is fitted.
    kernel : str, default="epanechnikov"
        One of the kernels of `log_density`.
    bandwidth : float, default=None
        The kernel's radius, or half the side of a histogram's cell. By default the distance within
        which 75% of the points have `n_neighbors` others, or the paper's.
    n_neighbors : int, default=None
        For the default bandwidth and for `density="neighbors"`. By default 3 log(n_rows).
    separation : float, default=None
        Pieces of the level set closer than this are one cluster: s_0. The schedule sets a floor
        for it, and adds as much again to allow for the gaps in a sample.
    link_radius : float, default=None
        The linking distance s_m itself, in place of `separation` and that allowance.
    offset, clipping, min_measure : float, default=1.0
        Factors on the schedule's offset, on the measure that a point needs around it, and on the
        measure that a cluster needs. 0 turns the step off.
    smoothness, level_exponent : float, default=2.0 and 1.0
        Beta and gamma, for `schedule="paper"`.
    pooled : bool, default=True
        Whether labeled rows help to build the clusters. If not, `relabel` builds them again.
    min_purity : float, default=None
        A cluster whose winner has a smaller share of its labels is a conflict. By default 5/8 where
        the labels choose the level, and 0, the paper's plain vote, where it is given.
    path_points : int, default=None
        Where the labels choose the level, the clusters are cut from at most this many evenly spread
        points, and the others join them as new rows do.
        By default 10,000 (fewer beyond 50 columns), or one point in 32 if that is more.
    algorithm : {"auto", "exact"}, default="auto"
        Where the labels choose the level, "auto" estimates each point's density from an even sample
        of the points: up to a million in 2 columns, 15,000 from 17, and 2,000 from 525.
        "exact" uses all, for the clusters too.
    outside : {"reject", "spread"} or classifier, default="reject"
        What answers where no cluster does. A classifier is cloned and fitted on the labels alone.
    min_confidence : float in [0, 1], default=0.0
        Rows whose confidence is lower are rejected.
    background : object, default=None
        The label that means "none of these". It also takes the rows that no label supports.
    unlabeled : object, default="auto"
        The value that marks an unlabeled row, besides missing ones. "auto" is -1; None is no value.
    metric : {"euclidean", "cosine", "haversine"}, default="euclidean"
        Cosine distances are one minus the cosine. Haversine takes latitude then longitude in
        degrees, and its distances are degrees of arc.
    scale : {"auto", "standard"} or array-like of shape (n_features,), default=None
        What to divide the columns by: their deviations, those only if the units look mixed, or the
        given numbers.
    n_jobs : int, default=None
        The number of threads. None uses all cores, within joblib's and OMP_NUM_THREADS' limits.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    unlabeled_ : object
        What stands for a reject: -1, or "-1" among strings, unless that is a class.
    transduction_ : ndarray of shape (n_rows,)
        The given label of each fitted row, or else its prediction.
    cluster_labels_ : ndarray of shape (n_rows,)
        The cluster of each fitted row, the largest being 0; -1 outside.
    clusters_ : structured ndarray of shape (n_clusters,)
        Fields size, votes, class, purity, reason, representative (a row) and error_bound.
    cluster_votes_ : ndarray of shape (n_clusters, n_classes)
    level_path_ : structured ndarray of shape (n_levels,)
        Fields mass, log_level, coverage (the share of rows that the vote answers), clusters,
        purity, score and chosen, for each level tried.
    log_level_, log_threshold_ : float
        The logarithm of the level used, and of that level plus its offset.
    bandwidth_, link_radius_, clip_radius_ : float
    scale_ : ndarray of shape (n_features,) or None
        What the columns were divided by.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_moons
    >>> from levelvote import LevelSetClassifier
    >>> X, truth = make_moons(2000, noise=0.05, random_state=0)
    >>> y = np.where(np.arange(2000) < 6, truth, -1)
    >>> model = LevelSetClassifier().fit(X, y)
    >>> model.predict([[0, 1], [1, -0.5], [3, 3]])
    array([ 0,  1, -1])
    """

    def __init__(
        self,
        *,
        log_level: float | None = None,
        mass: float | None = None,
        min_samples: float | None = None,
        schedule: str = "adaptive",
        density: Any = "kernel",
        kernel: str = "epanechnikov",
        bandwidth: float | None = None,
        n_neighbors: int | None = None,
        separation: float | None = None,
        link_radius: float | None = None,
        offset: float = 1.0,
        clipping: float = 1.0,
        min_measure: float = 1.0,
        smoothness: float = 2.0,
        level_exponent: float = 1.0,
        pooled: bool = True,
        min_purity: float | None = None,
        path_points: int | None = None,
        algorithm: str = "auto",
        outside: Any = "reject",
        min_confidence: float = 0.0,
        background: object = None,
        unlabeled: object = "auto",
        metric: str = "euclidean",
        scale: str | bool | ArrayLike | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.log_level = log_level
        self.mass = mass
        self.min_samples = min_samples
        self.schedule = schedule
        self.density = density
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.n_neighbors = n_neighbors
        self.separation = separation
        self.link_radius = link_radius
        self.offset = offset
        self.clipping = clipping
        self.min_measure = min_measure
        self.smoothness = smoothness
        self.level_exponent = level_exponent
        self.pooled = pooled
        self.min_purity = min_purity
        self.path_points = path_points
        self.algorithm = algorithm
        self.outside = outside
        self.min_confidence = min_confidence
        self.background = background
        self.unlabeled = unlabeled
        self.metric = metric
        self.scale = scale
        self.n_jobs = n_jobs
        self.verbose = verbose

    @classmethod
    def from_dbscan(cls, eps: float, min_samples: float, **parameters: Any) -> Self:
        """The classifier whose clusters are those of DBSCAN's core points.

        The offset, the clipping and the minimum measure are off. `min_samples` counts the point
        itself, as in scikit-learn. Other `parameters` go to the constructor.

        Examples
        --------
        >>> from levelvote import LevelSetClassifier
        >>> model = LevelSetClassifier.from_dbscan(eps=1.0, min_samples=2)
        >>> model.fit([[0], [1], [2], [5], [8], [9]]).cluster_labels_
        array([ 0,  0,  0, -1,  1,  1], dtype=int32)
        """
        steps: dict[str, Any] = {"offset": 0, "clipping": 0, "min_measure": 0, "link_radius": eps}
        return cls(kernel="ball", bandwidth=eps, min_samples=min_samples, **steps | parameters)

    def to_dbscan(self) -> dict[str, float]:
        """The `eps` and `min_samples` whose core points are the fitted level set, before clipping.

        Needs the ball kernel. DBSCAN links those points within `eps`, not within `link_radius_`.
        """
        self._check_fitted()
        density = self._density
        if not isinstance(density, KernelDensity) or density.kernel != "ball":
            raise ValueError('DBSCAN counts the rows in a ball. Fit with kernel="ball" first.')
        count = math.exp(self.log_threshold_ - TIE - density.log_quantum)
        return {"eps": self.bandwidth_, "min_samples": max(math.ceil(count), 1)}

    def score_samples(self, X: ArrayLike) -> Floats:
        """The logarithm of the estimated density at each row of `X`; shape (n_rows,)."""
        with threads(self.n_jobs):
            rows = self._places(X).rows
            return self._density.at(rows)

    def _check_parameters(self) -> None:
        super()._check_parameters()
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

    def _fit_geometry(self) -> None:
        if self.pooled:
            self._estimate(self._sample.index)

    def _estimate(self, index: Index) -> None:
        """Estimate the density from the present points, and cut the levels to choose from."""
        n_points = int(np.count_nonzero(index.weights))
        reference, origin = thin(index, self._n_reference_points(n_points))
        n_neighbors = self.n_neighbors or math.ceil(3 * math.log(min(n_points, len(reference)) + 1))
        spacing = Spacing.measure(reference, n_neighbors)
        schedule = self._make_schedule(index)
        if self.bandwidth is not None:
            self._bandwidth = self._space.to_euclidean(self.bandwidth)
        elif isinstance(schedule, PaperSchedule):
            self._bandwidth = schedule.side * schedule.rates.bandwidth
        else:
            self._bandwidth = float(np.quantile(spacing.radii(n_neighbors), _BANDWIDTH_QUANTILE))
        self._density = self._make_density(reference, spacing, n_neighbors)
        self._sampled = reference is not index
        self._log_density = self._density.at(index.points if self._sampled else None)
        if self._sampled and isinstance(self._density, KernelDensity):
            uncounted = index.weights.copy()
            uncounted[origin] = 0
            self._log_density = self._density.counting(self._log_density, uncounted)
        sets = LevelSets(reference, self._log_density[origin], spacing, schedule)
        self._sets = sets if self._given_levels() else sets.thinned(self._n_path_points(n_points))
        self._levels = tuple(map(self._sets.cut, self._thresholds()))
        self._chosen = -1
        if isinstance(schedule, PaperSchedule) and not any(t.n_clusters for t in self._levels):
            lowest = schedule.log_threshold(self._density, -math.inf)
            if not self._sets.cut(lowest).n_clusters:
                raise schedule.refusal("even at level 0, the offset and the clipping leave nothing")

    def _n_reference_points(self, n_points: int) -> int:
        """Fewer in more dimensions, where a density's cost nears the square of their number."""
        if self.algorithm == "exact" or self.schedule == "paper" or self._given_levels():
            return n_points
        width = self.n_features_in_
        return max(2**22 // width**2, min(2**20 // width, 15_000), 2000, self.path_points or 0)

    def _n_path_points(self, n_points: int) -> int:
        """Enough for a dozen cuts to cost less than the density does."""
        if self.path_points is not None:
            return self.path_points
        if self.algorithm == "exact":
            return n_points
        return max(min(10_000, 2**19 // self.n_features_in_), 1000, n_points // 32)

    def _make_schedule(self, index: Index) -> Schedule:
        separation, link_radius = (
            None if length is None else self._space.to_euclidean(length)
            for length in (self.separation, self.link_radius)
        )
        given = separation, link_radius, self.offset, self.clipping, self.min_measure
        if self.schedule == "adaptive":
            return AdaptiveSchedule(*given)
        extents = np.ptp(index.points[index.weights > 0].astype(np.float64), axis=0)
        cube = float(index.weights.sum()), len(extents), float(extents.max()) or 1.0
        return PaperSchedule(*given, *cube, self.smoothness, self.level_exponent)

    def _make_density(self, index: Index, spacing: Spacing, n_neighbors: int) -> Density:
        n_features = self.n_features_in_
        if not isinstance(self.density, str):
            return ModelDensity(seeded_clone(self.density), index, n_neighbors)
        if self.density == "kernel":
            return KernelDensity.fit(index, n_features, self._bandwidth, self.kernel)
        if self.density == "histogram":
            return HistogramDensity.fit(index, 2 * self._bandwidth)
        return NeighborDensity.fit(index, n_features, n_neighbors, spacing.radii(1).min() / 2)

    def _thresholds(self) -> list[float]:
        """The log densities at which to cut, rising."""
        density, schedule = self._density, self._sets.schedule
        if self.log_level is not None:
            return [schedule.log_threshold(density, self.log_level)]
        if self.min_samples is not None and isinstance(density, KernelDensity):
            log_level = math.log(self.min_samples) + density.log_quantum
            return [schedule.log_threshold(density, log_level)]
        masses = MASSES if self.mass is None else np.array([self.mass])
        lowest = schedule.log_threshold(density, -math.inf)
        return sorted(set(np.maximum(self._sets.thresholds(masses), lowest).tolist()))

    def _find_clusters(self, labels: Ballots) -> Clusters:
        if not self.pooled:
            self._estimate(self._sample.without(self._labeled_rows))
        points, levels, wary = self._sample.index.points, self._levels, not self._given_levels()
        labeled, log_density = points[labels.places], self._log_density[labels.places]
        min_purity = _MIN_PURITY * wary if self.min_purity is None else self.min_purity
        jury = Jury.summon(labels, labeled, self._sets.index, min_purity, wary=wary)
        whole = self._sets.index is self._sample.index
        verdicts = [
            jury.hear(at, at.cluster[labels.places] if whole else at.locate(labeled, log_density))
            for at in levels
        ]
        self._path = LevelPath.record(self._sets, levels, verdicts)
        best = self._path.best
        if best == self._chosen:
            cluster = self._clusters.of_point
        elif whole:
            cluster = levels[best].cluster
        else:
            cluster = levels[best].locate(points, self._log_density)
        self._chosen = best
        return Clusters.elect(
            self._sample.index,
            cluster,
            self._log_density,
            labels,
            n_candidates=len(levels) * levels[best].n_clusters,
            min_purity=min_purity,
            contested=verdicts[best].contested,
        )

    def _clusters_at(self, places: Places) -> Ids:
        density, log_density = self._density, self._density.at(places.rows)
        if isinstance(density, KernelDensity) and not self._given_levels():
            # The level was chosen among densities that count the row itself, which in many
            # dimensions is much of them. A fitted point that is very near stands in for it.
            apart = (
                1
                if self._sampled
                else (places.distance.clip(max=self._bandwidth) / self._bandwidth) ** 2
            )
            own = np.minimum(self._sample.index.weights[places.nearest], 1) * apart
            log_density = density.counting(log_density, own)
        return self._levels[self._chosen].locate(places.rows, log_density)

    def _publish(self) -> None:
        super()._publish()
        path, levels, schedule = self._path, self._levels, self._sets.schedule
        log_levels = [schedule.log_level(self._density, level.log_threshold) for level in levels]
        rules = levels[path.best].rules
        self.log_level_ = log_levels[path.best]
        self.log_threshold_ = levels[path.best].log_threshold
        lengths = self._space.from_euclidean(
            [self._bandwidth, rules.link_radius, rules.clip_radius]
        )
        self.bandwidth_, self.link_radius_, self.clip_radius_ = lengths.tolist()
        self.level_path_ = records(
            {
                "mass": path.mass,
                "log_level": np.array(log_levels),
                "coverage": path.coverage,
                "clusters": np.array([level.n_clusters for level in levels]),
                "purity": path.purity,
                "score": path.score,
                "chosen": np.arange(len(log_levels)) == path.best,
            }
        )
