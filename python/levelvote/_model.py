"""The record of a fit, and the answers that it gives."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Hierarchy, gather
from levelvote._data.batches.batches import Grouping, align_new
from levelvote._data.counts import Labels
from levelvote._data.dataset import Dataset
from levelvote._data.imputation import N_DONORS, N_TRIALS, imputations
from levelvote._data.keys import index_keys, refuse_reordered
from levelvote._data.labels import Classes
from levelvote._data.sample import Queries
from levelvote._data.table import Table
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._runtime.chunks import chunks
from levelvote._runtime.record import Lazy, Record, cached
from levelvote._spreading.outside import Outside, Posterior
from levelvote._spreading.support import DensitySupport
from levelvote._typing import Bools, Floats, Ids
from levelvote._vote.clusters import REASONS, Clusters, Membership


class Explanation(NamedTuple):
    """What `explain` returns: four arrays of shape (n_rows,).

    Attributes
    ----------
    label : ndarray
        What `predict` gives.
    confidence : ndarray of float
        The largest class probability times the support for any known class, from 0 to 1.
    cluster : ndarray of int
        The position of the row's cluster in `clusters_`, or -1.
    reason : ndarray of str
        Why the clusters did or did not answer: "vote", "low density", "unlabeled cluster",
        "conflict" or "no gap".
    """

    label: NDArray[Any]
    confidence: Floats
    cluster: Ids
    reason: NDArray[np.object_]


class Geometry(Protocol):
    """What a fit learnt without labels. No answer needs it, so a saved file leaves it out."""

    @property
    def graphs(self) -> LandmarkGraphs:
        """The graphs of the landmarks."""

    @property
    def hierarchy(self) -> Hierarchy:
        """The tree of clusters."""

    @property
    def embedding(self) -> Floats | None:
        """The fitted points in the space of that tree, unless it is the given one."""


class Policy(Record):
    """How probabilities become answers.

    `background` is that class's code, or -1. See `Clusters.blend` for `calibrated` and
    `described`.
    """

    reject_outside: bool
    min_confidence: float
    background: int
    calibrated: bool
    described: bool = False


class FittedModel(Record):
    """All that a fit found. The `clusters` answer where they can, and the `outside` rule elsewhere.

    That rule is None if there are no labels. `point_codes` holds the answer at each fitted point.
    `density` lowers the support of outliers, in a model that has measured it.
    """

    data: Dataset
    labels: Labels
    geometry: Lazy[Geometry]
    clusters: Clusters
    membership: Membership
    outside: Outside | None
    policy: Policy
    density: DensitySupport | None
    point_codes: Ids

    @classmethod
    def fit(
        cls,
        data: Dataset,
        labels: Labels,
        geometry: Geometry,
        clusters: Clusters,
        membership: Membership,
        outside: Outside | None,
        policy: Policy,
        density: DensitySupport | None = None,
    ) -> Self:
        """Put the parts together, and answer the fitted points."""
        parts = data, labels, Lazy.of(geometry), clusters, membership, outside, policy, density
        model = cls(*parts, np.empty(0, dtype=np.int32))
        codes = model._answer(data.sample.own_queries(), clusters.of_point)
        return replace(model, point_codes=codes)

    @property
    def classes(self) -> Classes:
        """The classes of the labels."""
        return self.labels.classes

    @property
    def expert_weights(self) -> dict[str, float]:
        """The weight of each expert in the outside rule."""
        return {} if self.outside is None else self.outside.expert_weights

    def row_codes(self) -> Ids:
        """The given class of each fitted row, or else its answer."""
        sample = self.data.sample
        codes = sample.by_row(self.point_codes, self.classify(sample.locate(sample.absent)))
        codes[self.labels.rows] = self.labels.codes
        return codes

    @cached
    def transduction(self) -> NDArray[Any]:
        """The names of the `row_codes`."""
        return self.classes.decode(self.row_codes())

    @cached
    def row_clusters(self) -> Ids:
        """The cluster of each fitted row, or -1."""
        sample = self.data.sample
        return sample.by_row(self.clusters.of_point, self.locate(sample.locate(sample.absent)))

    @cached
    def cluster_table(self) -> NDArray[np.void]:
        """A row for each cluster."""
        return self.clusters.table(self.data.sample, self.classes)

    def queries(self, X: Any, batch: Any = None) -> Queries:
        """New rows, as queries. A new batch is aligned to the fitted points."""
        table = self.data.read(X)
        if batch is None:
            queries = self.data.locate(table)
        else:
            refuse_reordered(index_keys(X), batch=batch)
            queries = self._aligned(table, batch)
        blank = self.data.new_blanks(table)
        return queries if blank is None else self._allow_for(blank, queries)

    def _allow_for(self, blank: Bools, queries: Queries) -> Queries:
        """Doubt each row as far as other values in its blanks would change its class."""
        sample, n_classes = self.data.sample, len(self.classes.names)
        rows, changed = np.flatnonzero(blank.any(axis=1)), np.zeros(len(blank))
        for chunk in chunks(len(rows), max(N_DONORS, N_TRIALS * blank.shape[1])):
            own = queries.take(rows[chunk])
            trials = imputations(own.rows, blank[rows[chunk]], sample.index.points)
            codes = self.classify(sample.locate(trials.reshape(-1, blank.shape[1])))
            codes = codes.reshape(trials.shape[:2])
            changed[rows[chunk]] = np.mean((codes >= 0) & (codes != self.classify(own)[:, None]), 1)
        # A share of the doubt returns to the row's own class, which must stay the likeliest.
        doubt = np.minimum(changed * n_classes / max(n_classes - 1, 1), 0.95)
        if (earlier := self._doubt(queries)) is not None:
            doubt = 1 - (1 - doubt) * (1 - earlier)
        # A doubted row is a new one, even if its fills put it on a fitted point.
        distance = np.maximum(queries.distance, 1e-100 * (changed > 0))
        return queries._replace(distance=distance, doubt=doubt)

    def _aligned(self, table: Table, batch: Any) -> Queries:
        data = self.data
        data.space.refuse_to_move()
        points = data.points_of(table)
        grouping = Grouping.read(batch, len(points))
        points, known, risks = align_new(
            points, grouping, data.batches, data.sample.index, data.space
        )
        doubts = 1 - (1 - risks) * (1 - self.batch_doubts[known])
        return data.sample.locate(points)._replace(doubt=doubts[grouping.codes])

    @cached
    def batch_doubts(self) -> Floats:
        """See `Batches.doubts`."""
        return np.zeros(1) if self.data.batches is None else self.data.batches.doubts(self.labels)

    def locate(self, queries: Queries) -> Ids:
        """The cluster of each query, or -1."""
        cluster = self.clusters.of_point[queries.nearest]
        if (new := queries.distance > 0).any():
            cluster[new] = self.membership.locate(queries.take(new), self.clusters)
        return cluster

    def classify(self, queries: Queries) -> Ids:
        """The code of each query's class; -1 for a reject."""
        codes, new = self.point_codes[queries.nearest], queries.distance > 0
        if new.any():
            queries = queries if new.all() else queries.take(new)
            codes[new] = self._answer(queries, self.membership.locate(queries, self.clusters))
        return codes

    def proba(self, queries: Queries) -> Floats:
        """The class probabilities of each query."""
        proba = np.empty((len(queries.rows), len(self.classes.names)))
        # Only a background turns support into probability.
        model = self if self.policy.background >= 0 else replace(self, density=None)
        for chunk, _, posterior in model.posteriors(queries, self.locate(queries)):
            proba[chunk] = posterior.proba
        return proba

    def explain(self, queries: Queries | None) -> Explanation:
        """The answer to each query, or else to each fitted row, with all that lies behind it."""
        queries, position = self.queries_by_row(queries)
        cluster = self.locate(queries)
        codes, confidence = self._decide(queries, cluster)
        codes = np.where(queries.distance > 0, codes, self.point_codes[queries.nearest])
        cluster = cluster[position]
        reason = REASONS[self.clusters.reasons[cluster]]
        label = self.classes.decode(codes[position])
        return Explanation(label, confidence[position], cluster, reason)

    def left_out(self) -> Floats:
        """For each entry of the label counts, the probabilities at its point without that label."""
        if self.outside is None:
            return np.empty((0, 0))
        return self.clusters.left_out(self.outside.left_out())

    def queries_by_row(self, queries: Queries | None) -> tuple[Queries, Ids]:
        """The queries, or else those of the fitted rows, and each row's position among them."""
        if queries is None:
            return self.data.sample.row_queries()
        return queries, np.arange(len(queries.rows), dtype=np.int32)

    def posteriors(self, queries: Queries, cluster: Ids) -> Iterator[tuple[slice, Ids, Posterior]]:
        """The queries' codes and posterior, in chunks of bounded memory; none without labels."""
        if self.outside is None:
            return
        policy = self.policy
        for chunk in chunks(len(cluster), len(self.classes.names)):
            codes = self.clusters.codes[cluster[chunk]]
            posterior, unvoted = self.outside.posterior(queries.take(chunk)), codes < 0
            posterior = self.clusters.blend(
                posterior, cluster[chunk], calibrated=policy.calibrated, described=policy.described
            )
            if self.density is not None:
                posterior = self.density.lower(posterior, queries.take(chunk))
            if policy.background >= 0:
                posterior = posterior.with_background(policy.background, unvoted)
            if not policy.reject_outside:
                codes[unvoted] = posterior.proba[unvoted].argmax(axis=1)
            if (doubt := self._doubt(queries.take(chunk))) is not None:
                posterior = posterior.with_doubt(doubt)
            if policy.min_confidence > 0:
                codes[posterior.confidence() < policy.min_confidence] = -1
            yield chunk, codes, posterior

    def _doubt(self, queries: Queries) -> Floats | None:
        """That of each query's batch."""
        if queries.doubt is not None or self.data.batches is None:
            return queries.doubt
        return np.asarray(self._point_doubts[queries.nearest])

    @cached
    def _point_doubts(self) -> Floats:
        """The greatest among each point's rows."""
        assert self.data.batches is not None
        doubts = np.zeros(len(self.data.sample.index) + 1)  # the last is for absent rows
        by_row = self.batch_doubts[self.data.batches.grouping.codes]
        np.maximum.at(doubts, self.data.sample.point_of_row, by_row)
        return doubts

    def _decide(self, queries: Queries, cluster: Ids) -> tuple[Ids, Floats]:
        """Each query's code and confidence."""
        codes, confidence = self.clusters.codes[cluster], np.zeros(len(cluster))
        for chunk, own, posterior in self.posteriors(queries, cluster):
            codes[chunk], confidence[chunk] = own, posterior.confidence()
        return codes, confidence

    def _answer(self, queries: Queries, cluster: Ids) -> Ids:
        """The codes of `_decide`, with no probabilities computed where none are needed."""
        if self.policy.min_confidence > 0:
            return self._decide(queries, cluster)[0]
        codes = gather(self.clusters.codes, cluster)
        if self.policy.reject_outside or self.outside is None:
            return codes
        if len(unvoted := np.flatnonzero(codes < 0)) and self.policy.background >= 0:
            codes[unvoted] = self._decide(queries.take(unvoted), cluster[unvoted])[0]
        elif len(unvoted):
            codes[unvoted] = self.outside.classify(queries, unvoted)
        return codes
