"""Exact upper bounds on counts in a population, from a sample drawn without replacement.

docs/audit.md proves each of them. A lower bound is the size less an upper bound on the others.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, gammaln, xlog1py, xlogy

from levelvote._typing import Bools, Floats

Counts: TypeAlias = NDArray[np.int64]

# The band spends most of its risk on error rates up to this, which decide targets near 95%.
_KNEE = 0.03
_BAND_STEPS = 200
_CELLS = 400
_BOX_RISK = 0.01  # of the whole, for each of the four sides of the box that is searched


class Stratum(NamedTuple):
    """Of `size` rows, `drawn` were sampled, and `hits` of those are of the kind to be counted."""

    size: int
    drawn: int
    hits: int

    def others(self) -> "Stratum":
        """The same sample, counting the rows that are not of the kind."""
        return self._replace(hits=self.drawn - self.hits)


@lru_cache(maxsize=256)
def upper_count(stratum: Stratum, risk: float) -> int:
    """The most hits that the stratum can hold, by inverting the hypergeometric tail."""
    size, drawn, hits = stratum

    def plausible(counts: Counts) -> Bools:
        return np.asarray(_hypergeometric(size, drawn, counts)[:, : hits + 1].sum(axis=1) > risk)

    return int(_last(plausible, [hits], size - drawn + hits)[0])


def upper_total(first: Stratum, second: Stratum, risk: float) -> int:
    """The most hits that two strata can hold together: Buehler's (1957) exact bound.

    Outcomes are ordered by an approximate bound, which sets only how tight the result is. The two
    counts are searched within a confidence box, as by Berger and Boos (1994).
    """
    (own_a, excess_a), (own_b, excess_b) = (_approximate(one, risk) for one in (first, second))
    observed = own_a[first.hits] + own_b[second.hits]
    observed += np.hypot(excess_a[first.hits], excess_b[second.hits])

    def no_larger(b: Counts) -> Bools:
        return np.asarray(own_a + own_b[b] + np.hypot(excess_a, excess_b[b]) <= observed + 1e-6)

    border = np.minimum.accumulate(_last(no_larger, np.full(len(own_a), -1), second.drawn))
    (low_a, high_a), (low_b, high_b) = (_cells(one, _BOX_RISK * risk) for one in (first, second))
    below = _hypergeometric(second.size, second.drawn, low_b).cumsum(axis=1)[:, border[border >= 0]]
    tail = _hypergeometric(first.size, first.drawn, low_a)[:, border >= 0] @ below.T
    # The tail falls as either count grows, so a cell is ruled out when its lowest corner is.
    bound = int((high_a[:, None] + high_b)[tail > risk * (1 - 4 * _BOX_RISK)].max(initial=0))
    seen = first.hits + second.hits
    return min(max(bound, seen), first.size - first.drawn + second.size - second.drawn + seen)


@lru_cache(maxsize=16)
def error_band(size: int, drawn: int, risk: float) -> Counts:
    """Entry j bounds the wrong rows of a set in which the sample found j.

    It holds for all sets of a nested family at once, except with a chance of `risk`.
    """
    found = np.unique(np.rint(np.linspace(0, (drawn - 1) ** 0.5, _BAND_STEPS) ** 2)).astype(int)
    shape = np.minimum(max(_KNEE * drawn, 1) / (found + 1), 1) ** 2
    band, low, high = size - drawn + found, 0.0, min(2 * risk, 0.99)
    for _ in range(12 if drawn < size else 0):
        pointwise = (low + high) / 2
        trial = np.maximum.accumulate(approximate_upper(size, drawn, found, pointwise * shape))
        trial = np.minimum(trial.astype(np.int64), size - drawn + found)
        if crossing_chance(size, drawn, found, trial) <= risk:
            band, low = trial, pointwise
        else:
            high = pointwise
    return np.append(band, size)[np.searchsorted(found, np.arange(drawn + 1))]


def crossing_chance(size: int, drawn: int, found: Counts, bounds: Counts) -> float:
    """The chance that, for some i, at most `found[i]` of the first `bounds[i] + 1` rows are drawn.

    A sample of fixed size is one of independent coin flips, given their sum. So the count walks by
    binomial steps, as in Noé's (1972) recursion, and is conditioned on its end.
    """
    rate, counts = drawn / size, np.arange(drawn + 1)
    walk, done, chance = (counts == 0).astype(np.float64), 0, 0.0
    for most, end in zip(found.tolist(), (bounds + 1).tolist(), strict=True):
        step = np.trim_zeros(_binomial(end - done, rate, drawn), "b")
        walk, done = np.convolve(walk, step)[: drawn + 1], end
        chance += float(walk[: most + 1] @ _binomial(size - end, rate, drawn)[::-1][: most + 1])
        walk[: most + 1] = 0
    return float(chance / _binomial(size, rate, drawn)[drawn])


def approximate_upper(
    size: ArrayLike, drawn: ArrayLike, hits: ArrayLike, risk: ArrayLike
) -> Floats:
    """Clopper and Pearson's bound on the count, with the finite-population correction."""
    size, drawn, hits, risk = map(np.asarray, (size, drawn, hits, risk))
    share = hits / np.maximum(drawn, 1)
    upper = np.where(hits < drawn, betaincinv(hits + 1, np.maximum(drawn - hits, 1), 1 - risk), 1)
    return np.asarray(size * share + (upper - share) * np.sqrt(size * (size - 1.0 * drawn)))


