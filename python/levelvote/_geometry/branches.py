"""The branches of the cluster tree, and the gaps between them."""

import operator
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Hierarchy, log_moments, within_limits
from levelvote._runtime.record import Record, cached
from levelvote._typing import Bools, Floats, Ids

# Heights are judged on a logarithmic scale, in deviations from the mean of a branch's points, so
# that the same constants hold in any dimension.
CLEAR_DIP = 2.0
_GAP = 3.0
_LEAST_GAP = 1.1
_STRAY = 6.0
_LEAST_DEVIATION = 0.05

_FEW_DIPPED = 0.2

_Number = TypeVar("_Number", np.float64, np.intp)


class Branches(Record):
    """The tree of the large splits. Branch 0 is the root, and `parents` come before children.

    A point joins the tree at its height in `joins`, whose logarithms have a `mean` and `deviation`
    in each branch. A branch meets the rest at its `top`, and stands `apart` if that is far above
    them. A point belongs to a branch (`of_point`) unless it lies beyond the branch's `radius`.
    If the tree is `embedded`, so are its heights, but `radius` and `apart` are of the given space.
    """

    parents: Ids
    of_point: Ids
    joins: Floats
    sizes: Floats
    mean: Floats
    deviation: Floats
    top: Floats
    radius: Floats
    apart: Bools
    embedded: bool = False

    @classmethod
    def measure(cls, hierarchy: Hierarchy, min_size: float) -> Self:
        """Find the branches that weigh at least `min_size`, and their gaps."""
        of_point, parents, tops = hierarchy.branches(min_size)
        merges, n_points = hierarchy.merge_heights(), len(of_point)
        joins = merges[:n_points].copy() if n_points > 1 else np.ones(1)
        sums = log_moments(of_point, joins, hierarchy.sizes[:n_points], len(parents))
        sizes, first, second = with_descendants(parents, sums).T
        mean, top = first / sizes, merges[tops]
        deviation = np.sqrt(np.maximum(second / sizes - mean**2, _LEAST_DEVIATION**2))
        radius = np.minimum(top, _exp(mean + _STRAY * deviation))
        apart = top > _LEAST_GAP * _exp(mean + _GAP * deviation)
        of_point = within_limits(of_point, joins, radius)
        return cls(parents, of_point, joins, sizes, mean, deviation, top, radius, apart)

    def height(self, deviations: float) -> Floats:
        """For each branch, the height that lies this far above its mean."""
        return _exp(self.mean + deviations * self.deviation)

    @cached
    def gap(self) -> Floats:
        """How many deviations each branch's top lies above its mean."""
        return np.asarray((np.log(self.top) - self.mean) / self.deviation)

    @cached
    def separate(self) -> Bools:
        """The branches that stand apart, and have none below them that does."""
        return self.apart & ~self.any_below(self.apart)

    @cached
    def gapless(self) -> bool:
        """Whether nothing stands apart, and few points lie behind even a clear dip."""
        dipped = self.owners((self.gap >= CLEAR_DIP) & (self.parents >= 0))[:-1] >= 0
        few = self.n_points[dipped].sum() < _FEW_DIPPED * self.n_points.sum()
        return bool(self.separate[0] and few)

    @cached
    def n_points(self) -> NDArray[np.intp]:
        """How many points belong to each branch, and to none below it."""
        return np.bincount(self.of_point + 1, minlength=len(self.parents) + 1)[1:]

    @cached
    def spans(self) -> tuple[Ids, Ids]:
        """Each branch's rank in depth-first order, and the rank after its last descendant."""
        counts = with_descendants(self.parents, np.ones(len(self.parents), dtype=np.intp))
        starts, free = [0] * len(counts), [1] * len(counts)
        for branch, (parent, count) in enumerate(
            zip(self.parents.tolist(), counts.tolist(), strict=True)
        ):
            if parent >= 0:
                starts[branch], free[branch] = free[parent], free[parent] + 1
                free[parent] += count
        return np.array(starts, np.int32), (starts + counts).astype(np.int32)

    def total(self, points: Ids, values: Floats) -> Floats:
        """The sum of the `values` at those of the `points` that lie in or below each branch."""
        own = np.bincount(self.of_point[points] + 1, values, len(self.parents) + 1)[1:]
        return with_descendants(self.parents, own.astype(np.float64))

    def any_below(self, marked: Bools) -> Bools:
        """Whether each branch has a marked descendant."""
        starts, stops = self.spans
        ranks = np.sort(starts[marked])
        return np.asarray(np.searchsorted(ranks, stops) > np.searchsorted(ranks, starts, "right"))

    def owners(self, marked: Bools) -> Ids:
        """The highest marked branch at or above each, or -1; and then -1 for "no branch"."""
        owner = [*np.where(marked, np.arange(len(marked)), -1).tolist(), -1]
        for branch, parent in enumerate(self.parents.tolist()):
            if owner[parent] >= 0:
                owner[branch] = owner[parent]
        return np.array(owner, dtype=np.int32)


def with_descendants(
    parents: Ids, values: NDArray[_Number], combine: Callable[..., Any] = operator.add
) -> NDArray[_Number]:
    """Add each branch's row of `values` to those of its ancestors, in place."""
    for branch, parent in reversed(list(enumerate(parents.tolist()))[1:]):
        values[parent] = combine(values[parent], values[branch])
    return values


def _exp(logs: Floats) -> Floats:
    return np.asarray(np.exp(np.minimum(logs, 700)))
