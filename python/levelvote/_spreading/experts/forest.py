"""Cuts along single columns, as gates and rules are drawn."""

import numpy as np

from levelvote._core import forest_votes, grow_forest
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._spreading import settings
from levelvote._spreading.experts.base import Classifier, Expert, Scores, TrainingSet, even_sample
from levelvote._typing import Floats, Ids, Rows


class Forest(Classifier):
    """Trees as the arrays of `grow_forest`."""

    roots: Ids
    nodes: Ids
    thresholds: Floats
    n_classes: int

    def scores(self, rows: Rows) -> Floats:
        """See `Classifier`."""
        return forest_votes(self.roots, self.nodes, self.thresholds, self.n_classes, rows)


class RandomForest(Expert):
    """Trees of best splits among some of the columns (Breiman, 2001)."""

    def score(self, graphs: LandmarkGraphs, labels: TrainingSet) -> list[Scores]:
        """See `Expert`."""
        columns = graphs.columns
        if columns.directions:
            return []
        which = even_sample(labels.codes, settings.SAMPLED_VALUES // len(columns.importance))
        seen = labels.take(which)
        tries = round(np.clip(settings.FOREST_SHARE * columns.importance.sum(), *settings.TRIES))
        rounds = settings.FOREST_ROUNDS // (1 + (len(seen) > settings.MANY_LABELS))
        roots, nodes, thresholds, left_out = grow_forest(
            seen.rows, seen.codes, seen.weights, seen.n_classes, rounds, tries, columns.importance
        )
        forest = Forest(roots, nodes, thresholds, seen.n_classes)
        return [Scores.of_classifier(labels, forest, which, left_out)]
