"""From the user's labels to class codes, and back. Code -1 means no class."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from levelvote._runtime.record import Record
from levelvote._typing import Bools, Ids

_SEVERAL_LABELS = "y holds lists or the like. Give one label per row: an integer or a string."


class Classes(Record):
    """The sorted `names` of the classes, and the `marker` that stands for no class."""

    names: NDArray[Any]
    marker: Any

    @property
    def are_text(self) -> bool:
        """Whether the names are strings."""
        return self.names.dtype.kind in "UO"

    def decode(self, codes: Ids) -> NDArray[Any]:
        """The name of each code, in a dtype that is wide enough for the marker too."""
        names, marker = self.names, np.asarray(self.marker)
        kinds = {names.dtype.kind, marker.dtype.kind}
        if kinds <= set("iu"):
            fits = np.iinfo(names.dtype).min <= self.marker <= np.iinfo(names.dtype).max
            dtype = names.dtype if fits else np.int64 if names.max(initial=0) < 2**63 else object
        elif kinds == {"U"}:
            dtype = np.result_type(names, marker)
        elif names.dtype.kind == "f" and kinds <= set("if"):
            dtype = names.dtype
        elif codes.min(initial=0) >= 0:  # a foreign marker changes the dtype only if it is needed
            return names[codes]
        else:
            dtype = np.float64 if kinds <= set("iuf") else object
        return np.append(names.astype(dtype), marker.astype(dtype))[codes]

    def count(self, codes: Ids) -> NDArray[np.intp]:
        """How many of the `codes` each class has."""
        return np.bincount(codes[codes >= 0], minlength=len(self.names))

    def code_of(self, name: object) -> int:
        """The code of one class, or -1 if there is no such class."""
        return next((code for code, own in enumerate(self.names.tolist()) if own == name), -1)

    def translate(self, other: "Classes", codes: Ids) -> Ids:
        """The `codes` of `other` as codes of these classes; -1 where there is no match."""
        own = {name: code for code, name in enumerate(self.names.tolist())}
        matches = [own.get(name, -1) for name in other.names.tolist()]
        return np.array([*matches, -1], dtype=np.int32)[codes]


def join_classes(first: Classes, second: Classes, unlabeled: object) -> Classes:
    """The classes that `read_labels` would find in both columns together."""
    parts = [some.names for some in (first, second) if len(some.names)] or [first.names]
    if len({names.dtype.kind in "UO" for names in parts}) > 1:
        raise ValueError("One of y and the fitted labels holds text, and the other numbers.")
    names = np.unique(np.concatenate(parts))
    return Classes(names, _marker(names, None if unlabeled == "auto" else unlabeled))


def read_labels(
    y: ArrayLike | None,
    n_rows: int,
    unlabeled: object = "auto",
    *,
    background: object = None,
    counted: Bools | None = None,
) -> tuple[Classes, Ids]:
    """The classes in `y`, and each row's code.

    Missing values are always unlabeled. So is the value `unlabeled`; "auto" stands for -1, unless
    that names the `background` class. Labels on rows that are not `counted` are ignored.
    """
    values, marked = find_unlabeled(y, n_rows, unlabeled, background)
    automatic = isinstance(unlabeled, str) and unlabeled == "auto"
    labeled = ~marked if counted is None else ~marked & counted
    names, inverse = _factorize(values[labeled])
    _check_names(names)
    if automatic and names.dtype.kind in "if" and names.tolist() == [1]:
        _refuse_signs(values[marked])
    codes = np.full(n_rows, -1, dtype=np.int32)
    codes[labeled] = inverse
    return Classes(names, _marker(names, None if automatic else unlabeled)), codes


def find_unlabeled(
    y: ArrayLike | None, n_rows: int, unlabeled: object, background: object
) -> tuple[NDArray[Any], Bools]:
    """`y` as a column, and which of its rows are unlabeled; see `read_labels`."""
    if y is None:
        return np.full(n_rows, -1), np.ones(n_rows, dtype=bool)
    markers: tuple[object, ...] = () if is_missing(unlabeled) else (unlabeled, str(unlabeled))
    if isinstance(unlabeled, str) and unlabeled == "auto":
        markers = ("",) if background in (-1, "-1") else (-1, "-1", "")
    values = _as_column(y, n_rows)
    return values, _is_unlabeled(values, markers)


def _as_column(y: Any, n_rows: int) -> NDArray[Any]:
    if getattr(y, "num_columns", 0) == 1:
        y = y.column(0)
    if hasattr(y, "to_pylist") and getattr(y, "null_count", False):
        # Arrow's own conversion gives a null a dictionary's first value, and rounds integers.
        y = np.fromiter(y.to_pylist(), object, len(y))
    try:
        values = np.asarray(y)
    except ValueError as error:
        raise ValueError(_SEVERAL_LABELS) from error
    if np.ma.isMaskedArray(y):
        values = np.array(y.tolist(), dtype=object)
    elif isinstance(y, list | tuple) and values.dtype.kind == "U":
        values = np.array(y, dtype=object)  # or a NaN among strings would become "nan"
    elif values.dtype.kind == "f" and "loat" not in str(getattr(y, "dtype", "float")):
        values = np.array(list(y), dtype=object)  # integers with gaps stay integers
    if values.ndim == 2 and values.shape[1] == 1:
        from sklearn.utils import column_or_1d

        values = column_or_1d(values, warn=True)
    if values.shape != (n_rows,):
        raise ValueError(
            f"y has shape {values.shape}, but there are {n_rows} rows. Give one label per row, "
            "with -1 or a missing value on the unlabeled ones."
        )
    if values.dtype.kind in "ST":
        return values.astype(str if values.dtype.kind == "S" else object)
    if values.dtype.kind not in "biufUO":
        raise ValueError(f"Unknown label type {values.dtype}. Use integers or strings.")
    return values


def _is_unlabeled(values: NDArray[Any], markers: tuple[object, ...]) -> Bools:
    if values.dtype == object:
        items = values.tolist()
        try:
            distinct = set(items)
        except TypeError as error:
            raise ValueError(_SEVERAL_LABELS) from error
        verdicts = {item: is_missing(item) or item in markers for item in distinct}
        return np.fromiter(map(verdicts.__getitem__, items), dtype=bool, count=len(items))
    marked: Bools = values != values
    for marker in markers:
        if isinstance(marker, str) == (values.dtype.kind == "U"):
            marked |= values == marker
    if values.dtype == "U1" and "-1" in markers and "-" in values and "+" not in values:
        raise ValueError(
            'y holds "-", which is what a one-character dtype leaves of -1. Pass unlabeled="-" '
            'if it marks unlabeled rows, or unlabeled=None if "-" is a class.'
        )
    return marked


def is_missing(item: object) -> bool:
    """Whether a value is None, NaN or any library's null."""
    same = item == item  # False for NaN and NaT; pandas' NA answers with itself
    return item is None or not isinstance(same, bool | np.bool_) or not same


