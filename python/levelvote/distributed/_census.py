"""A first pass over a Dask table: which values are classes, and what the rows weigh."""

from collections import Counter
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.base import is_dask_collection
from numpy.typing import NDArray

from levelvote._data.checks import as_weights
from levelvote._estimators.base import VotingClassifier, method_of
from levelvote._typing import Bools, Floats
from levelvote.distributed._partitions import (
    Part,
    Partitions,
    index_digests,
    naming_place,
    refuse_reordered,
)


class Census(NamedTuple):
    """The `table`, the `classes` in its labels, and the number and mean of its weights above 0."""

    table: Partitions
    classes: NDArray[Any]
    n_labeled: int
    n_counted: int
    mean_weight: float


class _Tally(NamedTuple):
    labels: Counter[object]
    n_counted: int
    weight: float
    digests: NDArray[np.uint64]


def take_census(
    model: VotingClassifier, X: Any, y: Any, sample_weight: Any, max_values: int
) -> Census:
    """Read the labels as `model` would in memory. At most `max_values` distinct ones are kept."""
    if y is not None and not is_dask_collection(y):  # Dask would turn its objects into strings
        classes, codes = method_of(model).read_labels(y, len(y))
        y = _indexed_like(y, pd.Categorical.from_codes(codes, classes.names))
    if sample_weight is not None and not is_dask_collection(sample_weight):
        sample_weight = _indexed_like(sample_weight, np.asarray(sample_weight))
    table = Partitions(X, y=y, sample_weight=sample_weight)
    if y is None and sample_weight is None:
        return Census(table, np.empty(0), 0, table.n_rows, 1.0)
    counts, n_counted, weight, digests = table.reduce(_tally, _merge, max_values)
    refuse_reordered(digests)
    if not n_counted:
        raise ValueError("Every sample_weight is zero. Give at least one row a positive weight.")
    # What a value means depends on all others, and on how common they are. So the model reads a
    # bounded column with the same values in the same proportions, in which only ones become ones.
    values, sizes = np.array(list(counts), dtype=object), np.array(list(counts.values()))
    scaled = np.ceil(sizes * max_values / sizes.sum()).astype(np.intp)
    column = values.repeat(np.minimum(sizes, np.maximum(scaled, 2)))
    with naming_place("a scaled-down copy of y") if len(column) < n_counted else nullcontext():
        classes, codes = method_of(model).read_labels(column, len(column))
    n_labeled = n_counted - sum(counts[value] for value in set(column[codes < 0]))
    return Census(table, classes.names, n_labeled, n_counted, weight / n_counted)


def weights_of(part: Part) -> Floats:
    """The checked weight of each row."""
    if part.sample_weight is None:
        return np.ones(len(part.X))
    weights = np.asarray(part.sample_weight, dtype=np.float64)
    if weights.any():  # one partition may well be all zero
        as_weights(weights, len(weights))
    return weights


def is_labeled(part: Part, classes: NDArray[Any]) -> Bools:
    """Which rows hold one of the `classes`."""
    if part.y is None:
        return np.zeros(len(part.X), dtype=bool)
    return np.array(pd.Series(part.y).isin(classes), dtype=bool)


def _indexed_like(column: Any, values: Any) -> Any:
    return pd.Series(values, column.index) if isinstance(column, pd.Series) else values


def _tally(part: Part, start: int, max_values: int) -> _Tally:
    weights = weights_of(part)
    labels = pd.Series() if part.y is None else pd.Series(part.y)[weights > 0]
    if labels.dtype == object and not all(map(pd.api.types.is_hashable, labels)):
        raise ValueError("y holds lists. Give each row one class, as an integer or a string.")
    counts = labels.value_counts()
    commonest = Counter(counts[counts > 0].head(max_values).to_dict())
    n_counted = int(np.sum(weights > 0))
    commonest[None] = n_counted - int(counts.sum())
    return _Tally(commonest, n_counted, weights.sum(), index_digests(part))


def _merge(tallies: list[_Tally], max_values: int) -> _Tally:
    counts, *totals = zip(*tallies, strict=True)
    merged = Counter(dict(sum(counts, Counter[object]()).most_common(max_values)))
    return _Tally(merged, *(np.sum(total, axis=0) for total in totals))
