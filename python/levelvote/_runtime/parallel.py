"""NumPy passes over many rows, in pieces that stay in cache, on the core's number of threads."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import call
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from levelvote._core import set_threads
from levelvote._typing import Ids

_FEW = 4000  # points; also keeps a helper's job short, as Ctrl-C must wait for it
_LONG = 2**17  # rows; for fewer, starting threads costs more than it saves

_Part = TypeVar("_Part")
_Result = TypeVar("_Result")
_Other = TypeVar("_Other")
_Value = TypeVar("_Value", bound=np.generic)


def batches(n_rows: int, n_columns: int) -> list[slice]:
    """Slices of rows that keep a table of this width, and its temporaries, to some megabytes."""
    size = 2**21 // max(n_columns, 16) + 1
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def each(job: Callable[[_Part], _Result], parts: Sequence[_Part]) -> list[_Result]:
    """The result of `job` on each part, in order. Calls to the core within it share the threads."""
    count = set_threads(1)
    set_threads(count)
    n_workers = min(count, len(parts))
    if n_workers <= 1:
        return [job(part) for part in parts]
    # A future for each part would cost as much as a short pass, and under the GIL.
    waiting, results = iter(range(len(parts))), {}

    def work() -> None:
        previous = set_threads(count // n_workers)
        try:
            for position in waiting:
                results[position] = job(parts[position])
        finally:
            deque(waiting, maxlen=0)  # an error or Ctrl-C leaves the other parts unstarted
            set_threads(previous)

    with ThreadPoolExecutor(n_workers - 1) as pool:
        helpers = [pool.submit(work) for _ in range(n_workers - 1)]
        work()
    for helper in helpers:
        helper.result()
    return [results[position] for position in range(len(parts))]


def together(
    first: Callable[[], _Result], second: Callable[[], _Other], n_points: int
) -> tuple[_Result, _Other]:
    """Two jobs, side by side if their points are too few for one to keep the threads busy."""
    if n_points > _FEW:
        return first(), second()
    return cast(tuple[_Result, _Other], tuple(each(call, [first, second])))


def each_batch(job: Callable[[slice], _Result], n_rows: int, n_columns: int = 1) -> list[_Result]:
    """`each` on slices of the rows, which do not depend on the number of threads."""
    return each(job, batches(n_rows, max(n_columns, 64)))


def gather(values: NDArray[_Value], positions: Ids) -> NDArray[_Value]:
    """`values[positions]`, where -1 is the last."""
    if len(positions) < _LONG:
        return values[positions]
    found = np.empty(len(positions), values.dtype)
    parts = batches(len(found), 1)
    each(lambda part: np.copyto(found[part], values.take(positions[part])), parts)
    return found