def _factorize(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)
    items = labels.tolist()
    position = {item: code for code, item in enumerate(dict.fromkeys(items))}
    names, rank = np.unique(_of_one_type(list(position)), return_inverse=True)
    codes = np.fromiter(map(position.__getitem__, items), np.intp, len(items))
    return names.astype(object) if names.dtype.kind == "U" else names, rank[codes]


def _of_one_type(items: list[Any]) -> NDArray[Any]:
    for kind in (Integral, Real, np.bool_, str):
        if all(isinstance(item, kind) for item in items):
            return np.array(items) if items else np.array([], dtype=np.int64)
    types = ", ".join(sorted({type(item).__name__ for item in items}))
    raise ValueError(f"Unknown label type: y holds {types}. Use only integers or only strings.")


def _check_names(names: NDArray[Any]) -> None:
    if names.dtype.kind == "f":
        fractional = names[~np.isfinite(names) | (names != np.floor(names))]
        if len(fractional):
            raise ValueError(
                f"Unknown label type: y holds continuous values, such as {fractional[0]}. "
                "Use integers or strings for the classes."
            )


def _refuse_signs(unlabeled_values: NDArray[Any]) -> None:
    if not all(map(is_missing, unlabeled_values)):
        raise ValueError(
            "y holds only -1 and +1, which is ambiguous. Pass unlabeled=-1 if -1 marks the "
            "unlabeled rows, or unlabeled=None if it is a class and missing values mark them."
        )


def _marker(names: NDArray[Any], unlabeled: object) -> object:
    if not is_missing(unlabeled):
        return unlabeled.item() if isinstance(unlabeled, np.generic) else unlabeled
    usual, spare = ("-1", None) if names.dtype.kind in "UO" else (-1, np.nan)
    return spare if usual in names.tolist() else usual
