"""One set of class scores from those of all experts."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._runtime.threads import side_by_side
from levelvote._spreading import settings
from levelvote._spreading.ellipsoids import ellipsoid_bonus
from levelvote._spreading.experts import EXPERTS
from levelvote._spreading.experts.base import Scores, Shifted, TrainingSet
from levelvote._spreading.probability import probabilities, reweighted, softmax
from levelvote._spreading.rarity import rare_class_penalty
from levelvote._typing import Floats


class Member(NamedTuple):
    """An expert under one of its settings, and what speaks for it.

    `margin` is the typical lead of its best class, and `loss` its log-loss on labels left out.
    """

    name: str
    scores: Scores
    classes: NDArray[np.intp]
    prior: float
    margin: float
    cut_ratio: float
    loss: float


class Ensemble(NamedTuple):
    """The combined `scores`, which hold each of the `members`' times its coefficient."""

    scores: Scores
    members: list[Member]
    weights: Floats
    coefficients: Floats

    @property
    def expert_weights(self) -> dict[str, float]:
        """The weights, summed by expert."""
        names = np.array([member.name for member in self.members])
        return {expert.name: float(self.weights[names == expert.name].sum()) for expert in EXPERTS}


def combine(graphs: LandmarkGraphs, labels: TrainingSet) -> Ensemble:
    """Weigh the experts, add their scores up, and correct the sum by the classes' shapes."""
    _ = labels.nodes  # a pass over all points, which each job would make again on one thread
    found = side_by_side([partial(expert.score, graphs, labels) for expert in EXPERTS])
    members = [
        _examine(expert.name, setting, scores, graphs, labels)
        for expert, own in zip(EXPERTS, found, strict=True)
        for setting, scores in enumerate(own)
    ]
    merits, margins = _merits(members, graphs), np.array([member.margin for member in members])
    weights = softmax(merits)
    weights[weights < settings.LEAST_WEIGHT] = 0
    weights /= weights.sum()
    coefficients = weights / margins**settings.MARGIN_POWER
    coefficients /= coefficients @ margins
    scores, left_out = _weighted_sum(members, coefficients)
    bonus = ellipsoid_bonus(graphs, labels, scores, left_out)
    scores += bonus
    scores += rare_class_penalty(labels, scores)
    return Ensemble(Scores(scores, left_out + bonus[labels.nodes]), members, weights, coefficients)


def _examine(
    name: str, setting: int, scores: Scores, graphs: LandmarkGraphs, labels: TrainingSet
) -> Member:
    at_landmarks, tested = scores.at_landmarks, labels.tested
    top = np.sort(at_landmarks[:: len(at_landmarks) // 1000 + 1], axis=1)
    margin = float((top[:, -1] - top[:, -2]).sum() / len(top)) + 1e-9
    classes = at_landmarks.argmax(axis=1)
    is_lone = np.bincount(labels.codes) == 1
    least = settings.LONE_CUT_RATIO * is_lone * (not is_lone.all())
    cut_ratio = graphs.cut_ratio(classes, labels.n_classes, least)
    proba = probabilities(
        settings.LOSS_SHARPNESS / margin * scores.left_out[tested], settings.LOSS_NOISE
    )
    loss = -np.log(proba[np.arange(len(tested)), labels.codes[tested]]).sum()
    columns, width = graphs.columns, graphs.landmarks.centred.shape[1]
    traits = 1, columns.discreteness, np.log(width / 10), columns.embedded, is_lone.mean()
    prior = np.dot(settings.PRIORS[name], traits) + settings.SETTING_PRIORS[setting]
    scores = _shifted(scores, columns.discreteness, labels.shares)
    return Member(name, scores, classes, prior, margin, cut_ratio, loss)


def _merits(members: list[Member], graphs: LandmarkGraphs) -> Floats:
    """Log-weights, which rise if an expert predicts labels left out and its borders follow gaps.

    Only the second can tell where each class has one label. It tells little among discrete
    columns, whose values leave gaps everywhere.
    """
    priors, cut_ratios, losses = np.array([(it.prior, it.cut_ratio, it.loss) for it in members]).T
    losses /= np.sqrt(losses.min() + 1)  # a sum's noise grows as its root
    cut_weight = np.interp(graphs.columns.discreteness, [0, 1], settings.CUT_WEIGHTS)
    return np.asarray(priors - settings.LOSS_WEIGHT * losses - cut_weight * np.log(cut_ratios))


def _shifted(scores: Scores, discreteness: float, shares: Floats) -> Scores:
    """A classifier's scores, corrected for the gap between their means and the labels' `shares`.

    If the labels are about as many in each class, the gap shows that the classes are not as even,
    and is followed further (Saerens et al., 2002).
    """
    at_landmarks, left_out, classifier = scores
    if classifier is None:
        return scores
    means = np.einsum("ij->j", at_landmarks) / len(at_landmarks)
    ratios = (means + settings.LEAST_SHARE) / (shares + settings.LEAST_SHARE)
    evenness = np.exp(-settings.SHIFT_DECAY * np.var(shares * len(shares)))
    factors = ratios ** (evenness * np.interp(discreteness, [0, 1], settings.SHIFTS))
    tables = reweighted(at_landmarks, factors), reweighted(left_out, factors)
    return Scores(*tables, Shifted(classifier, factors))


def _weighted_sum(members: list[Member], weights: Floats) -> tuple[Floats, Floats]:
    scores, left_out = (np.zeros(part.shape) for part in members[0].scores[:2])
    for position in np.flatnonzero(weights):
        scores += weights[position] * members[position].scores.at_landmarks
        left_out += weights[position] * members[position].scores.left_out
    return scores, left_out
