"""A vote in the tree of density clusters, spread to the points outside."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from levelvote._data.checks import check_choice, check_number
from levelvote._data.counts import Labels
from levelvote._data.dataset import Dataset
from levelvote._fitting.method import Method
from levelvote._geometry.landmarks import N_LANDMARKS
from levelvote._geometry.tree_geometry import TreeGeometry
from levelvote._model import FittedModel
from levelvote._spreading.calibration import read_shares
from levelvote._spreading.outside import supervised_rule
from levelvote._spreading.rule import Spreading
from levelvote._spreading.support import DensitySupport
from levelvote._vote.branches import choose_branches


class TreeMethod(Method):
    """The method of `ClusterTreeClassifier`."""

    TAKES_ANY_COLUMNS = True

    n_neighbors: int = 10
    min_cluster_size: float | None = None
    class_prior: Mapping[object, float] | ArrayLike | None = None
    n_landmarks: int = N_LANDMARKS
    algorithm: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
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

    def fit_geometry(self, data: Dataset, labels: Labels) -> TreeGeometry:
        return TreeGeometry.fit(
            data.sample.index,
            n_neighbors=self.n_neighbors,
            min_cluster_size=self.min_cluster_size,
            n_landmarks=self.n_landmarks,
            exact=self.algorithm == "exact",
        )

    def vote(self, data: Dataset, labels: Labels, geometry: TreeGeometry) -> FittedModel:
        index, counts, spreads = data.sample.index, labels.counts, isinstance(self.outside, str)
        spreading = outside = density = None
        if counts.n_classes:
            shares = read_shares(self.class_prior, labels.classes)
            spreading = Spreading.fit(geometry.graphs, counts, shares)
            outside = spreading if spreads else supervised_rule(self.outside, index, counts)
            density = DensitySupport.fit(geometry.cores, geometry.graphs, counts)
        chosen = choose_branches(geometry.branches, index, counts, spreading)
        policy = self._policy(labels, calibrated=spreads)
        return FittedModel.fit(data, labels, geometry, *chosen, outside, policy, density)
