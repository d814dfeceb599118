"""The vote of the labels inside each cluster."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc

from levelvote._data.checks import as_weights
from levelvote._data.counts import LabelCounts
from levelvote._data.keys import index_keys, refuse_reordered
from levelvote._data.labels import read_labels
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Ids


class Vote(Record):
    """For each cluster: the `leader`'s code (-1 for a tie or no labels), and the weight of its
    labels (`first`), of the runner-up's (`second`) and of all (`total`)."""

    counts: LabelCounts
    leader: Ids
    first: Floats
    second: Floats
    total: Floats

    @classmethod
    def count(cls, labels: LabelCounts, cluster_of_label: Ids, n_clusters: int) -> Self:
        """Count `labels`, given each entry's cluster (-1 for none)."""
        counts = LabelCounts.collect(
            cluster_of_label, labels.codes, labels.weights, labels.n_classes
        )
        order = np.lexsort((-counts.weights, counts.groups))
        clusters, weights = counts.groups[order], counts.weights[order]
        rank = np.arange(len(order)) - np.searchsorted(clusters, clusters)
        first, second, total = (
            np.bincount(clusters[which], weights[which], n_clusters).astype(np.float64)
            for which in (rank == 0, rank == 1, rank >= 0)
        )
        leader = np.full(n_clusters, -1, dtype=np.int32)
        leader[clusters[rank == 0]] = counts.codes[order][rank == 0]
        leader[second >= first * (1 - 1e-12)] = -1  # 0.1 + 0.2 against 0.3 is a tie too
        return cls(counts, leader, first, second, total)

    @property
    def purity(self) -> Floats:
        """The leading class's share of each cluster's labels; NaN where there are none."""
        return self.first / np.where(self.total > 0, self.total, np.nan)

    def winners(self, min_purity: float) -> Ids:
        """The leader of each cluster whose purity reaches `min_purity`; -1 for the others."""
        return np.where(self.purity >= min_purity, self.leader, np.int32(-1))

    def error_bounds(self, n_candidates: int) -> Floats:
        """Exact binomial tests of each leader against its runner-up, with Bonferroni's correction.

        The test is two-sided, as the same labels picked the leader. With labels drawn at random,
        the chance that any cluster with a bound of at most t elects a class other than its most
        frequent one is at most t. NaN where the weights are not whole counts.
        """
        tail = betainc(np.maximum(self.first, 1), self.second + 1, 0.5)
        whole = (self.first % 1 == 0) & (self.second % 1 == 0)
        return np.where(whole, np.minimum(2 * n_candidates * tail, 1), np.nan)


def majority_vote(
    clusters: ArrayLike,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    unlabeled: object = "auto",
) -> NDArray[Any]:
    """Give each row the most frequent label of its cluster (Rigollet 2007, section 3).

    Parameters
    ----------
    clusters : array-like of shape (n_rows,)
        Each row's cluster, as integers or strings; -1 or a missing value for none.
    y : array-like of shape (n_rows,)
        Each row's label; -1 or a missing value on unlabeled rows.
    sample_weight : array-like of shape (n_rows,), default=None
        How many times each row counts.
    unlabeled : object, default="auto"
        The value in `y` that marks an unlabeled row, as for the estimators.

    Returns
    -------
    ndarray of shape (n_rows,)
        The vote's answer, also on labeled rows. Rows outside the clusters, and those of a cluster
        with a tie or with no label, get the unlabeled marker.

    Examples
    --------
    >>> from levelvote import majority_vote
    >>> majority_vote([0, 0, 0, 1, 1, 2, -1], [7, -1, -1, 8, -1, -1, -1])
    array([ 7,  7,  7,  8,  8, -1, -1])
    """
    if np.ndim(clusters) != 1:
        raise ValueError(f"clusters has shape {np.shape(clusters)}. Give one cluster per row.")
    refuse_reordered(index_keys(clusters), "clusters", y=y, sample_weight=sample_weight)
    n_rows = np.shape(clusters)[0]
    weights = as_weights(sample_weight, n_rows)
    ids, cluster_of_row = read_labels(clusters, n_rows, unlabeled=None)
    for noise in (-1, "-1"):
        cluster_of_row[cluster_of_row == ids.code_of(noise)] = -1
    counted = None if weights is None else weights > 0
    classes, codes = read_labels(y, n_rows, unlabeled, counted=counted)
    labels = LabelCounts.collect(cluster_of_row, codes, weights, len(classes.names))
    vote = Vote.count(labels, labels.groups, len(ids.names))
    return classes.decode(np.append(vote.leader, np.int32(-1))[cluster_of_row])
