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
from itertools import islice, takewhile
from pathlib import Path
from statistics import mode
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from levelvote._cli.layout import (
    HEAD,
    NO_SEPARATOR,
    count_comments,
    find_separator,
    has_row_names,
    header_position,
    split,
)
from levelvote._cli.options import Dialect
from levelvote._cli.table import EXPORT, Table, batch_rows
from levelvote._cli.terminal import counted

_BLOCK = 2**22


class _OpenQuoteError(ValueError):
    """A quoted cell does not end as it should."""


class DelimitedTable(Table):
    """A text file. Its `dialect` has the separator and the encoding that were found."""

    is_text = is_sheet = True
    place_word = "line"
    advice = " If the table was misread, see --header-line and --separator."

    def __init__(self, path: Path, dialect: Dialect) -> None:
        csv.field_size_limit(2**31 - 1)
        self.path, self._encoding = path, _codec(dialect.encoding or "utf-8")
        self._above = max((dialect.header_line or 0) - 1, 0)  # the lines before the next record
        with self._open() as file:
            marked = list(takewhile(_is_comment, file)) if dialect.header_line is None else []
        head = self._lines(self._above + len(marked)) or marked[:HEAD]
        if head and 3 * head[0].count("\0") > len(head[0]):
            raise self._wrong_encoding()
        self._separator = dialect.separator or find_separator(path, head, dialect)
        self._above += count_comments(marked, head, self._separator)
        self._spaced = any(f'{self._separator} "' in line for line in head[:1])
        self._rules: dict[str, Any] = {}
        self._n_lines, self._has_quotes, self._is_dense = 0, False, False
        merged = self._find_quoting(head)
        records = list(islice(self._records(), HEAD))
        lines = [cells for _, cells in records]
        position = header_position(lines) if lines and dialect.header_line is None else 0
        self.is_anonymous = dialect.header_line == 0
        first = position + (not self.is_anonymous)
        if len(lines) <= first:
            raise self.no_rows()
        header = [""] * max(map(len, lines)) if self.is_anonymous else lines[position]
        self._header_line, self._above = records[position][0], records[first][0] - 1
        # A last column that is all blank comes of a separator at the end of each line.
        if has_row_names(header, lines[first:]) and any(row[-1] for _, row in self._records()):
            header = ["", *header]
        with path.open("rb") as raw:  # a spreadsheet that wrote the mark needs it back
            encoding = "utf-8-sig" if raw.read(3) == codecs.BOM_UTF8 else self._encoding
        separator = "," if self._separator == NO_SEPARATOR else self._separator
        super().__init__(path, header, replace(dialect, encoding=encoding, separator=separator))
        if merged:
            self.notes.append(
                f"Quotes make one row of line {merged} of {path} and the next, though each looks "
                'like a row. If they are, write "" for each quote, within quotes.'
            )
        if self._header_line > 1 and dialect.header_line is None:
            self.notes.append(f"Skipped {counted(self._header_line - 1, 'line')} above the header.")

    def batches(self, at_once: bool = False) -> Iterator[pa.RecordBatch]:
        n_read = 0
        if not self._spaced:
            with suppress(pa.ArrowInvalid):
                for batch in filter(len, map(_without_blank_rows, self._regular_batches(at_once))):
                    n_read += len(batch)
                    yield batch
                self._is_dense = self._above + n_read == self._n_lines  # a line for each row
                return
        records = (self._padded(*record) for record in islice(self._records(), n_read, None))
        while rows := list(islice(records, batch_rows(len(self.names)))):
            columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
            yield pa.record_batch(columns, self.names)

    def places(self, rows: Sequence[int]) -> list[int]:
        if self._is_dense:
            return [self._above + 1 + row if row >= 0 else self._header_line for row in rows]
        wanted, records = set(rows), islice(self._records(), max(rows, default=-1) + 1)
        lines = {row: line for row, (line, _) in enumerate(records) if row in wanted}
        return [lines.get(row, self._header_line) for row in rows]

    def every_line(self) -> list[str]:
        """The lines of a file of one column, with the header and the blank ones."""
        with self._open() as file:
            return ["".join(cells) for cells in split(file, NO_SEPARATOR, False, **self._rules)]

    def _regular_batches(self, at_once: bool) -> pa.RecordBatchReader:
        read = pyarrow.csv.read_csv if at_once else pyarrow.csv.open_csv  # on all cores, or on one
        rows = read(
            pa.input_stream(self.path.absolute(), "gzip" if _is_packed(self.path) else None),
            pyarrow.csv.ReadOptions(
                skip_rows=self._above,
                column_names=self.names,
                block_size=_BLOCK,
                encoding=self._encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                quote_char=False if "quoting" in self._rules else '"',
                escape_char=self._rules.get("escapechar", False),
                newlines_in_values=self._has_quotes,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(self.names, pa.string())),
        )
        return rows.to_reader() if at_once else rows

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The first line and the cells of each record that holds a value."""
        with self._open() as file:
            above = self._above
            text, spaced = islice(file, above, None), self._spaced or self._separator == " "
            reader = split(text, self._separator, spaced, strict=True, **self._rules)
            line = above + 1
            try:
                for cells in reader:
                    if "".join(cells).strip():
                        yield line, cells
                    line = above + reader.line_num + 1
            except csv.Error as error:
                raise _OpenQuoteError(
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

    def _find_quoting(self, head: Sequence[str]) -> int | None:
        """Choose the first rules for quotes under which the whole file reads.

        Arrow checks nothing: it would take all lines after a quote that is never closed for a cell.
        Returns the first line, if any, at which quotes seem to join rows all the same.
        """
        escaped, block = False, ""
        with self._open() as file:
            for block in iter(lambda: file.read(_BLOCK), ""):
                self._n_lines += block.count("\n")
                if '"' in block:
                    self._has_quotes, escaped = True, escaped or '\\"' in block
        self._n_lines += not block.endswith("\n")
        if not self._has_quotes or not head:
            return None
        may_be_plain = self._separator in ("\t", NO_SEPARATOR) and '"' not in head[0]
        n_marks, errors = mode(line.count(self._separator) for line in head), []
        judged = n_marks > (0 if may_be_plain else 2)  # sentences hold a few commas too
        for self._rules in [{}, {"escapechar": "\\"}][: 1 + escaped]:  # R writes \" for a quote
            try:
                merged = [
                    line
                    for line, cells in self._records()
                    if judged and _merges(cells, self._separator, n_marks)
                ]
                if not (merged and may_be_plain):
                    return next(iter(merged), None)
            except _OpenQuoteError as error:
                errors.append(error)
        if not may_be_plain:
            raise errors[0]
        self._rules = {"quoting": csv.QUOTE_NONE}
        return None

    def _lines(self, start: int) -> list[str]:
        with self._open() as file:
            return list(islice(file, start, start + HEAD))

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        encoding = "utf-8-sig" if self._encoding == "utf-8" else self._encoding
        opener = gzip.open if _is_packed(self.path) else open
        try:
            with opener(self.path, "rt", encoding=encoding, newline="") as file:
                yield file
        except UnicodeError as error:
            raise self._wrong_encoding() from error
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(
                f"{self.path} is not a whole gzip file ({error}). Copy it again."
            ) from error

    def _wrong_encoding(self) -> ValueError:
        return ValueError(
            f"{self.path} is not {self._encoding} text. Name its encoding, as in --encoding cp1252 "
            f"or --encoding utf-16. If it is no text at all, {EXPORT}"
        )


def _merges(cells: Sequence[str], separator: str, n_marks: int) -> bool:
    """Whether quotes joined cells of lines that have their `n_marks` separators without them."""
    text = separator.join(cells)
    if text.count(separator) < len(cells):
        return False
    counts = [line.count(separator) for line in text.split("\n") if line.strip()]
    is_whole = 2 * counts.count(n_marks) > len(counts)
    return is_whole and (len(counts) > 1 or len(cells) <= n_marks)


def _is_comment(line: str) -> bool:
    return line.startswith("#") or line.isspace()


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
