"""CSV and its relatives. Each cell stays text.

Arrow reads regular lines at full speed. Python's `csv` reads the first lines, and takes over
where Arrow stops: it can fill a short line, and knows the number of a faulty one.
"""

import codecs
import csv
import gzip
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from levelvote._cli.layout import HEAD, NO_SEPARATOR, find_separator, header_position, split
from levelvote._cli.options import Dialect
from levelvote._cli.table import Table, batch_rows
from levelvote._cli.terminal import counted

_BLOCK = 2**22


class DelimitedTable(Table):
    """A text file. Its `dialect` has the separator and the encoding that were found."""

    is_text = True
    place_word = "line"
    advice = " If the table was misread, see --header-line and --separator."

    def __init__(self, path: Path, dialect: Dialect) -> None:
        csv.field_size_limit(2**31 - 1)
        self.path, self._encoding = path, _codec(dialect.encoding or "utf-8")
        self._above = max((dialect.header_line or 0) - 1, 0)  # the lines before the next record
        with self._open() as file:
            head = list(islice(file, self._above, self._above + HEAD))
        self._separator = dialect.separator or find_separator(path, head, dialect)
        self._spaced = self._separator == " " or any(f'{self._separator} "' in x for x in head[:1])
        self._check_quotes()
        records = list(islice(self._records(), HEAD))
        lines = [cells for _, cells in records]
        position = header_position(lines) if lines and dialect.header_line is None else 0
        self.is_anonymous = dialect.header_line == 0
        if len(lines) <= position + (not self.is_anonymous):
            raise self.no_rows()
        header = [""] * max(map(len, lines)) if self.is_anonymous else lines[position]
        self._header_line = records[position][0]
        self._above = records[position + (not self.is_anonymous)][0] - 1
        with path.open("rb") as raw:  # a spreadsheet that wrote the mark needs it back
            encoding = "utf-8-sig" if raw.read(3) == codecs.BOM_UTF8 else self._encoding
        separator = "," if self._separator == NO_SEPARATOR else self._separator
        super().__init__(path, header, replace(dialect, encoding=encoding, separator=separator))
        if position:
            self.notes.append(f"Skipped {counted(position, 'line')} above the header.")

    def batches(self) -> Iterator[pa.RecordBatch]:
        n_read = 0
        if not self._spaced:
            with suppress(pa.ArrowInvalid):
                for batch in filter(len, map(_without_blank_rows, self._regular_batches())):
                    n_read += len(batch)
                    yield batch
                return
        records = (self._padded(*record) for record in islice(self._records(), n_read, None))
        while rows := list(islice(records, batch_rows(len(self.names)))):
            columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
            yield pa.record_batch(columns, self.names)

    def places(self, rows: Sequence[int]) -> list[int]:
        wanted, records = set(rows), islice(self._records(), max(rows, default=-1) + 1)
        lines = {row: line for row, (line, _) in enumerate(records) if row in wanted}
        return [lines.get(row, self._header_line) for row in rows]

    def _regular_batches(self) -> pa.RecordBatchReader:
        return pyarrow.csv.open_csv(
            pa.input_stream(self.path.absolute(), "gzip" if _is_packed(self.path) else None),
            pyarrow.csv.ReadOptions(
                skip_rows=self._above,
                column_names=self.names,
                block_size=_BLOCK,
                encoding=self._encoding,
            ),
            pyarrow.csv.ParseOptions(delimiter=self._separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(self.names, pa.string())),
        )

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The first line and the cells of each record that holds a value."""
        with self._open() as file:
            above = self._above
            reader = split(islice(file, above, None), self._separator, self._spaced, strict=True)
            line = above + 1
            try:
                for cells in reader:
                    if "".join(cells).strip():
                        yield line, cells
                    line = above + reader.line_num + 1
            except csv.Error as error:
                raise ValueError(
                    f'{self.path}, line {line}: a cell opens with " and does not end with it. '
                    'Close it, and write "" for each quote inside.'
                ) from error

    def _padded(self, line: int, cells: list[str]) -> list[str]:
        width = len(self.names)
        if "".join(cells[width:]).strip():
            raise ValueError(
                f"{self.path}, line {line} has more cells than the header. Name every column, "
                f"and quote the cells that hold {self._separator!r}.{self.advice}"
            )
        return cells[:width] + [""] * (width - len(cells))

    def _check_quotes(self) -> None:
        """Arrow would silently take all lines after a quote that is never closed for one cell."""
        with self._open() as file:
            if any('"' in block for block in iter(lambda: file.read(_BLOCK), "")):
                for _ in self._records():
                    pass

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        encoding = "utf-8-sig" if self._encoding == "utf-8" else self._encoding
        opener = gzip.open if _is_packed(self.path) else open
        try:
            with opener(self.path, "rt", encoding=encoding, newline="") as file:
                yield file
        except UnicodeError as error:
            raise ValueError(
                f"{self.path} is not {self._encoding} text. Name its encoding, as in "
                "--encoding cp1252 or --encoding utf-16."
            ) from error
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(
                f"{self.path} is not a whole gzip file ({error}). Copy it again."
            ) from error


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError as error:
        raise ValueError(f"--encoding {encoding} is unknown. Try cp1252 or utf-16.") from error
    return codecs.lookup(encoding).name


def _without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    filled = np.zeros(len(batch), dtype=bool)
    for column in batch.columns:
        filled |= pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy() > 0
        if filled.all():
            return batch
    return batch.filter(filled)
