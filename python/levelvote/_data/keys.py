"""Rows are matched by position. A pandas index that says otherwise is refused, never followed."""

import sys
from typing import Any

import numpy as np

Keys = tuple[int, int]


def index_keys(X: object) -> Keys | None:
    """Two hashes of a pandas object's index: one of its keys, and one of their order too."""
    pandas: Any = sys.modules.get("pandas")
    if pandas is None or not isinstance(X, pandas.DataFrame | pandas.Series):
        return None
    hashes = pandas.util.hash_pandas_object(X.index, categorize=False).to_numpy()
    return int(hashes.sum()), int(hashes @ np.arange(1, 2 * len(hashes), 2, dtype=np.uint64))


def refuse_reordered(keys: Keys | None, of: str = "X", /, **columns: object) -> None:
    """Refuse a column whose index holds the `keys` of the rows in another order."""
    for name, column in columns.items() if keys else ():
        if keys and (own := index_keys(column)) and own[0] == keys[0] and own[1] != keys[1]:
            raise ValueError(
                f"The index of {name} holds the same keys as that of {of}, in another order. Pass "
                f"{name}.loc[{of}.index] to match them by key, or {name}.to_numpy() to match them "
                "by position."
            )
