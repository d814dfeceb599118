"""Dask arrays and data frames, seen alike as runs of whole rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import NDArray

Positions: TypeAlias = NDArray[np.int64]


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


@contextmanager
def naming_partition(name: str) -> Iterator[None]:
    """Say where an error arose, since it counts rows from the start of the partition."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In {name}: {error}") from error


class Partitions:
    """The partitions of a Dask collection. Partition i starts at row `starts[i]`."""

    def __init__(self, collection: Any) -> None:
        is_array = isinstance(collection, da.Array)
        self._parts = list(
            np.ravel(collection.to_delayed()) if is_array else collection.to_delayed()
        )
        lengths = collection.chunks[0] if is_array else (np.nan,)
        if np.isnan(lengths).any():
            lengths = _computed(list(map(delayed(len), self._parts)))
        self.starts = np.cumsum([0, *lengths])
        self.n_rows = int(self.starts[-1])

    def map(self, function: Callable[..., Any], *shared: object) -> list[Any]:
        """The result of `function(partition, start, *shared)` for each partition with rows."""
        nodes = [delayed(value, traverse=False) for value in shared]
        spans = zip(self._parts, self.starts.tolist(), np.diff(self.starts), strict=False)
        task = delayed(function, traverse=False)
        calls = [task(part, start, *nodes) for part, start, n in spans if n]
        return _computed(calls)


def _computed(tasks: list[Any]) -> list[Any]:
    return list(compute(*tasks))  # type: ignore[no-untyped-call]
