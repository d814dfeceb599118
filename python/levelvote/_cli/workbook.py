"""Excel workbooks, in and out.

openpyxl reads them, because the faster readers turn a cell such as #DIV/0! into a blank.
"""

import math
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import datetime, time
from itertools import zip_longest
from pathlib import Path
from typing import Any

import openpyxl
import pyarrow as pa
from openpyxl.cell import WriteOnlyCell

from levelvote._cli import cells
from levelvote._cli.layout import HEAD, header_position
from levelvote._cli.options import Dialect
from levelvote._cli.table import MemoryTable, reading
from levelvote._cli.terminal import counted, listed

_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT, _MAX_WHOLE = 2**20 - 1, 2**14, 2**15 - 1, 10**15
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class WorkbookTable(MemoryTable):
    """One sheet. A column has a type if all its cells have that type, and is text otherwise."""

    is_sheet = True

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path = path
        sheet, sheets, lines = _read_sheet(path, dialect.sheet)
        self.advice = " If the table was misread, see --header-line."
        if len(sheets) > 1:
            self.advice += f' This is the sheet "{sheet}"; --sheet chooses from {listed(sheets)}.'
        texts = {n: [_text(cell, dialect) for cell in line] for n, line in enumerate(lines, 1)}
        numbers = [
            n for n in texts if n >= (dialect.header_line or 0) and "".join(texts[n]).strip()
        ]
        self.is_anonymous = dialect.header_line == 0
        search = numbers and dialect.header_line is None
        position = header_position([texts[n] for n in numbers[:HEAD]]) if search else 0
        self._numbers = numbers[position + (not self.is_anonymous) :]
        if not self._numbers:
            raise self.no_rows()
        self._header_line = numbers[position]
        header = [] if self.is_anonymous else texts[self._header_line]
        columns = zip_longest(header, *(lines[n - 1] for n in self._numbers))
        used = [(title or "", body) for title, *body in columns if title or set(body) != {None}]
        rows = pa.table([_column(body, dialect) for _, body in used], [title for title, _ in used])
        super().__init__(path, rows, dialect)
        if len(sheets) > 1:
            self.notes.append(f'Read the sheet "{sheet}" of {path} (see --sheet).')
        if position:
            self.notes.append(f"Skipped {counted(position, 'row')} above the header.")

    def places(self, rows: Sequence[int]) -> list[int]:
        return [self._numbers[row] if row >= 0 else self._header_line for row in rows]


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse a table that no sheet can hold."""
    if n_rows > _MAX_ROWS or n_columns > _MAX_COLUMNS:
        raise ValueError(
            f"A workbook holds at most {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns. "
            "Write a .csv or .parquet file instead."
        )


def write_workbook(path: Path, batches: Iterable[pa.RecordBatch], header: Sequence[str]) -> None:
    """Write one sheet, in which no text becomes a formula or a number."""
    book = openpyxl.Workbook(write_only=True)
    sheet, n_rows = book.create_sheet("levelvote"), 0
    with closing(sheet):
        sheet.append([_cell(sheet, title) for title in header])
        for batch in batches:
            n_rows += len(batch)
            check_size(n_rows, len(header))
            for row in zip(*map(_values, batch.columns), strict=True):
                sheet.append([_cell(sheet, value) for value in row])
    book.save(path)


def _read_sheet(path: Path, wanted: str | None) -> tuple[str, list[str], list[tuple[Any, ...]]]:
    """The name of a sheet, those of all visible sheets, and its rows."""
    with (
        path.open("rb") as file,
        warnings.catch_warnings(action="ignore"),  # about styles and the like
        reading(path, "workbook", Exception),  # bad XML can fail in any way
    ):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        names = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if (name := wanted or names[0]) in book:
            book[name].reset_dimensions()  # some programs state too few rows
            return name, names, list(book[name].values)
    raise ValueError(f'{path} has no sheet "{wanted}". Choose --sheet from {listed(names)}.')


def _text(cell: object, dialect: Dialect) -> str:
    if isinstance(cell, float) and dialect.decimal_comma:
        return str(cell).replace(".", ",")
    return "" if cell is None else str(cell)


def _column(body: Sequence[Any], dialect: Dialect) -> pa.Array:
    kinds = {type(cell) for cell in body if cell is not None}
    if kinds == {datetime} and all(cell is None or cell.time() == time() for cell in body):
        return pa.array(body).cast(pa.date32())
    exact = kinds <= {int, float} and all(abs(cell or 0) < 2**53 for cell in body)
    if exact or (len(kinds) == 1 and int not in kinds):
        return pa.array(body)
    return pa.array([_text(cell, dialect) for cell in body])


def _values(column: pa.Array) -> list[Any]:
    """The cells as Python values, or as text where a sheet has no such type."""
    column = cells.plain(column)
    if pa.types.is_timestamp(column.type) and not column.type.tz:
        column = column.cast(pa.timestamp("us"), safe=False)
    elif not (cells.is_numeric(column) or column.type in (pa.bool_(), pa.date32())):
        column = cells.texts(column)
    return list(column.to_pylist())


def _cell(sheet: Any, value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        value = "" if math.isnan(value) else str(value)
    if isinstance(value, int) and abs(value) >= _MAX_WHOLE:  # a sheet keeps 15 digits
        value = str(value)
    if not isinstance(value, str) or not value:
        return None if value == "" else value
    if len(value) > _MAX_TEXT:
        raise ValueError(
            f'A workbook holds at most {_MAX_TEXT:,} characters in a cell, and "{value[:20]}..." '
            "has more. Write a .csv or .parquet file instead."
        )
    cell = WriteOnlyCell(sheet, _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
    cell.data_type = "s"
    return cell
