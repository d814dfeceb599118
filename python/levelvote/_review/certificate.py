"""What an audit proves: pure functions of the counts of a population and of a sample from it.

Rows count in whole units: one each, or in proportion to their weights. See docs/audit.md.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from levelvote._review.bounds import (
    Counts,
    Stratum,
    approximate_upper,
    error_band,
    upper_count,
    upper_total,
)
from levelvote._typing import Bools, Floats, Ids

# The confidences at which a set may end, falling. With fixed ones, partitions' counts add up.
THRESHOLDS = np.unique(np.append(expit(np.linspace(-12, 37, 2**15)), 0))[::-1]
_USUAL_ERRORS = 15  # an audit is of a good size if the target allows this many errors in it
UNKNOWN, OTHER = -2, -3  # the truth of a row that got no class, or one that the model lacks


def ranks_of(codes: Ids, confidence: Floats) -> Ids:
    """The first threshold that each answer reaches. A reject comes after them all."""
    ranks = np.searchsorted(-THRESHOLDS, -confidence).astype(np.int32)
    return np.where(codes < 0, np.int32(len(THRESHOLDS)), ranks)


class Population(NamedTuple):
    """The units at each rank, and those of each answer. The rejects are the last of both."""

    by_rank: Counts
    by_answer: Counts

    @classmethod
    def of(cls, codes: Ids, ranks: Ids, units: Counts | None, n_classes: int) -> Self:
        """From the answers, their ranks and their units, if not one each."""
        by_rank = np.bincount(ranks, units, len(THRESHOLDS) + 1)
        by_answer = np.roll(np.bincount(codes + 1, units, n_classes + 1), -1)
        return cls(by_rank.astype(np.int64), by_answer.astype(np.int64))

    @property
    def size(self) -> int:
        """The number of units."""
        return int(self.by_answer.sum())


class Draws(NamedTuple):
    """Each audited row's answer and rank, and how many `times` one of its units was drawn.

    `settled` is how many units the row's truth adds to the certified set, or takes from it.
    """

    codes: Ids
    ranks: Ids
    times: Counts
    settled: Counts

    def by_rank(self, units: Counts, which: Bools) -> Floats:
        """The `units` of some rows that reach each threshold."""
        return np.bincount(self.ranks, units * which, len(THRESHOLDS) + 1)[:-1].cumsum(dtype=float)


def accuracy(size: int, draws: Draws, right: Bools, risk: float) -> tuple[float, float, float]:
    """The share of right answers in the sample, and exact limits for that of the population."""
    sample = Stratum(size, int(draws.times.sum()), int(draws.times @ right))
    low, high = size - upper_count(sample.others(), risk / 2), upper_count(sample, risk / 2)
    return sample.hits / sample.drawn, low / size, high / size


def certify(
    population: Population, draws: Draws, right: Bools, at_least: float, risk: float
) -> tuple[float, float]:
    """The lowest threshold that is certified and the units that it accepts; infinity and 0 if none.

    The set holds the rows that reach it, less the audited wrong ones, plus the audited right ones.
    """
    reached = population.by_rank[:-1].cumsum()
    band = error_band(population.size, int(draws.times.sum()), risk)
    bounds = band[draws.by_rank(draws.times, ~right).astype(np.intp)]
    # A set has at most the errors of a smaller one, and one for each further unit.
    errors = reached + np.minimum.accumulate(np.minimum(bounds - reached, 0))
    removed = draws.by_rank(draws.settled, ~right)
    added = draws.settled @ right - draws.by_rank(draws.settled, right)
    sizes = reached - removed + added
    holds = errors - removed <= (1 - at_least) * sizes
    # A set that is mostly the audited rows themselves would say nothing of the model.
    holds &= (population.by_rank[:-1] > 0) & (reached - removed > added)
    if not holds.any():
        return np.inf, 0
    last = np.flatnonzero(holds)[-1]
    return float(THRESHOLDS[last]), float(sizes[last])


def rows_needed(
    population: Population, draws: Draws, right: Bools, at_least: float, risk: float
) -> int | None:
    """About how large an audit would certify some set, if the errors are as these suggest."""
    size, drawn, allowed = population.size, int(draws.times.sum()), 1 - at_least
    share = population.by_rank[:-1].cumsum() / size
    seen, errors = (draws.by_rank(draws.times, some) for some in (right | ~right, ~right))
    # A few right rows do not show a rate of 0, so it is drawn towards a quarter of what is allowed.
    rate = allowed * (errors + 0.25) / (allowed * seen + 1)
    hopeful = (seen >= drawn / 10) & (errors <= allowed * seen) & (population.by_rank[:-1] > 0)
    if not hopeful.any():  # by bad luck, if the audit is small and its surer half could be good
        best = approximate_upper(size, seen, seen - errors, risk)[seen >= drawn / 2]
        usual = round(min(_USUAL_ERRORS / max(allowed, 1e-12), size))
        return usual if drawn < usual and np.any(best >= at_least * size) else None
    share, rate = share[hopeful], rate[hopeful]
    while drawn < size:
        drawn = min(int(np.ceil(drawn * 1.15 / 10)) * 10, size)
        expected = drawn * share * rate
        found = np.minimum(np.rint(expected + expected**0.5), drawn)
        bounds = approximate_upper(
            size, drawn, found, risk / 5
        )  # about the band's level at a point
        if drawn == size or np.any(bounds <= allowed * share * size):
            return drawn
    return None


def class_totals(population: Population, draws: Draws, truth: Ids, risk: float) -> Floats:
    """For each class, the estimate of its units and exact limits; shape (3, n_classes).

    The rows that the model gave to the class and all others are two strata. The surer the model,
    the nearer each is to being pure, and the less its count can vary.
    """
    n_classes, unknown = len(population.by_answer) - 1, truth == UNKNOWN
    limits = np.empty((2, n_classes))
    for code in range(n_classes):
        own, size = draws.codes == code, int(population.by_answer[code])
        strata = (size, own), (population.size - size, ~own)
        # A row of unknown class counts against each limit.
        for side, hits in enumerate((truth != code, (truth == code) | unknown)):
            first, second = (
                Stratum(units, int(draws.times @ rows), int(draws.times @ (rows & hits)))
                for units, rows in strata
            )
            limits[side, code] = upper_total(first, second, risk / 2)
    low, high = population.size - limits[0], limits[1]
    return np.array([_post_stratified(population, draws, truth).clip(low, high), low, high])


def _post_stratified(population: Population, draws: Draws, truth: Ids) -> Floats:
    """The units of each answer, shared out as its audited rows were; or left, if it had none."""
    n_answers = len(population.by_answer)
    answers, named = draws.codes % n_answers, truth >= 0
    seen = np.bincount(answers, draws.times * (truth != UNKNOWN), n_answers)
    stands_for = (population.by_answer / np.maximum(seen, 1))[answers] * draws.times
    totals = np.bincount(truth[named], stands_for[named], n_answers)
    return np.asarray(totals + population.by_answer * (seen == 0))[:-1]
