"""Tables as Arrow batches that hold each value as the file has it."""

import unicodedata
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from levelvote._cli.options import Dialect
from levelvote._cli.terminal import listed, with_progress

EXPORT = "export it as CSV, TSV, .xlsx, .parquet, .feather, .jsonl or .npy."

_BATCH_CELLS = 2**19
_MAX_THREADS = 8  # each holds a batch

_Result = TypeVar("_Result")


class Table(ABC):
    """A file of rows. Its `header` is as written, its `titles` tidy, and its `names` unique."""

    is_text = False  # whether all its cells are strings
    is_sheet = False  # whether people lay it out, with titles and totals
    is_anonymous = False  # whether its columns have no names of their own
    place_word = "row"
    advice = ""  # added to errors that a misread layout could explain
    schema: pa.Schema | None = None  # the types and metadata that the file states, if any

    def __init__(self, path: Path, header: Sequence[str], dialect: Dialect) -> None:
        self.path, self.dialect = path, dialect
        self.notes: list[str] = []
        self.titles = [title.strip() or f"column{i + 1}" for i, title in enumerate(header)]
        # No namesake keeps the bare title, so that asking for it cannot pick one by chance.
        self.names, counts = list(self.titles), Counter(self.titles)
        for position, title in enumerate(self.titles):
            if counts[title] > 1:
                numbered = (f"{title}_{number}" for number in count(1))
                self.names[position] = next(name for name in numbered if name not in self.names)
        self.header = self.names if self.is_anonymous else list(header)

    @abstractmethod
    def batches(self, at_once: bool = False) -> Iterator[pa.RecordBatch]:
        """The rows in order, under `names`. No batch is empty.

        Few are in memory at a time, unless the caller takes all `at_once`.
        """

    def read(self) -> pa.Table:
        """All rows."""
        return pa.Table.from_batches(list(with_progress("Reading", self.batches(at_once=True))))

    def renamed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The batch under `names`, with all else that its fields say."""
        fields = [
            field.with_name(name) for field, name in zip(batch.schema, self.names, strict=True)
        ]
        return pa.record_batch(batch.columns, schema=pa.schema(fields))

    def places(self, rows: Sequence[int]) -> list[int]:
        """The numbers under which the user finds these rows in the file."""
        return [row + 1 for row in rows]

    def where(self, row: int) -> str:
        """The file and the place of a row, to start a message."""
        return f"{self.path}, {self.place_word} {self.places([row])[0]}"

    def matches(self, name: str) -> list[str]:
        """The columns that go by this name: exactly, or else but for case and spaces."""
        if name in self.names:
            return [name]
        pairs = zip(self.names, self.titles, strict=True)
        return [own for own, title in pairs if folded(name) in (folded(own), folded(title))]

    def named(self, options: Sequence[str] | None, option: str) -> list[str]:
        """The columns that an option lists, with commas or one at a time."""
        lists = ([text] if self.matches(text) else text.split(",") for text in options or ())
        found = (self.column(name, f"Correct {option}.") for names in lists for name in names)
        return list(dict.fromkeys(found))

    def column(self, name: str, way_out: str) -> str:
        """The one column that goes by this name."""
        found = self.matches(name)
        if len(found) != 1:
            raise ValueError(
                f'{self.path} has {"more than one" if found else "no"} column "{name}". '
                f"Its columns are {listed(self.names, 30)}. {way_out}{self.advice}"
            )
        return found[0]

    def no_rows(self) -> ValueError:
        """The error for a table without rows."""
        return ValueError(f"{self.path} has no rows of data. Export it again.{self.advice}")


class MemoryTable(Table):
    """A file that is read whole."""

    def __init__(self, path: Path, rows: pa.Table, dialect: Dialect) -> None:
        super().__init__(path, rows.column_names, dialect)
        self._rows, self.schema = rows, None if self.is_sheet else rows.schema
        if not len(rows):
            raise self.no_rows()

    def batches(self, at_once: bool = False) -> Iterator[pa.RecordBatch]:
        return map(self.renamed, filter(len, self._rows.to_batches(batch_rows(len(self.names)))))


def batch_rows(n_columns: int) -> int:
    """How many rows to handle at a time."""
    return max(_BATCH_CELLS // n_columns, 4096)


def in_threads(work: Callable[[Any], _Result], items: Iterable[Any]) -> Iterator[_Result]:
    """The result for each item, in order, with a few worked ahead. Arrow releases the GIL."""
    with ThreadPoolExecutor(n_threads := min(pa.cpu_count(), _MAX_THREADS)) as pool:
        pending: deque[Future[_Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > n_threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def folded(text: str) -> str:
    """`text` without the differences that typing makes: case, spacing, the form of accents."""
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


def take(rows: pa.Table, positions: Iterable[int]) -> pa.Table:
    """A few rows. Arrow's own `take` lacks some types, and copies a column that has chunks."""
    return pa.concat_tables([rows.slice(0, 0), *(rows.slice(at, 1) for at in positions)])


@contextmanager
def reading(path: Path, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Blame the file for what goes wrong in a reader."""
    try:
        yield
    except (pa.ArrowException, OSError, *errors) as error:
        raise ValueError(
            f"{path} is not a whole {kind} ({str(error).strip()}). Export it again."
        ) from error
