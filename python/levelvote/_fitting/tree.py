"""A vote in the tree of density clusters, spread to the points outside."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from levelvote._data.checks import check_choice, check_number
from levelvote._data.class_vectors import described_classes, read_descriptions
from levelvote._data.counts import Labels
from levelvote._data.dataset import Dataset
from levelvote._data.labels import Classes, join_classes
from levelvote._fitting.method import Method
from levelvote._geometry.landmarks import N_LANDMARKS
from levelvote._geometry.tree_geometry import TreeGeometry
from levelvote._model import FittedModel
from levelvote._spreading.descriptions import spread_described
from levelvote._spreading.outside import supervised_rule
from levelvote._spreading.probability import read_shares
from levelvote._spreading.rule import Spreading
from levelvote._spreading.support import DensitySupport
from levelvote._typing import Floats, Ids
from levelvote._vote.branches import choose_branches


class TreeMethod(Method):
    """The method of `ClusterTreeClassifier`."""

    TAKES_ANY_COLUMNS = True

    n_neighbors: int = 10
    min_cluster_size: float | None = None
    class_prior: Mapping[object, float] | ArrayLike | None = None
    class_vectors: Mapping[Any, ArrayLike] | ArrayLike | None = None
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
        if self.class_vectors is not None and not isinstance(self.outside, str):
            raise ValueError('class_vectors steers the spreading. Pass outside="spread" with it.')

    def read_labels(
        self, y: ArrayLike | None, n_rows: int, weights: Floats | None = None
    ) -> tuple[Classes, Ids]:
        """Described classes count, even if they have no label."""
        labeled, codes = super().read_labels(y, n_rows, weights)
        if self.class_vectors is None:
            return labeled, codes
        described = described_classes(self.class_vectors)[0]
        if len({it.are_text for it in (labeled, described) if len(it.names)}) > 1:
            raise ValueError(
                "One of y and class_vectors names the classes by text, and the other by numbers. "
                "Use the same names in both."
            )
        classes = join_classes(labeled, described, self.unlabeled)
        return classes, classes.translate(labeled, codes)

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
            if self.class_vectors is None:
                spreading, examples = Spreading.fit(geometry.graphs, counts, shares), counts
            else:
                given = read_descriptions(self.class_vectors, labels.classes, data)
                spreading, examples = spread_described(geometry.graphs, counts, given, shares)
            outside = spreading if spreads else supervised_rule(self.outside, index, counts)
            density = DensitySupport.fit(geometry.cores, geometry.graphs, examples)
        chosen = choose_branches(geometry.branches, index, counts, spreading)
        policy = replace(
            self._policy(labels, calibrated=spreads), described=self.class_vectors is not None
        )
        return FittedModel.fit(data, labels, geometry, *chosen, outside, policy, density)
