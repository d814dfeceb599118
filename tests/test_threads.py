"""Calls from several threads at once, and jobs that share one call's threads."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from estimators import blobs, both, few_labels
from threadpoolctl import threadpool_info, threadpool_limits

from levelvote._core import set_threads
from levelvote._runtime.threads import side_by_side, threads

X, TRUTH = blobs()
Y = few_labels(TRUTH)


def count_of_threads():
    set_threads(count := set_threads(1))
    return count


def blas_threads():
    return {it["num_threads"] for it in threadpool_info() if it["user_api"] == "blas"}


@pytest.mark.parametrize(("n_jobs", "share"), [(1, 6), (2, 3), (4, 1), (100, 1)])
def test_jobs_keep_their_order_and_share_the_threads(n_jobs, share):
    with threads(6):
        assert side_by_side([partial(int, n) for n in range(n_jobs)]) == list(range(n_jobs))
        assert set(side_by_side([count_of_threads] * n_jobs)) == {share}
        assert count_of_threads() == 6


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_in_any_thread_stops_the_others(in_caller):
    caller, started = threading.get_ident(), []

    def job():
        started.append(None)
        if (threading.get_ident() == caller) == in_caller:
            raise KeyError
        time.sleep(0.01)

    with threads(2):
        with pytest.raises(KeyError):
            side_by_side([job] * 5000)
        assert count_of_threads() == 2
    assert len(started) < 5000


def test_blas_is_limited_until_the_last_call_ends_and_then_obeys_the_user():
    def limit_of_the_user():
        with threadpool_limits(3, "blas"):
            return blas_threads()

    original = [it for it in threadpool_info() if it["user_api"] == "blas"]
    if not original:
        pytest.skip("threadpoolctl cannot limit this BLAS")
    with threadpool_limits(2, "blas") as limit:
        limit.restore_original_limits = lambda: None  # so 2 stays, and no thread owns the limit
    try:
        with ThreadPoolExecutor(1) as other:
            call = threads(1)
            with threads(1):
                other.submit(call.__enter__).result()
            assert other.submit(blas_threads).result() == {1}
            other.submit(call.__exit__, None, None, None).result()
            assert blas_threads() == {2}
            assert limit_of_the_user() == other.submit(limit_of_the_user).result() == {3}
    finally:
        with threadpool_limits(original[0]["num_threads"], "blas") as limit:
            limit.restore_original_limits = lambda: None


@both
def test_a_reader_gets_the_old_answer_or_the_new(kind):
    labelings, queries = [Y, np.where(Y == 0, 7, Y)], X + 0.01
    model = kind(n_jobs=1).fit(X, Y)
    allowed = [model.relabel(y).predict(queries).tolist() for y in labelings]
    with ThreadPoolExecutor(3) as pool:
        writer = pool.submit(lambda: [model.relabel(y) for y in labelings * 8])

        def read():
            while not writer.done():
                assert model.predict(queries).tolist() in allowed
                assert len(model.explain().label) == len(X)

        for job in [writer, pool.submit(read), pool.submit(read)]:
            job.result()
