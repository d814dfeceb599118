"""Threads, forks, signals and memory limits, each in a process of its own where it must be."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import levelvote as lv
from levelvote._core import Index, vector_level

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc or sets limits")

PRELUDE = """
import os, signal, threading, time
from pathlib import Path
import numpy as np, psutil, pytest, levelvote as lv
X = np.random.default_rng(0).normal(size=(60_000, 3))

def workers():
    tasks = Path("/proc/self/task").iterdir()
    return {task.name for task in tasks if (task / "comm").read_text().startswith("levelvote")}

def busy_workers(call):
    ran = lambda: {n: Path(f"/proc/self/task/{n}/schedstat").read_text() for n in workers()}
    time.sleep(0.2)  # lets the last call's workers fall asleep
    before = ran()
    call()
    return sum(before.get(number) != now for number, now in ran().items())
"""


def run(script, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"} | variables
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@linux_only
def test_each_call_obeys_its_count_of_threads_also_after_a_fork():
    run("""
        for n_jobs in (1, 4, 1):
            assert busy_workers(lambda: lv.kneighbors(X, 30, n_jobs=n_jobs)) == n_jobs
        expected = lv.kneighbors(X, 30, n_jobs=4)[1]
        if (child := os.fork()) == 0:
            same = np.array_equal(lv.kneighbors(X, 30, n_jobs=4)[1], expected)
            os._exit(0 if same and len(workers()) == 4 else 1)
        assert os.waitpid(child, 0)[1] == 0
    """)


@linux_only
def test_the_default_count_obeys_omp_num_threads():
    assert run("lv.kneighbors(X, 5); print(len(workers()))", OMP_NUM_THREADS="1").strip() == "1"


@linux_only
def test_ctrl_c_stops_the_workers_and_the_next_call_works():
    # Each of these calls would run for far longer than the subprocess is allowed.
    run("""
        wide = np.random.default_rng(0).normal(size=(1_500_000, 24)).astype(np.float32)
        calls = (
            lambda: lv.log_density(wide, bandwidth=9, kernel="gaussian"),
            lambda: lv.ClusterTree().fit(wide),
        )
        for call in calls:
            # The timer's thread can only fire while the core has let go of the GIL.
            threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            with pytest.raises(KeyboardInterrupt):
                call()
            assert busy_workers(lambda: time.sleep(0.2)) == 0
            assert lv.connected_components([[0], [1], [5]], 1).tolist() == [0, 0, 1]
    """)


@linux_only
def test_results_too_large_for_a_memory_cap_are_refused():
    run("""
        import resource
        lv.kneighbors(X, 5)
        cap = psutil.Process().memory_info().vms + 2**30
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        assert set(lv.connected_components(X, 100)) == {0}
        with pytest.raises(ValueError, match="would have 3599940000 entries"):
            lv.radius_graph(X, 100)
        for call in (lambda: lv.radius_graph(X[:15_000], 100), lambda: lv.kneighbors(X, 5000)):
            with pytest.raises((ValueError, MemoryError), match="entries|allocate"):
                call()
        with pytest.raises(ValueError, match="too many"):
            lv.dbscan(np.broadcast_to(0.0, (2**31, 2)), eps=1, min_samples=2)
    """)


def test_many_small_calls_from_four_threads_keep_the_threads_flat():
    X = np.random.default_rng(0).normal(size=(200, 2))
    expected = lv.ClusterTree().fit(X).runt_sizes_
    before = psutil.Process().num_threads()

    def agrees(_):
        return np.array_equal(lv.ClusterTree(n_jobs=2).fit(X).runt_sizes_, expected)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(agrees, range(2000)))
        assert psutil.Process().num_threads() <= before + 4 + 4 * 2


def test_an_index_gives_its_arrays_while_another_thread_reads_them():
    index = Index.build(np.random.default_rng(0).normal(size=(20_000, 3)))[0]
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(lambda: [index.nearest(5, index.points) for _ in range(5)])
        while not reading.done():
            assert not index.points.flags.writeable
    reading.result()


@pytest.mark.parametrize("level", ["baseline", "sse4.2", "avx2"])
def test_every_narrower_vector_level_equals_brute_force(level):
    chosen = run(
        "import levelvote._core; print(lv._core.vector_level())", LEVELVOTE_SIMD=level
    ).strip()
    if chosen != level or level == vector_level():
        pytest.skip("this processor lacks the level, or the other tests run on it")
    names = ("test_neighbors.py", "test_density.py", "test_cluster_tree.py")
    arguments = ["-q", "-k", "not conventions", *(str(Path(__file__).with_name(n)) for n in names)]
    run(f"raise SystemExit(pytest.main({arguments!r}))", LEVELVOTE_SIMD=level)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all", 10**6])
def test_a_bad_count_of_threads_is_named(n_jobs):
    with pytest.raises(ValueError, match="n_jobs must be"):
        lv.kneighbors([[0], [1]], 1, n_jobs=n_jobs)
