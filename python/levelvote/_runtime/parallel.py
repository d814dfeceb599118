"""NumPy passes over many rows, in pieces that stay in cache, on the core's number of threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from levelvote._core import set_threads
from levelvote._typing import Ids

_LONG = 2**17  # rows; for fewer, starting threads costs more than it saves

_Part = TypeVar("_Part")
_Result = TypeVar("_Result")
_Value = TypeVar("_Value", bound=np.generic)


def batches(n_rows: int, n_columns: int) -> list[slice]:
    """Slices of rows that keep a table of this width, and its temporaries, to some megabytes."""
    size = 2**21 // max(n_columns, 16) + 1
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def each(job: Callable[[_Part], _Result], parts: Sequence[_Part]) -> list[_Result]:
    """The result of `job` on each part, in order. Calls to the core within it use one thread."""
    count = set_threads(1)
    set_threads(count)
    if count <= 1 or len(parts) <= 1:
        return [job(part) for part in parts]
    pool = ThreadPoolExecutor(count, initializer=set_threads, initargs=(1,))
    try:
        return list(pool.map(job, parts))
    finally:
        pool.shutdown(cancel_futures=True)


def each_batch(job: Callable[[slice], _Result], n_rows: int, n_columns: int = 1) -> list[_Result]:
    """`each` on slices of the rows, which do not depend on the number of threads."""
    return each(job, batches(n_rows, max(n_columns, 64)))


def gather(values: NDArray[_Value], positions: Ids) -> NDArray[_Value]:
    """`values[positions]`, where -1 is the last."""
    if len(positions) < _LONG:
        return values[positions]
    found = np.empty(len(positions), values.dtype)
    each_batch(lambda part: np.copyto(found[part], values.take(positions[part])), len(found))
    return found
