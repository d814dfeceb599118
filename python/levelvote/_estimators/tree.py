"""The recommended estimator: a vote at every level, spread to the points outside."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from levelvote._estimators.base import VotingClassifier
from levelvote._fitting.tree import TreeMethod
from levelvote._geometry.landmarks import N_LANDMARKS


class ClusterTreeClassifier(VotingClassifier):
    """Classify from a few labels, by a vote in the tree of density clusters.

    The labels choose a cluster in each branch of the tree and vote in it. Everywhere else their
    votes spread along dense paths, blended with classifiers of the labels alone as far as
    leave-one-out favours those. Time is that of the spanning tree plus a bounded part, and memory
    is linear in the number of rows.

    `X` may be an array with NaN for blanks, a sparse matrix, or a pandas, Polars or Arrow frame
    with numbers, booleans, categories, text, times and vectors.

    Parameters
    ----------
    n_neighbors : int, default=10
        The density at a point is measured by the distance to this many other rows, or to all.
    min_cluster_size : float, default=None
        The fewest rows in a branch. By default a quarter of the root of their number, or 10.
    class_prior : dict or array-like of shape (n_classes,), default=None
        The classes' known shares of the fitted rows, by name or in the order of `classes_`.
    class_vectors : dict or array-like of shape (n_classes, n_features), default=None
        A vector like a row of `X` that describes each class, such as its embedded name. With these
        a class needs no label, and a few labels go further. An array's classes are 0, 1, 2...
    n_landmarks : int, default=10_000
        Votes spread on at most this many points, and the others follow their nearest few. More
        resolve finer borders, which pays with many labels or classes.
    algorithm : {"auto", "exact"}, default="auto"
        With over 15,000 distinct rows that vary in many directions, "auto" builds the tree from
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
    scale : {"auto", "standard"}, array-like of shape (n_features,) or None, default="auto"
        What to divide the columns by: their deviations if the units look mixed, their deviations in
        any case, the given numbers, or nothing.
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
        The cluster of each fitted row; -1 outside.
    clusters_ : structured ndarray of shape (n_clusters,)
        Fields size, votes, class, purity, reason, representative (a row) and error_bound.
    cluster_votes_ : ndarray of shape (n_clusters, n_classes)
    batches_ : structured ndarray of shape (n_batches,) or None
        Fields batch, size, labels (their number), moved and doubt, if `fit` was given `batch`.
    expert_weights_ : dict of str to float
        The weight of "fine graph", "broad graph", "class means", "forest", "linear" and "neighbors"
        in the spreading, or of "prototypes" with over 256 classes. Empty if fewer than two classes
        are labeled, or `outside` is a classifier.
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

    _METHOD = TreeMethod

    def __init__(
        self,
        *,
        n_neighbors: int = 10,
        min_cluster_size: float | None = None,
        class_prior: Mapping[object, float] | ArrayLike | None = None,
        class_vectors: Mapping[Any, ArrayLike] | ArrayLike | None = None,
        n_landmarks: int = N_LANDMARKS,
        algorithm: str = "auto",
        outside: Any = "spread",
        min_confidence: float = 0.0,
        background: object = None,
        unlabeled: object = "auto",
        metric: str = "euclidean",
        scale: str | bool | ArrayLike | None = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.min_cluster_size = min_cluster_size
        self.class_prior = class_prior
        self.class_vectors = class_vectors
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    expert_weights_ = property(lambda self: self.model_.expert_weights)
