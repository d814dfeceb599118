"""Checks of what users pass in. Each error names the cause, the place and the way out."""

import math
from collections.abc import Collection, Sequence, Set
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from levelvote._core import MAX_ROWS
from levelvote._typing import Bools, Floats, Rows

_OR_USE_THE_TREE = ", or use ClusterTreeClassifier, which takes such input"


def as_rows(X: ArrayLike, name: str = "X") -> Rows:
    """`X` as a finite, C-contiguous, native float32 or float64 table, copied only if need be."""
    rows = as_numbers(X, name)
    if not is_finite(rows) and (blank := np.isnan(rows)).any():
        way_out = f"Drop or impute such values first{_OR_USE_THE_TREE * (name == 'X')}."
        _refuse_cells(blank, f"{name} has NaN", _column_titles(X), way_out)
    return rows


def as_numbers(X: Any, name: str = "X") -> Rows:
    """Like `as_rows`, but NaN may stay."""
    if math.prod(getattr(X, "shape", ())[:1]) > MAX_ROWS:
        raise ValueError(f"{name} has too many rows: the limit is {MAX_ROWS}. Pass it in parts.")
    rows: Rows = np.require(_convert(X, name), requirements=["C", "A"])
    if not is_finite(rows):
        refuse_infinity(rows, _column_titles(X), name)
    return rows


def is_finite(rows: Rows) -> bool:
    """Whether no value is NaN or infinite."""
    with np.errstate(over="ignore", invalid="ignore"):  # a sum needs no table of flags
        return math.isfinite(rows.sum()) or bool(np.isfinite(rows).all())


def refuse_infinity(rows: Rows, titles: Sequence[object] | None, name: str = "X") -> None:
    """Raise a ValueError that names the first infinite cell, if there is one."""
    if (infinite := np.isinf(rows)).any():
        _refuse_cells(infinite, f"{name} has infinity", titles, "Drop or impute such values first.")


def as_frame(X: Any) -> Any:
    """`X` as a narwhals frame, if it is a data frame of any library and no name repeats."""
    if not hasattr(X, "columns") or getattr(X.columns, "has_duplicates", False):
        return None
    import narwhals as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def is_numeric(frame: Any) -> bool:
    """Whether a narwhals frame holds only integers and floats."""
    return all(dtype.is_integer() or dtype.is_float() for dtype in frame.schema.values())


def column_names(X: ArrayLike) -> tuple[str, ...] | None:
    """The names of a frame's columns, if all are text, as scikit-learn has it."""
    names = getattr(X, "column_names", getattr(X, "columns", ()))
    return tuple(names) if len(names) and all(isinstance(name, str) for name in names) else None


def as_weights(
    sample_weight: ArrayLike | None, n_rows: int, *, may_be_zero: bool = False
) -> Floats | None:
    """One finite, non-negative count per row, or None where every row counts once."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but there are {n_rows} rows. "
            "Give one weight per row."
        )
    refuse_rows(
        ~np.isfinite(weights) | (weights < 0),
        "sample_weight is negative, NaN or infinite",
        "Weights are counts: use 0 to leave a row out.",
    )
    if not may_be_zero and not weights.any():
        raise ValueError("Every sample_weight is zero. Give at least one row a positive weight.")
    return np.require(weights, requirements=["C", "A"])


def as_positions(rows: ArrayLike, n_rows: int) -> NDArray[np.intp]:
    """Row positions, from positions or from a mask."""
    chosen = np.ravel(list(rows) if isinstance(rows, Set) else rows)
    if chosen.dtype == bool and len(chosen) == n_rows:
        return np.flatnonzero(chosen)
    if len(chosen) and (
        chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= n_rows
    ):
        raise ValueError(
            f"Give rows as positions from 0 to {n_rows - 1}, or as a mask of length {n_rows}; "
            f"got {chosen}."
        )
    return chosen.astype(np.intp)


def refuse_rows(bad: Bools, cause: str, way_out: str) -> None:
    """Raise a ValueError that names the first of the `bad` rows, if there is one."""
    if bad.any():
        raise ValueError(f"{cause} in row {bad.argmax()}{_other_rows(bad)}. {way_out}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a parameter that is none of the named `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_number(
    name: str,
    value: object,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    above: bool = False,
    whole: bool = False,
) -> None:
    """Refuse a parameter that is not a finite number from `low` (or `above` it) up to `high`."""
    if isinstance(value, Real) and (isinstance(value, Integral) or not whole):
        number = float(value)
        if math.isfinite(number) and (number > low if above else number >= low) and number <= high:
            return
    limits = [f"{'above' if above else 'at least'} {low:g}"] * (low > -math.inf)
    limits += [f"at most {high:g}"] * (high < math.inf)
    kind = "an integer" if whole else "a finite number"
    raise ValueError(f"{name} must be {', '.join([kind, *limits])}; got {value!r}.")


def _convert(X: Any, name: str) -> Any:
    if issparse(X):
        raise ValueError(
            f"{name} is sparse, and this call does not support sparse input. Pass {name}.toarray() "
            f"or a few columns from sklearn.decomposition.TruncatedSVD{_OR_USE_THE_TREE}."
        )
    if isinstance(X, np.matrix):
        X = np.asarray(X)
    elif np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    elif (frame := as_frame(X)) is not None and 0 not in frame.shape and is_numeric(frame):
        X = X if frame.implementation.is_pandas() else frame.to_numpy()
    # scikit-learn's conversion costs more than a one-row prediction, and is slow to import.
    if type(X) is np.ndarray and X.dtype.kind in "biuf" and X.ndim == 2 and X.size:
        return X if X.dtype == np.float32 else X.astype(np.float64, copy=False)
    from sklearn.utils import check_array

    try:
        return check_array(X, dtype=(np.float64, np.float32), ensure_all_finite=False)
    except (TypeError, ValueError) as error:
        for column in getattr(X, "column_names", getattr(X, "columns", ())):
            try:
                np.asarray(X[column], dtype=np.float64)
            except (TypeError, ValueError) as cause:
                raise ValueError(
                    f'{name} has a value that is not a number in column "{column}" ({cause}). '
                    f"Drop or encode that column first{_OR_USE_THE_TREE}."
                ) from error
        raise


def _column_titles(X: ArrayLike) -> list[str] | None:
    return [f'"{name}"' for name in getattr(X, "column_names", getattr(X, "columns", ()))] or None


def _refuse_cells(bad: Bools, cause: str, titles: Sequence[object] | None, way_out: str) -> None:
    bad_rows = np.any(bad, axis=1).ravel()
    row = int(bad_rows.argmax())
    column = int(bad[row].argmax())
    title = column if titles is None else titles[column]
    raise ValueError(f"{cause} in row {row}, column {title}{_other_rows(bad_rows)}. {way_out}")


def _other_rows(bad: Bools) -> str:
    others = int(bad.sum()) - 1
    return f" (and in {others} more row{'s' * (others > 1)})" if others else ""
