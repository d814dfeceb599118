"""From a table of any columns to finite numbers. `scaling` then weighs them."""

import zlib
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from levelvote._data.projection import SparseProjection
from levelvote._data.table import NUMBER, Categories, Column, Table
from levelvote._runtime.record import Record, cached
from levelvote._typing import Bools, Floats, Ids, Rows

_MAX_WIDTH = 32  # columns for one category
_HASHED_WIDTH = 16
_FEW_COLUMNS, _MAX_DENSE_COLUMNS, _MAX_DENSE_CELLS = 256, 2048, 2**25


class Layout(NamedTuple):
    """For each encoded column: its input column, and "number", "flag", "one-hot" or "vector"."""

    source: Ids
    kind: NDArray[np.str_]

    @property
    def firsts(self) -> NDArray[np.intp]:
        """The first encoded column of each input column."""
        return np.unique(self.source, return_index=True)[1]

    @property
    def is_given(self) -> Bools:
        """False for the flags that mark blanks."""
        return np.asarray((self.kind != "flag") | np.isin(np.arange(len(self.kind)), self.firsts))


class Encoding(Record):
    """The numbers come first, with `fills` for their blanks; then a flag for each of the `flagged`
    ones, which had blanks in the fit; then the columns of each category's `levels`.

    The levels are the most frequent first. Any other level is all zeros. A wide sparse matrix is
    replaced by its `projection`.
    """

    columns: tuple[Column, ...]
    fills: Floats
    flagged: Ids
    levels: tuple[NDArray[np.object_], ...]
    projection: SparseProjection | None

    @classmethod
    def fit(cls, table: Table, weights: Floats | None, metric: str) -> Self:
        """Nothing depends on the order of the rows, and weights count as repeats."""
        numbers, (n_rows, width) = table.numbers, table.shape
        if sparse.issparse(numbers):
            fits = width <= _MAX_DENSE_COLUMNS and n_rows * width <= _MAX_DENSE_CELLS
            if width > _FEW_COLUMNS and not fits:
                projection = SparseProjection.fit(numbers, weights, unit=metric == "cosine")
                return cls((), np.empty(0), np.empty(0, np.int32), (), projection)
            numbers = numbers.toarray()
        columns = table.columns or (NUMBER,) * width
        blank = np.isnan(numbers)[slice(None) if weights is None else weights > 0]
        partly = np.flatnonzero(blank.any(axis=0) & ~blank.all(axis=0))
        # A blank vector is blank in all of its numbers, and gets one flag.
        flagged = partly[np.unique(_sources(columns)[partly], return_index=True)[1]]
        fills = np.array([_median(column, weights) for column in numbers.T], dtype=np.float64)
        levels = tuple(_frequent_levels(one, weights) for one in table.categories)
        if not numbers.shape[1] and not any(map(len, levels)):
            raise ValueError(
                "X holds only text that never repeats, so no two rows are alike. Add other "
                "columns, or embed the text with levelvote.text.TextEmbedder."
            )
        return cls(columns, fills, flagged.astype(np.int32), levels, None)

    def transform(self, table: Table) -> Rows:
        """The table's rows as numbers."""
        if self.projection is not None:
            return self.projection.transform(sparse.csr_array(table.numbers))
        numbers = table.numbers.toarray() if sparse.issparse(table.numbers) else table.numbers
        width, blank = numbers.shape[1], np.isnan(numbers)
        dtype = numbers.dtype if width else np.float32
        rows: Rows = np.zeros((len(numbers), len(self.layout.source)), dtype)
        rows[:, :width] = numbers
        np.copyto(rows[:, :width], self.fills, where=blank, casting="same_kind")
        rows[:, width : width + len(self.flagged)] = blank[:, self.flagged]
        start = width + len(self.flagged)
        for (position, basis), (levels, codes) in zip(self._bases, table.categories, strict=True):
            known = np.array([position.get(level, -1) for level in levels], dtype=np.int32)
            rows[:, start : start + basis.shape[1]] = basis[known[codes]]
            start += basis.shape[1]
        return rows

    @cached
    def layout(self) -> Layout:
        """What each encoded column is."""
        if self.projection is not None:
            return Layout(
                np.zeros(width := self.projection.width, np.int32), np.full(width, "vector")
            )
        numeric = _sources(self.columns)
        kinds = np.array([{"boolean": "flag"}.get(kind, kind) for kind, _ in self.columns])
        one_hots = np.repeat(
            np.flatnonzero(kinds == "category"), [b.shape[1] for _, b in self._bases]
        )
        source = np.concatenate([numeric, numeric[self.flagged], one_hots]).astype(np.int32)
        kind = [*kinds[numeric], *["flag"] * len(self.flagged), *["one-hot"] * len(one_hots)]
        return Layout(source, np.array(kind))

    @cached
    def _bases(self) -> list[tuple[dict[str, int], NDArray[np.float32]]]:
        """For each category, each level's position, and its row there. The last row is zeros."""
        return [({name: at for at, name in enumerate(own)}, _basis(own)) for own in self.levels]


def _sources(columns: tuple[Column, ...]) -> Ids:
    return np.repeat(np.arange(len(columns), dtype=np.int32), [width for _, width in columns])


def _median(column: Rows, weights: Floats | None) -> float:
    known = ~np.isnan(column) if weights is None else ~np.isnan(column) & (weights > 0)
    if not known.any():
        return 0.0
    weights = None if weights is None else weights[known]
    return float(np.quantile(column[known], 0.5, weights=weights, method="inverted_cdf"))


def _frequent_levels(column: Categories, weights: Floats | None) -> NDArray[np.object_]:
    counts = np.bincount(column.codes, weights, len(column.levels))
    # Among many levels, one that is seen once is an id, and says nothing about another row.
    least = 1 if np.count_nonzero(counts) > _MAX_WIDTH else 0
    return column.levels[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > least)]]


def _basis(levels: NDArray[np.object_]) -> NDArray[np.float32]:
    """One-hot rows. Where the levels are many, the rarer ones share some columns, as rows of
    hashed signs that are as long and nearly as far apart (Weinberger et al., 2009)."""
    if len(levels) <= _MAX_WIDTH:
        return np.eye(len(levels) + 1, max(len(levels), 1), dtype=np.float32) * (len(levels) > 0)
    n_own = _MAX_WIDTH - _HASHED_WIDTH
    hashes = np.array([zlib.crc32(level.encode(errors="replace")) for level in levels[n_own:]])
    # A checksum's bits are linear in the text, and the middle bits of this product are not.
    bits = (hashes[:, None] * 0x7FEB352D) >> np.arange(24, 24 + _HASHED_WIDTH) & 1
    basis = np.zeros((len(levels) + 1, _MAX_WIDTH), dtype=np.float32)
    basis[:n_own, :n_own] = np.eye(n_own)
    basis[n_own:-1, n_own:] = (2 * bits - 1) / np.sqrt(_HASHED_WIDTH)
    return basis
