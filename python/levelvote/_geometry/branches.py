"""The branches of the cluster tree, and the gaps between them."""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Hierarchy, Index, log_moments, within_limits
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.landmarks import Landmarks
from levelvote._runtime.record import Record, cached
from levelvote._runtime.threads import overlap
from levelvote._typing import Bools, Floats, Ids

_MAX_EXACT_POINTS = 15_000

# Heights are judged on a logarithmic scale, in deviations from the mean of a branch's points, so
# that the same constants hold in any dimension.
_GAP = 3.0
_LEAST_GAP = 1.1
_STRAY = 6.0
_FRINGE = 2.0
_DIP = 1.5
_LEAST_DEVIATION = 0.05


class Branches(Record):
    """The tree of the large splits. Branch 0 is the root, and `parents` come before children.

    A point joins the tree at its height in `joins`, and belongs to a branch (`of_point`) unless
    that is beyond the branch's `radius`; `fringe` is where the branch thins out. A branch stands
    `apart` if it meets the rest only far above its own points' heights, is `distinct` if it does
    so a little above them, and is `divided` if a branch below it stands apart.
    """

    parents: Ids
    of_point: Ids
    joins: Floats
    radius: Floats
    fringe: Floats
    distinct: Bools
    apart: Bools
    divided: Bools

    @classmethod
    def measure(cls, hierarchy: Hierarchy, min_size: float) -> Self:
        """Find the branches that weigh at least `min_size`, and their gaps."""
        of_point, parents, tops = hierarchy.branches(min_size)
        merges, n_points = hierarchy.merge_heights(), len(of_point)
        joins = merges[:n_points].copy() if n_points > 1 else np.ones(1)
        sums = log_moments(of_point, joins, hierarchy.sizes[:n_points], len(parents))
        size, first, second = with_descendants(parents, sums).T
        mean = first / size
        deviation = np.sqrt(np.maximum(second / size - mean**2, _LEAST_DEVIATION**2))
        dip, fringe, gap, stray = (
            np.exp(np.minimum(mean + steps * deviation, 700))
            for steps in (_DIP, _FRINGE, _GAP, _STRAY)
        )
        apart = merges[tops] > _LEAST_GAP * gap
        distinct = merges[tops] > dip
        divided = with_descendants(parents, apart.astype(np.float64)) > apart
        radius = np.minimum(merges[tops], stray)
        of_point = within_limits(of_point, joins, radius)
        return cls(parents, of_point, joins, radius, fringe, distinct, apart, divided)

    @cached
    def n_points(self) -> NDArray[np.intp]:
        """How many points belong to each branch, and to none below it."""
        return np.bincount(self.of_point + 1, minlength=len(self.parents) + 1)[1:]


class TreeGeometry(Record):
    """What `ClusterTreeClassifier` learns without labels."""

    hierarchy: Hierarchy
    branches: Branches
    graphs: LandmarkGraphs

    @classmethod
    def fit(
        cls,
        index: Index,
        *,
        n_neighbors: int,
        min_cluster_size: float | None,
        n_landmarks: int,
        exact: bool,
    ) -> Self:
        """The parameters are the estimator's."""
        min_size = min_cluster_size or max(math.sqrt(index.weights.sum()) / 4, 10)

        def grow_tree() -> tuple[Hierarchy, Branches]:
            hierarchy = build_hierarchy(index, n_neighbors, exact=exact)
            return hierarchy, Branches.measure(hierarchy, min_size)

        tree, landmarks = overlap(
            grow_tree, lambda: Landmarks.choose(index, n_landmarks), len(index)
        )
        return cls(*tree, LandmarkGraphs.connect(landmarks))


def build_hierarchy(index: Index, n_neighbors: int, *, exact: bool) -> Hierarchy:
    """The cluster tree under mutual reachability (Campello et al., 2013), even of one point."""
    if len(index) == 1:
        return Hierarchy(np.empty((0, 2), np.int32), np.empty(0), index.weights)
    n_neighbors = max(min(n_neighbors, int(index.weights.sum()) - 1), 1)
    return index.hierarchy(n_neighbors, not exact and len(index) > _MAX_EXACT_POINTS)[0]


def with_descendants(parents: Ids, values: Floats) -> Floats:
    """Add each branch's row of `values` to those of its ancestors, in place."""
    for branch in range(len(parents) - 1, 0, -1):
        values[parents[branch]] += values[branch]
    return values
