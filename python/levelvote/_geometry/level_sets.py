"""From a density to clusters: the level set, its clipping, and its components. No labels here."""

import numpy as np

from levelvote._core import Index
from levelvote._data.sample import thin
from levelvote._geometry.schedule import TIE, Rules, Schedule, Spacing
from levelvote._runtime.chunks import chunks
from levelvote._runtime.record import Record, cached
from levelvote._typing import Bools, Floats, Ids, Rows


class LevelSet(Record):
    """The clusters at one threshold: each present point's `measure` and `cluster`, or 0 and -1."""

    index: Index
    log_threshold: float
    rules: Rules
    measure: Floats
    cluster: Ids

    @property
    def n_clusters(self) -> int:
        """How many clusters there are."""
        return int(self.cluster.max()) + 1

    def locate(self, rows: Rows, log_density: Floats) -> Ids:
        """The cluster of each row: it passes the level and the clipping, and is linked to one."""
        cluster = np.full(len(rows), -1, dtype=np.int32)
        if (members := self._members) is None:
            return cluster
        for chunk in chunks(len(rows), rows.shape[1] // 4):
            inside = chunk.start + np.flatnonzero(log_density[chunk] >= self.log_threshold - TIE)
            member = members.nearest(1, rows.take(inside, 0), self.rules.link_radius)[1][:, 0]
            inside, member = inside[member >= 0], member[member >= 0]
            unclipped = _unclipped(self._measured, self.rules, rows.take(inside, 0))
            cluster[inside[unclipped]] = self.cluster[member[unclipped]]
        return cluster

    @cached
    def _measured(self) -> Index:
        return self.index.weighted(self.measure)

    @cached
    def _members(self) -> Index | None:
        members = self.cluster >= 0
        return self.index.weighted(members.astype(np.float64)) if members.any() else None


class LevelSets(Record):
    """One density estimate at the points of an index, from which any level can be cut."""

    index: Index
    log_density: Floats
    spacing: Spacing
    schedule: Schedule

    def thresholds(self, masses: Floats) -> Floats:
        """For each mass, the highest log density that this share of the weight reaches."""
        weights = self.index.weights
        usable = (weights > 0) & np.isfinite(self.log_density)
        if not usable.any():
            raise ValueError("The density is zero at every row. Check the estimator in density=.")
        order = np.argsort(self.log_density[usable])[::-1]
        falling, cumulative = self.log_density[usable][order], weights[usable][order].cumsum()
        ranks = np.searchsorted(cumulative, masses * weights.sum() * (1 - TIE))
        return np.asarray(falling.take(ranks, mode="clip"))

    def thinned(self, n_points: int) -> "LevelSets":
        """The same density on at most `n_points` of the present points, which share the weight."""
        index, origin = thin(self.index, n_points)
        if index is self.index:
            return self
        index = index.weighted(index.weights * (self.index.weights.sum() / index.weights.sum()))
        return LevelSets(index, self.log_density[origin], Spacing.measure(index), self.schedule)

    def cut(self, log_threshold: float) -> LevelSet:
        """Steps 1 and 2 of the procedure. Clusters are numbered by falling weight."""
        index, weights = self.index, self.index.weights
        inside = np.flatnonzero((self.log_density >= log_threshold - TIE) & (weights > 0))
        log_density = self.log_density[inside]
        log_lowest = float(log_density.min()) if len(inside) else log_threshold
        rules = self.schedule.rules(index, self.spacing, self.log_density, log_lowest)
        measure, cluster = np.zeros(len(index)), np.full(len(index), -1, dtype=np.int32)
        row_measure = np.exp(np.minimum(rules.log_unit - log_density, 0))
        measure[inside] = weights[inside] * np.maximum(row_measure, rules.min_row_measure)
        if len(inside):
            inside = inside[_unclipped(index.weighted(measure), rules, inside.astype(np.int32))]
        if len(inside):
            kept = np.zeros(len(index))
            kept[inside] = 1
            component = index.weighted(kept).components(rules.link_radius)[inside]
            large = np.bincount(component, measure[inside]) >= rules.min_measure * (1 - TIE)
            sizes = np.bincount(component, weights[inside])
            large &= sizes >= rules.min_weight
            by_size = np.argsort(-sizes, kind="stable")
            number = np.full(len(large), -1, dtype=np.int32)
            number[by_size[large[by_size]]] = np.arange(large.sum())
            cluster[inside] = number[component]
        return LevelSet(index, log_threshold, rules, measure, cluster)


def _unclipped(measured: Index, rules: Rules, queries: Rows | Ids) -> Bools:
    if rules.min_local_measure == 0:
        return np.ones(len(queries), dtype=bool)
    return measured.holds(rules.clip_radius, rules.min_local_measure * (1 + TIE), queries)
