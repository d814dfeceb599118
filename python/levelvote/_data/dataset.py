"""The rows of a fit, from what the user passed to the points that are searched."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from levelvote._data.batches.batches import Batches, Grouping
from levelvote._data.checks import as_frame, as_rows, column_names, is_finite
from levelvote._data.encoding import Encoding
from levelvote._data.keys import Keys, index_keys
from levelvote._data.sample import Queries, Sample
from levelvote._data.scaling import Scale
from levelvote._data.space import Space
from levelvote._data.table import NUMBER, Column, Table, read_table
from levelvote._runtime.record import Record, cached
from levelvote._typing import Bools, Floats, Ids, Rows


class Origin(Record):
    """What is known of a table besides its values: the columns' `names` and its index's `keys`.

    Only a `mixed` table may hold more than finite numbers. `source` is for callers that read the
    rows from a file, and is saved with the model.
    """

    mixed: bool
    names: tuple[str, ...] | None
    keys: Keys | None
    source: Mapping[str, Any]

    @classmethod
    def of(cls, X: Any, *, mixed: bool) -> Self:
        """That of an array or a data frame."""
        return cls(mixed, column_names(X), index_keys(X), {})

    def read(self, X: Any, fitted: tuple[Column, ...] | None = None) -> Table:
        """`X` as a table, with the `fitted` kinds of columns if they are known."""
        return read_table(X, fitted) if self.mixed else Table(as_rows(X))

    def narrow(self, X: Any) -> Any:
        """The fitted columns of a frame, if those were picked out of a file's."""
        is_whole = self.source and self.names and set(self.names) <= set(column_names(X) or ())
        return as_frame(X).select(self.names).to_native() if is_whole else X


class Dataset(Record):
    """The `sample` of the rows, after their `encoding` (if they need one) and in their `space`.

    Rows of several `batches` are then aligned. `original` holds the rows as they came, unless the
    points are all that there is to know.
    """

    origin: Origin
    n_features: int
    original: Table | None
    encoding: Encoding | None
    space: Space
    batches: Batches | None
    sample: Sample

    @classmethod
    def fit(
        cls,
        origin: Origin,
        table: Table,
        weights: Floats | None,
        metric: str,
        scale: Scale,
        grouping: Grouping | None = None,
    ) -> Self:
        """Encode, scale and align the rows, and merge the equal ones."""
        encoding = None if _is_plain(table) else Encoding.fit(table, weights, metric)
        if encoding and metric == "haversine":
            as_rows(table.numbers)  # a blank has no place on the globe
        rows = table.numbers if encoding is None else encoding.transform(table)
        space = Space.fit(rows, weights, metric, scale, encoding.layout if encoding else None)
        points, batches = space.transform(rows), None
        if grouping is not None:
            space.refuse_to_move()
            batches = Batches.fit(grouping, points, weights)
            points = batches.align(points, space)
        sample = Sample.build(points, weights)
        original = None if space.is_identity and not encoding and points is rows else table
        if original and table.columns is None and not issparse(table.numbers):
            original = Table(table.numbers.copy())  # the caller may reuse its array
        return cls(origin, table.shape[1], original, encoding, space, batches, sample)

    def under(self, codes: Ids) -> Self:
        """With the batches aligned as these labels need; the same object if they are already."""
        if self.batches is None:
            return self
        table, weights = self.table(), self.sample.row_weights
        points = self.points_of(table)
        if (batches := self.batches.under(codes, points, weights)) is self.batches:
            return self
        sample = Sample.build(batches.align(points, self.space), weights)
        return replace(self, original=table, batches=batches, sample=sample)

    @property
    def n_rows(self) -> int:
        """How many rows were fitted."""
        return len(self.sample.point_of_row)

    @cached
    def columns(self) -> tuple[Column, ...]:
        """The kind of each input column."""
        known = self.original and self.original.columns
        return known or (NUMBER,) * self.n_features

    @property
    def divisors(self) -> Floats | None:
        """What each input column is divided by."""
        divisors, encoding = self.space.divisors, self.encoding
        return divisors if divisors is None or not encoding else divisors[encoding.layout.firsts]

    def table(self) -> Table:
        """The fitted rows as they came."""
        return self.original or Table(self.space.invert(self.sample.rows()))

    def read(self, X: Any) -> Table:
        """New rows, with the columns of the fit."""
        table = self.origin.read(self.origin.narrow(X), None if issparse(X) else self.columns)
        if issparse(X) and self.original and self.original.columns:
            raise ValueError(
                "X is sparse, but the fit had a frame. Pass the same kinds of columns."
            )
        if table.shape[1] != self.n_features:
            raise ValueError(f"X has {table.shape[1]} columns, but the fit had {self.n_features}.")
        return table

    def points_of(self, table: Table) -> Rows:
        """New rows in the space of the fitted points."""
        if self.encoding is None and _is_plain(table):
            return self.space.transform(table.numbers)
        if self.space.metric == "haversine":
            as_rows(table.numbers)
        return self.space.transform((self.encoding or self._fills).transform(table))

    def locate(self, table: Table) -> Queries:
        """New rows of no batch, as queries."""
        if self.batches is not None and self.batches.alignment.moved.any():
            raise ValueError(
                "The fitted batches differ, so an answer depends on the row's batch. Pass "
                "batch=, with the names of the fit or new ones."
            )
        return self.sample.locate(self.points_of(table))

    def new_blanks(self, table: Table) -> Bools | None:
        """The coordinates of new rows that are blank in a way that the fit never saw, if any."""
        if issparse(table.numbers) or is_finite(table.numbers):
            return None
        width, blank = table.numbers.shape[1], np.isnan(table.numbers)
        if self.encoding is not None:
            source = self.encoding.layout.source
            blank &= ~np.isin(source[:width], source[self.encoding.flagged])
        n_derived = self.sample.index.points.shape[1] - width
        return np.pad(blank, ((0, 0), (0, n_derived))) if blank.any() else None

    @cached
    def _fills(self) -> Encoding:
        """For blanks in new rows, where the fit had none."""
        return Encoding.fit(self.table(), self.sample.row_weights, self.space.metric)


def _is_plain(table: Table) -> bool:
    return table.columns is None and not issparse(table.numbers) and is_finite(table.numbers)
