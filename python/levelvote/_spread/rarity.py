"""Keeps a rare class from claiming the unlabeled populations that the graph leads it to."""

import numpy as np
from scipy.spatial.distance import cdist

from levelvote._input.sample import stride
from levelvote._spread.experts import Lessons
from levelvote._spread.landmarks import Landmarks
from levelvote._spread.numeric import median
from levelvote._typing import Floats

_LEAST_LABELS = 3
_MOST_LABELS = 16  # enough to gauge a class's size
_TOLERANCE = 1.0  # in log-shares: the gauge is rough
_MAX_RARITY = 3.0
_BURDEN = 0.2  # the lead, in typical margins, that each unit of rarity asks for


def restraint(
    landmarks: Landmarks, lessons: Lessons, scores: Floats, direct: Floats, direct_left_out: Floats
) -> Floats:
    """What to add to `scores`, so that a rare class wins only where the `direct` scores agree.

    Those come from the labels alone, and count as far as they find the class's labels.
    """
    counts = np.bincount(lessons.codes)
    rarity = np.log(lessons.shares / _gauge_shares(landmarks, lessons, scores))
    recall = np.bincount(lessons.codes, direct_left_out.argmax(axis=1) == lessons.codes) / counts
    rarity = (rarity - _TOLERANCE).clip(0, _MAX_RARITY) * recall**4 * (counts >= _LEAST_LABELS)
    if not rarity.any():
        return np.zeros_like(scores)
    allowed = 2 * (_leads(direct) - _BURDEN * rarity)  # the shapes double the committee's margins
    return np.asarray(np.minimum(rarity, 1) * np.minimum(allowed - _leads(scores), 0))


def _gauge_shares(landmarks: Landmarks, lessons: Lessons, scores: Floats) -> Floats:
    """Each class's share of the mass, whatever else it has won.

    Half of a class lies as near to one of its labels as those typically lie to each other.
    """
    classes, sizes = scores.argmax(axis=1), np.zeros(lessons.n_classes)
    for code in range(lessons.n_classes):
        own, won = lessons.plain[lessons.codes == code], np.flatnonzero(classes == code)
        if len(own) > _MOST_LABELS:
            own = own[stride(len(own), _MOST_LABELS)]
        spacing = median(np.sort(cdist(own, own))[:, 1]) if len(own) > 1 else np.inf
        near = cdist(own, landmarks.plain[won]).min(axis=0) <= spacing * (1 + 1e-6)
        sizes[code] = landmarks.mass[won[near]].sum() + landmarks.mass.min()
    return np.asarray(sizes / sizes.sum())


def _leads(scores: Floats) -> Floats:
    """Each score less the best of the other classes'."""
    second, first = np.sort(scores, axis=1)[:, -2:].T[..., None]
    return np.asarray(scores - np.where(scores == first, second, first))