def _approximate(stratum: Stratum, risk: float) -> tuple[Floats, Floats]:
    """For each outcome, the estimate of the count and the margin above it."""
    size, drawn, _ = stratum
    hits = np.arange(drawn + 1)
    estimate = size * hits / max(drawn, 1)
    return estimate, approximate_upper(size, drawn, hits, risk) - estimate


def _cells(stratum: Stratum, risk: float) -> tuple[Counts, Counts]:
    """The ends of narrow ranges that cover the count, except with twice this `risk`."""
    least, most = stratum.size - upper_count(stratum.others(), risk), upper_count(stratum, risk)
    low = np.unique(np.linspace(least, most, _CELLS).astype(np.int64))
    return low, np.append(low[1:] - 1, most)


def _last(holds: Callable[[Counts], Bools], low: ArrayLike, high: int) -> Counts:
    """By bisection, the last integers up to `high` that pass a test. `low` is taken to pass."""
    passed = np.array(low, dtype=np.int64)
    failed = np.full_like(passed, high + 1)
    while (unsettled := failed - passed > 1).any():
        middle = (passed + failed) // 2
        verdict = holds(middle)
        passed = np.where(unsettled & verdict, middle, passed)
        failed = np.where(unsettled & ~verdict, middle, failed)
    return passed


def _log_choose(totals: ArrayLike, most: int) -> Floats:
    """Of each total and 0 to `most`. Log-gammas of billions would cancel to a few digits."""
    with np.errstate(divide="ignore"):
        factors = np.log(np.maximum(np.subtract.outer(totals, np.arange(most)), 0))
    falling = np.insert(factors.cumsum(axis=-1), 0, 0, axis=-1)
    return np.asarray(falling - gammaln(np.arange(most + 1) + 1))


def _hypergeometric(size: int, drawn: int, counts: Counts) -> Floats:
    """The chances of 0 to `drawn` hits, for each count in the population."""
    ways = _log_choose(counts, drawn) + _log_choose(size - counts, drawn)[:, ::-1]
    return np.asarray(np.exp(ways - _log_choose(size, drawn)[-1]))


def _binomial(trials: int, rate: float, most: int) -> Floats:
    hits = np.arange(most + 1)
    logs = _log_choose(trials, most) + xlogy(hits, rate) + xlog1py(trials - hits, -rate)
    return np.asarray(np.exp(logs))
