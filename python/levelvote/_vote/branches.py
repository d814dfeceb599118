"""The labels' choice of a cluster in each branch of the tree."""

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index, gather
from levelvote._data.counts import LabelCounts
from levelvote._data.sample import Queries
from levelvote._geometry.branches import Branches
from levelvote._runtime.record import Record
from levelvote._spreading.rule import Spreading
from levelvote._typing import Bools, Floats, Ids
from levelvote._vote.clusters import Clusters
from levelvote._vote.new_classes import find_new_classes
from levelvote._vote.tally import majority_class, total_of_class

# In deviations above the mean height of a branch's points.
_DIP = 1.5
_FRINGE = 2.0

_CLEAR_LEAD = 2  # labels, of the leader over all others together
_MAJORITY = 0.625  # six against four is a conflict
_CLAIM = 1 / 3  # wrong labels draw the spreading too, so the leader need not have most of it
_NATIVE = 0.9  # of a branch, that must go to classes with labels in it
_CREDIT = 0.75  # one label that the others predict firmly, or two that they half predict
_UNANIMITY = 0.98
_EMBEDDED_UNANIMITY = 0.95  # there, the rest is left out of the cluster and not overruled
_ROUNDING = 1e-9


class BranchMembership(Record):
    """A new row joins its nearest point's cluster if within the `radius` of that point's branch."""

    branch_of_point: Ids
    radius: Floats

    def locate(self, queries: Queries, clusters: Clusters) -> Ids:
        """See `Membership`."""
        near = queries.distance <= self.radius[self.branch_of_point[queries.nearest]]
        return np.where(near, clusters.of_point[queries.nearest], np.int32(-1))


def choose_branches(
    branches: Branches, index: Index, labels: LabelCounts, spreading: Spreading | None
) -> tuple[Clusters, BranchMembership]:
    """Going down from the root, stop at each branch that answers, is new, or cannot split."""
    votes, leader = branches.total(labels.groups, labels.weights), majority_class(branches, labels)
    labeled = votes > 0
    answers, new, found = labeled, branches.separate & ~labeled, None
    if spreading is not None:
        found = find_new_classes(branches, labels, spreading)
        new |= found.new
        answers = _answering(branches, labels, leader, votes, spreading) & ~new
    hopeless = labeled & ~answers & ~branches.any_below(answers)
    stops = new | (answers | hopeless) & ~branches.any_below(new)
    owner = branches.owners(stops & ~branches.any_below(branches.apart))
    settled = np.append(answers | new, False)[owner[:-1]]
    if gapless := branches.gapless and 2 * branches.n_points[settled].sum() < len(index):
        owner[:-1][~settled] = 0

    sizes = np.bincount(owner[:-1] + 1, branches.n_points, len(owner))[1:]
    chosen = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    numbers = np.full(len(owner), -1, dtype=np.int32)
    numbers[chosen] = np.arange(len(chosen))
    of_point = gather(numbers[owner], branches.of_point)
    if found and (labeled_fringe := (new & labeled)[chosen]).any():
        limits = np.where(labeled_fringe, found.joins[chosen], np.inf)
        of_point[branches.joins >= limits[of_point]] = -1
    if branches.embedded and spreading is not None:
        codes = np.append(np.where(answers & ~branches.apart, leader, -1)[chosen], -1)[of_point]
        codes[labels.groups] = -1  # every label in the branch keeps its vote
        of_point[_disputed(index, codes, spreading)] = -1
    clusters = Clusters.elect(
        index,
        of_point,
        -branches.joins,
        labels,
        n_candidates=len(branches.parents),
        contested=~answers[chosen],
        gapless=(chosen == 0) & gapless,
        scatter=found.scatter if found else None,
    )
    return clusters, BranchMembership(branches.of_point, branches.radius)


