"""Which rows are most worth labelling next."""

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index
from levelvote._data.sample import Queries, stride
from levelvote._model import FittedModel
from levelvote._review.acquisition import most_informative, most_representative
from levelvote._review.batches import in_unlabeled_batches
from levelvote._spreading.support import are_directions
from levelvote._typing import Bools, Floats, Ids
from levelvote._vote.clusters import UNLABELED_CLUSTER, Clusters

_NEW_ROWS = 10_000  # that stand for all new rows
_LARGE_SHARE = 0.01
_FEW_LABELS = 2  # for each class; until then, the model's doubts say little
_TYPICAL_LABELS = 4  # for each class
_LEAST_UNCERTAINTY = 0.05  # of the mean: a confident region may still hide a class


def suggest_rows(model: FittedModel, n: int, excluded: NDArray[np.intp]) -> NDArray[np.intp]:
    """Up to `n` fitted rows, none of which equals a labeled or an `excluded` one.

    First comes one in each large unlabeled cluster, then landmarks, and then any others.
    """
    sample, landmarks = model.data.sample, model.geometry.value.graphs.landmarks
    allowed = np.ones(len(sample.index) + 1, dtype=bool)  # the last is for absent rows
    allowed[model.labels.counts.groups] = allowed[sample.point_of_row[excluded]] = False
    peaks = _unlabeled_clusters(model.clusters, landmarks.mass.sum(), allowed)[:n]
    allowed[peaks] = False
    points = landmarks.points
    queries = Queries(sample.index.points[points], points, np.zeros(len(points)))
    need = landmarks.mass * allowed[points]
    if not (_exploring(model) or _few_labels(model)):
        need *= _uncertainty(model, queries)
    picks = points[_pick(model, n - len(peaks), np.arange(len(points)), need, peaks)]
    allowed[picks] = False
    chosen = np.r_[peaks, picks]
    if len(chosen) < n and len(rest := np.flatnonzero(allowed[:-1])):
        chosen = np.r_[chosen, rest[stride(len(rest), n - len(chosen))]]
    return in_unlabeled_batches(model, sample.first_rows(chosen.astype(np.int32)), excluded)


def suggest_new_rows(
    model: FittedModel, n: int, excluded: NDArray[np.intp], queries: Queries
) -> NDArray[np.intp]:
    """Like `suggest_rows`, with positions among the `queries`."""
    distinct, point = Index.build(queries.rows)
    allowed = np.ones(len(distinct), dtype=bool)
    labeled = (queries.distance == 0) & np.isin(queries.nearest, model.labels.counts.groups)
    allowed[point[labeled]] = allowed[point[excluded]] = False
    if not n or not len(pool := np.flatnonzero(allowed)):
        return np.empty(0, dtype=np.intp)
    pool = pool[stride(len(pool), max(n, _NEW_ROWS))]
    rows = np.unique(point, return_index=True)[1][pool]
    queries = queries.take(rows)
    nodes = model.geometry.value.graphs.landmarks.anchors_of(queries).nearest.astype(np.intp)
    need = distinct.weights[pool] * _uncertainty(model, queries)
    return rows[_pick(model, n, nodes, need, np.empty(0, dtype=np.int32))]


def _unlabeled_clusters(clusters: Clusters, total: float, allowed: Bools) -> Ids:
    """The densest point of each, the largest first. If that was refused, so is the cluster."""
    large = (clusters.sizes >= _LARGE_SHARE * total) & (len(clusters.sizes) > 1)
    wanted = (clusters.reasons[:-1] == UNLABELED_CLUSTER) & large
    peaks = clusters.peaks[wanted][np.argsort(-clusters.sizes[wanted], kind="stable")]
    return np.asarray(peaks[allowed[peaks]])


def _few_labels(model: FittedModel) -> bool:
    labels = model.labels.counts
    return labels.n_classes <= 1 or len(labels.codes) < _FEW_LABELS * labels.n_classes


def _exploring(model: FittedModel) -> bool:
    """Whether typical rows still teach more than doubtful ones, as they do longer in embeddings."""
    labels = model.labels.counts
    if are_directions(model.data.sample.index):
        return labels.n_classes <= 1 or len(labels.codes) < _TYPICAL_LABELS * labels.n_classes
    return model.geometry.value.embedding is not None and len(labels.codes) == labels.n_classes


def _positions(model: FittedModel) -> Floats:
    """The landmarks in the space to cover: as directions from their mean, or as embedded."""
    geometry = model.geometry.value
    landmarks = geometry.graphs.landmarks
    if geometry.embedding is None or are_directions(model.data.sample.index):
        lengths = np.linalg.norm(landmarks.centred, axis=1, keepdims=True)
        return np.asarray(landmarks.centred / np.maximum(lengths, 1e-12))
    return geometry.embedding[landmarks.points]


def _uncertainty(model: FittedModel, queries: Queries) -> Floats:
    """Near 1 where two classes are level, or where a row may be of none."""
    uncertainty, few = np.ones(len(queries.rows)), _few_labels(model)
    for chunk, _, (proba, support) in model.posteriors(queries, model.locate(queries)):
        margin = 0.5 if few else np.diff(np.partition(proba, -2)[:, -2:])[:, 0]
        uncertainty[chunk] = np.maximum(1 - margin * support, 1e-9)
    return np.asarray(uncertainty + _LEAST_UNCERTAINTY * uncertainty.mean())


def _pick(
    model: FittedModel, n: int, nodes: NDArray[np.intp], need: Floats, asked: Ids
) -> NDArray[np.intp]:
    """Up to `n` of some rows, given the nearest landmark of each and its `need` for a label.

    The fitted points that are already `asked` about count as labeled.
    """
    geometry, picks = model.geometry.value, np.empty(0, dtype=np.intp)
    landmarks = geometry.graphs.landmarks
    known = landmarks.anchors.landmarks[np.r_[model.labels.counts.groups, asked], 0]
    while len(picks) < n and need.any():
        by_node = np.bincount(nodes, need, len(landmarks)).astype(np.float64)
        arguments = by_node, np.unique(known), n - len(picks)
        if _exploring(model):
            chosen = most_representative(_positions(model), *arguments)
        else:
            chosen = most_informative(geometry.graphs.broad, *arguments)
        order = np.lexsort((-need, nodes))  # each landmark's neediest row comes first
        picks = np.r_[picks, order[np.searchsorted(nodes[order], chosen)]]
        known, need[picks] = np.r_[known, chosen], 0
    return picks
