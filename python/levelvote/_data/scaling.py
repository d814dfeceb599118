"""What each column is divided by, so that none counts for more just because of its unit."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from levelvote._core import Index, column_summaries
from levelvote._data.checks import check_choice
from levelvote._data.encoding import Layout
from levelvote._typing import Bools, Floats, Rows

# None or False, True or "standard", "auto", or a divisor for each input column.
Scale: TypeAlias = str | bool | ArrayLike | None

_CLIPPED_TAIL = 0.01
_SAMPLE_CELLS, _LEAST_SAMPLE = 2**16, 500
_FLAG_SAMPLE = 4000
_CHANCE = 14  # times 1/n: one squared correlation in 5,000 exceeds it by chance
_LEAST_WEIGHT, _FAINT_WEIGHT = 0.1, 1e-6
_LEAST_SHARE = 0.02
_LEAST_POINTS = 50
_VECTOR_VARIANCE = 8  # a vector counts as this many columns, or as all the others together


def find_divisors(
    rows: Rows, weights: Floats | None, metric: str, scale: Scale, layout: Layout | None
) -> Floats | None:
    """One divisor for each column of `rows`, or None if all stay as they are."""
    if isinstance(scale, str):
        check_choice("scale", scale, ("auto", "standard"))
    automatic = isinstance(scale, str) and scale == "auto"
    if scale is None or scale is False or (automatic and metric != "euclidean"):
        return None
    if metric == "haversine":
        raise ValueError("Latitude and longitude cannot be scaled. Pass scale=None.")
    width = rows.shape[1]
    layout = layout or Layout(np.arange(width, dtype=np.int32), np.full(width, "number"))
    if automatic:
        return _automatic_divisors(rows, weights, layout)
    if scale is True or isinstance(scale, str):
        return np.where(layout.is_given & (layout.kind != "one-hot"), _deviations(rows, weights), 1)
    given = _as_divisors(scale, layout.source.max() + 1)[layout.source]
    return np.where(layout.is_given, given, 1)


def _automatic_divisors(rows: Rows, weights: Floats | None, layout: Layout) -> Floats | None:
    """Numbers in mixed units are standardised, and those in one unit keep their geometry.

    Flags and categories count as far as they go with other columns.
    """
    if np.all(layout.kind == "vector") and not layout.source.any():
        return None
    sample, counts = _hashed_sample(rows, weights, _SAMPLE_CELLS // rows.shape[1])
    summaries, divisors = column_summaries(sample, counts, _CLIPPED_TAIL), np.ones(rows.shape[1])
    numbers = (layout.kind == "number") & ~np.all((sample == 0) | (sample == 1), axis=0)
    flags = ~numbers & (layout.kind != "vector") & (summaries[:, 2] > 0)
    is_plain = np.all(layout.kind == "number")
    if mixed := _in_mixed_units(sample[:, numbers], counts, summaries[numbers]):
        divisors[numbers] = _deviations(rows, weights, numbers)
    elif numbers.any() and not is_plain:
        divisors[numbers] = np.sqrt(np.mean(_deviations(rows, weights, numbers) ** 2))
    for source in np.unique(layout.source[layout.kind == "vector"]):
        own = (layout.source == source) & (layout.kind == "vector")
        variance = min(own.sum(), max(_VECTOR_VARIANCE, layout.source.max()))
        divisors[own] = np.sqrt(np.sum(summaries[own, 1] ** 2) / variance) or 1
    # Among pixels, a column of zeros and ones is one more pixel, and hardly ever 1.
    common = flags & (summaries[:, 0] > _LEAST_SHARE)
    if (flags if mixed or not is_plain else common & numbers.any()).any():
        divisors[flags] = 1 / _flag_weights(rows, weights, layout, flags)
    return None if is_plain and np.all(divisors == 1) else divisors


def _flag_weights(rows: Rows, weights: Floats | None, layout: Layout, flags: Bools) -> Floats:
    """The root of each flag's squared correlations with other input columns, beyond chance.

    A flag that goes with nothing would only split every cluster in two. It gets a faint weight,
    at which learners that read single columns still see it.
    """
    sample, counts = _hashed_sample(rows, weights, min(_FLAG_SAMPLE, 2**21 // rows.shape[1]))
    counts = np.ones(len(sample)) if counts is None else counts
    mean, deviation, _ = column_summaries(sample, counts, _CLIPPED_TAIL).T
    with np.errstate(over="ignore"):
        scores = np.clip((sample - mean) / np.where(deviation > 0, deviation, 1), -3, 3)
    scores = (scores - counts @ scores / counts.sum()) * np.sqrt(counts)[:, None]
    scores /= np.linalg.norm(scores, axis=0) + 1e-9
    correlations = scores[:, flags].T @ scores
    # The flags of one category exclude each other, also where they came already encoded.
    encoded = flags & (layout.kind == "number")
    related = (layout.source[flags, None] == layout.source) | (
        encoded[flags, None] & encoded & (correlations < 0)
    )
    beyond_chance = (correlations**2 - _CHANCE / counts.sum()).clip(0)
    found = np.sqrt(np.sum(beyond_chance, axis=1, where=~related).clip(max=1)).round(1)
    strong = ~flags
    strong[flags] = found > _LEAST_WEIGHT
    if not strong.any() or len(Index.build(sample[counts > 0][:, strong])[0]) < _LEAST_POINTS:
        return np.ones(len(found))  # the other columns alone would leave no geometry to speak of
    return np.where(found > _LEAST_WEIGHT, found, _FAINT_WEIGHT)


def _deviations(rows: Rows, weights: Floats | None, only: Bools | None = None) -> Floats:
    # Each column is sorted, and an encoded table has many more than its numbers.
    rows = rows if only is None or only.all() else rows.compress(only, axis=1)
    deviations = column_summaries(rows, weights, _CLIPPED_TAIL)[:, 1]
    return np.where(deviations > 0, deviations, 1.0)


def _hashed_sample(rows: Rows, weights: Floats | None, wanted: int) -> tuple[Rows, Floats | None]:
    """A bounded sample that is chosen by the rows' values, so that their order does not matter."""
    wanted = max(wanted, _LEAST_SAMPLE)
    if len(rows) > 2 * wanted:
        words = rows.view(np.uint32)
        hashes = words @ (
            np.cumprod(np.full(words.shape[1], 0x9E3779B1, np.uint32), dtype=np.uint32)
        )
        hashes ^= hashes >> 15
        hashes *= 0x2C1B3C6D
        chosen = np.flatnonzero(hashes < 2**32 * wanted // len(rows))
        counts = None if weights is None else weights[chosen]
        if wanted / 2 < len(chosen) < 2 * wanted and (counts is None or counts.any()):
            return rows[chosen], counts  # with few distinct rows, it is seldom this near the aim
    return rows, weights


def _as_divisors(scale: ArrayLike, n_columns: int) -> Floats:
    divisors = np.array(scale, dtype=np.float64)
    if divisors.shape != (n_columns,) or not np.all((divisors > 0) & np.isfinite(divisors)):
        raise ValueError(
            f'scale must be None, "auto", "standard" or one positive divisor for each of the '
            f"{n_columns} columns; got {scale!r}."
        )
    return divisors


def _in_mixed_units(rows: Rows, weights: Floats | None, summaries: Floats) -> bool:
    """Whether some columns would drown the others for no better reason than their units."""
    varying = np.flatnonzero(summaries[:, 1] > 0)
    means, deviations, ranges = summaries[varying].T
    if len(ranges) < 2:
        return False
    if len(ranges) <= 3:  # a map may be flat, and a strip of it long
        second, widest = np.sort(ranges)[-2:]
        return bool(widest > 100 * second)
    # Principal components are centred and come in falling order, give or take a subset's noise.
    if np.all(np.abs(means) < deviations) and np.all(deviations[1:] < 1.25 * deviations[:-1]):
        return False
    # Pixels at an image's edge vary little, but most pixels span the same range.
    if np.median(ranges) > 0.9 * ranges.max():
        return False
    limit = 10 * np.quantile(deviations, 0.25)
    # A column that is wide only for the gaps between its clusters has no larger unit.
    return any(
        not 0 < _inner_spread(rows[:, it], weights) < limit for it in varying[deviations > limit]
    )


def _inner_spread(column: Rows, weights: Floats | None) -> float:
    """Twice the deviation of a normal curve whose densest quarter is as wide as this column's."""
    levels = np.linspace(0.01, 0.99, 40)
    values = np.quantile(column, levels, weights=weights, method="inverted_cdf").astype(float)
    return 3 * float(np.min(values[10:] - values[:-10]))
