"""NumPy passes over many rows, in pieces that stay in cache, on the core's number of threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from levelvote._core import set_threads
from levelvote._sample import batches

_Part = TypeVar("_Part")
_Result = TypeVar("_Result")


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
