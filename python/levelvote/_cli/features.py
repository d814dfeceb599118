"""The feature columns of a batch as rows of numbers, or an error that names the cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from levelvote._cli import cells
from levelvote._cli.table import Table, folded
from levelvote._typing import Bools, Floats

_TOTALS = ("total", "totals", "total:", "grand total", "sum", "mean", "average")
_SKIP = "pass --skip-bad-rows to leave such rows unclassified"


@dataclass(frozen=True)
class Features:
    """The columns `names` of a `table`, as the points of a `metric`."""

    table: Table
    names: Sequence[str]
    metric: str
    skip_bad_rows: bool

    def read(self, batch: pa.RecordBatch, start: int) -> tuple[Floats, Bools]:
        """The numbers of the batch that begins at row `start`, and which rows can be used."""
        comma = self.table.dialect.decimal_comma
        rows = np.column_stack([cells.numbers(batch[name], comma) for name in self.names])
        finite = np.isfinite(rows)
        usable = np.asarray(finite.all(axis=1))
        if not self.skip_bad_rows and not usable.all():
            row = int(usable.argmin())
            if start + row == 0 and self.table.is_sheet and not finite[0].any() and finite.any():
                raise ValueError(
                    f"{self.table.where(0)} holds no numbers, and looks like a second header "
                    "line. Delete it, or pass its number as --header-line if it names the columns."
                )
            name = self.names[int(finite[row].argmin())]
            raise ValueError(
                f'{self.table.where(start + row)}, column "{name}": '
                + self._complaint(batch[name].slice(row, 1), start + row)
            )
        for bad, cause in self._faults(batch, rows):
            if not self.skip_bad_rows and bad.any():
                where = self.table.where(start + int(bad.argmax()))
                raise ValueError(f"{where} {cause}. Delete or correct it, or {_SKIP}.")
            usable &= ~bad
        return rows, usable

    def _faults(self, batch: pa.RecordBatch, rows: Floats) -> list[tuple[Bools, str]]:
        faults = []
        if self.metric == "cosine":
            faults.append((np.asarray(~rows.any(axis=1)), "is all zeros, so it has no direction"))
        if self.metric == "haversine":
            beyond = f'has a latitude beyond 90 degrees in column "{self.names[0]}"'
            faults.append((np.abs(rows[:, 0]) > 90, beyond))
        if self.table.is_sheet and _ends_in_totals(batch, rows):
            faults.append((np.arange(len(rows)) == len(rows) - 1, "looks like a row of totals"))
        return faults

    def _complaint(self, cell: pa.Array, row: int) -> str:
        text = "" if cell[0].as_py() is None else str(cell[0].as_py()).strip()
        comma = self.table.dialect.decimal_comma
        if self.table.is_sheet and np.isfinite(cells.numbers(cell, not comma)[0]):
            mark, option = (
                ("point", "--no-decimal-comma") if comma else ("comma", "--decimal-comma")
            )
            return (
                f'"{text}" has a {mark}. If that is the decimal mark, pass {option}; if it '
                "separates thousands, export the numbers without it."
            )
        problem = f'"{text}" is not a plain, finite number' if text else "the cell is empty"
        advice = self.table.advice * (row < 3)
        return f"{problem}. Correct it, leave the column out with --ignore, or {_SKIP}.{advice}"


def _ends_in_totals(batch: pa.RecordBatch, rows: Floats) -> bool:
    """Whether the last row is the sum of the others, or alone in being named so."""
    if len(rows) < 5:
        return False
    with np.errstate(all="ignore"):
        sums = np.nansum(rows[:-1], axis=0)
        if np.count_nonzero(sums) > 1 and np.allclose(rows[-1], sums, rtol=1e-3, atol=0):
            return True
    first = batch.column(0)
    title = first[-1].as_py()
    return (
        isinstance(title, str)
        and folded(title) in _TOTALS
        and first.index(title).as_py() == len(first) - 1
    )
