"""Keeps a rare class from claiming the unlabeled populations that the graph leads it to."""

import numpy as np
from scipy.spatial.distance import cdist

from levelvote._data.sample import stride
from levelvote._geometry.landmarks import Landmarks
from levelvote._spreading.experts.base import Scores, TrainingSet
from levelvote._typing import Floats

_LEAST_LABELS = 3
_MOST_LABELS = 16  # enough to estimate a class's size
_TOLERANCE = 1.0  # in log-shares: the estimate is rough
_MAX_RARITY = 3.0
_REQUIRED_LEAD = 0.2  # the lead, in typical margins, that each unit of rarity asks for


def rare_class_penalty(
    landmarks: Landmarks, labels: TrainingSet, scores: Floats, supervised: Scores
) -> Floats:
    """What to add to `scores`, so that a rare class wins only where the `supervised` scores agree.

    Those come from the labels alone, and count as far as they find the class's labels.
    """
    counts = np.bincount(labels.codes)
    rarity = np.log(labels.shares / _estimate_shares(landmarks, labels, scores))
    recall = np.bincount(labels.codes, supervised.left_out.argmax(axis=1) == labels.codes) / counts
    rarity = (rarity - _TOLERANCE).clip(0, _MAX_RARITY) * recall**4 * (counts >= _LEAST_LABELS)
    if not rarity.any():
        return np.zeros_like(scores)
    allowed = 2 * (
        _leads(supervised.at_landmarks) - _REQUIRED_LEAD * rarity
    )  # the ellipsoids double the margins
    return np.asarray(np.minimum(rarity, 1) * np.minimum(allowed - _leads(scores), 0))


def _estimate_shares(landmarks: Landmarks, labels: TrainingSet, scores: Floats) -> Floats:
    """Each class's share of the mass, whatever else it has won.

    Half of a class lies as near to one of its labels as those typically lie to each other.
    """
    classes, sizes = scores.argmax(axis=1), np.zeros(labels.n_classes)
    for code in range(labels.n_classes):
        own, won = labels.centred[labels.codes == code], np.flatnonzero(classes == code)
        if len(own) > _MOST_LABELS:
            own = own[stride(len(own), _MOST_LABELS)]
        spacing = np.median(np.sort(cdist(own, own))[:, 1]) if len(own) > 1 else np.inf
        near = cdist(own, landmarks.centred[won]).min(axis=0) <= spacing * (1 + 1e-6)
        sizes[code] = landmarks.mass[won[near]].sum() + landmarks.mass.min()
    return np.asarray(sizes / sizes.sum())


def _leads(scores: Floats) -> Floats:
    """Each score less the best of the other classes'."""
    second, first = np.sort(scores, axis=1)[:, -2:].T[..., None]
    return np.asarray(scores - np.where(scores == first, second, first))
