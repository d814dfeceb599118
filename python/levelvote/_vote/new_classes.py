"""Which branches are likely to be classes that have no label."""

from typing import NamedTuple

import numpy as np

from levelvote._data.counts import LabelCounts
from levelvote._geometry.branches import CLEAR_DIP, Branches, with_descendants
from levelvote._spreading.rule import Spreading
from levelvote._spreading.support import log_remoteness
from levelvote._typing import Bools, Floats

_CORE = 1.0  # deviations above a branch's mean height; about 85% of its points join below
_MANY_EXPECTED = 2.2  # labels; one or two may well all miss the core by chance
_USUAL_SCATTER, _PRIOR_LABELS = 0.2, 2

# The log-odds of a new class: a logistic regression on sets with some classes' labels left out.
_INTERCEPT = -6.4
_PER_LOG_GAP, _MOST_GAP = 1.3, 12.0
_PER_EXPECTED = 0.9
_PER_LOG_REMOTENESS = 0.9
_PER_LOG_SCATTER, _LEAST_SCATTER = -1.1, 0.02


class NewClasses(NamedTuple):
    """The branches that are `new`, below the height at which the first label `joins` each.

    `scatter` is the share of the rows that are of a labeled class, yet in a branch with no label.
    """

    new: Bools
    joins: Floats
    scatter: float


def find_new_classes(branches: Branches, labels: LabelCounts, spreading: Spreading) -> NewClasses:
    """The branches with a dip around them, and too large or too far away to have no label.

    If a branch were part of the classes that the spreading gives it to, it would hold its share of
    their labels. A few on its fringe do not count, as stray rows of other classes lie there.
    """
    landmarks, codes = spreading.landmarks, spreading.codes
    counts = np.bincount(labels.codes, minlength=labels.n_classes).clip(1)  # or a description
    rows_per_label = np.bincount(codes, landmarks.mass, labels.n_classes) / counts
    expected = branches.total(landmarks.points, landmarks.mass / rows_per_label[codes])
    dipped = (branches.gap >= CLEAR_DIP) & (branches.parents >= 0)

    # Good's (1953) estimate of the unseen mass: the share of labels that are alone in a branch.
    own = branches.of_point[labels.groups]
    single = dipped & (branches.total(labels.groups, np.ones(len(own))) == 1)
    tested = counts[labels.codes] > 1
    shares = rows_per_label[labels.codes] * tested
    scatter = float(shares @ (branches.owners(single)[own] >= 0) / (shares.sum() or 1))
    usual = np.average([scatter, _USUAL_SCATTER], weights=[tested.sum(), _PRIOR_LABELS])

    joins = np.full(len(branches.parents) + 1, np.inf)
    np.minimum.at(joins, own, branches.joins[labels.groups])
    joins = with_descendants(branches.parents, joins[:-1], min)
    missed = np.isinf(joins) | (joins > branches.height(_CORE)) & (expected >= _MANY_EXPECTED)
    new = dipped & missed & (expected > 0)
    if new.any():
        remoteness = log_remoteness(spreading.support.value).clip(-1, 1.5)
        sums, mass = (
            branches.total(landmarks.points, landmarks.mass * it) for it in (remoteness, 1)
        )
        log_odds = (
            _INTERCEPT
            + _PER_LOG_GAP * np.log(np.minimum(branches.gap[new], _MOST_GAP))
            + _PER_EXPECTED * expected[new]
            + _PER_LOG_REMOTENESS * np.maximum(sums[new] / mass[new], 0)
            + _PER_LOG_SCATTER * np.log(usual + _LEAST_SCATTER)
        )
        new[new] = log_odds > 0
    return NewClasses(new, joins, scatter)
