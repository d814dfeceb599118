"""Finding the few labeled rows in a long column."""

from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from levelvote._voting.base import VotingClassifierBase
from levelvote.distributed._partitions import Partitions, Positions


def labeled_rows(
    model: VotingClassifierBase, y: Any, n_rows: int, max_rows: int
) -> tuple[Positions, NDArray[np.object_]]:
    """The positions and the labels of the rows that `model` takes for labeled."""
    if np.ndim(y) != 1:
        raise ValueError("y must be one column: a Dask series, or an array with one label per row.")
    if not isinstance(y, dd.Series | da.Array):  # Dask would turn its objects into strings
        classes, codes = model._read(y, n_rows, None, model.unlabeled)
        rows = np.flatnonzero(codes >= 0)
        _check_room(len(rows), max_rows)
        return rows, classes.names.astype(object)[codes[rows]]
    column = Partitions(y)
    if column.n_rows != n_rows:
        raise ValueError(f"y has {column.n_rows} rows, but X has {n_rows}. Give one label each.")
    # What a value means can depend on all others, so no partition decides that alone.
    counts = pd.concat(column.map(_count, max_rows))
    classes, codes = model._read(counts.index.tolist(), len(counts), None, model.unlabeled)
    _check_room(counts[codes >= 0].sum(), max_rows)
    positions, labels = zip(*column.map(_find, classes.names), strict=True)
    return np.concatenate(positions), np.concatenate(labels)


def _check_room(n_labeled: int, max_rows: int) -> None:
    if n_labeled > max_rows:
        raise ValueError(
            f"y has {n_labeled} labeled rows, more than max_rows={max_rows}. Raise max_rows, or "
            "check that unlabeled= names the value on the unlabeled rows."
        )


def _count(partition: Any, start: int, max_rows: int) -> pd.Series:
    counts = pd.Series(partition).value_counts()
    return counts[counts > 0].head(max_rows + 2)  # so many values are refused anyway


def _find(partition: Any, start: int, names: NDArray[Any]) -> tuple[Positions, NDArray[np.object_]]:
    values = pd.Series(partition)
    labeled = values.isin(names).to_numpy(dtype=bool)
    return np.flatnonzero(labeled) + start, np.array(values[labeled].tolist(), dtype=object)
