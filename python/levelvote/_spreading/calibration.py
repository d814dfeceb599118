"""From class scores to probabilities that allow for what a few labels cannot show.

A probability is the softmax of the scores times a slope, of which a share, the noise, is spread
evenly over the classes. A few labels say little about either. So both are predicted from how the
experts agree, by regressions that were fitted across data sets, and many labels then correct them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp

from levelvote._spreading import settings
from levelvote._spreading.ensemble import Ensemble
from levelvote._spreading.experts.base import TrainingSet
from levelvote._spreading.probability import softmax
from levelvote._typing import Floats, Ids

_LOG_SLOPES = np.linspace(-2, 2.1, 19)  # against the usual slope
_SLOPE_STEPS, _NOISE_STEPS = np.linspace(-0.6, 1.2, 7), np.linspace(-7, 2, 10)


def calibrate(ensemble: Ensemble, labels: TrainingSet) -> tuple[float, Floats]:
    """The slope, and the noise at each landmark."""
    scores, n_classes, tested = ensemble.scores.at_landmarks, labels.n_classes, labels.tested
    left_out, codes, members = (
        ensemble.scores.left_out[tested],
        labels.codes[tested],
        ensemble.members,
    )
    classes, names = scores.argmax(axis=1), np.array([member.name for member in members])
    equal = 1 / np.sum(names[:, None] == names, axis=1) / len(set(names))  # each expert alike
    agreements = np.array([np.mean(member.classes == classes) for member in members])
    backing = equal @ [_backing(it.scores.at_landmarks, it.margin, classes) for it in members]
    leads = np.diff(np.sort(scores[:: len(scores) // 1000 + 1], axis=1)[:, -2:])
    of_graphs = ensemble.weights @ np.char.endswith(names, "graph")
    of_means, scarcity = (
        ensemble.weights @ (names == "class means"),
        np.sqrt(n_classes / len(labels)),
    )
    likely_slope, wrong_labels, arbitrary = _judge_labels(left_out, codes)
    traits: dict[str, Any] = {
        "constant": 1,
        "likely slope": likely_slope,
        "wrong labels": wrong_labels,
        "weighted disagreement": np.log(1.01 - ensemble.weights @ agreements),
        "disagreement": np.log(1.01 - equal @ agreements),
        "close calls": np.mean(leads < 0.3 * leads.mean()),
        "weight of graphs": of_graphs,
        "weight of means": of_means,
        "scarcity with means": scarcity * of_means,
        "clusters are not classes": of_graphs * arbitrary,
        "scarcity": scarcity,
        "two classes": n_classes == 2,
        "log classes": np.log(n_classes),
        "backing": backing,
    }
    log_slope, noise_odds = (
        np.asarray(sum(factor * traits[name] for name, factor in regression.items()))
        for regression in (settings.LOG_SLOPE, settings.NOISE_ODDS)
    )
    steps = _correct(np.exp(log_slope) * left_out, noise_odds[labels.nodes[tested]], codes)
    return float(np.exp(log_slope + steps[0])), expit(noise_odds + steps[1])


def _backing(scores: Floats, margin: float, classes: NDArray[np.intp]) -> Floats:
    """The probability that an expert gives to each landmark's class."""
    odds = scores - np.take_along_axis(scores, classes[:, None], axis=1)
    odds *= settings.BACKING_SHARPNESS / margin
    return np.asarray(1 / np.einsum("ij->i", np.exp(odds.clip(-30, 30, out=odds), out=odds)))


def _judge_labels(left_out: Floats, codes: Ids) -> tuple[float, float, float]:
    """The posterior mean of the log-slope, the chance that many labels are wrong, and the chance
    that they have nothing to do with the scores."""
    slopes, n_classes = settings.USUAL_SLOPE * np.exp(_LOG_SLOPES), left_out.shape[1]
    right = _chances(slopes, left_out, codes)
    evidence = np.array(
        [np.log(it / n_classes + (1 - it) * right).sum(axis=1) for it in settings.LABEL_NOISES]
    )
    prior = softmax(-((_LOG_SLOPES / settings.SLOPE_SPREAD) ** 2) / 2)
    evidence += np.log(prior / len(evidence))
    against = logsumexp(evidence) + len(codes) * np.log(n_classes) - settings.ARBITRARY_LOG_ODDS
    missed = np.any(left_out.argmax(axis=1) != codes)
    wrong = softmax(evidence.ravel())[len(slopes) :].sum()
    return softmax(evidence[0]) @ _LOG_SLOPES, wrong, expit(-against) * missed


def _correct(log_odds: Floats, noise_odds: Floats, codes: Ids) -> tuple[float, float]:
    """The posterior mean of what to add to the log-slope and to the noise's log-odds.

    Errors may also be wrong labels, which should not lower the confidence in the answers.
    """
    n_classes, noise = log_odds.shape[1], expit(noise_odds + _NOISE_STEPS[:, None])
    right = (1 - noise) * _chances(np.exp(_SLOPE_STEPS), log_odds, codes)[
        :, None
    ] + noise / n_classes
    evidence = np.array(
        [
            np.log((1 - it) * right + it * (1 - right) / (n_classes - 1)).sum(axis=2)
            for it in settings.WRONG_SHARES
        ]
    )
    evidence *= len(codes) / (len(codes) + settings.TRUSTED_LABELS) / 2
    slope_spread, noise_spread = settings.CORRECTION_SPREADS
    evidence -= (_SLOPE_STEPS[:, None] / slope_spread) ** 2 / 2 + (
        _NOISE_STEPS / noise_spread
    ) ** 2 / 2
    posterior = softmax(evidence.ravel()).reshape(evidence.shape).sum(axis=0)
    return posterior.sum(axis=1) @ _SLOPE_STEPS, posterior.sum(axis=0) @ _NOISE_STEPS


def _chances(slopes: Floats, scores: Floats, codes: Ids) -> Floats:
    """For each slope, the probability of each label's class."""
    return np.array([softmax(slope * scores)[np.arange(len(codes)), codes] for slope in slopes])
