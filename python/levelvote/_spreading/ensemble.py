"""One set of class scores from those of all experts."""

from functools import partial

import numpy as np
from scipy.special import softmax

from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.views import FEW_COLUMNS
from levelvote._runtime.threads import side_by_side
from levelvote._spreading.calibration import log_likelihoods
from levelvote._spreading.ellipsoids import ellipsoid_probabilities
from levelvote._spreading.experts import EXPERTS
from levelvote._spreading.experts.base import Scores, TrainingSet
from levelvote._spreading.rarity import rare_class_penalty
from levelvote._typing import Floats

_SHARPNESS = 4.0  # turns scores, in typical margins, into log-odds
_LABEL_NOISE = 0.1  # the chance of a label being arbitrary, which bounds what one label can prove
_LOSS_WEIGHT = 3.0
_CUT_WEIGHT = 4.0
_BALANCE_WEIGHT = 3.0
_CUT_TOLERANCE = 1.25  # by which the ellipsoids may lengthen the borders at no cost


def combine(graphs: LandmarkGraphs, labels: TrainingSet) -> tuple[Scores, dict[str, float]]:
    """The combined scores, and each expert's weight in them.

    An expert counts for more if it predicts the labels that it did not see, if its borders run
    through gaps, and if it leaves no class nearly empty. Only the last two can tell where each
    class has one label.
    """
    found = side_by_side([partial(expert.score, graphs, labels) for expert in EXPERTS])
    experts = [expert for expert, own in zip(EXPERTS, found, strict=True) for _ in own]
    members, tested = [scores for own in found for scores in own], labels.testable
    margins, cut_ratios, balances = np.array([_examine(it, graphs) for it, _ in members]).T
    log_odds = np.array([member.left_out[tested] for member in members])
    log_odds *= _SHARPNESS / margins[:, None, None]
    losses = -log_likelihoods(log_odds, labels.codes[tested], _LABEL_NOISE)
    merit = -_LOSS_WEIGHT * losses / np.sqrt(losses.min() + 1)  # a sum's noise grows as its root
    weights = softmax(merit - _CUT_WEIGHT * np.log(cut_ratios) + _BALANCE_WEIGHT * balances)
    scores, left_out = _weighted_sum(members, weights / margins)
    # Where the borders find no gaps, one class may lead everywhere just because its labels are
    # central. Then each class's mean score is brought back to its share of the labels.
    drift = scores.mean(axis=0) - labels.shares * np.sum(weights / margins)
    drift *= min(2 * weights @ cut_ratios, 1) ** 2
    scores, left_out = scores - drift, left_out - drift
    bonus = _ellipsoid_bonus(graphs, labels, scores, left_out)
    scores += bonus
    supervised = np.array([expert.supervised for expert in experts])
    alone = _weighted_sum(members, supervised / supervised.sum() / margins)
    scores += rare_class_penalty(graphs.landmarks, labels, scores, alone)
    totals = {e.name: float(weights[[it is e for it in experts]].sum()) for e in EXPERTS}
    return Scores(scores, left_out + bonus[labels.nodes]), totals


def _weighted_sum(members: list[Scores], weights: Floats) -> Scores:
    scores, left_out = (np.zeros(part.shape) for part in members[0])
    for position in np.flatnonzero(weights):
        scores += weights[position] * members[position].at_landmarks
        left_out += weights[position] * members[position].left_out
    return Scores(scores, left_out)


def _examine(scores: Floats, graphs: LandmarkGraphs) -> tuple[float, float, float]:
    """The typical lead of the best class, the cut ratio, and how balanced the classes are."""
    top, n_classes = np.sort(scores[:: len(scores) // 1000 + 1], axis=1), scores.shape[1]
    margin = (top[:, -1] - top[:, -2]).sum() / len(top) + 1e-9
    classes = scores.argmax(axis=1)
    balance = np.log1p(np.bincount(classes)).sum() / n_classes
    return margin, graphs.cut_ratio(classes, n_classes), balance


def _ellipsoid_bonus(
    graphs: LandmarkGraphs, labels: TrainingSet, scores: Floats, left_out: Floats
) -> Floats:
    """Let the classes' overall shapes settle the close calls, by at most a typical margin.

    They count as far as they agree with the scores, get as many labels right, and respect the gaps.
    """
    classes = scores.argmax(axis=1)
    classes[labels.nodes] = labels.codes
    whitened, centred = graphs.landmarks.whitened, graphs.landmarks.centred
    points = whitened if whitened.shape[1] <= FEW_COLUMNS else centred[:, :FEW_COLUMNS]
    proba = ellipsoid_probabilities(points, classes, labels.n_classes)
    agreement = float(np.mean(proba.argmax(axis=1) == classes))
    ours, theirs = (
        1 + np.sum((some.argmax(axis=1) != labels.codes) & labels.testable)
        for some in (left_out, proba[labels.nodes])
    )
    bonus: Floats = agreement**4 * min(ours / theirs, 1) ** 2 * proba
    before, after = (
        graphs.cut_ratio(some.argmax(axis=1), labels.n_classes) for some in (scores, scores + bonus)
    )
    return bonus * min(_CUT_TOLERANCE * before / after, 1) ** 2
