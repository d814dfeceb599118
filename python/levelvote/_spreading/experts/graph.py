"""Scores that are smooth along a graph."""

import numpy as np

from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._spreading import settings
from levelvote._spreading.experts.base import Expert, Scores, TrainingSet
from levelvote._spreading.gaussian_process import label_spacing, regress


class GraphProcess(Expert):
    """A Gaussian process whose prior comes from the Laplacian of one `graph` (Zhu et al., 2003)."""

    graph: str

    def score(self, graphs: LandmarkGraphs, labels: TrainingSet) -> list[Scores]:
        """See `Expert`."""
        graph, seen = getattr(graphs, self.graph), labels.take(labels.chosen)
        covariance = graph.laplacian.covariance(seen.nodes, seen.nodes)
        spacing = label_spacing(covariance, seen.nodes)
        shift = np.median(covariance.diagonal())  # the variance of a level that all parts share
        covariance += shift
        noises = settings.GRAPH_NOISES[: None if len(seen) <= settings.MANY_LABELS else 1]
        fits = [
            regress(covariance, noise * spacing / seen.weights, seen.targets, seen.shares)
            for noise in noises
        ]
        coefficients = np.hstack([coefficients for coefficients, _ in fits])
        scores = graph.laplacian.spread(seen.nodes, coefficients, graph.nodes)
        scores += shift * coefficients.sum(axis=0) + np.tile(seen.shares, len(fits))
        pairs = zip(np.hsplit(scores, len(fits)), fits, strict=True)
        return [Scores.of_process(labels, own, left_out) for own, (_, left_out) in pairs]
