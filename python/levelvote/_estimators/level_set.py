"""The three-step classifier of Rigollet (2007), at one density level."""

import math
from typing import Any, Self, cast

from numpy.typing import ArrayLike

from levelvote._estimators.base import VotingClassifier
from levelvote._fitting.level_set import LevelSetMethod
from levelvote._geometry.density import KernelDensity
from levelvote._geometry.schedule import TIE
from levelvote._typing import Floats
from levelvote._vote.levels import LevelMembership


class LevelSetClassifier(VotingClassifier):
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
    changed_ : float or None
        The share of the rows whose class the last `relabel` changed; None after `fit` or `load`.
    cluster_labels_ : ndarray of shape (n_rows,)
        The cluster of each fitted row, the largest being 0; -1 outside.
    clusters_ : structured ndarray of shape (n_clusters,)
        Fields size, votes, class, purity, reason, representative (a row) and error_bound.
    cluster_votes_ : ndarray of shape (n_clusters, n_classes)
    batches_ : structured ndarray of shape (n_batches,) or None
        Fields batch, size, labels (their number), moved and doubt, if `fit` was given `batch`.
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

    _METHOD = LevelSetMethod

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
        density = self._level.density
        if not isinstance(density, KernelDensity) or density.kernel != "ball":
            raise ValueError('DBSCAN counts the rows in a ball. Fit with kernel="ball" first.')
        count = math.exp(self.log_threshold_ - TIE - density.log_quantum)
        return {"eps": self.bandwidth_, "min_samples": max(math.ceil(count), 1)}

    def score_samples(self, X: ArrayLike, *, batch: ArrayLike | None = None) -> Floats:
        """The logarithm of the estimated density at each row of `X`; shape (n_rows,)."""
        with self._reading() as model:
            density = cast(LevelMembership, model.membership).density
            return density.at(self._queries(model, X, batch).rows)

    @property
    def _level(self) -> LevelMembership:
        return cast(LevelMembership, self.model_.membership)

    def _length(self, distance: float) -> float:
        return float(self.model_.data.space.from_euclidean(distance))

    level_path_ = property(lambda self: self._level.path.table())
    log_level_ = property(lambda self: float(self._level.path.log_level[self._level.path.best]))
    log_threshold_ = property(lambda self: self._level.level.log_threshold)
    bandwidth_ = property(lambda self: self._length(self._level.bandwidth))
    link_radius_ = property(lambda self: self._length(self._level.level.rules.link_radius))
    clip_radius_ = property(lambda self: self._length(self._level.level.rules.clip_radius))
