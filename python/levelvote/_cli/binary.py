"""Files whose columns have types: Parquet, Feather, JSON Lines and .npy."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from levelvote._cli.options import Dialect
from levelvote._cli.table import MemoryTable, Table, batch_rows, reading


class ParquetTable(Table):
    """A Parquet file."""

    def __init__(self, path: Path) -> None:
        # An open file, because Arrow would take a name for a URL.
        with path.open("rb") as file, reading(path, "Parquet file"):
            parquet = pq.ParquetFile(file)
            self.schema = parquet.schema_arrow
        super().__init__(path, self.schema.names, Dialect())
        if not parquet.metadata.num_rows:
            raise self.no_rows()

    def batches(self, at_once: bool = False) -> Iterator[pa.RecordBatch]:
        with self.path.open("rb") as file, reading(self.path, "Parquet file"):
            parquet = pq.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
            yield from map(self.renamed, parquet.iter_batches(batch_rows(len(self.names))))


def read_feather(path: Path) -> Table:
    """A Feather file, which is Arrow's own format."""
    with path.open("rb") as file, reading(path, "Feather file"):
        rows = pa.ipc.open_file(file).read_all()
    for position, field in enumerate(rows.schema):
        # Polars writes its text as views, for which Arrow's Parquet writer lacks support.
        kind = pa.large_string() if field.type == pa.string_view() else field.type
        if pa.types.is_dictionary(kind) and kind.value_type == pa.string_view():
            kind = pa.dictionary(kind.index_type, pa.string(), kind.ordered)
        if kind != field.type:
            rows = rows.set_column(position, field.with_type(kind), rows[position].cast(kind))
    return MemoryTable(path, rows, Dialect())


def read_json_lines(path: Path) -> Table:
    """A file with one JSON object on each line. Text that looks like a date stays text."""
    from pyarrow import json

    def read(schema: pa.Schema | None) -> pa.Table:
        with pa.input_stream(path.absolute()) as file:
            return json.read_json(
                file, json.ReadOptions(block_size=2**24), json.ParseOptions(schema)
            )

    with reading(path, "JSON Lines file with one type in each column"):
        rows = read(None)
        if dates := [field.name for field in rows.schema if pa.types.is_timestamp(field.type)]:
            rows = read(pa.schema(dict.fromkeys(dates, pa.string()))).select(rows.column_names)
    return MemoryTable(path, rows, Dialect())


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
        self.array = array[:, None] if self.is_anonymous and array.ndim == 1 else array
        super().__init__(path, array.dtype.names or [""] * self.array.shape[1], Dialect())
        if not array.size:
            raise self.no_rows()

    def batches(self, at_once: bool = False) -> Iterator[pa.RecordBatch]:
        size = batch_rows(len(self.names))
        for start in range(0, len(self.array), size):
            rows = self.array[start : start + size]
            rows = rows.astype(rows.dtype.newbyteorder("="), order="F")
            columns = (
                rows.T if self.is_anonymous else [rows[name] for name in rows.dtype.names or ()]
            )
            yield pa.record_batch(list(map(_arrow, columns)), self.names)


def _arrow(column: np.ndarray) -> pa.Array:
    if column.dtype.kind == "S":
        column = np.strings.decode(column, "utf-8", "backslashreplace")
    if column.dtype == np.longdouble:
        column = column.astype(np.float64)
    return pa.array(column if column.ndim == 1 else column.tolist())
