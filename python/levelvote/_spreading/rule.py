"""The rule behind `outside="spread"`."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from levelvote._core import interpolate
from levelvote._data.counts import LabelCounts
from levelvote._data.sample import Queries
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.landmarks import Landmarks
from levelvote._runtime.chunks import chunks
from levelvote._runtime.record import Lazy, cached
from levelvote._spreading import settings
from levelvote._spreading.calibration import calibrate
from levelvote._spreading.ensemble import Ensemble, combine
from levelvote._spreading.experts.base import TrainingSet, even_sample
from levelvote._spreading.interpolation import Interpolation, Refinement
from levelvote._spreading.outside import Outside, Posterior
from levelvote._spreading.probability import balancing_factors, probabilities, reweighted
from levelvote._spreading.prototypes import Prototypes
from levelvote._spreading.support import fade, landmark_support
from levelvote._typing import Floats, Ids


class Spreading(Outside):
    """A `rule` for the class probabilities, and the `support` at the landmarks.

    A new row near a landmark is ordinary if a fitted point is within its `outlier_radius`.
    `label_proba` is the table of `left_out`, which is sparse where it would be large.
    """

    landmarks: Landmarks
    rule: Interpolation | Prototypes
    support: Lazy[Floats]
    outlier_radius: Floats
    weights: dict[str, float]
    label_proba: Lazy[Floats | csr_array]

    @classmethod
    def fit(cls, graphs: LandmarkGraphs, labels: LabelCounts, shares: Floats | None) -> Self:
        """Spread the `labels`, towards the class `shares` if given."""
        landmarks, weights = graphs.landmarks, {}
        rule: Interpolation | Prototypes
        if labels.n_classes == 1:
            rule = Interpolation(np.ones((len(landmarks), 1)), None)
            left_out = np.ones((len(labels.codes), 1))
        elif labels.n_classes > settings.MANY_CLASSES:
            rule, left_out = Prototypes.fit(landmarks, labels, shares)
            weights = {"prototypes": 1.0}
        else:
            seen = even_sample(labels.codes, settings.SAMPLED_VALUES // labels.n_classes)
            training = TrainingSet.of(landmarks, labels).take(seen)
            ensemble = combine(graphs, training)
            rule, left_out = _calibrated(ensemble, graphs, training, shares)
            weights = ensemble.expert_weights
            if len(seen) < len(labels.codes):
                left_out = _with_unseen(rule, landmarks, labels, seen, left_out)
        support = Lazy(
            landmark_support, graphs.broad, landmarks.anchors.take(labels.groups).nearest
        )
        return cls(landmarks, rule, support, graphs.outlier_radius, weights, Lazy.of(left_out))

    @property
    def expert_weights(self) -> dict[str, float]:
        """See `Outside`."""
        return dict(self.weights)

    @cached
    def codes(self) -> Ids:
        """The most probable class at each landmark."""
        return self.rule.landmark_codes(self.landmarks)

    def posterior(self, queries: Queries) -> Posterior:
        """See `Outside`."""
        anchors = self.landmarks.anchors_of(queries)
        nearness = fade(queries.distance / self.outlier_radius[anchors.nearest])
        support = np.minimum(interpolate(anchors, self.support.value[:, None])[:, 0], 1)
        return Posterior(self.rule.proba(self.landmarks, queries, anchors), support * nearness)

    def classify(self, queries: Queries, which: NDArray[np.intp]) -> Ids:
        """See `Outside`."""
        return self.rule.classify(self.landmarks, queries, which)

    def left_out(self) -> Floats:
        """See `Outside`."""
        proba = self.label_proba.value
        return proba if isinstance(proba, np.ndarray) else np.asarray(proba.toarray())


def _calibrated(
    ensemble: Ensemble, graphs: LandmarkGraphs, labels: TrainingSet, shares: Floats | None
) -> tuple[Interpolation, Floats]:
    """The ensemble's probabilities for any row, and for each label left out."""
    landmarks, (scores, left_out, _) = graphs.landmarks, ensemble.scores
    slope, noise = calibrate(ensemble, labels)
    log_odds, left_out = slope * scores, slope * left_out
    exact = landmarks.points[labels.nodes] == labels.points
    log_odds[labels.nodes[exact], labels.codes[exact]] += settings.LABEL_LOG_ODDS
    proba, factors = probabilities(log_odds, noise), np.ones(labels.n_classes)
    if shares is not None:
        factors = balancing_factors(proba, landmarks.mass, shares)
    classifiers, coefficients, rest = [], [], log_odds
    for member, weight, coefficient in zip(*ensemble[1:], strict=True):
        if member.scores.classifier and weight >= settings.LEAST_ROW_WEIGHT:
            classifiers.append(member.scores.classifier)
            coefficients.append(slope * coefficient)
            rest = rest - slope * coefficient * member.scores.at_landmarks
    refinement = Refinement(
        tuple(classifiers), np.array(coefficients), rest, noise, factors, bool(classifiers)
    )
    rule = Interpolation(reweighted(proba, factors), refinement)
    return rule.sparing(landmarks), reweighted(
        probabilities(left_out, noise[labels.nodes]), factors
    )


def _with_unseen(
    rule: Interpolation,
    landmarks: Landmarks,
    labels: LabelCounts,
    seen: NDArray[np.intp],
    left_out: Floats,
) -> csr_array:
    """`left_out` of the `seen` labels and the rule's answers to others, where not negligible."""
    parts = []
    for chunk in chunks(len(labels.codes), labels.n_classes):
        points = labels.groups[chunk]
        queries = Queries(landmarks.fitted.points[points], points, np.zeros(len(points)))
        proba = rule.proba(landmarks, queries, landmarks.anchors_of(queries))
        own = slice(*np.searchsorted(seen, [chunk.start, chunk.stop]))
        proba[seen[own] - chunk.start] = left_out[own]
        proba[proba < 0.01 * proba.max(axis=1, keepdims=True)] = 0
        parts.append(csr_array(proba / proba.sum(axis=1, keepdims=True)))
    return vstack(parts, format="csr")
