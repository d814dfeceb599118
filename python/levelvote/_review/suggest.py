"""Which points are most worth labelling next."""

import numpy as np

from levelvote._input.sample import Places, Sample, stride
from levelvote._spread.experts import inverse, label_spacing
from levelvote._spread.graph import Graph
from levelvote._spread.terrain import Terrain
from levelvote._typing import Bools, Floats, Ids
from levelvote._voting.clusters import UNLABELED_CLUSTER, Clusters
from levelvote._voting.outside import Outside
from levelvote._voting.vote import Ballots

_CANDIDATES = 256  # they also stand for the rows whose classes are to be learnt
_ROUND = 64  # picks from one set of candidates
_LARGE_SHARE = 0.01
_NOISE = 0.5
_LEAST_DOUBT = 0.05  # of the mean: a confident region may still hide a class


def choose_points(
    n: int,
    allowed: Bools,
    *,
    sample: Sample,
    terrain: Terrain,
    labels: Ballots,
    clusters: Clusters,
    outside: Outside | None,
) -> Ids:
    """`n` of the `allowed` points: one in each large unlabeled cluster, then the most telling."""
    landmarks, allowed = terrain.landmarks, allowed.copy()
    chosen = _unlabeled_clusters(clusters, _LARGE_SHARE * landmarks.mass.sum(), allowed, n)
    allowed[chosen] = False
    need = landmarks.mass * _doubt(sample, landmarks.points, labels, outside)
    while len(chosen) < n and (free := allowed[landmarks.points]).any():
        known = landmarks.anchors[np.concatenate([labels.places, chosen]), 0]
        nodes = _most_telling(terrain.broad, need * free, known, min(n - len(chosen), _ROUND))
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


def _doubt(sample: Sample, points: Ids, labels: Ballots, outside: Outside | None) -> Floats:
    """Near 1 where two classes are level. Even, until there are enough labels to believe it."""
    if outside is None or labels.n_classes == 1 or len(labels.codes) < 2 * labels.n_classes:
        return np.ones(len(points))
    opinion = outside.opinion(Places(sample.index.points[points], points, np.zeros(len(points))))
    top = np.sort(opinion.proba, axis=1)
    doubt = 1 - (top[:, -1] - top[:, -2]) * opinion.support + 1e-9
    return np.asarray(doubt + _LEAST_DOUBT * doubt.mean())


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
        noisy = prior[size:, size:] + noise * np.eye(len(nodes) - size)
        covariance = covariance - across @ inverse(noisy) @ across.T
    relevance = counts / np.maximum(covariance.diagonal(), 1e-3 * noise)
    picks: list[int] = []
    for _ in range(min(n, size)):
        variances = covariance.diagonal().clip(0) + noise
        gains = relevance @ covariance**2 / variances
        gains[picks] = -1
        picks.append(best := int(gains.argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best] / variances[best])
    return nodes[picks]
