"""Cuts along single columns, as gates are drawn."""

import numpy as np

from levelvote._core import forest_votes
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._spreading.experts.base import Expert, Scores, TrainingSet


class Forest(Expert):
    """Randomised trees (Geurts et al., 2006) on the columns of both views."""

    supervised = True

    def score(self, graphs: LandmarkGraphs, labels: TrainingSet) -> list[Scores]:
        """See `Expert`."""
        landmarks = graphs.landmarks
        rows = np.hstack([labels.centred, landmarks.whitening(labels.centred)])
        queries = np.hstack([landmarks.centred, landmarks.whitened])
        return [Scores(*forest_votes(rows, labels.codes, labels.n_classes, queries))]
