"""Writing a table batch by batch, as text or as Parquet."""

import codecs
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from levelvote._cli import cells
from levelvote._cli.files import PARQUET, WORKBOOK
from levelvote._cli.options import Dialect
from levelvote._cli.table import in_threads
from levelvote._cli.terminal import counted
from levelvote._formulas import FORMULA, HARMLESS

SUFFIXES = (".csv", ".tsv", *WORKBOOK, *PARQUET)

_PROBE = 100


def write_table(
    path: Path,
    batches: Iterable[pa.RecordBatch],
    header: Sequence[str],
    dialect: Dialect,
    verbatim: bool,
    numeric: Collection[int] = (),
) -> list[str]:
    """Write at least one batch, and return notes. Text gets the `header` and the `dialect`.

    The columns at the positions `numeric` are known to hold numbers, and so no formulas.
    """
    if path.suffix.lower() in PARQUET:
        _write_parquet(path, batches)
        return []
    batches = map(_spelled_out, batches)
    if path.suffix.lower() in WORKBOOK:
        from levelvote._cli.workbook import write_workbook

        write_workbook(path, batches, header)
        return []
    separator = "," if dialect.separator in (None, "\t", " ") else dialect.separator
    separator = "\t" if path.suffix.lower() == ".tsv" else separator
    encoding = dialect.encoding or "utf-8"
    encoder, n_guarded = codecs.getincrementalencoder(encoding)(), 0

    def written(columns: Sequence[pa.Array], exempt: Collection[int]) -> tuple[pa.Scalar, int]:
        texts, count = [_as_text(column, dialect) for column in columns], 0
        for position, column in enumerate(columns):
            if not (verbatim or position in exempt or cells.is_numeric(column)):
                texts[position], more = _guarded(texts[position])
                count += more
        lines = pc.binary_join_element_wise(
            *(_quoted(text, separator) for text in texts), separator
        )
        return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0], count

    titles = written([pa.array([title]) for title in header], ())
    body = in_threads(lambda batch: written(batch.columns, numeric), batches)
    with path.open("wb") as file:
        for text, count in chain([titles], body):
            n_guarded += count
            try:
                file.write(
                    text.as_buffer() if encoding == "utf-8" else encoder.encode(text.as_py())
                )
                file.write(encoder.encode("\n"))
            except UnicodeEncodeError as error:
                raise ValueError(
                    f'"{error.object[error.start]}" cannot be written in {encoding}. '
                    "Write a .parquet file instead."
                ) from error
    note = f"Put ' before {counted(n_guarded, 'cell')} that a spreadsheet would run as a formula"
    return [f"{note} (see --verbatim)."] * bool(n_guarded)


def check_fits(path: Path | None, rows: pa.Table) -> None:
    """Refuse, before the fit, rows that are too many for the format."""
    if path is not None and path.suffix.lower() in WORKBOOK:
        from levelvote._cli.workbook import check_size

        check_size(*rows.shape)


def _write_parquet(path: Path, batches: Iterable[pa.RecordBatch]) -> None:
    rest = iter(batches)
    first = next(rest)
    with path.open("wb") as file, pq.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], rest):
            writer.write_batch(batch)


def _spelled_out(batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = list(map(cells.spelled_out, batch.columns, batch.schema))
    return pa.record_batch(columns, batch.schema.names)


def _as_text(column: pa.Array, dialect: Dialect) -> pa.Array:
    texts = cells.texts(column)
    if pa.types.is_floating(column.type) and dialect.decimal_comma:
        return pc.replace_substring(texts, ".", ",")
    return texts


def _holds_any(column: pa.Array, characters: str) -> bool:
    """Whether a cell may hold one of these, which is far quicker to tell than which cell does."""
    content = bytes(column.buffers()[2] or b"")
    return any(character in content for character in characters.encode())


def _quoted(column: pa.Array, separator: str) -> pa.Array:
    """The cells, in quotes where they need them. Arrow's writer would quote all."""
    special = f'"\r\n{separator}'
    if not _holds_any(column, special):
        return column
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(column, '"', '""'), '"', "")
    return pc.if_else(cells.matching(column, f"[{re.escape(special)}]"), quoted, column)


def _guarded(column: pa.Array) -> tuple[pa.Array, int]:
    """The column with an apostrophe before each formula, and their number."""
    if not _holds_any(column, "-+=@\t\r"):
        return column, 0
    with suppress(pa.ArrowInvalid):  # numbers are the bulk, and quicker to read than to match
        column[:_PROBE].cast(pa.float64())  # because a cast that fails is slow
        column.cast(pa.float64())
        return column, 0
    formulas = cells.matching(column, FORMULA)
    formulas[formulas] = ~cells.matching(column.filter(formulas), HARMLESS)
    if formulas.any():
        column = pc.if_else(formulas, pc.binary_join_element_wise("'", column, ""), column)
    return column, int(formulas.sum())
