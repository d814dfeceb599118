"""The given labels, by row and by point."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from levelvote._data.labels import Classes
from levelvote._data.sample import Sample
from levelvote._runtime.record import Record, cached
from levelvote._typing import Floats, Ids


class LabelCounts(Record):
    """The weight of the labels: one entry for each group and class, sorted by group and then class.

    A group is a fitted point, or a cluster. `codes` run from 0 to `n_classes` - 1.
    """

    groups: Ids
    codes: Ids
    weights: Floats
    n_classes: int

    @classmethod
    def collect(cls, groups: Ids, codes: Ids, weights: Floats | None, n_classes: int) -> Self:
        """Merge the labels that have both a group and a class; -1 stands for neither."""
        cast = np.flatnonzero((codes >= 0) & (groups >= 0))
        pairs = groups[cast].astype(np.int64) * n_classes + codes[cast]
        pairs, entry = np.unique(pairs, return_inverse=True)
        totals = np.bincount(entry, None if weights is None else weights[cast], len(pairs))
        groups, codes = np.array(np.divmod(pairs, n_classes), dtype=np.int32)
        return cls(groups, codes, totals.astype(np.float64), n_classes)

    def find(self, groups: Ids, codes: Ids) -> NDArray[np.intp]:
        """The entry of each given group and class, which must have one."""
        own = self.groups.astype(np.int64) * self.n_classes + self.codes
        return np.searchsorted(own, groups.astype(np.int64) * self.n_classes + codes)

    def table(self, n_groups: int) -> Floats:
        """The weight of the labels, by group and class."""
        table = np.zeros((n_groups, self.n_classes))
        table[self.groups, self.codes] = self.weights
        return table


class Labels(Record):
    """The labeled `rows` of a `sample`, in order, and the `codes` of their `classes`."""

    sample: Sample
    classes: Classes
    rows: NDArray[np.intp]
    codes: Ids

    @classmethod
    def from_codes(cls, sample: Sample, classes: Classes, codes: Ids) -> Self:
        """From the code of every row, which is -1 on the unlabeled ones."""
        rows = np.flatnonzero(codes >= 0)
        return cls(sample, classes, rows, codes[rows])

    @cached
    def counts(self) -> LabelCounts:
        """The labels, merged by point."""
        points, weights = self.sample.point_of_row[self.rows], self.sample.row_weights
        weights = None if weights is None else weights[self.rows]
        return LabelCounts.collect(points, self.codes, weights, len(self.classes.names))

    @cached
    def entries(self) -> NDArray[np.intp]:
        """The entry of `counts` that holds each labeled row."""
        return self.counts.find(self.sample.point_of_row[self.rows], self.codes)

    def of_rows(self) -> Ids:
        """The code of every row; -1 on the unlabeled ones."""
        codes = np.full(len(self.sample.point_of_row), -1, dtype=np.int32)
        codes[self.rows] = self.codes
        return codes
