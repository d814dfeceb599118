"""What every expert takes and gives."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from levelvote._data.counts import LabelCounts
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.landmarks import Landmarks
from levelvote._runtime.record import Record, cached
from levelvote._spreading import settings
from levelvote._spreading.probability import reweighted
from levelvote._typing import Bools, Floats, Ids, Rows


class TrainingSet(Record):
    """Labels: the fitted point of each, its class, and its weight against the median one.

    They may be only some of those in `counts`.
    """

    landmarks: Landmarks
    counts: LabelCounts
    points: Ids
    codes: Ids
    weights: Floats
    n_classes: int

    @classmethod
    def of(cls, landmarks: Landmarks, labels: LabelCounts) -> Self:
        """All of the `labels`."""
        weights = labels.weights / np.median(labels.weights)
        return cls(landmarks, labels, labels.groups, labels.codes, weights, labels.n_classes)

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, which: NDArray[np.intp]) -> Self:
        """Some of the labels."""
        parts = self.points[which], self.codes[which], self.weights[which]
        return type(self)(self.landmarks, self.counts, *parts, self.n_classes)

    @cached
    def chosen(self) -> NDArray[np.intp]:
        """The labels that Gaussian processes see, and on which all experts are compared."""
        return even_sample(self.codes, settings.PROCESS_LABELS)

    @cached
    def tested(self) -> NDArray[np.intp]:
        """The `chosen` labels that are `testable`."""
        return self.chosen[self.testable[self.chosen]]

    @cached
    def testable(self) -> Bools:
        """Whether each label's class keeps another when it is left out."""
        return np.asarray(np.bincount(self.codes)[self.codes] > 1)

    @cached
    def nodes(self) -> Ids:
        """The landmark nearest to each label."""
        return self.landmarks.anchors.take(self.points).nearest

    @cached
    def rows(self) -> Rows:
        """The labels' coordinates."""
        return self.landmarks.fitted.points[self.points]

    @cached
    def targets(self) -> Floats:
        """One row for each label, with a 1 at its class."""
        return np.asarray(self.codes[:, None] == np.arange(self.n_classes), dtype=np.float64)

    @cached
    def shares(self) -> Floats:
        """Each class's share of the labels."""
        return np.asarray(np.bincount(self.codes, minlength=self.n_classes) / len(self))


class Classifier(Record, ABC):
    """A fitted expert that can be asked about any row, and saved."""

    @abstractmethod
    def scores(self, rows: Rows) -> Floats:
        """A row's class probabilities, which do not depend on the other rows."""


class Shifted(Classifier):
    """A `classifier` whose classes are more common, by these `factors`, than its labels showed."""

    classifier: Classifier
    factors: Floats

    def scores(self, rows: Rows) -> Floats:
        """See `Classifier`."""
        return reweighted(self.classifier.scores(rows), self.factors)


class Scores(NamedTuple):
    """Class scores `at_landmarks`, at each label when it is `left_out`, and maybe at any row."""

    at_landmarks: Floats
    left_out: Floats
    classifier: Classifier | None = None

    @classmethod
    def of_process(cls, labels: TrainingSet, at_landmarks: Floats, left_out: Floats) -> Self:
        """From an expert that saw only the `chosen` labels, and left those out in turn."""
        of_all = at_landmarks[labels.nodes]
        of_all[labels.chosen] = left_out
        return cls(at_landmarks, of_all)

    @classmethod
    def of_classifier(
        cls, labels: TrainingSet, classifier: Classifier, seen: NDArray[np.intp], left_out: Floats
    ) -> Self:
        """From a classifier that has `seen` some labels, and left those out in turn."""
        if len(seen) < len(labels):
            of_all = np.empty((len(labels), labels.n_classes))
            unseen = np.delete(np.arange(len(labels)), seen)
            of_all[seen], of_all[unseen] = left_out, classifier.scores(labels.rows[unseen])
            left_out = of_all
        return cls(classifier.scores(labels.landmarks.rows), left_out, classifier)


class Expert(Record, ABC):
    """A learner."""

    name: str

    @abstractmethod
    def score(self, graphs: LandmarkGraphs, labels: TrainingSet) -> list[Scores]:
        """The scores under each of the expert's settings; none where it could not matter."""


def even_sample(codes: Ids, most: int) -> NDArray[np.intp]:
    """About `most` labels, evenly from each class. Rare classes keep all of theirs."""
    if len(codes) <= most:
        return np.arange(len(codes))
    sizes = np.bincount(codes)
    least = min(most // (4 * len(sizes)), settings.RARE_LABELS) + 1
    kept = np.maximum(least, most * sizes // len(codes)).clip(max=sizes)[codes]
    return np.flatnonzero(ranks_in_class(codes) * kept % sizes[codes] < kept)


def ranks_in_class(codes: Ids) -> NDArray[np.intp]:
    """Each label's position among those of its class."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    ranks = np.empty(len(codes), dtype=np.intp)
    ranks[order] = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks
