"""The branches of the cluster tree, and the labels' choice of a cluster in each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Hierarchy, Index
from levelvote._input.sample import Places
from levelvote._runtime.parallel import each_batch, gather
from levelvote._spread.rule import Spread
from levelvote._state import State
from levelvote._typing import Bools, Floats, Ids
from levelvote._voting.clusters import Clusters
from levelvote._voting.vote import Ballots

# Heights are judged on a logarithmic scale, in deviations from the mean of a branch's points, so
# that the same constants hold in any dimension.
_GAP = 3.0
_LEAST_GAP = 1.1
_STRAY = 6.0
_FRINGE = 2.0
_DIP = 1.5
_LEAST_DEVIATION = 0.05

_CLEAR_LEAD = 2  # labels, of the leader over all others together
_MAJORITY = 0.625  # six against four is a conflict
_CLAIM = 1 / 3  # wrong labels draw the spreading too, so the leader need not have most of it
_NATIVE = 0.9  # of a branch, that must go to classes with labels in it
_CREDIT = 0.75  # one label that the others predict firmly, or two that they half predict
_UNANIMITY = 0.98
_TINY = 1e-300  # a branch without landmarks bears out any leader


@dataclass(frozen=True, eq=False)
class Branches(State):
    """The tree of the large splits. Branch 0 is the root, and `parents` come before children.

    A point joins the tree at its height in `joins`, and belongs to a branch (`of_point`) unless
    that is beyond the branch's `reach`; `fringe` is where the branch thins out. A branch stands
    `apart` if it meets the rest only far above its own points' heights, is `distinct` if it does
    so a little above them, and is `divided` if a branch below it stands apart.
    """

    parents: Ids
    of_point: Ids
    joins: Floats
    reach: Floats
    fringe: Floats
    distinct: Bools
    apart: Bools
    divided: Bools

    @classmethod
    def measure(cls, hierarchy: Hierarchy, min_size: float) -> Self:
        """Find the branches that weigh at least `min_size`, and their gaps."""
        of_point, parents, tops = hierarchy.branches(min_size)
        merges, n_points = _merge_heights(hierarchy), len(of_point)
        joins = merges[:n_points].copy() if n_points > 1 else np.ones(1)

        def moments(batch: slice) -> Floats:
            logs = np.log(joins[batch] + np.finfo(np.float64).tiny)
            weights, own = hierarchy.sizes[:n_points][batch], of_point[batch].astype(np.intp)
            terms = (weights, weights * logs, weights * logs**2)
            return np.column_stack([np.bincount(own, term, len(parents)) for term in terms])

        sums = np.sum(each_batch(moments, n_points), axis=0)
        size, first, second = _with_descendants(parents, sums).T
        mean = first / size
        deviation = np.sqrt(np.maximum(second / size - mean**2, _LEAST_DEVIATION**2))
        dip, fringe, gap, stray = (
            np.exp(np.minimum(mean + steps * deviation, 700))
            for steps in (_DIP, _FRINGE, _GAP, _STRAY)
        )
        apart = merges[tops] > _LEAST_GAP * gap
        distinct = merges[tops] > dip
        divided = _with_descendants(parents, apart.astype(np.float64)) > apart
        reach = np.minimum(merges[tops], stray)

        def drop_strays(batch: slice) -> None:
            of_point[batch][joins[batch] > reach.take(of_point[batch])] = -1

        each_batch(drop_strays, n_points)
        return cls(parents, of_point, joins, reach, fringe, distinct, apart, divided)

    def elect(self, index: Index, labels: Ballots, spread: Spread | None) -> Clusters:
        """Going down from the root, stop at each branch that answers, is new, or cannot split."""
        votes = self._count(labels.places, labels.codes, labels.weights, labels.n_classes)
        labeled = np.asarray(votes.any(axis=1))
        answers = labeled if spread is None else self._answering(votes, spread)
        hopeless = labeled & (_with_descendants(self.parents, answers.astype(np.float64)) == 0)
        stops = (answers | hopeless | self.apart & ~labeled) & ~self.divided
        owner = np.append(np.where(stops, np.arange(len(stops)), -1), -1)
        for branch, parent in enumerate(self.parents.tolist()):
            if owner[parent] >= 0:
                owner[branch] = owner[parent]
        sizes = np.bincount(owner[:-1] + 1, self._n_points, len(owner))[1:]
        chosen = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        numbers = np.full(len(owner), -1, dtype=np.int32)
        numbers[chosen] = np.arange(len(chosen))
        return Clusters.elect(
            index,
            gather(numbers[owner], self.of_point),
            -self.joins,
            labels,
            n_candidates=len(self.parents),
            contested=~answers[chosen],
        )

    def holds(self, places: Places) -> Bools:
        """Whether each place is near enough to its nearest point to share that one's branch."""
        return places.distance <= self.reach[self.of_point[places.nearest]]

    @cached_property
    def _n_points(self) -> NDArray[np.intp]:
        return np.bincount(self.of_point + 1, minlength=len(self.parents) + 1)[1:]

    def _count(self, points: Ids, codes: Ids, weights: Floats, n_classes: int) -> Floats:
        """The weight of each class in each branch."""
        own = Ballots.collect(self.of_point[points], codes, weights, n_classes)
        return _with_descendants(self.parents, own.table(len(self.parents)))

    def _answering(self, votes: Floats, spread: Spread) -> Bools:
        """Where the vote may speak for a whole branch: the spreading must bear its leader out.

        It must give the leader nearly all of the branch. Behind a gap, a clear lead may also take
        what the spreading gave to the outvoted labels.
        """
        labels, landmarks = spread.labels, spread.terrain.landmarks
        leader, total = (np.arange(len(votes)), votes.argmax(axis=1)), votes.sum(axis=1)
        won = self._count(landmarks.points, spread.codes, landmarks.mass, labels.n_classes)
        lead = 2 * votes[leader] - total
        pure = np.count_nonzero(votes, axis=1) == 1
        clear = self.apart & (pure | (lead >= _CLEAR_LEAD) & (votes[leader] >= _MAJORITY * total))
        shares = (won + _TINY) / (won.sum(axis=1, keepdims=True) + _TINY)
        claimed = (shares[leader] >= _CLAIM) & (np.sum(shares, axis=1, where=votes > 0) >= _NATIVE)
        borne_out = (shares[leader] >= _UNANIMITY) | clear & claimed
        protected = self._protected(votes, spread)
        protected[leader] = False
        eligible = self.distinct & pure | self.apart & (lead > 0)
        return np.asarray(borne_out & eligible & ~protected.any(axis=1))

    def _protected(self, votes: Floats, spread: Spread) -> Bools:
        """For each branch and class: whether its labels there look like a real, small group.

        They do if the other labels predict them, or if they are most of the class's labels. A
        class's only label does if it lies on the fringe or has a mode to itself, as a rare class
        would.
        """
        labels, left_out = spread.labels, spread.left_out()
        branch, totals = self.of_point[labels.places], np.bincount(labels.codes, labels.weights)
        alone = self.distinct[branch] & (votes[branch].sum(axis=1) == labels.weights)
        outlying = self.joins[labels.places] > self.fringe[branch]
        predicted = left_out[np.arange(len(branch)), labels.codes]
        credit = np.where(totals[labels.codes] > 1, predicted, alone | outlying)
        credits = self._count(labels.places, labels.codes, credit, labels.n_classes)
        missed = labels.weights * (left_out.argmax(axis=1) != labels.codes)
        misses = self._count(labels.places, labels.codes, missed, labels.n_classes)
        # If the spreading foresees many of the dissenters, clusters are not classes in this data.
        separate = self.apart & ~self.divided
        dissent = votes[separate].sum() - votes[separate].max(axis=1).sum()
        needed = _CREDIT if dissent <= 1.5 * misses[separate].sum() + 1 else _CREDIT / 10
        return np.asarray((credits >= needed) | ((2 * votes > totals) & (totals > 1)))


def _merge_heights(hierarchy: Hierarchy) -> Floats:
    """The height at which each node merges; the root never does."""
    merges = np.empty(len(hierarchy.sizes))
    merges[-1] = np.inf

    def fill(batch: slice) -> None:
        for side in hierarchy.children[batch].T:
            merges[side] = hierarchy.heights[batch]

    each_batch(fill, len(hierarchy.heights))
    return merges


def _with_descendants(parents: Ids, values: Floats) -> Floats:
    """Add each branch's row of `values` to those of its ancestors, in place."""
    for branch in range(len(parents) - 1, 0, -1):
        values[parents[branch]] += values[branch]
    return values
