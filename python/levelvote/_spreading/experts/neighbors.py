"""The vote of the nearest labels, which keeps improving however many there are."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array

from levelvote._core import WIDE, Index
from levelvote._data.counts import LabelCounts
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.landmarks import Landmarks
from levelvote._geometry.views import View
from levelvote._runtime.record import cached
from levelvote._spreading import settings
from levelvote._spreading.experts.base import Classifier, Expert, Scores, TrainingSet, even_sample
from levelvote._typing import Floats, Ids, Rows


class Neighbors(Classifier):
    """A Gaussian kernel on a row's nearest `labels`, which stand at `fitted` points."""

    fitted: Index
    labels: LabelCounts
    centring: View
    whitening: View

    @classmethod
    def of(cls, landmarks: Landmarks, labels: LabelCounts) -> Self:
        """In the whitened view of the `landmarks`."""
        return cls(landmarks.fitted, labels, landmarks.centring, landmarks.whitening)

    def scores(self, rows: Rows, *, left_out: bool = False) -> Floats:
        """See `Classifier` and `search`."""
        distances, nearest = self.search(self.view(rows), left_out=left_out)
        stretch = distances / (distances[:, -1:] + np.finfo(np.float64).tiny)
        weights = np.exp(-settings.NEIGHBOR_SHARPNESS * stretch**2)
        return np.asarray(vote(nearest, weights, self.counts).toarray())

    def search(self, viewed: Floats, *, left_out: bool) -> tuple[Floats, Ids]:
        """The nearest points of `index`. Labeled rows are `left_out` by skipping the first."""
        count = min(settings.NEIGHBORS + left_out, len(self.index))
        distances, nearest = self.index.nearest(count, viewed)
        first = int(left_out and count > 1)
        return distances[:, first:], nearest[:, first:]

    def view(self, rows: Rows) -> Floats:
        """The coordinates in which distances are measured."""
        return self.whitening(self.centring(rows))

    @property
    def index(self) -> Index:
        """The labeled points."""
        return self._labeled[0]

    @property
    def counts(self) -> csr_array:
        """The weight of each class at each point of `index`."""
        return self._labeled[1]

    @cached
    def _labeled(self) -> tuple[Index, csr_array]:
        labels, wide = self.labels, len(self.whitening.centre) >= WIDE
        seen = even_sample(labels.codes, settings.WIDE_NEIGHBOR_LABELS) if wide else slice(None)
        index, point = Index.build(self.view(self.fitted.points[labels.groups[seen]]))
        entries = labels.weights[seen], (point, labels.codes[seen])
        return index, csr_array(entries, shape=(len(index), labels.n_classes))


class NearestNeighbors(Expert):
    """Takes over from the graphs as the labels come to outnumber what those can see."""

    def score(self, graphs: LandmarkGraphs, labels: TrainingSet) -> list[Scores]:
        """See `Expert`."""
        if len(labels) <= settings.PROCESS_LABELS:
            return []
        classifier = Neighbors.of(graphs.landmarks, labels.counts)
        left_out = classifier.scores(labels.rows, left_out=True)
        return [Scores(classifier.scores(graphs.landmarks.rows), left_out, classifier)]


def vote(nearest: Ids, weights: Floats, counts: csr_array) -> csr_array:
    """For each row of `nearest` points, the classes' shares of their weighted `counts`."""
    starts = np.arange(len(nearest) + 1) * nearest.shape[1]
    shape = len(nearest), counts.shape[0]
    votes = csr_array((weights.ravel(), nearest.ravel(), starts), shape=shape) @ counts
    votes.data /= np.repeat(votes.sum(axis=1), np.diff(votes.indptr))
    return votes
