"""How time and memory grow with the rows, and how time falls with threads.

    python -m benches.speed.growth --rows 1e6 1e7 --columns 2 3

Memory is the input plus all that the call adds to the process's peak.
"""

import argparse
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benches.speed.jobs import JOBS
from benches.speed.timing import megabytes
from benches.speed.work import Work


def measure(job: str, work: Work, threads: int, repeats: int) -> tuple[float, float]:
    """The best seconds, and the bytes for a row."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
    JOBS[job].ours(work.sample())()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, call, times, peaks = megabytes("VmRSS"), JOBS[job].ours(work), [], []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        peaks.append(megabytes())
    return min(times), ((peaks[0] - before) * 2**20 + work.X.nbytes) / len(work.X)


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
        f"| Job | Input | {threads} | Bytes a row |",
        "|---" * (3 + len(args.threads)) + "|",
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
                print(f"| {job} | {name} | {seconds} | {runs[-1][1]:.0f} |", flush=True)


if __name__ == "__main__":
    main()
