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
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from levelvote._cli.settings import Dialect
from levelvote._cli.table import Table, batch_rows
from levelvote._cli.terminal import counted
from levelvote._typing import Bools

# Short lines are padded with nulls. An empty cell is "", as no bare cell can equal `nullstr`.
_OPTIONS = """header = false, quote = '"', escape = '"', comment = '', null_padding = true,
    parallel = false, hive_partitioning = false, nullstr = chr(10), allow_quoted_nulls = false,
    buffer_size = 4200000"""
_LINES_TO_HEADER = 50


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
        self._separator, self._width = self._sniff(dialect.separator)
        with closing(self._records(_LINES_TO_HEADER)) as records:
            top = next(records, None)
        if top is None:
            raise self.no_rows()
        lines = list(zip(*(column.to_pylist() for column in top.columns), strict=True))
        position = _header_position(lines) if dialect.header_line is None else 0
        header, self._above = [cell for cell in lines[position] if cell is not None], position + 1
        if dialect.header_line == 0:
            header, self._above, self.is_anonymous = [""] * self._width, 0, True
        if len(lines) == self._above:
            raise self.no_rows()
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
            if len(surplus := np.flatnonzero(_filled(batch.select(range(width, self._width))))):
                raise self._too_long(self.places([start + surplus[0]])[0])
            start += len(batch)
            yield batch.select(range(width)).rename_columns(self.names)

    def places(self, rows: Sequence[int]) -> list[int]:
        # DuckDB counts neither blank lines nor line breaks within cells.
        lines = dict.fromkeys((int(row) + self._above for row in rows), 0)
        last, record, line = max(lines, default=-1), 0, 1
        csv.field_size_limit(2**30)
        with self._text.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            reader = csv.reader(file, delimiter=self._separator)
            for cells in reader:
                if record > last:
                    break
                if line > self._skipped_lines and "".join(cells).strip():
                    if record in lines:
                        lines[record] = line
                    record += 1
                line = reader.line_num + 1
        return [lines[row + self._above] for row in rows]

    def _sniff(self, separator: str | None) -> tuple[str, int]:
        query = f"""SELECT Delimiter, len(Columns) FROM sniff_csv($path, {_OPTIONS}, skip = $skip,
            all_varchar = true, sample_size = 2048 {", delim = $separator" * bool(separator)})"""
        with self._database() as database:
            given = {"separator": separator} if separator else {}
            found = database.execute(query, self._source() | given).fetchall()
        return found[0][0], found[0][1]

    def _records(self, size: int) -> Generator[pa.RecordBatch, None, None]:
        """The lines that hold any value."""
        query = f"""FROM read_csv($path, {_OPTIONS}, skip = $skip, auto_detect = false,
            delim = $separator, columns = $columns)"""
        columns = {f"c{position}": "VARCHAR" for position in range(self._width)}
        with self._database() as database:
            layout = {"separator": self._separator, "columns": columns}
            database.execute(query, self._source() | layout)
            for batch in database.to_arrow_reader(size):
                filled = _filled(batch)
                if filled.any():
                    yield batch if filled.all() else batch.filter(filled)

    def _source(self) -> dict[str, object]:
        # An absolute, escaped path is neither a URL nor a pattern.
        return {"path": glob.escape(str(self._text.absolute())), "skip": self._skipped_lines}

    @contextmanager
    def _database(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with connect() as database:
                yield database
        except (duckdb.Error, OSError) as error:  # Arrow's stream turns the one into the other
            raise self._unreadable(str(error)) from error

    def _unreadable(self, report: str) -> ValueError:
        """DuckDB's report without its advice, which is about options of its own."""
        line = re.search(r"on Line: (\d+)", report)
        if line and "Expected Number of Columns" in report:
            return self._too_long(int(line[1]))
        where = f"{self.path}, line {line[1]}" if line else str(self.path)
        if "Invalid unicode" in report:
            return _wrong_encoding(where, "utf-8")
        if "unterminated quote" in report:
            return ValueError(f'{where}: a cell opens with " and does not end with it. Close it.')
        cause = report.partition("\n")[0]
        return ValueError(f"{where} cannot be read as a table ({cause}).{self.advice}")

    def _too_long(self, line: int) -> ValueError:
        return ValueError(
            f"{self.path}, line {line} has more cells than the header. Name every column, and "
            f"quote the cells that hold {self._separator!r}.{self.advice}"
        )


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
