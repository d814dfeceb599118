"""The features of some rows as the model takes them, or an error that names the cell."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from levelvote._cli import cells
from levelvote._cli.columns import BOOLEAN, CATEGORY, NUMBER, VECTOR
from levelvote._cli.table import Table, folded, in_threads
from levelvote._cli.vectors import VECTORS, Embedding
from levelvote._typing import Bools, Floats

_TOTALS = ("total", "totals", "total:", "grand total", "sum", "mean", "average")
_SKIP = "pass --skip-bad-rows to leave such rows unclassified"


@dataclass(frozen=True)
class Features:
    """Columns of a `table` with their `kinds`, and perhaps an `embedding` of its rows.

    The model knows them by the `titles`, or by position if there are none. It may need each cell
    to be filled, which is `complete`, and may know the `levels` of its categories.
    """

    table: Table
    kinds: Mapping[str, str]
    embedding: Embedding | None
    titles: Sequence[str] | None
    metric: str
    skip_bad_rows: bool
    complete: bool = False
    levels: Mapping[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> Sequence[str]:
        """The columns that are embedded."""
        return self.embedding.columns if self.embedding else ()

    @property
    def names(self) -> list[str]:
        """All columns that the model depends on."""
        return [*self.kinds, *self.text]

    def read(self, rows: pa.Table, start: int = 0) -> tuple[Any, Bools]:
        """Which of the rows from `start` on can be used, after those as a frame or an array."""
        usable = np.ones(len(rows), dtype=bool)
        columns, faults = {}, {}
        read = in_threads(lambda name: self._column(name, rows[name]), self.kinds)
        for (name, kind), found in zip(self.kinds.items(), read, strict=True):
            columns[name], faults[name] = found
            if self.complete and kind == NUMBER:
                faults[name] = np.isnan(columns[name]) | faults[name]
            usable &= ~faults[name]
        if not self.skip_bad_rows and not usable.all():
            raise self._refusal(rows, start, faults, int(usable.argmin()))
        if self.embedding:
            columns[VECTORS] = self.embedding.vectors(rows)
        for bad, cause in self._faults(rows, columns):
            if not self.skip_bad_rows and bad.any():
                where = self.table.where(start + int(bad.argmax()))
                raise ValueError(f"{where} {cause}. Delete or correct it, or {_SKIP}.")
            usable &= ~bad
        parts = list(columns.values())
        if self.titles is None:
            X = parts[0] if len(parts) == 1 and parts[0].ndim == 2 else np.column_stack(parts)
            return X if usable.all() else X[usable], usable
        frame = pa.table(list(map(_arrow, parts)), list(self.titles))
        return frame if usable.all() else frame.filter(usable), usable

    def _column(self, name: str, column: pa.ChunkedArray) -> tuple[Any, Bools]:
        """The column's values, and which of them cannot be read."""
        if self.kinds[name] == CATEGORY:
            return cells.categories(column, self.levels.get(name, ())), np.zeros(len(column), bool)
        return _READERS[self.kinds[name]](column, self.table.dialect.decimal_comma)

    def _faults(self, rows: pa.Table, columns: Mapping[str, Any]) -> list[tuple[Bools, str]]:
        faults, arrays = [], [part for part in columns.values() if isinstance(part, np.ndarray)]
        if self.embedding:
            finite = np.isfinite(columns[VECTORS]).all(axis=1)
            faults.append((~finite, f"has NaN or infinity in {self.embedding}"))
        if self.metric == "cosine" and len(arrays) == len(columns):
            filled = [part.reshape(len(rows), -1).any(axis=1) for part in arrays]
            faults.append((~np.any(filled, axis=0), "is all zeros, so it has no direction"))
        if self.metric == "haversine":
            beyond = f'has a latitude beyond 90 degrees in column "{self.names[0]}"'
            faults.append((np.abs(arrays[0]) > 90, beyond))
        if self.table.is_sheet and _ends_in_totals(rows, [a for a in arrays if a.ndim == 1]):
            faults.append((np.arange(len(rows)) == len(rows) - 1, "looks like a row of totals"))
        if self.table.is_sheet and self.table.names[0] not in self.names:
            faults.append((_footnotes(rows), "looks like a note below the table"))
        return faults

    def _refusal(
        self, rows: pa.Table, start: int, faults: Mapping[str, Bools], row: int
    ) -> ValueError:
        table, names = self.table, [name for name in faults if faults[name][row]]
        comma, cell = table.dialect.decimal_comma, rows[names[0]].slice(row, 1)
        place = f'{table.where(start + row)}, column "{names[0]}"'
        text, advice = cells.texts(cell)[0].as_py().strip(), table.advice * (start + row < 3)
        if table.is_sheet and np.isfinite(cells.numbers(cell, not comma)[0]):
            mark, option = (
                ("point", "--no-decimal-comma") if comma else ("comma", "--decimal-comma")
            )
            return ValueError(
                f'{place}: "{text}" has a {mark}. If that is the decimal mark, pass {option}; if '
                "it separates thousands, export the numbers without it."
            )
        if table.is_sheet and start + row == 0 and not faults[names[0]][1:2].any():
            numeric = (name for name, kind in self.kinds.items() if kind == NUMBER)
            if all(np.isnan(cells.numbers(rows[name][:1], comma)[0]) for name in numeric):
                return ValueError(
                    f'{place}: "{text}" looks like part of a second header. Delete that line, or '
                    "pass its number as --header-line if it names the columns."
                )
        expected = {BOOLEAN: "true or false", VECTOR: "a finite vector of the usual length"}
        wanted = expected.get(self.kinds[names[0]], "a plain, finite number")
        problem = f'"{text[:80]}" is not {wanted}' if text else "the cell is empty"
        return ValueError(
            f"{place}: {problem}. Correct it, leave the column out with --ignore, "
            f"or {_SKIP}.{advice}"
        )


