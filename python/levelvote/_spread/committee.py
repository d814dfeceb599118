"""One set of class scores from those of all experts."""

import numpy as np

from levelvote._spread.experts import DIRECT_EXPERTS, EXPERTS, Advice, Lessons, consult
from levelvote._spread.numeric import softmax
from levelvote._spread.probability import log_likelihoods
from levelvote._spread.rarity import restraint
from levelvote._spread.shapes import shape_probabilities
from levelvote._spread.terrain import Terrain
from levelvote._spread.views import FEW_COLUMNS
from levelvote._typing import Floats

_SHARPNESS = 4.0  # turns scores, in typical margins, into log-odds
_DOUBT = 0.1  # the chance given to a label being arbitrary, which bounds what one label can prove
_TRUST_IN_LABELS = 3.0
_TRUST_IN_GAPS = 4.0
_TRUST_IN_EVENNESS = 3.0
_LEEWAY = 1.25  # by which the shapes may lengthen the borders at no cost


def deliberate(terrain: Terrain, lessons: Lessons) -> tuple[Floats, Floats, Floats]:
    """Scores at the landmarks and at each label when it is left out, and each expert's say.

    An expert counts for more if it predicts the labels that it did not see, if its borders run
    through gaps, and if it leaves no class nearly empty. Only the last two can tell where each
    class has one label.
    """
    advice, tested = consult(terrain, lessons), lessons.testable
    margins, raggedness, evenness = np.array([_examine(one.scores, terrain) for one in advice]).T
    log_odds = np.array([one.left_out[tested] for one in advice])
    log_odds *= _SHARPNESS / margins[:, None, None]
    losses = -log_likelihoods(log_odds, lessons.codes[tested], _DOUBT)
    # The noise of a sum of losses grows as its root.
    merit = -_TRUST_IN_LABELS * losses / np.sqrt(losses.min() + 1)
    weights = softmax(merit - _TRUST_IN_GAPS * np.log(raggedness) + _TRUST_IN_EVENNESS * evenness)
    scores, left_out = _combine(advice, weights / margins)
    # Where the borders find no gaps, one class may lead everywhere just because its labels are
    # central. Then each class's mean score is brought back to its share of the labels.
    drift = scores.mean(axis=0) - lessons.shares * np.sum(weights / margins)
    drift *= min(2 * weights @ raggedness, 1) ** 2
    scores, left_out = scores - drift, left_out - drift
    shapes = _support_of_shapes(terrain, lessons, scores, left_out)
    scores += shapes
    experts = np.array([EXPERTS.index(one.expert) for one in advice])
    direct = np.array([one.expert in DIRECT_EXPERTS for one in advice])
    scores += restraint(
        terrain.landmarks, lessons, scores, *_combine(advice, direct / direct.sum() / margins)
    )
    say = np.bincount(experts, weights).astype(np.float64)
    return scores, left_out + shapes[lessons.nodes], say


def _combine(advice: list[Advice], weights: Floats) -> tuple[Floats, Floats]:
    scores, left_out = np.zeros(advice[0].scores.shape), np.zeros(advice[0].left_out.shape)
    for position in np.flatnonzero(weights):
        scores += weights[position] * advice[position].scores
        left_out += weights[position] * advice[position].left_out
    return scores, left_out


def _examine(scores: Floats, terrain: Terrain) -> tuple[float, float, float]:
    """The typical lead of the best class, and how ragged and how even the classes are."""
    top, n_classes = np.sort(scores[:: len(scores) // 1000 + 1], axis=1), scores.shape[1]
    margin = (top[:, -1] - top[:, -2]).sum() / len(top) + 1e-9
    classes = scores.argmax(axis=1)
    evenness = np.log1p(np.bincount(classes)).sum() / n_classes
    return margin, terrain.raggedness(classes, n_classes), evenness


def _support_of_shapes(
    terrain: Terrain, lessons: Lessons, scores: Floats, left_out: Floats
) -> Floats:
    """Let the classes' overall shapes settle the close calls, by at most a typical margin.

    They count as far as they agree with the scores, get as many labels right, and respect the gaps.
    """
    classes = scores.argmax(axis=1)
    classes[lessons.nodes] = lessons.codes
    even, plain = terrain.landmarks.even, terrain.landmarks.plain
    points = even if even.shape[1] <= FEW_COLUMNS else plain[:, :FEW_COLUMNS]
    proba = shape_probabilities(points, classes, lessons.n_classes)
    agreement = float(np.mean(proba.argmax(axis=1) == classes))
    ours, theirs = (
        1 + np.sum((some.argmax(axis=1) != lessons.codes) & lessons.testable)
        for some in (left_out, proba[lessons.nodes])
    )
    support: Floats = agreement**4 * min(ours / theirs, 1) ** 2 * proba
    before, after = (
        terrain.raggedness(some.argmax(axis=1), lessons.n_classes)
        for some in (scores, scores + support)
    )
    return support * min(_LEEWAY * before / after, 1) ** 2
