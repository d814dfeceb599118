"""Letting the labels choose among levels (Rigollet 2007, section 6)."""

from dataclasses import asdict
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index
from levelvote._data.counts import LabelCounts
from levelvote._data.sample import Queries
from levelvote._geometry.density import Density, KernelDensity
from levelvote._geometry.level_geometry import LevelGeometry
from levelvote._geometry.level_sets import LevelSet
from levelvote._geometry.schedule import TIE
from levelvote._runtime.record import Record
from levelvote._typing import Bools, Floats, Ids, Rows
from levelvote._vote.clusters import Clusters, records
from levelvote._vote.vote import Vote

_MIN_PURITY = 5 / 8  # six against four is a conflict; two against one is not

# A class with under a third of the winner's labels may be nothing but mistakes.
_RIVAL_LABELS = 1 / 3
_MAX_CLAIMED = 1 / 3


class LevelScore(NamedTuple):
    """The vote at one level, the clusters that rivals contest, and how good the level is."""

    vote: Vote
    contested: Bools
    coverage: float
    score: float


class LevelScorer(NamedTuple):
    """The labels, and the points with their `shares` and the class of their nearest label.

    At too low a level, one class's cluster absorbs another's. That shows in two ways: as outvoted
    labels, and as points whose nearest label is of a class that has won no cluster.
    """

    labels: LabelCounts
    shares: Floats
    nearest_codes: Ids
    min_purity: float

    @classmethod
    def prepare(
        cls, labels: LabelCounts, labeled: Rows, index: Index, min_purity: float, *, rivals: bool
    ) -> Self:
        """`labeled` has each label's coordinates. Only with `rivals` can a vote be contested."""
        codes = np.full(len(index), -1, dtype=np.int32)
        if rivals and len(labeled):
            known, point = Index.build(labeled)
            leader = Vote.count(labels, point, len(known)).leader
            codes = leader[known.nearest(1, index.points)[1][:, 0]]
        return cls(labels, index.weights / index.weights.sum(), codes, min_purity)

    def score(self, level: LevelSet, cluster_of_label: Ids) -> LevelScore:
        """Score a level: the share that it answers, each cluster discounted for its doubts."""
        labels, n_clusters = self.labels, level.n_clusters
        vote = Vote.count(labels, cluster_of_label, n_clusters)
        winner = vote.winners(self.min_purity)
        unplaced = np.ones(labels.n_classes, dtype=bool)
        unplaced[winner[winner >= 0]] = False
        counts = np.bincount(labels.codes, labels.weights)

        near = LabelCounts.collect(level.cluster, self.nearest_codes, self.shares, labels.n_classes)
        rivals = unplaced[near.codes] & (
            counts[near.codes] >= _RIVAL_LABELS * counts[winner[near.groups]]
        )
        sizes = np.bincount(level.cluster + 1, self.shares, n_clusters + 1)[1:]
        claimed = np.bincount(near.groups, near.weights * rivals, n_clusters)
        contested = claimed > _MAX_CLAIMED * sizes

        absorbs = np.zeros(n_clusters, dtype=bool)
        absorbs[vote.counts.groups[unplaced[vote.counts.codes]]] = True
        answers = (winner >= 0) & ~contested
        credit = sizes * (vote.purity - absorbs / 2) - 2 * claimed
        return LevelScore(vote, contested, sizes[answers].sum(), credit[answers].sum())


class LevelPath(Record):
    """For each level tried, the lowest first: what it kept, and how the labels voted in it."""

    mass: Floats
    log_level: Floats
    coverage: Floats
    clusters: NDArray[np.int64]
    purity: Floats
    score: Floats

    @classmethod
    def tabulate(cls, geometry: LevelGeometry, scores: list[LevelScore]) -> Self:
        """List the levels with their `scores`."""
        sets, rows = geometry.sets, []
        weights = sets.index.weights
        for level, (vote, _, coverage, score) in zip(geometry.levels, scores, strict=True):
            mass = weights[sets.log_density >= level.log_threshold - TIE].sum() / weights.sum()
            log_level = sets.schedule.log_level(geometry.density.error(), level.log_threshold)
            purity = vote.first.sum() / vote.total.sum() if vote.total.any() else np.nan
            rows.append((mass, log_level, coverage, level.n_clusters, purity, score))
        return cls(*map(np.array, zip(*rows, strict=True)))

    @property
    def best(self) -> int:
        """The position of the best level; the lowest of equals."""
        return int(np.argmax(self.score >= self.score.max() - TIE))

    def table(self) -> NDArray[np.void]:
        """The `level_path_` attribute of the estimator."""
        return records(asdict(self) | {"chosen": np.arange(len(self.score)) == self.best})


class LevelMembership(Record):
    """A new row joins a cluster of the `level` if its `density` passes it and it is linked to one.

    A level that the labels chose was set among densities that count the row itself, which in many
    dimensions is much of them. Then a new row counts too: in full if the density was `sampled`, and
    otherwise less the nearer it is to a point of the `fitted` ones, which stands in for it.
    """

    fitted: Index
    density: Density
    level: LevelSet
    bandwidth: float
    chosen_by_labels: bool
    sampled: bool
    path: LevelPath

    def locate(self, queries: Queries, clusters: Clusters) -> Ids:
        """See `Membership`."""
        log_density = self.density.at(queries.rows)
        if self.chosen_by_labels and isinstance(self.density, KernelDensity):
            own = np.minimum(self.fitted.weights[queries.nearest], 1)
            if not self.sampled:
                own *= (queries.distance.clip(max=self.bandwidth) / self.bandwidth) ** 2
            log_density = self.density.counting(log_density, own)
        return self.level.locate(queries.rows, log_density)


def choose_level(
    geometry: LevelGeometry, labels: LabelCounts, min_purity: float | None, *, given: bool
) -> tuple[Clusters, LevelMembership]:
    """Hold the vote at the best of the levels, or at the one that was `given`."""
    fitted, levels = geometry.fitted, geometry.levels
    labeled = fitted.points[labels.groups]
    min_purity = (0 if given else _MIN_PURITY) if min_purity is None else min_purity
    scorer = LevelScorer.prepare(labels, labeled, geometry.sets.index, min_purity, rivals=not given)
    scores = [scorer.score(level, geometry.locate(level, labels.groups)) for level in levels]
    path = LevelPath.tabulate(geometry, scores)
    level = levels[path.best]
    clusters = Clusters.elect(
        fitted,
        geometry.locate_all(level),
        geometry.log_density,
        labels,
        n_candidates=len(levels) * level.n_clusters,
        min_purity=min_purity,
        contested=scores[path.best].contested,
    )
    density, bandwidth, sampled = geometry.density, geometry.bandwidth, geometry.sampled
    return clusters, LevelMembership(fitted, density, level, bandwidth, not given, sampled, path)
