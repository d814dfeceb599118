"""Rows as they come: arrays with blanks, sparse matrices, and frames with columns of any kind."""

import unicodedata
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from levelvote._data.checks import as_frame, as_numbers, is_numeric, refuse_infinity
from levelvote._data.label_checks import BLANK_WORDS
from levelvote._data.labels import is_missing
from levelvote._runtime.record import Record
from levelvote._typing import Ids, Rows

Kind = Literal["number", "boolean", "category", "vector"]

_MOSTLY = 0.9


class Column(NamedTuple):
    """The kind of value that an input column `holds`, and how many numbers that is in each row."""

    holds: Kind
    width: int


NUMBER = Column("number", 1)


class Categories(NamedTuple):
    """The sorted `levels` of a column, among which a blank is "", and each row's in `codes`."""

    levels: NDArray[np.object_]
    codes: Ids

    @classmethod
    def of(cls, words: Sequence[str], codes: Ids) -> Self:
        """From words in any order, and with repeats."""
        levels, position = np.unique(np.array(words, dtype=object), return_inverse=True)
        return cls(levels, position.astype(np.int32)[codes])


class Table(Record):
    """The `numbers` of all columns side by side, with NaN for a blank, and the `categories`.

    `numbers` may be a CSR array. `columns` is None if each holds one number.
    """

    numbers: Any
    categories: tuple[Categories, ...] = ()
    columns: tuple[Column, ...] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of input columns."""
        n_rows, width = self.numbers.shape
        return n_rows, width if self.columns is None else len(self.columns)

    def append(self, other: "Table") -> "Table":
        """These rows, and then those of a table with the same columns."""
        both = [self.numbers, other.numbers]
        stack = sparse.vstack if sparse.issparse(self.numbers) else np.concatenate
        if sparse.issparse(self.numbers) != sparse.issparse(other.numbers):
            both[1] = sparse.csr_array(both[1]) if stack is sparse.vstack else both[1].toarray()
        categories = (
            Categories.of(
                [*a.levels, *b.levels], np.concatenate([a.codes, b.codes + len(a.levels)])
            )
            for a, b in zip(self.categories, other.categories, strict=True)
        )
        return Table(stack(both), tuple(categories), self.columns)


def read_table(X: Any, fitted: tuple[Column, ...] | None = None) -> Table:
    """Read `X`, taking each column to be of its `fitted` kind, if that is given."""
    if sparse.issparse(X):
        return Table(_read_sparse(X))
    frame, has_kinds = as_frame(X), fitted and fitted.count(NUMBER) < len(fitted)
    if frame is None:
        if not has_kinds and not _holds_words(X):
            return Table(as_numbers(X))
        cells = np.array(X, dtype=object)
        if cells.ndim != 2:
            raise ValueError(f"X has shape {cells.shape}. Give a table of rows and columns.")
        named: list[tuple[object, Any]] = list(enumerate(cells.T))
    elif 0 in frame.shape or (is_numeric(frame) and not has_kinds):
        return Table(as_numbers(X))
    else:
        named = [(f'"{series.name}"', series) for series in frame.iter_columns()]
    if fitted is not None and len(named) != len(fitted):
        raise ValueError(f"X has {len(named)} columns, but the fit had {len(fitted)}.")
    expected = fitted or [None] * len(named)
    read = [_read_column(*pair, column) for pair, column in zip(named, expected, strict=True)]
    blocks = [values for _, values in read if not isinstance(values, Categories)]
    single = blocks and all(block.dtype == np.float32 for block in blocks)
    empty = np.empty((len(named[0][1]), 0))
    numbers: Any = np.concatenate(
        [empty, *blocks], axis=1, dtype=np.float32 if single else np.float64
    )
    columns = tuple(column for column, _ in read)
    refuse_infinity(
        numbers,
        [name for (name, _), it in zip(named, columns, strict=True) for _ in range(it.width)],
    )
    categories = tuple(values for _, values in read if isinstance(values, Categories))
    return Table(np.ascontiguousarray(numbers), categories, columns)


def _holds_words(X: Any) -> bool:
    if getattr(getattr(X, "dtype", None), "kind", "O") not in "OU":
        return False
    cells = np.array(X, dtype=object)
    return cells.ndim == 2 and any(issubclass(kind, str) for kind in set(map(type, cells.flat)))


def _read_sparse(X: Any) -> Any:
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        raise ValueError(f"X has shape {X.shape} and dtype {X.dtype}. Give a table of numbers.")
    matrix = sparse.csr_array(X, dtype=np.float32 if X.dtype == np.float32 else float, copy=True)
    matrix.sum_duplicates()
    if len(bad := np.flatnonzero(~np.isfinite(matrix.data))):
        row = np.searchsorted(matrix.indptr, bad[0], side="right") - 1
        raise ValueError(
            f"X is sparse, and has {matrix.data[bad[0]]} in row {row}, column "
            f"{matrix.indices[bad[0]]}. Drop or impute such values first."
        )
    return matrix


def _read_column(name: object, series: Any, fitted: Column | None) -> tuple[Column, Any]:
    """A narwhals series or an array of objects, as a block of numbers or as `Categories`."""
    dtype, kind = getattr(series, "dtype", None), fitted and fitted.holds
    is_series = not isinstance(series, np.ndarray)
    declared = type(dtype).__name__ if is_series else "Object"
    values = series.to_numpy() if is_series else series
    if declared == "Categorical" and series.null_count():  # Arrow gives a null its first level
        values = np.where(series.is_null().to_numpy(), None, values)
    if values.dtype.kind in "mM":
        values = _seconds(values)
    if values.ndim == 2 or _holds_vectors(values) or kind == "vector":
        vectors = _read_vectors(name, values, fitted)
        return Column("vector", vectors.shape[1]), vectors
    is_category = kind == "category" or (not kind and declared in ("Categorical", "Enum"))
    if values.dtype.kind in "biuf" and not is_category:
        number = Column("boolean" if declared == "Boolean" else "number", 1)
        return fitted or number, values[:, None]
    cells = values.tolist()
    try:
        position = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    except TypeError as error:
        raise ValueError(f"X has values of different kinds in column {name} ({error}).") from error
    codes = np.fromiter(map(position.__getitem__, cells), np.int32, len(cells))
    distinct = [None if is_missing(cell) else cell for cell in position]
    if is_category or (numbers := _as_numbers(name, distinct, codes, required=bool(kind))) is None:
        return Column("category", 0), Categories.of([_as_word(name, it) for it in distinct], codes)
    truths = all(isinstance(cell, bool | np.bool_ | None) for cell in distinct) and any(distinct)
    return fitted or Column("boolean" if truths else "number", 1), numbers[codes, None]


def _seconds(times: Any) -> Any:
    return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")


def _holds_vectors(values: NDArray[Any]) -> bool:
    kinds = set(map(type, values.tolist())) if values.dtype == object else set()
    return bool(kinds & {list, tuple, np.ndarray})


def _read_vectors(name: object, values: NDArray[Any], fitted: Column | None) -> Rows:
    if values.ndim == 2:
        present, rows = np.ones(len(values), dtype=bool), values
    else:
        present = np.fromiter(map(np.iterable, values), bool, len(values))
        rows = values[present].tolist()
    try:
        if not all(map(is_missing, values[~present])):
            raise ValueError("some rows hold a single value")
        vectors = np.asarray(rows) if len(rows) else np.empty((0, fitted.width if fitted else 0))
        vectors = vectors.astype(np.float32 if vectors.dtype == np.float32 else float, copy=False)
        if vectors.ndim != 2 or (fitted and fitted != ("vector", vectors.shape[1])):
            raise ValueError(f"they have shape {vectors.shape[1:]}")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"X needs {fitted.width if fitted else 'equally many'} numbers in each row "
            f"of column {name}, or a blank ({error})."
        ) from error
    if present.all():
        return vectors
    filled = np.full((len(values), vectors.shape[1]), np.nan, vectors.dtype)
    filled[present] = vectors
    return filled


def _as_numbers(name: object, cells: list[Any], codes: Ids, *, required: bool) -> Rows | None:
    """The distinct `cells` as numbers, or None if they are words. Text may spell numbers."""
    numbers, words = np.full(len(cells), np.nan), []
    for position, cell in enumerate(cells):
        if cell is None or (
            isinstance(cell, str) and cell.strip().casefold() in {"", *BLANK_WORDS}
        ):
            continue
        try:
            numbers[position] = _as_number(cell)
        except (TypeError, ValueError):
            words.append(position)
    n_numbers = np.count_nonzero(~np.isnan(numbers))
    if words and (required or n_numbers > _MOSTLY * (n_numbers + len(words))):
        raise ValueError(
            f"X has a value that is not a number in row {np.argmax(codes == words[0])}, column "
            f"{name}: {cells[words[0]]!r}. Correct it, or make the whole column categorical."
        )
    return None if words else numbers


def _as_number(cell: Any) -> float:
    """A time counts as seconds: since 1970, or since midnight if it has no date."""
    if type(cell).__name__ == "Period":
        cell = cell.start_time
    if isinstance(cell, time):
        cell = datetime.combine(date(1970, 1, 1), cell)
    elif type(cell) is date:
        cell = datetime.combine(cell, time())
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=cell.tzinfo or UTC).timestamp()
    if isinstance(cell, str) and "_" in cell:
        raise ValueError("Python would read both 1_11 and 11_1 as 111")
    return cell.total_seconds() if isinstance(cell, timedelta) else float(cell)


def _as_word(name: object, cell: object) -> str:
    if cell is None or isinstance(cell, str | bytes):
        text = cell.decode(errors="replace") if isinstance(cell, bytes) else cell or ""
        return unicodedata.normalize("NFC", text.strip())
    if isinstance(cell, float) and cell.is_integer():  # a blank turns integers into floats
        return str(int(cell))
    if isinstance(cell, Real | Decimal | np.bool_) or type(cell).__name__ == "Interval":
        return str(cell)
    raise ValueError(
        f"X has a {type(cell).__name__} in column {name}. Columns may hold numbers, times, "
        "booleans, text or vectors: drop or encode this one first."
    )
