"""The rule behind `outside="spread"`."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from levelvote._core import interpolate, interpolate_argmax
from levelvote._data.counts import LabelCounts
from levelvote._data.sample import Queries, stride
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.landmarks import Landmarks
from levelvote._runtime.record import Lazy, cached
from levelvote._spreading.calibration import balancing_offsets, fit_slope
from levelvote._spreading.ensemble import combine
from levelvote._spreading.experts.base import TrainingSet
from levelvote._spreading.outside import Outside, Posterior
from levelvote._spreading.support import fade, landmark_support
from levelvote._typing import Bools, Floats, Ids

_MAX_TRAINING_LABELS = 2048  # the experts' cost is cubic in this number
_PRIOR_WEIGHTS = (2.0, 0.5, 8.0, 32.0)


class Spreading(Outside):
    """Class probabilities and `support` at the landmarks, which any row takes from its anchors.

    A new row near a landmark is ordinary if a fitted point is within its `outlier_radius`.
    """

    landmarks: Landmarks
    proba: Floats
    support: Lazy[Floats]
    outlier_radius: Floats
    weights: dict[str, float]
    label_proba: Lazy[Floats]

    @classmethod
    def fit(cls, graphs: LandmarkGraphs, labels: LabelCounts, shares: Floats | None) -> Self:
        """Spread the `labels`, towards the class `shares` if given.

        The experts train on a bounded part of the labels. The others vote at their nearest
        landmark, with the experts' probabilities as a Dirichlet prior.
        """
        landmarks, trained = graphs.landmarks, _training_subset(labels)
        nodes = landmarks.anchors.landmarks[labels.groups, 0]
        weights: dict[str, float] = {}
        if labels.n_classes == 1:
            proba, left_out = np.ones((len(landmarks), 1)), np.ones((trained.sum(), 1))
        else:
            counts = labels.weights[trained]
            centred = landmarks.centring(landmarks.fitted.points[labels.groups[trained]])
            codes, counts = labels.codes[trained], counts / np.median(counts)
            training = TrainingSet(nodes[trained], codes, counts, labels.n_classes, centred)
            (scores, left_out), weights = combine(graphs, training)
            slope = fit_slope(left_out[training.testable], codes[training.testable])
            offsets = (
                0 if shares is None else balancing_offsets(slope * scores, landmarks.mass, shares)
            )
            proba, left_out = (softmax(slope * it + offsets, axis=1) for it in (scores, left_out))
        if not trained.all():
            proba, left_out = _add_votes(proba, left_out, labels, nodes, trained)
        support = Lazy(landmark_support, graphs.broad, nodes)
        return cls(landmarks, proba, support, graphs.outlier_radius, weights, Lazy.of(left_out))

    @property
    def expert_weights(self) -> dict[str, float]:
        """See `Outside`."""
        return dict(self.weights)

    @cached
    def codes(self) -> Ids:
        """The most probable class at each landmark."""
        return np.asarray(self.proba.argmax(axis=1), dtype=np.int32)

    def posterior(self, queries: Queries) -> Posterior:
        """See `Outside`."""
        anchors = self.landmarks.anchors_of(queries)
        nearness = fade(queries.distance / self.outlier_radius[anchors.nearest])
        support = np.minimum(interpolate(anchors, self.support.value[:, None])[:, 0], 1)
        proba = interpolate(anchors, self.proba)
        return Posterior(proba / np.einsum("ij->i", proba)[:, None], support * nearness)

    def classify(self, queries: Queries, which: NDArray[np.intp]) -> Ids:
        """See `Outside`."""
        return interpolate_argmax(self.landmarks.anchors_of(queries, which), self.proba, self.codes)

    def left_out(self) -> Floats:
        """See `Outside`."""
        return self.label_proba.value


def _training_subset(labels: LabelCounts) -> Bools:
    """An even sample of each class's labels, in which rare classes keep all of theirs."""
    if len(labels.codes) <= _MAX_TRAINING_LABELS:
        return np.ones(len(labels.codes), dtype=bool)
    chosen = np.zeros(len(labels.codes), dtype=bool)
    least = min(_MAX_TRAINING_LABELS // (4 * labels.n_classes), 20) + 1
    for code in range(labels.n_classes):
        own = np.flatnonzero(labels.codes == code)
        count = max(least, _MAX_TRAINING_LABELS * len(own) // len(chosen))
        chosen[own[stride(len(own), count)]] = True
    return chosen


def _add_votes(
    prior: Floats, trained_left_out: Floats, labels: LabelCounts, nodes: Ids, trained: Bools
) -> tuple[Floats, Floats]:
    """The posterior at the landmarks and at each label left out, with the best prior weight."""
    voters = np.flatnonzero(~trained)
    at, codes, own = nodes[voters], labels.codes[voters], labels.weights[voters]
    votes = LabelCounts.collect(at, codes, own, labels.n_classes).table(len(prior))

    def log_likelihood(weight: float) -> float:
        agreeing = (weight * prior[at, codes] + votes[at, codes] - own).clip(0)
        others = weight + (votes.sum(axis=1)[at] - own).clip(0)
        return round(float(np.log(agreeing / others + 1e-3).mean()), 6)

    counts = votes + max(_PRIOR_WEIGHTS, key=log_likelihood) * prior
    left_out = counts[nodes]
    left_out[voters, codes] = (left_out[voters, codes] - own).clip(0)
    left_out[trained] = trained_left_out
    return counts / counts.sum(axis=1)[:, None], left_out / left_out.sum(axis=1)[:, None]
