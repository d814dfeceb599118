"""Lazy answers, partition by partition."""

import pickle
from collections.abc import Callable
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import delayed
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from levelvote._voting.base import Explanation, VotingClassifierBase
from levelvote._voting.clusters import REASONS, records
from levelvote.distributed._partitions import naming_partition, whole_rows


def predict(model: VotingClassifierBase, X: Any) -> Any:
    """The model's `predict` on each partition.

    Parameters
    ----------
    model : ClusterTreeClassifier or LevelSetClassifier
        Fitted, by any means. It is taken as it is now, and each worker receives it once.
    X : Dask array or data frame of shape (n_rows, n_features)

    Returns
    -------
    Dask array of shape (n_rows,), or Dask series "label" with the index of `X`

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


def explain(model: VotingClassifierBase, X: Any) -> Any:
    """The model's `explain` on each partition. The parameters are those of `predict`.

    Returns
    -------
    Explanation of Dask arrays, or Dask data frame with the index of `X`
        `label`, `confidence`, `cluster` and `reason`. Compute them together, so that they share
        the work.
    """
    answers = _lazily(model, X, list(Explanation._fields))
    if isinstance(answers, dd.DataFrame):
        return answers
    return Explanation._make(answers[name] for name in Explanation._fields)


def predict_proba(model: VotingClassifierBase, X: Any) -> Any:
    """The model's `predict_proba` on each partition. The parameters are those of `predict`.

    Returns
    -------
    Dask array of shape (n_rows, n_classes), or Dask data frame with a column for each class
    """
    X, shipped = _prepare(model, X)
    if isinstance(X, dd.DataFrame):
        return _map_frame(X, _proba_frame, shipped, meta=_proba_frame(X._meta, model))
    chunks = X.chunks[0], (len(model.classes_),)
    return X.map_blocks(_on_block, _proba, shipped, chunks=chunks, meta=_proba(X._meta, model))


def _prepare(model: VotingClassifierBase, X: Any) -> tuple[Any, Any]:
    """The checked table, and the task that gives the model."""
    model._check_fitted()
    X = whole_rows(X)
    no_rows = X._meta if isinstance(X, dd.DataFrame) else np.empty((0, X.shape[1]))
    validate_data(model, no_rows, reset=False, skip_check_array=True)
    # One node of the graph, and not scattered data, which would be lost with its workers.
    return X, delayed(pickle.loads, pure=True)(pickle.dumps(model, pickle.HIGHEST_PROTOCOL))


def _lazily(model: VotingClassifierBase, X: Any, fields: list[str]) -> Any:
    X, shipped = _prepare(model, X)
    if isinstance(X, dd.DataFrame):
        return _map_frame(X, _frame, shipped, fields, meta=_frame(X._meta, model, fields))
    return X.map_blocks(
        _on_block, _records, shipped, fields, drop_axis=1, meta=_records(X._meta, model, fields)
    )


def _on_block(rows: Any, answer: Callable[..., Any], *more: Any, block_id: Any = None) -> Any:
    with naming_partition(f"block {block_id[0]}"):  # Dask fills in the parameter of this name
        return answer(rows, *more)


def _map_frame(X: Any, *call: Any, meta: pd.DataFrame) -> Any:
    return X.map_partitions(_on_partition, *call, meta=meta)


def _on_partition(rows: pd.DataFrame, answer: Callable[..., Any], *more: Any) -> Any:
    with naming_partition(f"the partition that starts at index {next(iter(rows.index[:1]), None)}"):
        return answer(rows, *more)


def _records(rows: Any, model: VotingClassifierBase, fields: list[str]) -> NDArray[np.void]:
    """The answers, in types that do not depend on what a partition holds."""
    reject = model._classes.decode(np.array([-1], dtype=np.int32))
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


def _frame(rows: pd.DataFrame, model: VotingClassifierBase, fields: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(_records(rows, model, fields), index=rows.index)
    if model.classes_.dtype.kind in "UO":
        frame["label"] = frame["label"].astype("string")
    if "reason" in fields:
        frame["reason"] = pd.Categorical(frame["reason"], REASONS)
    return frame


def _proba(rows: Any, model: VotingClassifierBase) -> NDArray[np.float64]:
    return model.predict_proba(rows) if len(rows) else np.empty((0, len(model.classes_)))


def _proba_frame(rows: pd.DataFrame, model: VotingClassifierBase) -> pd.DataFrame:
    return pd.DataFrame(_proba(rows, model), index=rows.index, columns=model.classes_)
