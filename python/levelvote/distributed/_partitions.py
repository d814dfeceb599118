"""Dask arrays and data frames, seen alike as runs of whole rows with their labels and weights.

A shuffle gives a partition's rows in another order each time that it is computed. So a row and
its label must come from one computation, and no pass may use the positions that another found.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import compute, is_dask_collection
from dask.dataframe.dask_expr._expr import are_co_aligned
from dask.dataframe.dispatch import concat
from dask.delayed import delayed
from dask.utils import key_split
from numpy.typing import NDArray

Positions: TypeAlias = NDArray[np.int64]

# The tasks that send rows off in no fixed order: through the disk, or from worker to worker.
_SHUFFLES = frozenset({"shuffle-partition", "shuffle-transfer", "hash-join-transfer"})
_ONE_FRAME = 'Take both from one Dask frame, as in X = frame[["a", "b"]] and frame["{0}"].'


def whole_rows(X: Any) -> Any:
    """`X` as a Dask table whose partitions hold every column."""
    if isinstance(X, dd.DataFrame):
        return X
    if not isinstance(X, da.Array) or X.ndim != 2:
        raise ValueError(
            f"X must be a Dask data frame or a 2-D Dask array; got {type(X).__name__}. For rows "
            "in memory, call the model's own methods."
        )
    return X.rechunk({1: -1}) if X.numblocks[1] > 1 else X  # type: ignore[no-untyped-call]


def take(rows: Any, which: Any) -> Any:
    """Some rows of an array or a pandas object, by position."""
    return getattr(rows, "iloc", rows)[which]


def stack(parts: Any) -> Any:
    """Arrays or pandas objects, one below the other."""
    if len(parts) == 1:
        return parts[0]
    # Unlike pandas, Dask keeps a column categorical when the parts have different categories.
    return concat(list(parts)) if hasattr(parts[0], "iloc") else np.concatenate(parts)  # type: ignore[no-untyped-call]


def uniforms(seed: int | list[int], start: int, length: int) -> NDArray[np.float64]:
    """A partition's part of one random stream, which thus does not depend on the partitioning."""
    return np.random.Generator(np.random.PCG64(seed).advance(start)).random(length)


@contextmanager
def naming_place(name: str) -> Iterator[None]:
    """Say in which part of the table an error arose, since it counts the rows of that part."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In {name}: {error}") from error


class Part(NamedTuple):
    """One partition of the table, and the same rows of each column that was given with it."""

    X: Any
    y: Any = None
    sample_weight: Any = None


class Partitions:
    """The partitions of `X` with their `columns`. Partition i starts at row `starts[i]`."""

    def __init__(self, X: Any, **columns: Any) -> None:
        X = whole_rows(X)
        columns = {name: column for name, column in columns.items() if column is not None}
        own = {name: c for name, c in columns.items() if _of_one_frame(X, c)}
        others = {name: c for name, c in columns.items() if name not in own}
        for name, column in others.items():
            _check_positional(X, name, column)
        # Dask's optimiser may give a table and its column a shuffle each, or fuse a step that
        # they share into both. Within one expression with no shuffle, it is safe.
        optimize = not _is_shuffled(X) and not any(map(is_dask_collection, others.values()))
        if own:
            plain = {"align_dataframes": False, "enforce_metadata": False, "meta": X._meta}
            joined = X.map_partitions(_part, list(own), *own.values(), **plain)
            self._parts = _delayed_parts(joined, optimize)
        else:
            self._parts = list(map(delayed(Part), _delayed_parts(X, optimize)))
        self.starts = _starts(X, [part.X for part in self._parts])
        self.n_rows = int(self.starts[-1])
        if not self.n_rows:
            raise ValueError("X has no rows. Check the filters that made it.")
        for name, column in others.items():
            self._attach(name, column)

    def map(self, function: Callable[..., Any], *shared: object) -> list[Any]:
        """The result of `function(part, start, *shared)` for each partition with rows."""
        return _computed(self._calls(function, shared))

    def reduce(
        self, function: Callable[..., Any], merge: Callable[..., Any], *shared: object
    ) -> Any:
        """The results of `map`, combined a few at a time by `merge(results, *shared)`."""
        calls = self._calls(function, shared)
        while len(calls) > 1:
            calls = [delayed(merge)(calls[at : at + 8], *shared) for at in range(0, len(calls), 8)]
        return _computed(calls)[0]

    def _calls(self, function: Callable[..., Any], shared: tuple[object, ...]) -> list[Any]:
        nodes = [delayed(value, traverse=False) for value in (function, *shared)]
        spans = zip(self._parts, self.starts.tolist(), np.diff(self.starts), strict=False)
        return [delayed(_call)(part, start, *nodes) for part, start, n in spans if n]

    def _attach(self, name: str, column: Any) -> None:
        """Cut a column from elsewhere at the table's own borders."""
        lazy = is_dask_collection(column)
        parts = _delayed_parts(column, False) if lazy else [column]
        starts = _starts(column, parts) if lazy else np.array([0, len(column)])
        if starts[-1] != self.n_rows:
            raise ValueError(
                f"{name} has {starts[-1]} rows, but X has {self.n_rows}. Give one value each."
            )
        cut = delayed(take) if lazy else lambda *what: delayed(take(*what), traverse=False)
        for number, (first, end) in enumerate(zip(self.starts, self.starts[1:], strict=False)):
            overlapping = np.flatnonzero(np.maximum(starts[:-1], first) < starts[1:].clip(max=end))
            pieces = [
                cut(parts[at], slice(max(first - starts[at], 0), end - starts[at]))
                for at in overlapping
            ]
            self._parts[number] = delayed(_with_column)(self._parts[number], name, pieces)


