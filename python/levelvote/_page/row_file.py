"""A CSV file with a line for some rows of the table. It is whole on disk after every change."""

import csv
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import StringIO
from pathlib import Path

from filelock import FileLock

from levelvote._formulas import guarded, unguarded
from levelvote._page.table import Table
from levelvote._storage.files import replacing

Entry = tuple[str, ...]

csv.field_size_limit(2**31 - 1)  # a text may be of any length


class RowFile:
    """`entries` has the cells of the own `columns` for each listed row, the latest row last.

    A line also names its row and repeats a few of its cells. Other columns of an existing file,
    such as a user's notes, are kept.
    """

    def __init__(self, path: Path, table: Table, columns: Sequence[str], encoding: str) -> None:
        self.path, self._table, self._columns, self._encoding = path, table, columns, encoding
        self._header = [table.key_column, *columns]
        self._witnesses = [name for name in table.witnesses if name not in self._header]
        self._header += self._witnesses
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))
        self._stamp: tuple[int, ...] | None = None
        self._lines: dict[int, str] = {}
        self.entries: dict[int, Entry] = {}
        self._reload()

    @contextmanager
    def editing(self) -> Iterator[bool]:
        """Keep other processes out. Yields whether one of them changed the entries."""
        with self._lock:
            yield self._reload()

    def update(self, changes: Mapping[int, Entry | None]) -> None:
        """Set or remove the entries of some rows. If writing fails, nothing changes."""
        entries, lines = self.entries.copy(), self._lines.copy()
        rows = [row for row, entry in changes.items() if entry is not None]
        copied = [name for name in self._header if name not in self._columns]
        known = (self._table.key_column, *self._table.names)
        copies = {name: self._table.texts(name, rows) for name in copied if name in known}
        for row in changes:
            entries.pop(row, None)
            lines.pop(row, None)
        for at, row in enumerate(rows):
            cells = {name: texts[at] for name, texts in copies.items()}
            if row in self._lines:
                cells = dict(zip(self._header, *_parse(self._lines[row]), strict=True))
            entries[row] = changes[row] or ()
            cells.update(zip(self._columns, entries[row], strict=True))
            lines[row] = _line([cells.get(name, "") for name in self._header])
        try:
            content = "".join([_line(self._header), *lines.values()]).encode(self._encoding)
            with replacing(self.path) as draft:
                draft.write_bytes(content)
        except (OSError, UnicodeError) as error:
            raise ValueError(
                f"That was not saved, as {self.path} cannot take it: {error}"
            ) from error
        self.entries, self._lines, self._stamp = entries, lines, self._stamped()

    def _stamped(self) -> tuple[int, ...] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _reload(self) -> bool:
        stamp = self._stamped()
        if stamp in (None, self._stamp):  # a file that was deleted is written again
            return False
        try:
            text = self.path.read_bytes().decode(self._encoding).removeprefix("\ufeff")
        except UnicodeError as error:
            raise ValueError(f"{self.path} is not in {self._encoding}. Save it so.") from error
        header, *lines = _parse(text) or [self._header]
        needed = [self._table.key_column, *self._columns]
        if not set(needed) <= set(header) or any(len(line) != len(header) for line in lines):
            raise ValueError(
                f"{self.path} exists, but is no comma-separated table with the columns "
                f"{', '.join(needed)}. Name another file for the page to write."
            )
        columns = {name: [line[at] for line in lines] for at, name in enumerate(header)}
        rows = self._rows(columns)
        entries = zip(*(columns[name] for name in self._columns), strict=True)
        self.entries = dict(zip(rows, entries, strict=True))
        self._lines = dict(zip(rows, map(_line, lines), strict=True))
        self._header, self._stamp = header, stamp
        return True

    def _rows(self, columns: Mapping[str, list[str]]) -> list[int]:
        """The row of each line, if the table still has it there."""
        keys, rows = columns[self._table.key_column], []
        for key, row in zip(keys, self._table.find(keys), strict=True):
            if row is None:
                raise ValueError(
                    f'{self.path} lists row "{key}", which is not among the fitted rows. Use the '
                    "table that it was made for, or name another file."
                )
            rows.append(row)
        for name in filter(columns.__contains__, self._witnesses):
            for key, copy, cell in zip(
                keys, columns[name], self._table.texts(name, rows), strict=True
            ):
                if not _agree(copy, cell):
                    raise ValueError(
                        f'{self.path} has "{copy[:60]}" in column "{name}" of row {key}, but the '
                        f'table has "{cell[:60]}". Use the table as it was when these rows were '
                        "labeled, or name another file."
                    )
        return rows


def _parse(text: str) -> list[list[str]]:
    return [list(map(unguarded, line)) for line in csv.reader(StringIO(text, newline="")) if line]


def _line(cells: Sequence[str]) -> str:
    csv.writer(line := StringIO()).writerow(map(guarded, cells))
    return line.getvalue()


def _agree(copy: str, cell: str) -> bool:
    """Whether a copy is still the cell's, but for what a spreadsheet does to it."""
    if not copy or copy.casefold().split() == unguarded(cell).casefold().split():
        return True
    try:
        return math.isclose(float(copy), float(cell), rel_tol=1e-3)
    except ValueError:
        return False
