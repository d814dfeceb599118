"""Classes that are described by vectors, such as their embedded names, with few labels or none."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from levelvote._data.class_vectors import Descriptions
from levelvote._data.counts import LabelCounts
from levelvote._data.sample import Queries
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.views import unit_rows
from levelvote._runtime.record import Lazy
from levelvote._spreading import settings
from levelvote._spreading.experts.means import within_class_axes
from levelvote._spreading.interpolation import Interpolation
from levelvote._spreading.probability import balancing_factors, probabilities, softmax
from levelvote._spreading.rule import Spreading
from levelvote._spreading.support import landmark_support
from levelvote._typing import Floats, Ids, Rows

_Singles = NDArray[np.float32]


def spread_described(
    graphs: LandmarkGraphs, labels: LabelCounts, given: Descriptions, shares: Floats | None
) -> tuple[Spreading, LabelCounts]:
    """Classify by the descriptions and the labels, and pool that with what the labels give alone.

    Also gives the labels with examples of each class added, by which support is measured.
    """
    landmarks, fitted = graphs.landmarks, graphs.landmarks.fitted.points
    rows, nodes = fitted[landmarks.points], landmarks.anchors.take(labels.groups).nearest
    means = _ClassMeans(graphs, rows, shares)
    labeled, codes = np.unique(labels.codes, return_inverse=True)
    sums = np.zeros((len(labeled), rows.shape[1]))
    np.add.at(sums, codes, fitted[labels.groups] - rows.mean(axis=0))
    similarity = np.empty((len(rows), labels.n_classes), dtype=np.float32)
    similarity[:, labeled] = by_labels = means.similarity(sums)
    similarity[:, given.codes] = means.similarity(given.points)
    proba = means.refine(similarity, nodes[:0], labels.codes[:0])
    left_out, weights = proba[nodes], {"class vectors": 1.0}
    trust = _trust(left_out, labels.codes)
    if len(labeled):
        similarity[:, labeled] = _standardised(trust * similarity[:, labeled] + by_labels)
        proba = means.refine(similarity, nodes, labels.codes)
    if len(labeled) > 1:
        own = replace(labels, codes=codes.astype(np.int32), n_classes=len(labeled))
        alone = Spreading.fit(graphs, own, None if shares is None else shares[labeled])
        weight = trust / (trust + (len(codes) / len(labeled) / settings.VECTOR_WORTH) ** 2)
        if weight < settings.VECTOR_LEAST_WEIGHT and len(labeled) == labels.n_classes:
            return alone, labels
        at_landmarks = alone.posterior(Queries(rows, landmarks.points, np.zeros(len(rows)))).proba
        proba[:, labeled] = _pool(proba[:, labeled], at_landmarks, weight)
        left_out[:, labeled] = _pool(left_out[:, labeled], alone.left_out(), weight)
        weights = {name: (1 - weight) * it for name, it in alone.expert_weights.items()}
        weights["class vectors"] = weight
    examples = _with_examples(labels, proba, landmarks.points)
    support = Lazy(landmark_support, graphs.broad, landmarks.anchors.take(examples.groups).nearest)
    parts = Interpolation(proba, None), support, graphs.outlier_radius, weights, Lazy.of(left_out)
    return Spreading(landmarks, *parts), examples


class _ClassMeans:
    """Soft spherical k-means on the landmarks' `rows`, drawn towards the `shares` or even ones."""

    def __init__(self, graphs: LandmarkGraphs, rows: Rows, shares: Floats | None) -> None:
        self._graphs, self._shares = graphs, shares
        self._rows = unit_rows(rows - rows.mean(axis=0)).astype(np.float32)

    def similarity(self, points: Rows) -> _Singles:
        """Each landmark's to each point. It is standardised, as some points are near all rows."""
        return _standardised(self._rows @ unit_rows(points.astype(np.float64)).T.astype(np.float32))

    def refine(self, similarity: _Singles, nodes: Ids, codes: Ids) -> Floats:
        """The class probabilities of the landmarks, among which the `nodes` have known `codes`.

        Descriptions lie apart from the rows, as a name does from sentences. So only the first
        guess rests on the `similarity` alone, and the classes' means are then taken from the rows.
        """
        loose, firm = settings.VECTOR_BALANCES
        if self._shares is None:
            proba = self._run(similarity, nodes, codes, loose)
            sizes = np.bincount(proba.argmax(axis=1), minlength=proba.shape[1])
            if sizes.std() > settings.VECTOR_UNEVEN * sizes.mean():
                return proba
        return self._run(similarity, nodes, codes, firm)

    def _run(self, similarity: _Singles, nodes: Ids, codes: Ids, firmness: float) -> Floats:
        smoothed, (n_rows, n_classes) = self._graphs.directions, similarity.shape
        shares = np.ones(n_classes) if self._shares is None else self._shares
        mass, wanted = np.ones(n_rows, dtype=np.float32), shares.astype(np.float32)

        def balanced(log_odds: _Singles) -> _Singles:
            factors = balancing_factors(softmax(log_odds), mass, wanted, firmness, 6)
            return np.asarray(log_odds + np.log(factors + 1e-30))

        guess = softmax(balanced(settings.VECTOR_SHARPNESS * similarity))
        log_odds = evidence = np.log(self._graphs.smooth(guess) + np.float32(0.1 / n_classes))
        scatter = smoothed.T @ smoothed
        for step in range(settings.MEANS_ROUNDS):
            members = softmax(log_odds)
            members[nodes] = 0
            np.add.at(members, (nodes, codes), 1)
            if step % 2 == 0:
                view = unit_rows(smoothed @ within_class_axes(smoothed, scatter, members))
            # The rows themselves keep the fine differences that smoothing takes away.
            cosines = sum(it @ unit_rows(members.T @ it).T for it in (view, self._rows))
            log_odds = settings.VECTOR_COSINE * cosines + settings.VECTOR_TIE * evidence
            log_odds = balanced(log_odds)
        log_odds = settings.VECTOR_SOFTENING * log_odds.astype(np.float64)
        return probabilities(log_odds, settings.VECTOR_NOISE)


def _standardised(columns: _Singles) -> _Singles:
    return np.asarray((columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-12))


def _trust(proba: Floats, codes: Ids) -> float:
    """From 0 to 1, by how many of the labels the descriptions get right, beyond chance."""
    right = (np.sum(proba.argmax(axis=1) == codes) + 1) / (len(codes) + 1)
    beyond_chance = 1 - (1 - right) / (1 - 1 / proba.shape[1])
    return float(np.clip(beyond_chance / settings.VECTOR_TRUSTED, 0, 1) ** 2)


def _pool(described: Floats, labeled: Floats, weight: float) -> Floats:
    """Share out the `described` total anew, by the weighted geometric mean of both."""
    pooled = softmax(weight * np.log(described) + (1 - weight) * np.log(labeled + 1e-9))
    return np.asarray(pooled * described.sum(axis=1, keepdims=True))


def _with_examples(labels: LabelCounts, proba: Floats, points: Ids) -> LabelCounts:
    """The labels, and five `points` of each class, from its likeliest to some less typical."""
    sizes = np.bincount(proba.argmax(axis=1), minlength=labels.n_classes)
    ranks = np.outer(np.linspace(0, 0.6, 5), sizes).astype(np.intp)
    best = points[np.take_along_axis(np.argsort(-proba, axis=0, kind="stable"), ranks, axis=0)]
    codes = np.r_[labels.codes, np.indices(best.shape, np.int32)[1].ravel()]
    return LabelCounts.collect(np.r_[labels.groups, best.ravel()], codes, None, labels.n_classes)