def index_digests(part: Part) -> NDArray[np.uint64]:
    """For each column: whether its index differs from the table's, and by what sum of hashes."""
    digests = np.zeros((2, len(part) - 1), dtype=np.uint64)
    for at, column in enumerate(part[1:]):
        indexed = isinstance(part.X, pd.DataFrame) and isinstance(column, pd.Series)
        if indexed and not column.index.equals(part.X.index):
            own, other = (pd.util.hash_pandas_object(one.index).values for one in (part.X, column))
            digests[:, at] = np.any(own != other), np.sum(own - other)
    return digests


def refuse_reordered(digests: NDArray[np.uint64]) -> None:
    """Refuse a column whose index has the table's keys in another order, given summed digests."""
    for name, differs, difference in zip(Part._fields[1:], *digests, strict=True):
        if differs and not difference:
            raise ValueError(
                f"The index of {name} holds the same keys as that of X in another order, but rows "
                f"are matched by position. {_ONE_FRAME.format(name)}"
            )


def _of_one_frame(X: Any, column: Any) -> bool:
    frames = isinstance(X, dd.DataFrame) and isinstance(column, dd.Series)
    return frames and are_co_aligned(X.expr, column.expr)  # type: ignore[no-untyped-call]


def _is_shuffled(collection: Any) -> bool:
    keys = collection.__dask_graph__() if is_dask_collection(collection) else ()
    return not _SHUFFLES.isdisjoint(map(key_split, keys))


def _check_positional(X: Any, name: str, column: Any) -> None:
    if column.ndim != 1:
        raise ValueError(f"{name} must be one column: a series, or an array of one value per row.")
    if _is_shuffled(X) or _is_shuffled(column):
        raise ValueError(
            f"X and {name} cannot be matched by position: after a merge, sort_values, set_index or "
            f"shuffle, Dask gives the rows in another order each time. {_ONE_FRAME.format(name)}"
        )


def _delayed_parts(collection: Any, optimize: bool) -> list[Any]:
    parts = collection.to_delayed(optimize_graph=optimize)
    return list(parts.ravel() if isinstance(collection, da.Array) else parts)


def _starts(collection: Any, parts: list[Any]) -> Positions:
    lengths = collection.chunks[0] if isinstance(collection, da.Array) else (np.nan,)
    if np.isnan(lengths).any():
        lengths = _computed(list(map(delayed(len), parts)))
    return np.cumsum([0, *lengths])


def _part(rows: pd.DataFrame, names: list[str], *columns: pd.Series) -> Part:
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(rows):
            raise ValueError(
                f"A partition of {name} has {len(column)} rows, but that of X has {len(rows)}. "
                "Filter the frame first, and then take both from it."
            )
    return Part(rows, **dict(zip(names, columns, strict=True)))


def _with_column(part: Part, name: str, pieces: list[Any]) -> Part:
    return part._replace(**{name: stack(pieces)})


def _call(part: Part, start: int, function: Callable[..., Any], *shared: object) -> Any:
    with naming_place(f"the partition that starts at row {start}"):
        return function(part, start, *shared)


def _computed(tasks: list[Any]) -> list[Any]:
    return list(compute(*tasks))  # type: ignore[no-untyped-call]
