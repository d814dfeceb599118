"""How many threads a call gets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral

from joblib import cpu_count
from threadpoolctl import LibController, ThreadpoolController

from levelvote._core import set_threads

_MAX_THREADS = 1024
_cores = cache(cpu_count)  # it reads the container's limits from files


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Run the core's calls from this thread on `n_jobs` threads; -1 is all, -2 all but one.

    BLAS gets one thread meanwhile. Its own would ignore `n_jobs`, and spin on the core's cores.
    """
    previous = set_threads(_count(n_jobs))
    # A call that overlaps another finds 1 and restores nothing, so no limit outlives them both.
    limited = [(blas, count) for blas in _blas() if (count := blas.get_num_threads()) != 1]
    try:
        for blas, _ in limited:
            blas.set_num_threads(1)
        yield
    finally:
        set_threads(previous)
        for blas, count in limited:
            blas.set_num_threads(count)


@cache
def _blas() -> list[LibController]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _count(n_jobs: int | None) -> int:
    if n_jobs is None:
        # joblib and Dask set this variable in their workers, to share the cores out.
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return int(min(_cores(), int(limit) or _cores()) if limit.isdecimal() else _cores())
    if not isinstance(n_jobs, Integral) or n_jobs == 0 or n_jobs > _MAX_THREADS:
        raise ValueError(
            f"n_jobs must be None, a number of threads up to {_MAX_THREADS}, or -1 for all cores; "
            f"got {n_jobs!r}."
        )
    return int(n_jobs if n_jobs > 0 else max(_cores() + 1 + n_jobs, 1))
