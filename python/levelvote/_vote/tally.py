"""Sums by branch and class, without a table of all branches and classes."""

import numpy as np

from levelvote._data.counts import LabelCounts
from levelvote._geometry.branches import Branches, with_descendants
from levelvote._typing import Floats, Ids


def majority_class(branches: Branches, labels: LabelCounts) -> Ids:
    """The class with over half of each branch's labels; an arbitrary one where there is none.

    Each bit of such a class's code is the majority of that bit.
    """
    own = LabelCounts.collect(
        branches.of_point[labels.groups], labels.codes, labels.weights, labels.n_classes
    )
    bits = 1 << np.arange(labels.n_classes.bit_length())
    leads = np.zeros((len(branches.parents), len(bits)))
    np.add.at(leads, own.groups, np.where(own.codes[:, None] & bits, 1, -1) * own.weights[:, None])
    return np.asarray((with_descendants(branches.parents, leads) > 0) @ bits, dtype=np.int32)


def total_of_class(
    branches: Branches, wanted: Ids, points: Ids, codes: Ids, values: Floats
) -> Floats:
    """Like `Branches.total`, of only the points whose code is the one `wanted` for the branch."""
    n_branches, (starts, stops) = len(wanted), branches.spans
    ranks = np.append(starts, -1)[branches.of_point[points]]
    # Sorted by class and then depth first, a branch's entries of one class form one run.
    runs = LabelCounts.collect(codes, ranks, values, n_branches)
    first, last = runs.find(wanted, starts), runs.find(wanted, stops)
    # reduceat also sums from each run's end to the next one's start, unless that lies before it.
    order, sums = np.argsort(-first), np.empty(n_branches)
    bounds = np.column_stack([first, last])[order].ravel()
    sums[order] = np.add.reduceat(np.append(runs.weights, 0), bounds)[::2]
    return np.where(first < last, sums, 0)
