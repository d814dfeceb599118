"""What every expert takes and gives."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._runtime.record import Record, cached
from levelvote._typing import Bools, Floats, Ids


class TrainingSet(Record):
    """Labels: the landmark nearest to each, its class, its weight and its `centred` coordinates."""

    nodes: Ids
    codes: Ids
    weights: Floats
    n_classes: int
    centred: Floats

    @cached
    def targets(self) -> Floats:
        """One row for each label, with a 1 at its class."""
        return np.asarray(self.codes[:, None] == np.arange(self.n_classes), dtype=np.float64)

    @cached
    def shares(self) -> Floats:
        """Each class's share of the labels."""
        return np.asarray(np.bincount(self.codes, minlength=self.n_classes) / len(self.codes))

    @cached
    def testable(self) -> Bools:
        """Whether each label's class keeps another when it is left out."""
        return np.asarray(np.bincount(self.codes)[self.codes] > 1)


class Scores(NamedTuple):
    """Class scores `at_landmarks`, and at each label when it is `left_out`."""

    at_landmarks: Floats
    left_out: Floats


class Expert(Record, ABC):
    """A learner. One that is `supervised` makes no use of the unlabeled rows."""

    name: str
    supervised: ClassVar[bool]

    @abstractmethod
    def score(self, graphs: LandmarkGraphs, labels: TrainingSet) -> list[Scores]:
        """The scores under each of the expert's settings."""
