"""Classify a large Parquet table on two worker processes, and compare with one process.

    python -m benches.distributed --folder SCRATCH [--rows 100_000_000]

The table and both runs' answers take about 25 bytes a row in SCRATCH, and are deleted at the end.
"""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import levelvote as lv

FEATURES = ["x", "y"]
ROWS_PER_FILE = 1_000_000
WORKER_MEMORY = 2 * 10**9


def write_table(folder, n_rows):
    """Five shapes in clutter, with ten labels of each in the first file."""
    folder.mkdir()
    shapes = lv.datasets.shapes()
    for number, start in enumerate(range(0, n_rows, ROWS_PER_FILE)):
        size = min(ROWS_PER_FILE, n_rows - start)
        X, y, truth = shapes.sample(size, labels_per_class=10, random_state=number)
        part = pd.DataFrame(X, columns=FEATURES, index=pd.RangeIndex(start, start + size))
        part["label"], part["truth"] = -1 if number else y, truth
        part.to_parquet(folder / f"part.{number}.parquet")


def workers(cluster):
    """The processes that this cluster has started."""
    return [psutil.Process(nanny.pid) for nanny in cluster.workers.values() if nanny.pid]


def watch(cluster, stage, work, kill_when=lambda: False):
    """Do the work, and print its time and the workers' peak memory. Perhaps kill one of them."""
    start, peak, killed, cpu = time.perf_counter(), 0, False, {}
    before = {worker.pid: sum(worker.cpu_times()[:2]) for worker in workers(cluster)}
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(work)
        while not job.done():
            time.sleep(0.05)
            with suppress(psutil.NoSuchProcess):
                for worker in workers(cluster):
                    peak = max(peak, worker.memory_info().rss)
                    cpu[worker.pid] = sum(worker.cpu_times()[:2]) - before.get(worker.pid, 0)
            if not killed and kill_when():
                workers(cluster)[0].kill()
                killed = True
    print(
        f"{stage}: {time.perf_counter() - start:.0f} s, workers' CPU {sum(cpu.values()):.0f} s, "
        f"largest worker {peak / 1e9:.2f} GB, {len(cpu)} worker processes",
        flush=True,
    )
    return job.result(), killed


def count_differences(model, table, runs):
    """The rows on which each run differs from `predict` in this process, and those it got right."""
    differences, right = [0] * len(runs), 0
    labels = [
        np.concatenate([read_labels(run, n) for n in range(len(os.listdir(run)))]) for run in runs
    ]
    start = 0
    for number in range(len(os.listdir(table))):
        part = pd.read_parquet(table / f"part.{number}.parquet")
        expected = model.predict(part[FEATURES])
        right += np.count_nonzero(expected == part["truth"])
        for run, found in enumerate(labels):
            differences[run] += np.count_nonzero(found[start : start + len(part)] != expected)
        start += len(part)
    if any(len(found) != start for found in labels):
        raise SystemExit("A run has too many rows.")
    return differences, right


def read_labels(run, number):
    part = pd.read_parquet(run / f"part.{number}.parquet", columns=["label"])
    return part["label"].to_numpy(np.int8)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=10**8)
    options = parser.parse_args()
    with TemporaryDirectory(dir=options.folder) as scratch:
        source, calm, disturbed = (Path(scratch, name) for name in ("table", "calm", "disturbed"))
        write_table(source, options.rows)
        with (
            LocalCluster(
                n_workers=2,
                threads_per_worker=1,
                memory_limit=WORKER_MEMORY,
                host="127.0.0.1",
                dashboard_address=None,
                local_directory=scratch,
            ) as cluster,
            Client(cluster),
        ):
            table = dd.read_parquet(source)
            X, model = table[FEATURES], lv.ClusterTreeClassifier()
            watch(cluster, "fit", lambda: lv.distributed.fit(model, X, table["label"]))
            answers = lv.distributed.explain(model, X)
            watch(cluster, "explain", lambda: answers.to_parquet(calm))
            half = len(os.listdir(calm)) / 2
            _, killed = watch(
                cluster,
                "explain, with a worker killed midway",
                lambda: answers.to_parquet(disturbed),
                kill_when=lambda: len(list(disturbed.glob("*"))) >= half,
            )
        differences, right = count_differences(model, source, [calm, disturbed])
    print(f"{options.rows:,} rows, {right / options.rows:.2%} right")
    print(f"rows that differ from one-process predict: {differences[0]} and {differences[1]}")
    if any(differences) or not killed:
        raise SystemExit("The answers differ." if killed else "The run was too short for a kill.")


if __name__ == "__main__":
    main()
