"""Tables as Arrow batches that hold each value as the file has it."""

import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from levelvote._cli.options import Dialect
from levelvote._cli.terminal import listed, with_progress

_BATCH_CELLS = 2**19


class Table(ABC):
    """A file of rows. Its `header` is as written, its `titles` tidy, and its `names` unique."""

    is_text = False
    is_anonymous = False  # whether its columns have no names of their own
    place_word = "row"
    advice = ""  # added to errors that a misread layout could explain
    metadata: dict[bytes, bytes] | None = None  # what pandas and GeoParquet keep of their types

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
    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows in order, a bounded number at a time, under `names`. No batch is empty."""

    def read(self) -> pa.Table:
        """All rows."""
        return pa.Table.from_batches(list(with_progress("Reading", self.batches())))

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
        return ValueError(f"{self.path} has no rows of data. Export it again.")


class ParquetTable(Table):
    """A Parquet file."""

    def __init__(self, path: Path) -> None:
        with _parquet(path) as file:
            super().__init__(path, file.schema_arrow.names, Dialect())
            self.metadata = file.schema_arrow.metadata
            if not file.metadata.num_rows:
                raise self.no_rows()

    def batches(self) -> Iterator[pa.RecordBatch]:
        with _parquet(self.path) as file:
            for batch in file.iter_batches(batch_rows(len(self.names))):
                yield batch.rename_columns(self.names)


class ArrayTable(Table):
    """A .npy file."""

    def __init__(self, path: Path) -> None:
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except ValueError as error:
            raise ValueError(
                f"{path} is not a whole .npy file of numbers or strings ({error}). Save it again "
                "with numpy.save, without Python objects."
            ) from error
        self.is_anonymous = array.dtype.names is None
        if array.ndim not in (1, 1 + self.is_anonymous) or array.dtype.kind == "c":
            raise ValueError(
                f"{path} holds {array.dtype} of shape {array.shape}. Save real rows by columns."
            )
        self._array = array[:, None] if self.is_anonymous and array.ndim == 1 else array
        super().__init__(path, array.dtype.names or [""] * self._array.shape[1], Dialect())
        if not array.size:
            raise self.no_rows()

    def batches(self) -> Iterator[pa.RecordBatch]:
        size = batch_rows(len(self.names))
        for start in range(0, len(self._array), size):
            rows = self._array[start : start + size]
            rows = rows.astype(rows.dtype.newbyteorder("="), order="F")
            columns = (
                rows.T if self.is_anonymous else [rows[name] for name in rows.dtype.names or ()]
            )
            yield pa.record_batch([pa.array(column) for column in columns], self.names)


def batch_rows(n_columns: int) -> int:
    """How many rows to handle at a time."""
    return max(_BATCH_CELLS // n_columns, 4096)


def folded(text: str) -> str:
    """`text` without the differences that typing makes: case, spacing, the form of accents."""
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


@contextmanager
def _parquet(path: Path) -> Iterator[pq.ParquetFile]:
    with path.open("rb") as file:  # Arrow would take a name for a URL
        try:
            yield pq.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
        except (pa.ArrowException, OSError) as error:
            raise ValueError(
                f"{path} is not a whole Parquet file ({str(error).strip()}). Export it again."
            ) from error
