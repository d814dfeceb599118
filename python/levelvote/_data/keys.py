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
    index = X.index
    levels = {at: _plain(index.get_level_values(at)) for at in range(index.nlevels)}
    keys = pandas.DataFrame(levels)
    hashes = pandas.util.hash_pandas_object(keys, index=False, categorize=False).to_numpy()
    return int(hashes.sum()), int(hashes @ np.arange(1, 2 * len(hashes), 2, dtype=np.uint64))


def append_keys(first: Keys | None, n_first: int, second: Keys | None) -> Keys | None:
    """The hashes of one index of `n_first` keys, followed by another."""
    if first is None or second is None:
        return None
    return (first[0] + second[0]) % 2**64, (first[1] + second[1] + 2 * n_first * second[0]) % 2**64


def refuse_reordered(keys: Keys | None, of: str = "X", /, **columns: object) -> None:
    """Refuse a column whose index holds the `keys` of the rows in another order."""
    for name, column in columns.items() if keys else ():
        if keys and (own := index_keys(column)) and own[0] == keys[0] and own[1] != keys[1]:
            raise ValueError(
                f"The index of {name} holds the same keys as that of {of}, in another order. Pass "
                f"{name}.loc[{of}.index] to match them by key, or {name}.to_numpy() to match them "
                "by position."
            )


def _plain(level: Any) -> Any:
    """Keys that pandas takes as equal get one dtype, as the hash is that of their bytes."""
    level = level.infer_objects()
    if hasattr(level, "as_unit"):
        return level.as_unit("us")
    if level.dtype.kind == "f" and np.all(np.abs(values := level.to_numpy(float)) < 2**63):
        return values.astype(np.int64) if np.all(values % 1 == 0) else values
    return level.astype(np.int64) if level.dtype.kind == "i" and not level.hasnans else level
