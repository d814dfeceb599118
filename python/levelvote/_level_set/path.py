"""Letting the labels choose among levels (Rigollet 2007, section 6)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from levelvote._core import Index
from levelvote._level_set.cuts import LevelSet, LevelSets
from levelvote._level_set.schedule import TIE
from levelvote._state import State
from levelvote._typing import Bools, Floats, Ids, Rows
from levelvote._voting.vote import Ballots, Vote

MASSES = np.array([1, 0.98, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1])

# A class with under a third of the winner's labels may be nothing but mistakes.
_RIVAL_LABELS = 1 / 3
_MAX_CLAIMED = 1 / 3


class Verdict(NamedTuple):
    """The vote at one level, the clusters that rivals contest, and how good the level is."""

    vote: Vote
    contested: Bools
    coverage: float
    score: float


class Jury(NamedTuple):
    """The labels, and the points with their `shares` and the class of their nearest label.

    At too low a level, one class's cluster swallows another's. That shows in two ways: as outvoted
    labels, and as points whose nearest label is of a class that has won no cluster.
    """

    labels: Ballots
    shares: Floats
    nearest_codes: Ids
    min_purity: float

    @classmethod
    def summon(
        cls, labels: Ballots, labeled: Rows, index: Index, min_purity: float, *, wary: bool
    ) -> Self:
        """`labeled` has each label's coordinates. Only a `wary` jury lets rivals contest a vote."""
        codes = np.full(len(index), -1, dtype=np.int32)
        if wary and len(labeled):
            known, point = Index.build(labeled)
            leader = Vote.count(labels, point, len(known)).leader
            codes = leader[known.nearest(1, index.points)[1][:, 0]]
        return cls(labels, index.weights / index.weights.sum(), codes, min_purity)

    def hear(self, level: LevelSet, cluster_of_label: Ids) -> Verdict:
        """Score a level: the share that it answers, each cluster discounted for its doubts."""
        labels, n_clusters = self.labels, level.n_clusters
        vote = Vote.count(labels, cluster_of_label, n_clusters)
        winner = vote.winners(self.min_purity)
        homeless = np.ones(labels.n_classes, dtype=bool)
        homeless[winner[winner >= 0]] = False
        counts = np.bincount(labels.codes, labels.weights)

        near = Ballots.collect(level.cluster, self.nearest_codes, self.shares, labels.n_classes)
        rivals = homeless[near.codes] & (
            counts[near.codes] >= _RIVAL_LABELS * counts[winner[near.places]]
        )
        sizes = np.bincount(level.cluster + 1, self.shares, n_clusters + 1)[1:]
        claimed = np.bincount(near.places, near.weights * rivals, n_clusters)
        contested = claimed > _MAX_CLAIMED * sizes

        swallows = np.zeros(n_clusters, dtype=bool)
        swallows[vote.ballots.places[homeless[vote.ballots.codes]]] = True
        answers = (winner >= 0) & ~contested
        credit = sizes * (vote.purity - swallows / 2) - 2 * claimed
        return Verdict(vote, contested, sizes[answers].sum(), credit[answers].sum())


@dataclass(frozen=True, eq=False)
class LevelPath(State):
    """For each level tried, the lowest first: what it kept, and how the labels voted in it."""

    mass: Floats
    coverage: Floats
    purity: Floats
    score: Floats

    @classmethod
    def record(cls, sets: LevelSets, levels: tuple[LevelSet, ...], verdicts: list[Verdict]) -> Self:
        """Tabulate the verdict on each of the `levels`."""
        weights = sets.index.weights
        rows = []
        for level, (vote, _, coverage, score) in zip(levels, verdicts, strict=True):
            mass = weights[sets.log_density >= level.log_threshold - TIE].sum() / weights.sum()
            purity = vote.first.sum() / vote.total.sum() if vote.total.any() else np.nan
            rows.append((mass, coverage, purity, score))
        return cls(*np.array(rows).T)

    @property
    def best(self) -> int:
        """The position of the best level; the lowest of equals."""
        return int(np.argmax(self.score >= self.score.max() - TIE))
