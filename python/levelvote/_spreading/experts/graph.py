"""Scores that are smooth along a graph."""

import numpy as np

from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._spreading.experts.base import Expert, Scores, TrainingSet
from levelvote._spreading.gaussian_process import label_spacing, regress

# The labels' noise, against the prior variance between neighbouring labels: from following each
# label to following only the majority of a whole component.
_NOISES = (0.1, 2.0, 40.0, 800.0)
_MANY_LABELS = 400  # beyond it each noise level costs much, and the choice matters little


class GraphProcess(Expert):
    """A Gaussian process whose prior comes from the Laplacian of one `graph` (Zhu et al., 2003)."""

    graph: str
    supervised = False

    def score(self, graphs: LandmarkGraphs, labels: TrainingSet) -> list[Scores]:
        """See `Expert`."""
        graph, nodes = getattr(graphs, self.graph), labels.nodes
        covariance = graph.laplacian.covariance(nodes, nodes)
        spacing = label_spacing(covariance, nodes)
        shift = np.median(covariance.diagonal())  # the variance of a level that all parts share
        covariance += shift
        fits = [
            regress(covariance, noise * spacing / labels.weights, labels.targets, labels.shares)
            for noise in (_NOISES if len(nodes) <= _MANY_LABELS else _NOISES[1:2])
        ]
        coefficients = np.hstack([coefficients for coefficients, _ in fits])
        scores = graph.laplacian.spread(nodes, coefficients, graph.nodes)
        scores += shift * coefficients.sum(axis=0) + np.tile(labels.shares, len(fits))
        return list(map(Scores, np.hsplit(scores, len(fits)), (left_out for _, left_out in fits)))
