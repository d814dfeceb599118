"""Which points are most worth labelling next."""

import numpy as np
from numpy.typing import NDArray

from levelvote._data.sample import Queries, stride
from levelvote._geometry.graph import Graph
from levelvote._model import FittedModel
from levelvote._spreading.gaussian_process import inverse, label_spacing
from levelvote._typing import Bools, Floats, Ids
from levelvote._vote.clusters import UNLABELED_CLUSTER, Clusters

_CANDIDATES = 256  # they also stand for the rows whose classes are to be learnt
_ROUND = 64  # picks from one set of candidates
_LARGE_SHARE = 0.01
_NOISE = 0.5
_LEAST_UNCERTAINTY = 0.05  # of the mean: a confident region may still hide a class


def suggest_rows(model: FittedModel, n: int, excluded: NDArray[np.intp]) -> NDArray[np.intp]:
    """Up to `n` fitted rows, none of which equals a labeled or an `excluded` one."""
    sample = model.data.sample
    allowed = np.ones(len(sample.index) + 1, dtype=bool)  # the last is for absent rows
    allowed[model.labels.counts.groups] = allowed[sample.point_of_row[excluded]] = False
    if (n := min(n, int(allowed[:-1].sum()))) == 0:
        return np.empty(0, dtype=np.intp)
    return sample.first_rows(_choose_points(model, n, allowed[:-1]))


def _choose_points(model: FittedModel, n: int, allowed: Bools) -> Ids:
    """`n` of the `allowed` points: one in each large unlabeled cluster, then the most telling."""
    graphs, labels, clusters = model.geometry.value.graphs, model.labels.counts, model.clusters
    landmarks = graphs.landmarks
    chosen = _unlabeled_clusters(clusters, _LARGE_SHARE * landmarks.mass.sum(), allowed, n)
    allowed[chosen] = False
    need = landmarks.mass * _uncertainty(model, landmarks.points)
    while len(chosen) < n and (free := allowed[landmarks.points]).any():
        known = landmarks.anchors.landmarks[np.concatenate([labels.groups, chosen]), 0]
        nodes = _most_telling(graphs.broad, need * free, known, min(n - len(chosen), _ROUND))
        chosen = np.append(chosen, landmarks.points[nodes])
        allowed[chosen] = False
    if len(chosen) < n:
        rest = np.flatnonzero(allowed).astype(np.int32)
        chosen = np.append(chosen, rest[stride(len(rest), n - len(chosen))])
    return chosen


def _unlabeled_clusters(clusters: Clusters, min_size: float, allowed: Bools, n: int) -> Ids:
    """The densest point of each, the largest first. If that was refused, so is the cluster."""
    wanted = (clusters.reasons[:-1] == UNLABELED_CLUSTER) & (clusters.sizes >= min_size)
    peaks = clusters.peaks[wanted][np.argsort(-clusters.sizes[wanted], kind="stable")]
    return np.asarray(peaks[allowed[peaks]][:n])


def _uncertainty(model: FittedModel, points: Ids) -> Floats:
    """Near 1 where two classes are level. Even, until there are enough labels to believe it."""
    sample, labels, outside = model.data.sample, model.labels.counts, model.outside
    if outside is None or labels.n_classes == 1 or len(labels.codes) < 2 * labels.n_classes:
        return np.ones(len(points))
    posterior = outside.posterior(
        Queries(sample.index.points[points], points, np.zeros(len(points)))
    )
    top = np.sort(posterior.proba, axis=1)
    uncertainty = 1 - (top[:, -1] - top[:, -2]) * posterior.support + 1e-9
    return np.asarray(uncertainty + _LEAST_UNCERTAINTY * uncertainty.mean())


def _most_telling(graph: Graph, need: Floats, known: Ids, n: int) -> Ids:
    """Up to `n` nodes, each of which explains most of what is still unknown about the others.

    That is the sum of its squared correlations with them, given the `known` nodes and the picks
    before it, and weighted by their `need`.
    """
    marks = (np.arange(_CANDIDATES) + 0.5) / _CANDIDATES * need.sum()
    candidates, counts = np.unique(np.searchsorted(need.cumsum(), marks), return_counts=True)
    known = np.unique(known)
    nodes = np.concatenate([candidates, known[stride(len(known), _CANDIDATES)]]).astype(np.int32)
    prior = graph.laplacian.covariance(nodes, nodes)
    deviations = np.sqrt(prior.diagonal())
    prior /= deviations * deviations[:, None]
    size = len(candidates)
    noise = _NOISE * label_spacing(prior[:size:4, :size:4], nodes[:size:4])
    covariance, across = prior[:size, :size], prior[:size, size:]
    if len(known):
        covariance = covariance - across @ inverse(prior[size:, size:], noise) @ across.T
    relevance = counts / np.maximum(covariance.diagonal(), 1e-3 * noise)
    picks: list[int] = []
    for _ in range(min(n, size)):
        variances = covariance.diagonal().clip(0) + noise
        gains = relevance @ covariance**2 / variances
        gains[picks] = -1
        picks.append(best := int(gains.argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best] / variances[best])
    return nodes[picks]