def _numbers(column: pa.ChunkedArray, comma: bool | None) -> tuple[Any, Bools]:
    values = cells.numbers(column, comma)
    faults = np.isinf(values)
    if (gaps := np.isnan(values)).any():
        faults[gaps] = ~cells.are_missing(cells.plain(column).filter(gaps))
    return values.astype(np.float32) if column.type == pa.float32() else values, faults


def _booleans(column: pa.ChunkedArray, _: bool | None) -> tuple[pa.Array, Bools]:
    values = cells.booleans(plain := cells.plain(column))
    return values, np.asarray(values.is_null()) & ~cells.are_missing(plain)


def _vectors(column: pa.ChunkedArray, _: bool | None) -> tuple[Any, Bools]:
    values = cells.vectors(column)
    return values, ~np.isfinite(values).all(axis=1) & np.asarray(column.is_valid())


_READERS = {NUMBER: _numbers, BOOLEAN: _booleans, VECTOR: _vectors}


def _arrow(part: Any) -> pa.Array:
    if isinstance(part, np.ndarray) and part.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(pa.array(part.ravel()), part.shape[1])
    return part if isinstance(part, pa.Array) else pa.array(part)


def _footnotes(rows: pa.Table) -> Bools:
    """The last rows, as far as they hold nothing but some words in the first of many columns."""
    notes = np.zeros(len(rows), dtype=bool)
    for row in reversed(range(len(rows) * (rows.num_columns > 2))):
        first, *others = (cells.texts(column[row : row + 1])[0].as_py() for column in rows.columns)
        if any(others) or re.fullmatch(r"\S*\d\S*|", first):
            break
        notes[row] = True
    return notes


def _ends_in_totals(rows: pa.Table, numbers: Sequence[Floats]) -> bool:
    """Whether the last row is the sum of the others, or alone in being named so."""
    if len(rows) < 5 or not numbers:
        return False
    with np.errstate(all="ignore"):
        sums, last = np.array([(np.nansum(column[:-1]), column[-1]) for column in numbers]).T
        stated = ~np.isnan(last)
        if np.count_nonzero(sums[stated]) > 1 and np.allclose(last[stated], sums[stated], 1e-3, 0):
            return True
    first = rows.column(0)
    title = first[-1].as_py()
    named = isinstance(title, str) and folded(title) in _TOTALS
    return named and first.index(title).as_py() == len(first) - 1
