"""`levelvote.label`: a fitted model and its table, handed to the page."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from levelvote._estimators.saving import save
from levelvote._page.project import Project, ReadClasses, beside
from levelvote._page.session import Session
from levelvote._page.table import Table
from levelvote._page.widget import LabelWidget
from levelvote._storage.files import replacing
from levelvote._typing import Bools


def open_widget(model: Any, table: Any, path: Path) -> LabelWidget:
    """See `levelvote.label`."""
    n_rows, cells = len(model.transduction_), _as_arrow(table)
    if len(cells) != n_rows:
        raise ValueError(
            f"table has {len(cells)} rows, but the model was fitted on {n_rows}. Pass the fitted "
            "rows, in their order."
        )
    features = [
        name for name in getattr(model, "feature_names_in_", ()) if name in cells.column_names
    ]
    shown = Table(cells, folder=Path.cwd(), features=features or None)
    model = copy(model).set_params(verbose=False)
    project = Project(
        "", model, shown, path.absolute(), _class_reader(model), _saver(cells, path.absolute())
    )
    return LabelWidget(Session(project))


def _as_arrow(table: Any) -> pa.Table:
    frame = nw.from_native(table, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(frame, nw.Series):
        return pa.table({str(frame.name or "value"): _as_column(frame.to_numpy())})
    if isinstance(frame, nw.DataFrame):
        return pa.table({str(name): _as_column(frame.get_column(name)) for name in frame.columns})
    array = np.asarray(table, dtype=None if hasattr(table, "dtype") else object)
    if array.ndim == 1:
        return pa.table({"value": _as_column(array)})
    if array.ndim != 2:
        raise ValueError(
            "table must be a data frame, a 2-D array, or a list of texts or file names."
        )
    return pa.table({f"column {at}": _as_column(column) for at, column in enumerate(array.T)})


def _as_column(values: Any) -> pa.Array:
    try:
        return (
            values.to_arrow()
            if isinstance(values, nw.Series)
            else pa.array(values, from_pandas=True)
        )
    except pa.ArrowException:  # paths, or a mixture of types
        return pa.array([None if value is None else str(value) for value in values])


def _class_reader(model: Any) -> ReadClasses:
    """A text is one of the model's classes, or a new one of their type, or else all are texts."""
    own = {str(name): name for name in model.classes_.tolist()}
    are_texts = any(isinstance(name, str) for name in own.values())
    markers = {"", str(model.unlabeled_)} - set(own)

    def read(texts: Sequence[str]) -> list[Any]:
        new = set(texts) - set(own) - markers
        if are_texts or not all(re.fullmatch(r"0|-?[1-9]\d{0,14}", text, re.ASCII) for text in new):
            return [None if text in markers else text for text in texts]
        return [int(text) if text in new else own.get(text) for text in texts]

    return read


def _saver(cells: pa.Table, path: Path) -> Callable[[Any, Bools | None], list[Path]]:
    def write(model: Any, accepted: Bools | None) -> list[Path]:
        why, paths = model.explain(), [beside(path, "classified.parquet"), beside(path, "model.lv")]
        classes = pa.array(model.classes_.tolist())
        codes = model.model_.row_codes()
        answers = {
            "prediction": classes.take(pa.array(codes, mask=codes < 0)),
            "confidence": why.confidence,
            "cluster": why.cluster,
            "reason": why.reason,
        }
        table = cells
        for name, column in (
            answers | ({} if accepted is None else {"accepted": accepted})
        ).items():
            while name in table.column_names:
                name += "_2"
            table = table.append_column(name, pa.array(column))
        with replacing(paths[0]) as draft:
            pq.write_table(table, draft)
        save(model, paths[1])
        return paths

    return write
