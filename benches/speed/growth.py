"""How time and memory grow with the rows, and how time falls with threads.

    python -m benches.speed.growth --rows 1e6 1e7 --columns 2 3

Memory is the input plus all that the call adds to the process's peak. The longest serial stage is
the longest stretch in which fewer than one and a half cores were busy, as a share of the call.
"""

import argparse
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

from benches.speed.jobs import JOBS
from benches.speed.timing import megabytes
from benches.speed.work import Work

WINDOWS = 100


def longest_serial_share(call: Callable[[], object], seconds: float) -> float:
    """`call` takes about `seconds`."""
    clocks = [(time.perf_counter(), time.process_time())]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(call)
        while not running.done():
            wait([running], seconds / WINDOWS)
            clocks.append((time.perf_counter(), time.process_time()))
    running.result()
    longest = stretch = 0.0
    for wall, busy in np.diff(clocks, axis=0):
        stretch = stretch + wall if busy < 1.5 * wall else 0.0
        longest = max(longest, stretch)
    return longest / (clocks[-1][0] - clocks[0][0])


def measure(job: str, work: Work, threads: int, repeats: int) -> tuple[float, float, float]:
    """The best seconds, the bytes for a row, and the share of the longest serial stage."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
    JOBS[job].ours(work.sample())()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, call, times, peaks = megabytes("VmRSS"), JOBS[job].ours(work), [], []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        peaks.append(megabytes())
    serial = longest_serial_share(call, min(times)) if threads > 1 else 1.0
    return min(times), ((peaks[0] - before) * 2**20 + work.X.nbytes) / len(work.X), serial


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", default=["level-set", "cluster-tree"])
    parser.add_argument("--rows", nargs="+", default=["1e6", "1e7"])
    parser.add_argument("--columns", nargs="+", default=["2", "3"])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, os.cpu_count()])
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    threads = " | ".join(f"Seconds on {count}" for count in args.threads)
    print(
        f"| Job | Input | {threads} | Bytes a row | Longest serial stage |",
        "|---" * (4 + len(args.threads)) + "|",
        sep="\n",
    )
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as fresh:
        for name in (f"{rows}x{columns}" for columns in args.columns for rows in args.rows):
            work = Work.named(name, 0, None)
            for job in args.jobs:
                runs = [
                    fresh.submit(measure, job, work, n, args.repeats).result() for n in args.threads
                ]
                seconds = " | ".join(f"{run[0]:.3g}" for run in runs)
                _, size, serial = runs[-1]
                print(f"| {job} | {name} | {seconds} | {size:.0f} | {serial:.0%} |", flush=True)


if __name__ == "__main__":
    main()
