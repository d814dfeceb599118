"""The cluster tree of a fit: in the given space, or in an embedding where that shows no gaps."""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from levelvote._core import Hierarchy, Index, gather
from levelvote._geometry.branches import CLEAR_DIP, Branches
from levelvote._geometry.core_distances import CoreDistances
from levelvote._geometry.embedding import embed_for_clusters
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.landmarks import Landmarks
from levelvote._runtime.record import Record
from levelvote._runtime.threads import overlap
from levelvote._typing import Floats, Ids

_MAX_EXACT_POINTS = 15_000
_FEW_COLUMNS = 8  # up to here, distances differ enough to show the gaps
_FEW_POINTS = 200  # ten neighbours would reach across their clusters
_ENOUGH_APART = 0.8  # of the rows, in branches behind a gap or a clear dip
_LARGEST_APART = 2 / 3  # a larger branch may stand apart from nothing but some outliers
_STRAY = 4.0  # deviations of the logarithm of a core distance
_OFFSET = 1e4  # far beyond the extent of an embedding


class TreeGeometry(Record):
    """What `ClusterTreeClassifier` learns without labels."""

    hierarchy: Hierarchy
    branches: Branches
    embedding: Floats | None
    cores: CoreDistances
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
        total = float(index.weights.sum())
        n_neighbors = max(min(n_neighbors, int(total) - 1), 1)

        def grow_tree() -> tuple[Hierarchy, Branches, Floats | None, CoreDistances]:
            hierarchy, distances, neighbors = build_hierarchy(index, n_neighbors, exact=exact)
            branches = Branches.measure(
                hierarchy, min_cluster_size or max(math.sqrt(total) / 4, 10)
            )
            cores = CoreDistances.summarise(distances, n_neighbors)
            if not _needs_embedding(index, branches):
                return hierarchy, branches, None, cores
            # An embedding has less noise in its density, so smaller branches are real.
            min_size = min_cluster_size or max(math.sqrt(total) / 8, 10)
            return *_embedded_tree(index, neighbors, branches, cores, min_size), cores

        tree, landmarks = overlap(
            grow_tree, lambda: Landmarks.choose(index, n_landmarks), len(index)
        )
        return cls(*tree, LandmarkGraphs.connect(landmarks))


def build_hierarchy(
    index: Index, n_neighbors: int, *, exact: bool
) -> tuple[Hierarchy, Floats, Ids]:
    """The cluster tree under mutual reachability (Campello et al., 2013), however few the points.

    Also gives each point's core distance and nearest neighbours.
    """
    if len(index) == 1:
        alone = Hierarchy(np.empty((0, 2), np.int32), np.empty(0), index.weights)
        return alone, np.zeros(1), np.empty((1, 0), np.int32)
    n_neighbors = max(min(n_neighbors, int(index.weights.sum()) - 1), 1)
    return index.cluster_tree(n_neighbors, not exact and len(index) > _MAX_EXACT_POINTS)[:3]


def _needs_embedding(index: Index, branches: Branches) -> bool:
    if index.points.shape[1] <= _FEW_COLUMNS or len(index) <= _FEW_POINTS:
        return False
    dipped = branches.gap >= CLEAR_DIP
    for groups in (branches.separate, dipped & ~branches.any_below(dipped)):
        shares = branches.sizes[groups] / branches.sizes[0]
        if shares.sum() >= _ENOUGH_APART and shares.max() <= _LARGEST_APART:
            return False
    return True


def _embedded_tree(
    index: Index, neighbors: Ids, given: Branches, cores: CoreDistances, min_size: float
) -> tuple[Hierarchy, Branches, Floats]:
    """The tree of an embedding, in which the `given` tree's separate branches stay whole."""
    points = np.arange(len(index), dtype=np.int32)
    positions = embed_for_clusters(index.points, neighbors).astype(np.float64)
    owners = given.owners(given.separate)
    numbers = np.where(owners > 0, given.separate.cumsum()[owners], 0).astype(np.int32)
    group = gather(numbers, given.of_point)
    positions[:, 0] += _OFFSET * group
    positions[:, 1] += points * 1e-13  # below float32's precision: no two points may merge
    moved, place = Index.build(positions, index.weights)
    merges = moved.cluster_tree(cores.n_neighbors, False)[0]
    renamed = np.r_[np.argsort(place), len(index) : 2 * len(index)].astype(np.int32)
    hierarchy = Hierarchy(renamed[merges.children], merges.heights, index.weights)
    branches = Branches.measure(hierarchy, min_size)

    # The embedding draws outliers into clusters and widens every gap, so neither is judged in it.
    grouped = branches.total(points, index.weights * (group > 0))
    apart = (branches.top > _OFFSET / 2) & (2 * grouped > branches.sizes)
    apart[0] = True
    logs = np.log(np.maximum(cores.distances, cores.typical))
    usual = np.bincount(group, logs) / np.bincount(group).clip(1)
    usual[0] = np.log(cores.typical)
    mean = branches.total(points, index.weights * usual[group]) / branches.sizes
    radius = np.exp(mean + _STRAY * cores.deviation)
    of_point = np.where(cores.distances <= radius[branches.of_point], branches.of_point, -1)
    branches = replace(branches, of_point=of_point, radius=radius, apart=apart, embedded=True)
    return hierarchy, branches, positions
