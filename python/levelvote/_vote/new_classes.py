"""Which branches are likely to be classes that have no label."""

import numpy as np

from levelvote._data.counts import LabelCounts
from levelvote._geometry.branches import CLEAR_DIP, Branches, with_descendants
from levelvote._spreading.rule import Spreading
from levelvote._spreading.support import log_remoteness
from levelvote._typing import Bools

CORE = 1.0  # deviations above a branch's mean height; about 85% of its points join below
_MOST_GAP = 12.0
_MANY_EXPECTED = 4.0  # labels, too many for all to miss the core by chance

# The log-odds of a new class: a logistic regression on sets with one class's labels left out.
_INTERCEPT, _PER_LOG_GAP, _PER_EXPECTED, _PER_LOG_REMOTENESS = -4.5, 0.7, 1.5, 2.8


def new_classes(branches: Branches, labels: LabelCounts, spreading: Spreading) -> Bools:
    """The branches with a dip around them, far from the labels, and too large to have none.

    If a branch were part of the classes that the spreading gives it to, it would hold its share of
    their labels. A few on its fringe do not count, as stray rows of other classes lie there.
    """
    landmarks, codes = spreading.landmarks, spreading.codes
    counts = np.bincount(labels.codes, minlength=labels.n_classes)
    rates = counts[codes] / np.bincount(codes, landmarks.mass)[codes]
    expected = branches.total(landmarks.points, landmarks.mass * rates)

    densest = np.full(len(branches.parents) + 1, np.inf)
    np.minimum.at(densest, branches.of_point[labels.groups], branches.joins[labels.groups])
    densest = with_descendants(branches.parents, densest[:-1], min)
    missed = np.isinf(densest) | (densest > branches.height(CORE)) & (expected >= _MANY_EXPECTED)
    candidates: Bools = missed & (branches.gap >= CLEAR_DIP) & (expected > 0)
    candidates[0] = False
    if not candidates.any():
        return candidates

    remoteness = log_remoteness(spreading.support.value).clip(-1, 1.5)
    sums, mass = (branches.total(landmarks.points, landmarks.mass * it) for it in (remoteness, 1))
    candidates[candidates] = (
        _INTERCEPT
        + _PER_LOG_GAP * np.log(np.minimum(branches.gap[candidates], _MOST_GAP))
        + _PER_EXPECTED * expected[candidates]
        + _PER_LOG_REMOTENESS * np.maximum(sums[candidates] / mass[candidates], 0)
    ) > 0
    return candidates
