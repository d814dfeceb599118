"""CSV and its relatives. DuckDB splits the cells, and each stays text."""

import codecs
import csv
import glob
import gzip
import re
import shutil
import uuid
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from levelvote._cli.settings import Dialect
from levelvote._cli.table import Table, batch_rows
from levelvote._cli.terminal import counted
from levelvote._typing import Bools

_OPTIONS: dict[str, object] = {
    "header": False,
    "all_varchar": True,
    "quote": '"',
    "escape": '"',
    "comment": "",
    "hive_partitioning": False,
    "compression": "none",
    "parallel": False,
    "strict_mode": False,  # for mixed line ends; we check quotes and lengths, to name the line
    "buffer_size": 2**22,
    # Only the cells that a short line lacks are null: no cell without quotes is a line break.
    "null_padding": True,
    "nullstr": "\n",
    "allow_quoted_nulls": False,
}
_LINES_TO_HEADER = 200
_MAX_CELL = 2**21
_SPARE = 2  # columns to catch the cells of a line that is too long


def connect() -> duckdb.DuckDBPyConnection:
    """A database that loads no extension, so it cannot reach a network, and leaves no files."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
            "threads": 1,
        }
    )
    return database.execute("SET enable_progress_bar = false")


class DelimitedTable(Table):
    """A text file. Its `dialect` has the separator and the encoding that were found."""

    is_text = True
    place_word = "line"
    advice = " If the table was misread, see --header-line and --separator."

    def __init__(self, path: Path, dialect: Dialect, scratch: Path) -> None:
        self.path = path
        self._text, encoding = _as_utf8(path, dialect.encoding, scratch)
        self._skipped_lines = max((dialect.header_line or 0) - 1, 0)
        self._separator, self._width = self._sniff(dialect)
        self._check_quotes()
        with closing(self._records(_LINES_TO_HEADER)) as records:
            top = next(records, None)
        if top is None:
            raise self.no_rows()
        lines = list(zip(*(column.to_pylist() for column in top.columns), strict=True))
        position = _header_position(lines) if dialect.header_line is None else 0
        header, self._above = (
            [cell for cell in lines[position][: self._width] if cell is not None],
            position + 1,
        )
        if dialect.header_line == 0:
            header, self._above, self.is_anonymous = [""] * self._width, 0, True
        if any(lines[position][self._width :]):
            raise self._unreadable("its columns were not found")
        if len(lines) == self._above:
            raise self.no_rows()
        if self._separator == "," and dialect.separator is None:
            self._refuse_rival_separator(lines[position:])
        found = replace(dialect, encoding=encoding, separator=self._separator)
        super().__init__(path, header, found)
        if self.is_anonymous:
            self.header = self.names
        if position:
            self.notes.append(f"Skipped {counted(position, 'line')} above the header.")

    def batches(self) -> Iterator[pa.RecordBatch]:
        start, above, width = 0, self._above, len(self.names)
        for records in self._records(batch_rows(self._width)):
            batch, above = records.slice(above), 0
            surplus = _filled(batch.select(range(width, batch.num_columns)))
            if surplus.any():
                raise ValueError(
                    f"{self.where(start + int(surplus.argmax()))} has more cells than the header. "
                    f"Name every column, and quote the cells that hold {self._separator!r}."
                    f"{self.advice}"
                )
            start += len(batch)
            yield batch.select(range(width)).rename_columns(self.names)

    def places(self, rows: Sequence[int]) -> list[int]:
        lines, n_passed = {}, -self._above
        with self._counting_reader() as reader:
            records = filter(str.strip, map("".join, reader))
            for row in sorted(set(rows)):
                breaks = re.findall(r"\r\n?|\n", next(islice(records, row - n_passed, None)))
                lines[row], n_passed = self._skipped_lines + reader.line_num - len(breaks), row + 1
        return [lines[row] for row in rows]

    @contextmanager
    def _counting_reader(self) -> Iterator[Any]:
        """Python's reader, because DuckDB counts no blank lines or breaks within cells."""
        csv.field_size_limit(_MAX_CELL)
        with self._text.open(encoding="utf-8-sig", newline="") as file:
            text = islice(file, self._skipped_lines, None)
            try:
                yield csv.reader(
                    text, delimiter=self._separator, skipinitialspace=True, strict=True
                )
            except UnicodeError as error:
                raise _wrong_encoding(str(self.path), "utf-8") from error

    def _check_quotes(self) -> None:
        """DuckDB would silently drop all rows after a quote that is never closed."""
        with self._text.open("rb") as file:
            if not any(b'"' in block for block in iter(lambda: file.read(2**20), b"")):
                return
        with self._counting_reader() as reader:
            n_good = 0
            try:
                for _ in reader:
                    n_good = reader.line_num
            except csv.Error as error:
                raise ValueError(
                    f'{self.path}, line {self._skipped_lines + n_good + 1}: a cell opens with " '
                    'and does not end with it. Close it, and write "" for each quote inside.'
                ) from error

    def _refuse_rival_separator(self, lines: Sequence[Sequence[str | None]]) -> None:
        """Lines such as "width, mm;mass, g" and "1,5;2,5" split as evenly at their commas."""
        for rival, name in ((";", '";"'), ("\t", "tab")):
            if all(any(cell and rival in cell for cell in line) for line in lines):
                raise ValueError(
                    f"{self.path} may be separated by {name} or by commas. Pass --separator "
                    f'{name} or --separator ",".'
                )

    def _sniff(self, dialect: Dialect) -> tuple[str, int]:
        """The separator, and the most cells in a line."""
        attempts: list[dict[str, object]] = [{"strict_mode": True}, {}]  # lax rules guess worse
        if dialect.separator:
            attempts = [{"delim": dialect.separator}]
        elif dialect.decimal_comma:
            attempts.insert(0, {"delim": ";"})
        for options in attempts:
            # What makes the sniffer fail, the reader will report with its line.
            with (
                suppress(ValueError),
                self._call("sniff_csv", sample_size=2048, **options) as found,
            ):
                separator, width = found.select("Delimiter, len(Columns)").fetchall()[0]
                if width > 1:
                    return separator, width
        return dialect.separator or ",", 1

    def _records(self, size: int) -> Generator[pa.RecordBatch, None, None]:
        """The lines that hold any value."""
        columns = {f"c{position}": "VARCHAR" for position in range(self._width + _SPARE)}
        with self._call(
            "read_csv", auto_detect=False, delim=self._separator, columns=columns
        ) as text:
            for batch in text.to_arrow_reader(size):
                filled = _filled(batch)
                if filled.any():
                    yield batch if filled.all() else batch.filter(filled)

    @contextmanager
    def _call(self, function: str, **options: object) -> Iterator[duckdb.DuckDBPyRelation]:
        """One of DuckDB's readers on the file."""
        options = _OPTIONS | options
        if self._skipped_lines:  # even a skip of 0 would keep the sniffer from looking past a title
            options["skip"] = self._skipped_lines
        path = glob.escape(str(self._text.absolute()))  # so it is neither a URL nor a pattern
        try:
            with connect() as database:
                if function == "read_csv":  # which would otherwise keep all that it has read
                    database.execute(f"SET memory_limit = '{64 + self._width // 8}MB'")
                # Variables, because a query with parameters is held in memory whole.
                for name, value in (options | {"path": path}).items():
                    database.execute(f'SET VARIABLE "{name}" = ?', [value])
                arguments = ", ".join(f"\"{name}\" = getvariable('{name}')" for name in options)
                yield database.sql(f"FROM {function}(getvariable('path'), {arguments})")
        except (duckdb.Error, OSError) as error:  # Arrow's stream turns the one into the other
            raise self._unreadable(str(error)) from error

    def _unreadable(self, report: str) -> ValueError:
        """DuckDB's report without its advice, which is about options of its own."""
        line = re.search(r"on Line: (\d+)", report)
        where = f"{self.path}, line {line[1]}" if line else str(self.path)
        if "Invalid unicode" in report:
            return _wrong_encoding(where, "utf-8")
        cause = report.partition("\n")[0]
        return ValueError(f"{where} cannot be read as a table ({cause}).{self.advice}")


