"""The labels' choice of a cluster in each branch of the tree."""

import numpy as np

from levelvote._core import Index, gather
from levelvote._data.counts import LabelCounts
from levelvote._data.sample import Queries
from levelvote._geometry.branches import Branches, with_descendants
from levelvote._runtime.record import Record
from levelvote._spreading.rule import Spreading
from levelvote._typing import Bools, Floats, Ids
from levelvote._vote.clusters import Clusters

_CLEAR_LEAD = 2  # labels, of the leader over all others together
_MAJORITY = 0.625  # six against four is a conflict
_CLAIM = 1 / 3  # wrong labels draw the spreading too, so the leader need not have most of it
_NATIVE = 0.9  # of a branch, that must go to classes with labels in it
_CREDIT = 0.75  # one label that the others predict firmly, or two that they half predict
_UNANIMITY = 0.98
_TINY = 1e-300  # a branch without landmarks bears out any leader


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
    votes = _count(branches, labels.groups, labels.codes, labels.weights, labels.n_classes)
    labeled = np.asarray(votes.any(axis=1))
    answers = labeled if spreading is None else _answering(branches, labels, votes, spreading)
    hopeless = labeled & (with_descendants(branches.parents, answers.astype(np.float64)) == 0)
    stops = (answers | hopeless | branches.apart & ~labeled) & ~branches.divided
    owner = np.append(np.where(stops, np.arange(len(stops)), -1), -1)
    for branch, parent in enumerate(branches.parents.tolist()):
        if owner[parent] >= 0:
            owner[branch] = owner[parent]
    sizes = np.bincount(owner[:-1] + 1, branches.n_points, len(owner))[1:]
    chosen = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    numbers = np.full(len(owner), -1, dtype=np.int32)
    numbers[chosen] = np.arange(len(chosen))
    clusters = Clusters.elect(
        index,
        gather(numbers[owner], branches.of_point),
        -branches.joins,
        labels,
        n_candidates=len(branches.parents),
        contested=~answers[chosen],
    )
    return clusters, BranchMembership(branches.of_point, branches.radius)


def _count(branches: Branches, points: Ids, codes: Ids, weights: Floats, n_classes: int) -> Floats:
    """The weight of each class in each branch."""
    own = LabelCounts.collect(branches.of_point[points], codes, weights, n_classes)
    return with_descendants(branches.parents, own.table(len(branches.parents)))


def _answering(
    branches: Branches, labels: LabelCounts, votes: Floats, spreading: Spreading
) -> Bools:
    """Where the vote may speak for a whole branch: the spreading must bear its leader out.

    It must give the leader nearly all of the branch. Behind a gap, a clear lead may also take
    what the spreading gave to the outvoted labels.
    """
    landmarks = spreading.landmarks
    leader, total = (np.arange(len(votes)), votes.argmax(axis=1)), votes.sum(axis=1)
    won = _count(branches, landmarks.points, spreading.codes, landmarks.mass, labels.n_classes)
    lead = 2 * votes[leader] - total
    pure = np.count_nonzero(votes, axis=1) == 1
    clear = branches.apart & (pure | (lead >= _CLEAR_LEAD) & (votes[leader] >= _MAJORITY * total))
    shares = (won + _TINY) / (won.sum(axis=1, keepdims=True) + _TINY)
    claimed = (shares[leader] >= _CLAIM) & (np.sum(shares, axis=1, where=votes > 0) >= _NATIVE)
    borne_out = (shares[leader] >= _UNANIMITY) | clear & claimed
    protected = _protected(branches, labels, votes, spreading)
    protected[leader] = False
    eligible = branches.distinct & pure | branches.apart & (lead > 0)
    return np.asarray(borne_out & eligible & ~protected.any(axis=1))


def _protected(
    branches: Branches, labels: LabelCounts, votes: Floats, spreading: Spreading
) -> Bools:
    """For each branch and class: whether its labels there look like a real, small group.

    They do if the other labels predict them, or if they are most of the class's labels. A
    class's only label does if it lies on the fringe or has a mode to itself, as a rare class
    would.
    """
    left_out = spreading.left_out()
    branch, totals = branches.of_point[labels.groups], np.bincount(labels.codes, labels.weights)
    alone = branches.distinct[branch] & (votes[branch].sum(axis=1) == labels.weights)
    outlying = branches.joins[labels.groups] > branches.fringe[branch]
    predicted = left_out[np.arange(len(branch)), labels.codes]
    credit = np.where(totals[labels.codes] > 1, predicted, alone | outlying)
    credits = _count(branches, labels.groups, labels.codes, credit, labels.n_classes)
    missed = labels.weights * (left_out.argmax(axis=1) != labels.codes)
    misses = _count(branches, labels.groups, labels.codes, missed, labels.n_classes)
    # If the spreading foresees many of the dissenters, clusters are not classes in this data.
    separate = branches.apart & ~branches.divided
    dissent = votes[separate].sum() - votes[separate].max(axis=1).sum()
    needed = _CREDIT if dissent <= 1.5 * misses[separate].sum() + 1 else _CREDIT / 10
    return np.asarray((credits >= needed) | ((2 * votes > totals) & (totals > 1)))
