"""Checks of what users pass in. Each error names the cause, the place and the way out."""

import math
from collections.abc import Collection, Set
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from levelvote._core import MAX_ROWS
from levelvote._typing import Bools, Floats, Rows


def as_rows(X: ArrayLike, name: str = "X") -> Rows:
    """`X` as a finite, C-contiguous, native float32 or float64 table, copied only if need be."""
    if math.prod(getattr(X, "shape", ())[:1]) > MAX_ROWS:
        raise ValueError(f"{name} has too many rows: the limit is {MAX_ROWS}. Pass it in parts.")
    if type(X) is np.ndarray and X.dtype in (np.float32, np.float64) and X.ndim == 2 and X.size:
        rows = X  # scikit-learn's conversion would cost more than a one-row prediction
    else:
        rows = _convert(X, name)
    rows = np.require(rows, requirements=["C", "A"])
    with np.errstate(over="ignore", invalid="ignore"):
        suspect = not math.isfinite(rows.sum())  # needs no table of flags
    if suspect and not (finite := np.isfinite(rows)).all():
        bad_rows = np.any(~finite, axis=1).ravel()
        row = int(bad_rows.argmax())
        column = int(finite[row].argmin())
        what = "NaN" if np.isnan(rows[row, column]) else "infinity"
        raise ValueError(
            f"{name} has {what} in row {row}, column {_column_name(X, column)}"
            f"{_other_rows(bad_rows)}. Drop or impute such values first."
        )
    return rows


def column_names(X: ArrayLike) -> tuple[str, ...] | None:
    """The names that scikit-learn would record for the columns of `X`."""
    if type(X) is np.ndarray:
        return None
    validate_data(recorder := BaseEstimator(), X, skip_check_array=True)
    return tuple(getattr(recorder, "feature_names_in_", ())) or None


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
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
    if not weights.any():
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
            f"{name} is sparse, and sparse input is not supported. Pass {name}.toarray(), or "
            "reduce many columns first, as with sklearn.decomposition.TruncatedSVD."
        )
    if isinstance(X, np.matrix):
        X = np.asarray(X)
    elif np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    try:
        return check_array(X, dtype=(np.float64, np.float32), ensure_all_finite=False)
    except (TypeError, ValueError) as error:
        for column in getattr(X, "columns", ()):
            try:
                np.asarray(X[column], dtype=np.float64)
            except (TypeError, ValueError) as cause:
                raise ValueError(
                    f'{name} has a value that is not a number in column "{column}" ({cause}). '
                    "Drop or encode that column first."
                ) from error
        raise


def _column_name(X: ArrayLike, column: int) -> str:
    names = getattr(X, "columns", None)
    return str(column) if names is None else f'"{names[column]}"'


def _other_rows(bad: Bools) -> str:
    others = int(bad.sum()) - 1
    return f" (and in {others} more row{'s' * (others > 1)})" if others else ""
