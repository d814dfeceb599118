"""Lazy answers, partition by partition."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import delayed
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted, validate_data

from levelvote._estimators.base import VotingClassifier
from levelvote._model import Explanation
from levelvote._vote.clusters import REASONS, records
from levelvote.distributed._partitions import naming_place, whole_rows


def predict(model: VotingClassifier, X: Any) -> Any:
    """The model's `predict` on each partition.

    Parameters
    ----------
    model : ClusterTreeClassifier or LevelSetClassifier
        Fitted, by any means. It is taken as it is now, and each worker receives it once.
    X : Dask array or data frame of shape (n_rows, n_features)

    Returns
    -------
    Dask array of shape (n_rows,), or Dask series "label" with the index of `X`
        A series has one type, so among boolean classes a reject is missing, not `unlabeled_`.

    Examples
    --------
    >>> import dask.array as da
    >>> import levelvote as lv
    >>> X, y, _ = lv.datasets.moons().sample(1000, n_labels=10, random_state=0)
    >>> model = lv.LevelSetClassifier().fit(X, y)
    >>> bool((predict(model, da.from_array(X, 300)).compute() == model.predict(X)).all())
    True
    """
    return _lazily(model, X, ["label"])["label"]


def explain(model: VotingClassifier, X: Any, *, keep: Sequence[str] = ()) -> Any:
    """The model's `explain` on each partition.

    Parameters
    ----------
    model, X
        As for `predict`.
    keep : list of str, default=()
        Columns of the data frame `X` to copy beside the answers, such as an id. The model sees
        only those of them that it was fitted on.

    Returns
    -------
    Explanation of Dask arrays, or Dask data frame with the index of `X`
        `label`, `confidence`, `cluster` and `reason`. Compute them together, so that they share
        the work.
    """
    answers = _lazily(model, X, list(Explanation._fields), keep)
    if isinstance(answers, dd.DataFrame):
        return answers
    return Explanation._make(answers[name] for name in Explanation._fields)


def predict_proba(model: VotingClassifier, X: Any) -> Any:
    """The model's `predict_proba` on each partition. The parameters are those of `predict`.

    Returns
    -------
    Dask array of shape (n_rows, n_classes), or Dask data frame with a column for each class
        The columns' names are the classes as strings.
    """
    X, shipped = _prepare(model, X)
    if isinstance(X, dd.DataFrame):
        return _map_frame(X, _proba_frame, shipped, meta=_proba_frame(X._meta, model))
    chunks = X.chunks[0], (len(model.classes_),)
    return X.map_blocks(_on_block, _proba, shipped, chunks=chunks, meta=_proba(X._meta, model))


def _prepare(model: VotingClassifier, X: Any, keep: Sequence[str] = ()) -> tuple[Any, Any]:
    """The checked table, and the task that gives the model."""
    check_is_fitted(model)
    X = whole_rows(X)
    if wrong := [n for n in keep if n not in getattr(X, "columns", ()) or n in Explanation._fields]:
        raise ValueError(f"keep must list columns of X whose names no answer has; got {wrong}.")
    frame = isinstance(X, dd.DataFrame)
    no_rows = features(X._meta, model, keep) if frame else np.empty((0, X.shape[1]))
    validate_data(model, no_rows, reset=False, skip_check_array=True)
    return X, ship(model)


def ship(model: VotingClassifier) -> Any:
    """One task that gives the model as it is now. Scattered data would be lost with its workers."""
    return delayed(pickle.loads, pure=True)(pickle.dumps(model, pickle.HIGHEST_PROTOCOL))


def _lazily(model: VotingClassifier, X: Any, fields: list[str], keep: Sequence[str] = ()) -> Any:
    keep = list(keep)
    X, shipped = _prepare(model, X, keep)
    if isinstance(X, dd.DataFrame):
        return _map_frame(
            X, _frame, shipped, fields, keep, meta=_frame(X._meta, model, fields, keep)
        )
    return X.map_blocks(
        _on_block, _records, shipped, fields, drop_axis=1, meta=_records(X._meta, model, fields)
    )


def _on_block(rows: Any, answer: Callable[..., Any], *more: Any, block_id: Any = None) -> Any:
    with naming_place(f"block {block_id[0]}"):  # Dask fills in the parameter of this name
        return answer(rows, *more)


def _map_frame(X: Any, *call: Any, meta: pd.DataFrame) -> Any:
    return X.map_partitions(_on_partition, *call, meta=meta)


def _on_partition(rows: pd.DataFrame, answer: Callable[..., Any], *more: Any) -> Any:
    with naming_place(f"the partition that starts at index {next(iter(rows.index[:1]), None)}"):
        return answer(rows, *more)


def _records(rows: Any, model: VotingClassifier, fields: list[str]) -> NDArray[np.void]:
    """The answers, in types that do not depend on what a partition holds."""
    reject = model.model_.classes.decode(np.array([-1], dtype=np.int32))
    kinds: dict[str, Any] = {
        "label": reject.dtype,
        "confidence": "f8",
        "cluster": "i4",
        "reason": "O",
    }
    answers: tuple[Any, ...] = ((),) * len(fields)
    if len(rows):
        answers = (model.predict(rows),) if fields == ["label"] else model.explain(rows)
    pairs = zip(fields, answers, strict=True)
    return records({name: np.asarray(column, kinds[name]) for name, column in pairs})


def features(rows: Any, model: VotingClassifier, keep: Sequence[str]) -> Any:
    """The rows without the columns that are only carried along."""
    fitted = list(getattr(model, "feature_names_in_", ()))
    return rows.drop(columns=[name for name in keep if name not in fitted]) if keep else rows


def _frame(
    rows: pd.DataFrame, model: VotingClassifier, fields: list[str], keep: list[str]
) -> pd.DataFrame:
    frame = pd.DataFrame(_records(features(rows, model, keep), model, fields), index=rows.index)
    if model.classes_.dtype.kind in "UO":
        frame["label"] = frame["label"].astype("string")
    elif frame["label"].dtype == object:  # no column type holds the classes and the reject's marker
        known = frame["label"].where(frame["label"].isin(model.classes_.tolist()))
        frame["label"] = known.astype(pd.array(model.classes_).dtype)
    if "reason" in fields:
        frame["reason"] = pd.Categorical(frame["reason"], REASONS)
    return pd.concat([rows[keep], frame], axis=1) if keep else frame


def _proba(rows: Any, model: VotingClassifier) -> NDArray[np.float64]:
    return model.predict_proba(rows) if len(rows) else np.empty((0, len(model.classes_)))


def _proba_frame(rows: pd.DataFrame, model: VotingClassifier) -> pd.DataFrame:
    names = model.classes_.astype(str)  # as Parquet requires
    return pd.DataFrame(_proba(rows, model), index=rows.index, columns=names)