def _disputed(index: Index, codes: Ids, spreading: Spreading) -> NDArray[np.intp]:
    """The fitted points that have one of the `codes`, and to which the spreading gives another.

    An embedding draws the rows between two classes into one of them, at times the wrong one.
    """
    points, claimed = np.arange(len(index), dtype=np.int32), np.flatnonzero(codes >= 0)
    queries = Queries(index.points, points, np.zeros(len(index)))
    return np.asarray(claimed[spreading.classify(queries, claimed) != codes[claimed]])


def _answering(
    branches: Branches, labels: LabelCounts, leader: Ids, votes: Floats, spreading: Spreading
) -> Bools:
    """Where the vote may speak for a whole branch: the spreading must bear its leader out.

    It must give the leader nearly all of the branch. Behind a gap, a clear lead may also take
    what the spreading gave to the outvoted labels.
    """
    landmarks = spreading.landmarks
    first = total_of_class(branches, leader, labels.groups, labels.codes, labels.weights)
    lead, pure = 2 * first - votes, (votes > 0) & (first >= (1 - _ROUNDING) * votes)
    distinct = branches.gap > _DIP
    eligible = distinct & pure | (branches.apart | distinct & branches.embedded) & (lead > 0)
    clear = branches.separate & (pure | (lead >= _CLEAR_LEAD) & (first >= _MAJORITY * votes))

    # A branch without landmarks has no mass, and so bears out any leader.
    mass = branches.total(landmarks.points, landmarks.mass)
    won = total_of_class(branches, leader, landmarks.points, spreading.codes, landmarks.mass)
    keys = branches.owners(branches.separate).astype(np.int64) * labels.n_classes
    present = keys[branches.of_point[labels.groups]] + labels.codes
    native = np.isin(keys[branches.of_point[landmarks.points]] + spreading.codes, present)
    claimed = won >= _CLAIM * mass
    claimed &= branches.total(landmarks.points, landmarks.mass * native) >= _NATIVE * mass
    unanimity = np.where(branches.embedded & ~branches.apart, _EMBEDDED_UNANIMITY, _UNANIMITY)
    answers = eligible & ((won >= unanimity * mass) | clear & claimed)
    if (answers & ~pure).any():
        answers &= pure | ~_real_dissent(branches, labels, leader, votes, first, spreading)
    return np.asarray(answers)


def _real_dissent(
    branches: Branches,
    labels: LabelCounts,
    leader: Ids,
    votes: Floats,
    first: Floats,
    spreading: Spreading,
) -> Bools:
    """For each branch: whether the labels against its leader look like a real, small group.

    They do if the other labels predict them, or if they are most of a class's labels. A class's
    only label does if it lies on the fringe or has a mode to itself, as a rare class would.
    """

    def of_dissenters(values: Floats) -> Floats:
        own = total_of_class(branches, leader, labels.groups, labels.codes, values)
        return branches.total(labels.groups, values) - own

    left_out = spreading.label_proba.value
    predicted, missed = (
        left_out[np.arange(len(labels.codes)), labels.codes],
        left_out.argmax(axis=1) != labels.codes,
    )
    branch = branches.of_point[labels.groups]
    totals = np.bincount(labels.codes, labels.weights)[labels.codes]
    alone = (branches.gap[branch] > _DIP) & (votes[branch] == labels.weights)
    outlying = branches.joins[labels.groups] > branches.height(_FRINGE)[branch]
    credit = of_dissenters(np.where(totals > 1, predicted, alone | outlying))
    share = of_dissenters(np.where(totals > 1, labels.weights / totals, 0))
    # If the spreading foresees many of the dissenters, clusters are not classes in this data.
    dissent = (votes - first)[branches.separate].sum()
    misses = branches.total(labels.groups, labels.weights * missed)[branches.separate].sum()
    needed = _CREDIT if dissent <= 1.5 * misses + 1 else _CREDIT / 10
    return np.asarray((credit >= needed) | (share > 0.5 + _ROUNDING))