def _filled(batch: pa.RecordBatch) -> Bools:
    """Which rows have a cell that is not blank."""
    filled = np.zeros(len(batch), dtype=bool)
    for column in batch.columns:
        lengths = pc.binary_length(pc.utf8_trim_whitespace(column))
        filled |= lengths.fill_null(0).to_numpy() > 0
        if filled.all():
            break
    return filled


def _header_position(lines: Sequence[Sequence[str | None]]) -> int:
    """The first line that fills most of the columns in use. Titles and notes fill few."""
    widths = [sum(bool(cell and cell.strip()) for cell in line) for line in lines]
    usual = sorted(widths)[len(widths) // 2]
    return next(position for position, width in enumerate(widths) if 2 * width > usual)


def _as_utf8(path: Path, encoding: str, scratch: Path) -> tuple[Path, str]:
    """The text as a plain UTF-8 file, and the encoding in which to answer it."""
    try:
        encoding = codecs.lookup(encoding).name
        "".encode(encoding)
    except LookupError as error:
        raise ValueError(f"--encoding {encoding} is unknown. Try cp1252 or utf-16.") from error
    compressed = path.suffix.lower() == ".gz"
    if encoding == "utf-8" and not compressed:
        with path.open("rb") as file:  # a spreadsheet that wrote the mark needs it back
            return path, "utf-8-sig" if file.read(3) == codecs.BOM_UTF8 else encoding
    copy = scratch / f"{uuid.uuid4().hex}.csv"
    try:
        with (
            (gzip.open if compressed else open)(path, "rt", encoding=encoding, newline="") as text,
            copy.open("w", encoding="utf-8", newline="") as target,
        ):
            shutil.copyfileobj(text, target)
    except UnicodeError as error:
        raise _wrong_encoding(str(path), encoding) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error}). Copy it again.") from error
    return copy, encoding


def _wrong_encoding(where: str, encoding: str) -> ValueError:
    return ValueError(
        f"{where} is not {encoding} text. Name its encoding, as in --encoding cp1252 or "
        "--encoding utf-16. Tables must be CSV, TSV, .parquet or .npy."
    )
