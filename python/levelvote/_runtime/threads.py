"""How many threads a call gets. Passes over rows are the core's, and run on its pool."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import TypeVar, cast

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from levelvote._core import set_threads

_MAX_THREADS = 1024
_FEW = 4000  # points; also keeps a helper's job short, as Ctrl-C must wait for it
_cores = cache(cpu_count)  # it reads the container's limits from files

_Result = TypeVar("_Result")
_Other = TypeVar("_Other")


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Run the core's calls from this thread on `n_jobs` threads; -1 is all, -2 all but one.

    BLAS gets one thread meanwhile. Its own would ignore `n_jobs`, and spin on the core's cores.
    """
    previous = set_threads(thread_count(n_jobs))
    blas, call = _blas_limit(os.getpid()), object()
    try:
        blas.acquire(call)
        yield
    finally:
        set_threads(previous)
        blas.release(call)


def side_by_side(jobs: Sequence[Callable[[], _Result]]) -> list[_Result]:
    """The results of a few bounded jobs of dense algebra, which share the call's threads."""
    set_threads(count := set_threads(1))
    n_workers = min(count, len(jobs))
    if n_workers <= 1:
        return [job() for job in jobs]
    waiting, results = iter(range(len(jobs))), {}

    def work() -> None:
        with threads(count // n_workers):
            try:
                for position in waiting:
                    results[position] = jobs[position]()
            finally:
                deque(waiting, maxlen=0)  # an error or Ctrl-C leaves the other jobs unstarted

    with ThreadPoolExecutor(n_workers - 1) as pool:
        helpers = [pool.submit(work) for _ in range(n_workers - 1)]
        work()
    for helper in helpers:
        helper.result()
    return [results[position] for position in range(len(jobs))]


def overlap(
    first: Callable[[], _Result], second: Callable[[], _Other], n_points: int
) -> tuple[_Result, _Other]:
    """Two jobs, side by side if their points are too few for one to keep the threads busy."""
    if n_points > _FEW:
        return first(), second()
    return cast(tuple[_Result, _Other], tuple(side_by_side([first, second])))


class _BlasLimit:
    """Holds BLAS to one thread from the first of some overlapping calls to the last."""

    def __init__(self) -> None:
        controller = ThreadpoolController()
        self._libraries = controller.select(user_api="blas").lib_controllers
        self._nothing = controller.select(user_api=[])
        self._lock = threading.Lock()
        self._holders: dict[tuple[int, int], tuple[int, set[object]]] = {}

    def acquire(self, call: object) -> None:
        with self._lock:
            for key in self._keys():
                if key not in self._holders:
                    self._holders[key] = self._libraries[key[0]].get_num_threads(), set()
                self._holders[key][1].add(call)
                self._set(key[0], 1)

    def release(self, call: object) -> None:
        with self._lock:
            for key in filter(self._holders.__contains__, self._keys()):
                original, calls = self._holders[key]
                calls.discard(call)
                if not calls:
                    self._set(key[0], original)
                    del self._holders[key]

    def _keys(self) -> Iterator[tuple[int, int]]:
        """A library with a pool of its own has one limit for the process, others one per thread."""
        for number, library in enumerate(self._libraries):
            is_shared = getattr(library, "threading_layer", "pthreads") == "pthreads"
            yield number, 0 if is_shared else threading.get_ident()

    def _set(self, number: int, count: int) -> None:
        if (library := self._libraries[number]).get_num_threads() != count:
            # threadpoolctl lets one thread at a time set OpenBLAS's limit, until it leaves a block.
            with self._nothing.limit():
                library.set_num_threads(count)


@cache
def _blas_limit(process: int) -> _BlasLimit:
    """A forked child needs its own: another thread may have held the parent's lock."""
    return _BlasLimit()


def thread_count(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` stands for."""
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
