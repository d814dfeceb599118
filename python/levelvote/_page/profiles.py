"""A row's values against those of each class, from a sample of the table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from levelvote._typing import Bools, Floats


class Profiles:
    """The sampled `columns`, as texts. One counts as numbers if most of its cells are."""

    def __init__(self, columns: Sequence[list[str]]) -> None:
        self._columns = [_profile(cells) for cells in columns]
        self.variety = np.array([len(set(cells)) for cells in columns], dtype=np.intp)

    def compare(self, values: Sequence[str], members: Sequence[Bools]) -> list[dict[str, Any]]:
        """For each column, where the row's value lies and where each class's do."""
        classes = [np.flatnonzero(mask) for mask in members]
        pairs = zip(self._columns, values, strict=True)
        return [column.compare(value, classes) for column, value in pairs]


class _Categories:
    def __init__(self, cells: list[str]) -> None:
        self._codes: dict[object, int] = {}
        keys = map(self._key, cells)
        self._cells = np.array([self._codes.setdefault(key, len(self._codes)) for key in keys])

    def compare(self, value: str, classes: Sequence[Any]) -> dict[str, Any]:
        same = self._cells == self._codes.get(self._key(value), -1)
        return {"classes": [{"same": same[rows].mean()} if len(rows) else {} for rows in classes]}

    @staticmethod
    def _key(cell: str) -> object:
        return cell if np.isnan(number := _number(cell)) else number  # 1.0 is shown as 1


class _Numbers:
    """Values are placed by their rank among all rows, so that no outlier squeezes the rest."""

    def __init__(self, numbers: Floats) -> None:
        self._numbers = numbers
        self._sorted = np.sort(numbers[~np.isnan(numbers)])

    def compare(self, value: str, classes: Sequence[Any]) -> dict[str, Any]:
        own = [self._numbers[rows] for rows in classes]
        if np.isnan(number := _number(value)):
            return {"classes": [{"same": np.isnan(one).mean()} if len(one) else {} for one in own]}
        return {"rank": self._rank(number), "classes": [self._quartiles(one) for one in own]}

    def _quartiles(self, numbers: Floats) -> dict[str, Any]:
        known = np.sort(numbers[~np.isnan(numbers)])
        if not len(known):
            return {}
        low, median, high = known[np.arange(1, 4) * len(known) // 4]
        text = f"{median:.0f}" if 1000 <= abs(median) < 1e7 else f"{median:.3g}"
        return {"median": text, "low": self._rank(low), "high": self._rank(high)}

    def _rank(self, number: float) -> float:
        ranks = self._sorted.searchsorted(number), self._sorted.searchsorted(number, "right")
        return float(sum(ranks) / (2 * len(self._sorted)))


def _profile(cells: list[str]) -> _Categories | _Numbers:
    numbers = np.array([_number(cell) for cell in cells])
    known = numbers[~np.isnan(numbers)]
    if len(np.unique(known)) > 2 and len(known) > sum(map(bool, cells)) / 2:
        return _Numbers(numbers)
    return _Categories(cells)


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan
