"""The sharing of NumPy's passes among threads."""

import threading
import time

import pytest

from levelvote._core import set_threads
from levelvote._runtime.parallel import each
from levelvote._runtime.threads import threads


def count_of_threads(_=None):
    count = set_threads(1)
    set_threads(count)
    return count


@pytest.mark.parametrize(("n_parts", "share"), [(1, 6), (2, 3), (4, 1), (100, 1)])
def test_parts_keep_their_order_and_share_the_threads(n_parts, share):
    with threads(6):
        assert each(str, range(n_parts)) == [str(part) for part in range(n_parts)]
        assert set(each(count_of_threads, range(n_parts))) == {share}
        assert count_of_threads() == 6


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_in_any_thread_stops_the_others(in_caller):
    caller, started = threading.get_ident(), []

    def job(part):
        started.append(part)
        if (threading.get_ident() == caller) == in_caller:
            raise KeyError(part)
        time.sleep(0.01)

    with threads(2):
        with pytest.raises(KeyError):
            each(job, range(5000))
        assert count_of_threads() == 2
    assert len(started) < 5000
