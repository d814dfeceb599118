"""The branches of the cluster tree, and the labels' choice of a cluster in each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from levelvote._clusters import Clusters
from levelvote._core import Hierarchy
from levelvote._sample import Places
from levelvote._spread.rule import Spread
from levelvote._state import State
from levelvote._typing import Bools, Floats, Ids
from levelvote._vote import Ballots

# Heights are judged on a logarithmic scale, in deviations from the mean of a branch's points, so
# that the same constants hold in any dimension.
_GAP = 3.0
_LEAST_GAP = 1.1
_STRAY = 6.0
_FRINGE = 2.0
_DIP = 1.5
_LEAST_DEVIATION = 0.05

_CLEAR_LEAD = 3  # labels, of the leader over all others together
_MAJORITY = 2 / 3
_PLURALITY = 0.5
_UNANIMITY = 0.98


@dataclass(frozen=True, eq=False)
class Branches(State):
    """The tree of the large splits. Branch 0 is the root, and `parents` come before children.

    A point joins the tree at its height in `joins`, and belongs to a branch (`of_point`) unless
    that is beyond the branch's `reach`; `fringe` is where the branch thins out. A branch stands
    `apart` if it meets the rest only far above its own points' heights, and is `divided` if one
    below it does.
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
        n_points = len(of_point)
        # The height at which each node merges; the root never does.
        merges = np.full(2 * n_points - 1, np.inf)
        merges[hierarchy.children] = hierarchy.heights[:, None]
        joins = merges[:n_points].copy() if n_points > 1 else np.ones(1)
        logs, weights = np.log(joins + np.finfo(np.float64).tiny), hierarchy.sizes[:n_points]
        terms = (weights, weights * logs, weights * logs**2)
        sums = np.column_stack([np.bincount(of_point, term, len(parents)) for term in terms])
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
        of_point[joins > reach[of_point]] = -1
        return cls(parents, of_point, joins, reach, fringe, distinct, apart, divided)

    def elect(self, labels: Ballots, spread: Spread | None) -> Clusters:
        """Going down from the root, stop at each branch that answers, is new, or cannot split."""
        votes = self._count(labels.places, labels.codes, labels.weights, labels.n_classes)
        labeled = votes.any(axis=1)
        answers = labeled if spread is None else self._answering(votes, spread)
        hopeless = labeled & (_with_descendants(self.parents, answers * 1.0) == 0)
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
            numbers[owner][self.of_point],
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

        It needs nearly all of the branch, or with a gap and a clear lead only most of it.
        """
        labels, landmarks = spread.labels, spread.terrain.landmarks
        leader, total = (np.arange(len(votes)), votes.argmax(axis=1)), votes.sum(axis=1)
        won = self._count(landmarks.points, spread.codes, landmarks.mass, labels.n_classes)
        lead = 2 * votes[leader] - total
        clear = self.apart & (lead >= _CLEAR_LEAD) & (votes[leader] >= _MAJORITY * total)
        borne_out = won[leader] >= np.where(clear, _PLURALITY, _UNANIMITY) * won.sum(axis=1)
        protected = self._protected(votes, spread)
        protected[leader] = False
        pure = self.distinct & (np.count_nonzero(votes, axis=1) == 1)
        return np.asarray(borne_out & (pure | self.apart & (lead > 0)) & ~protected.any(axis=1))

    def _protected(self, votes: Floats, spread: Spread) -> Bools:
        """For each branch and class: whether its labels there look like a real, small group.

        They do if one is predicted from the others, or if they are most of the class's labels.
        A class's only label is the exception, unless it lies on the fringe, as a rare class would.
        """
        labels = spread.labels
        totals = np.bincount(labels.codes, labels.weights)
        confirmed = spread.left_out().argmax(axis=1) == labels.codes
        outlying = self.joins[labels.places] > self.fringe[self.of_point[labels.places]]
        credible = np.where(totals[labels.codes] > 1, confirmed, outlying)
        vouched = self._count(labels.places, labels.codes, credible * 1.0, labels.n_classes)
        return np.asarray((vouched > 0) | ((2 * votes > totals) & (totals > 1)))


def _with_descendants(parents: Ids, values: Floats) -> Floats:
    """Add each branch's row of `values` to those of its ancestors, in place."""
    for branch in range(len(parents) - 1, 0, -1):
        values[parents[branch]] += values[branch]
    return values
