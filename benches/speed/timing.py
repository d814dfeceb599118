"""Times one side of a job in a process of its own, on Linux."""

import multiprocessing
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from benches.speed.jobs import JOBS
from benches.speed.work import Work


class Timing(NamedTuple):
    """The best of a few runs, and the process's peak memory; no peak if it was stopped."""

    seconds: float
    megabytes: float | None

    def __str__(self) -> str:
        if self.megabytes is None:
            return f"over {self.seconds:.3g} s"
        return f"{self.seconds:.3g} s, {self.megabytes:.0f} MB"


def megabytes(field: str = "VmHWM") -> float:
    """This process's own peak; getrusage would report the parent's if that were higher."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def _serve(job: str, peer: str | None, work: Work, pipe: Connection) -> None:
    side = JOBS[job].peers[peer] if peer else JOBS[job].ours
    try:
        side(work.sample())()
    except ValueError:
        if peer:  # its limit on the dimension
            return
        raise
    call = side(work)
    pipe.send(None)
    times: list[float] = []
    while sum(times) < 0.5 or (len(times) < 3 and sum(times) < 3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        pipe.send(Timing(min(times), megabytes()))


def timed(job: str, peer: str | None, work: Work, patience: float) -> Timing | None:
    """None if this side cannot do the job."""
    context = multiprocessing.get_context("spawn")
    pipe, child_end = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(job, peer, work, child_end))
    process.start()
    child_end.close()
    timing = None
    try:
        pipe.recv()
        while pipe.poll(patience):
            timing = pipe.recv()
        return timing or Timing(patience, None)
    except EOFError:
        return timing
    finally:
        process.kill()
        process.join()
