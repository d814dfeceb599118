"""The recommended estimator: a vote at every level, spread to the points outside."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from levelvote._core import Hierarchy
from levelvote._input.checks import check_choice, check_number
from levelvote._input.sample import Places
from levelvote._runtime.parallel import together
from levelvote._spread.landmarks import Landmarks
from levelvote._spread.probability import read_shares
from levelvote._spread.rule import Spread
from levelvote._spread.terrain import N_LANDMARKS, Terrain
from levelvote._tree.branches import Branches
from levelvote._typing import Ids
from levelvote._voting.base import VotingClassifierBase
from levelvote._voting.clusters import VOTE, Clusters
from levelvote._voting.outside import Opinion, Outside
from levelvote._voting.vote import Ballots

_MAX_EXACT_POINTS = 15_000


class ClusterTreeClassifier(VotingClassifierBase):
    """Classify from a few labels, by a vote in the tree of density clusters.

    The labels choose a cluster in each branch of the tree and vote in it. Everywhere else their
    votes spread along dense paths, blended with classifiers of the labels alone as far as
    leave-one-out favours those. Time is that of the spanning tree plus a bounded part, and memory
    is linear in the number of rows.

    Parameters
    ----------
    n_neighbors : int, default=10
        The density at a point is measured by the distance to this many other rows, or to all.
    min_cluster_size : float, default=None
        The fewest rows in a branch. By default a quarter of the root of their number, or 10.
    class_prior : dict or array-like of shape (n_classes,), default=None
        The classes' known shares of the fitted rows, by name or in the order of `classes_`.
    n_landmarks : int, default=10_000
        Votes spread on at most this many points, and the others follow their nearest few. More
        resolve finer borders, which pays with many labels or classes.
    algorithm : {"auto", "exact"}, default="auto"
        With 20 or more columns and over 15,000 distinct rows, "auto" builds the tree from
        approximate neighbours. The result is still the same on every run.
    outside : {"spread", "reject"} or classifier, default="spread"
        What answers where no cluster does. A classifier is cloned and fitted on the labels alone.
    min_confidence : float in [0, 1], default=0.0
        Rows whose confidence is lower are rejected.
    background : object, default=None
        The label that means "none of these". It also takes the rows that no label supports.
    unlabeled : object, default="auto"
        The value that marks an unlabeled row, besides missing ones. "auto" is -1; None is no value.
    metric : {"euclidean", "cosine", "haversine"}, default="euclidean"
        Haversine takes latitude then longitude, in degrees.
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
        The cluster of each fitted row; -1 outside.
    clusters_ : structured ndarray of shape (n_clusters,)
        Fields size, votes, class, purity, reason, representative (a row) and error_bound.
    cluster_votes_ : ndarray of shape (n_clusters, n_classes)
    expert_weights_ : dict of str to float
        The say of "fine graph", "broad graph", "forest" and "kernel" in the spreading. If the last
        two lead, the labels showed that the geometry does not fit the classes. Empty if fewer than
        two classes are labeled, or `outside` is a classifier.
    scale_ : ndarray of shape (n_features,) or None
        What the columns were divided by.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_moons
    >>> from levelvote import ClusterTreeClassifier
    >>> X, truth = make_moons(2000, noise=0.05, random_state=0)
    >>> y = np.where(np.arange(2000) < 6, truth, -1)
    >>> model = ClusterTreeClassifier().fit(X, y)
    >>> float(np.mean(model.transduction_ == truth))
    1.0
    >>> model.explain([[0, 1], [3, 3]]).reason
    array(['vote', 'low density'], dtype=object)
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 10,
        min_cluster_size: float | None = None,
        class_prior: Mapping[object, float] | ArrayLike | None = None,
        n_landmarks: int = N_LANDMARKS,
        algorithm: str = "auto",
        outside: Any = "spread",
        min_confidence: float = 0.0,
        background: object = None,
        unlabeled: object = "auto",
        metric: str = "euclidean",
        scale: str | bool | ArrayLike | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.min_cluster_size = min_cluster_size
        self.class_prior = class_prior
        self.n_landmarks = n_landmarks
        self.algorithm = algorithm
        self.outside = outside
        self.min_confidence = min_confidence
        self.background = background
        self.unlabeled = unlabeled
        self.metric = metric
        self.scale = scale
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        check_number("n_landmarks", self.n_landmarks, 2, whole=True)
        check_choice("algorithm", self.algorithm, ("auto", "exact"))
        if self.min_cluster_size is not None:
            check_number("min_cluster_size", self.min_cluster_size, 0, above=True)
        if self.class_prior is not None and not isinstance(self.outside, str):
            raise ValueError(
                "class_prior steers the spreading, which a classifier as outside replaces. "
                "Give the shares to that classifier instead."
            )

    def _fit_geometry(self) -> None:
        index = self._sample.index
        choose = partial(Landmarks.choose, index, self.n_landmarks)
        tree, landmarks = together(self._grow_tree, choose, len(index))
        self._hierarchy, self._branches = tree
        self._terrain = Terrain.survey(landmarks)

    def _grow_tree(self) -> tuple[Hierarchy, Branches]:
        index = self._sample.index
        total = float(index.weights.sum())
        n_neighbors = max(min(self.n_neighbors, int(total) - 1), 1)
        approximate = self.algorithm == "auto" and len(index) > _MAX_EXACT_POINTS
        if len(index) > 1:
            hierarchy = index.hierarchy(n_neighbors, approximate=approximate)[0]
        else:
            hierarchy = Hierarchy(np.empty((0, 2), np.int32), np.empty(0), index.weights)
        min_size = self.min_cluster_size or max(math.sqrt(total) / 4, 10)
        return hierarchy, Branches.measure(hierarchy, min_size)

    def _fit_outside(self, labels: Ballots) -> Outside:
        if isinstance(self.outside, str):
            return self._spread(labels, read_shares(self.class_prior, self._classes))
        return super()._fit_outside(labels)

    def _find_clusters(self, labels: Ballots) -> Clusters:
        rule = self._outside
        spread = rule if rule is None or isinstance(rule, Spread) else self._spread(labels)
        return self._branches.elect(self._sample.index, labels, spread)

    def _clusters_at(self, places: Places) -> Ids:
        cluster = self._clusters.of_point[places.nearest]
        return np.where(self._branches.holds(places), cluster, np.int32(-1))

    def _blend(self, outside: Opinion, cluster: Ids) -> Opinion:
        """The spreading's probabilities are calibrated, so they stand where the vote agrees."""
        proba, support = blended = super()._blend(outside, cluster)
        if isinstance(self._outside, Spread):
            voted = self._clusters.reasons[cluster] == VOTE
            agreed = voted & (outside.proba.argmax(axis=1) == self._clusters.codes[cluster])
            proba[agreed] = outside.proba[agreed]
            support[voted] = outside.support[voted]
        return blended

    def _publish(self) -> None:
        super()._publish()
        spread = self._outside
        self.expert_weights_ = spread.expert_weights if isinstance(spread, Spread) else {}
