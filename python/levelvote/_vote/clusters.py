"""The clusters that an estimator found, with their vote."""

from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from levelvote._core import Index
from levelvote._data.counts import LabelCounts
from levelvote._data.labels import Classes
from levelvote._data.sample import Queries, Sample
from levelvote._runtime.record import Record, cached
from levelvote._spreading.outside import Posterior
from levelvote._typing import Bools, Floats, Ids
from levelvote._vote.vote import Vote

REASONS = np.array(["vote", "low density", "unlabeled cluster", "conflict", "no gap"], dtype=object)
VOTE, LOW_DENSITY, UNLABELED_CLUSTER, CONFLICT, NO_GAP = range(5)

# An unlabeled cluster is more likely a new class than a known one.
_UNLABELED_SUPPORT, _UNLABELED_SUPPORTS = 0.25, (0.1, 0.5)
_MOST_EXCUSED = 0.9
_PRIOR = 0.5  # how many labels the outside rule is worth inside a cluster


class Clusters(Record):
    """Each point's cluster (-1 for none), and each cluster's size, densest point and winner.

    `winner` is -1 for a cluster that does not answer. The labels chose these clusters among
    `n_candidates`, for which the error bounds are corrected; None gives no bounds. `gapless`
    marks one that is no cluster but the bulk of the data, in which no gap was found. `scatter` is
    how much the labeled classes lie in small clusters of their own, if that was measured.
    """

    of_point: Ids
    sizes: Floats
    peaks: Ids
    labels: LabelCounts
    winner: Ids
    n_candidates: int | None
    gapless: Bools | None = None
    scatter: float | None = None

    @classmethod
    def elect(
        cls,
        index: Index,
        of_point: Ids,
        density: Floats,
        labels: LabelCounts,
        *,
        n_candidates: int | None,
        min_purity: float = 0.0,
        contested: Bools | None = None,
        gapless: Bools | None = None,
        scatter: float | None = None,
    ) -> Self:
        """Hold the vote in clusters numbered from 0 without gaps.

        `density` is anything that rises with each point's density. A cluster is a conflict if its
        vote is tied or below `min_purity`, or if it is marked as `contested`.
        """
        sizes, peaks = index.cluster_summary(of_point, density)
        vote = Vote.count(labels, of_point[labels.groups], len(sizes))
        winner = vote.winners(min_purity)
        if contested is not None:
            winner[contested] = -1
        return cls(
            of_point, sizes, peaks, labels, winner, n_candidates, gapless, scatter
        ).with_cached(vote=vote)

    @cached
    def vote(self) -> Vote:
        """The count of the `labels` in each cluster."""
        return Vote.count(self.labels, self.of_point[self.labels.groups], len(self.sizes))

    # The next two end in an entry for "no cluster", so that cluster -1 can index them.
    @cached
    def codes(self) -> Ids:
        """The class that each cluster answers, or -1."""
        return np.append(self.winner, np.int32(-1))

    @cached
    def reasons(self) -> NDArray[np.intp]:
        """Why each cluster answers or does not, as positions in `REASONS`."""
        mixed = CONFLICT if self.gapless is None else np.where(self.gapless, NO_GAP, CONFLICT)
        silent = np.where(self.vote.total > 0, mixed, UNLABELED_CLUSTER)
        return np.append(np.where(self.winner >= 0, VOTE, silent), LOW_DENSITY)

    @cached
    def votes(self) -> Floats:
        """The weight of the labels, by cluster and class."""
        return self.vote.counts.table(len(self.winner))

    @cached
    def _sparse_votes(self) -> csr_array:
        counts, shape = self.vote.counts, (len(self.winner), self.labels.n_classes)
        return csr_array((counts.weights, (counts.groups, counts.codes)), shape=shape)

    def blend(
        self, outside: Posterior, cluster: Ids, *, calibrated: bool, described: bool
    ) -> Posterior:
        """The posterior of rows in the given clusters, from the votes and the `outside` rule.

        In a cluster that answers, that rule counts as less than the lead, so it never overturns it.
        If the rule is `calibrated`, its probabilities stand where the vote agrees with them.
        If the classes are `described`, a cluster needs no label to be of one.
        """
        proba, support = outside.proba.copy(), outside.support.copy()
        reason = self.reasons[cluster]
        voted = reason == VOTE
        if calibrated:
            voted &= proba.argmax(axis=1) != self.codes[cluster]
        else:
            support[voted] = 1
        own = cluster[voted]
        prior = _PRIOR * np.minimum(self.vote.first[own] - self.vote.second[own], 1)[:, None]
        proba[voted] = (self._sparse_votes[own].toarray() + prior * proba[voted]) / (
            self.vote.total[own, None] + prior
        )
        unlabeled = _UNLABELED_SUPPORT
        if self.scatter is not None:
            # Where classes are scattered, as over a table's categories, far from a label is usual.
            support += min(2 * self.scatter, _MOST_EXCUSED) * (1 - support)
            unlabeled = float(np.clip(self.scatter, *_UNLABELED_SUPPORTS))
        support[reason == UNLABELED_CLUSTER] *= 1 if described else unlabeled
        return Posterior(proba, support)

    def left_out(self, outside: Floats) -> Floats:
        """Like `blend`, for each entry of `labels` without its own vote."""
        labels = self.labels
        proba, cluster = outside.copy(), self.of_point[labels.groups]
        voted = np.flatnonzero(self.reasons[cluster] == VOTE)
        others = self._sparse_votes[cluster[voted]].toarray()
        others[np.arange(len(voted)), labels.codes[voted]] -= labels.weights[voted]
        total = others.sum(axis=1, keepdims=True)
        proba[voted] = (others + _PRIOR * outside[voted]) / (total + _PRIOR)
        return proba

    def table(self, sample: Sample, classes: Classes) -> NDArray[np.void]:
        """The `clusters_` attribute of the estimators."""
        unbounded = np.full(len(self.winner), np.nan)
        return records(
            {
                "size": self.sizes,
                "votes": self.vote.total,
                "class": classes.decode(self.winner),
                "purity": self.vote.purity,
                "reason": REASONS[self.reasons[:-1]],
                "representative": sample.first_rows(self.peaks),
                "error_bound": (
                    self.vote.error_bounds(self.n_candidates) if self.n_candidates else unbounded
                ),
            }
        )


class Membership(Protocol):
    """The rule by which a new row joins a cluster."""

    def locate(self, queries: Queries, clusters: Clusters) -> Ids:
        """The cluster of each query that is not a fitted point, or -1."""


def records(columns: dict[str, NDArray[Any]]) -> NDArray[np.void]:
    """A structured array, which `pandas.DataFrame` takes as it is."""
    n_rows = len(next(iter(columns.values())))
    table = np.empty(n_rows, dtype=[(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        table[name] = column
    return table
