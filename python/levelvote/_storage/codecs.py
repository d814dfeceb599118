"""How each kind of field is stored, so that no file depends on the index's order of points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from levelvote._core import Index
from levelvote._data.counts import Labels
from levelvote._data.sample import Sample
from levelvote._runtime.record import Lazy
from levelvote._storage.values import build_value, describe_value
from levelvote._typing import Floats, Ids


@dataclass
class Context:
    """What a field may refer to. `order` maps the stored items of the last subset to its points."""

    sample: Sample
    labels: Labels
    left_out: Lazy[Floats] | None = None
    order: Any = None


class Codec(NamedTuple):
    """To plain data and back. A field that cannot `write` is not stored, but found again."""

    write: Callable[[Any, Context], Any] | None
    read: Callable[[Any, Context], Any]


def as_ids(stored: NDArray[Any], count: int) -> Ids:
    """Tables are sized by such numbers, so one wrong one could ask for all the memory."""
    if stored.min(initial=0) < -1 or stored.max(initial=-1) >= count:
        raise ValueError("a number is out of range")
    return stored.astype(np.int32, casting="same_kind", copy=False)


def _read_points(rows: NDArray[Any], context: Context) -> Ids:
    return np.asarray(context.sample.point_of_row[rows])


def _read_by_point(by_row: NDArray[Any], context: Context) -> NDArray[Any]:
    by_point = np.empty(len(context.sample.index) + 1, by_row.dtype)  # the last is for absent rows
    by_point[context.sample.point_of_row] = by_row
    return by_point[:-1]


def _write_subset(index: Index, context: Context) -> dict[str, Any]:
    fitted = context.sample.index
    thinned = len(index) < len(fitted)
    points = fitted.nearest(1, index.points)[1][:, 0] if thinned else np.arange(len(index))
    rows = context.sample.first_rows(points.astype(np.int32))
    context.order = np.argsort(rows)
    return {"rows": rows[context.order], "weights": index.weights[context.order]}


def _read_subset(node: dict[str, Any], context: Context) -> Index:
    fitted, points = context.sample.index, _read_points(node["rows"], context)
    if len(points) < len(fitted):
        index, context.order = Index.build(fitted.points[points], node["weights"])
        return index
    context.order = points
    return fitted.weighted(_read_by_subset(node["weights"], context))


def _read_by_subset(stored: NDArray[Any], context: Context) -> NDArray[Any]:
    values = np.zeros_like(stored)
    values[context.order] = stored
    return values


def _write_matrix(matrix: Any, _: Context) -> Any:
    if not sparse.issparse(matrix):
        return matrix
    parts = {key: getattr(matrix, key) for key in ("data", "indices", "indptr")}
    return {"kind": "csr", "shape": list(matrix.shape)} | parts


def _read_matrix(node: Any, _: Context) -> Any:
    if not isinstance(node, dict):
        return node
    matrix = sparse.csr_array((node["data"], node["indices"], node["indptr"]), tuple(node["shape"]))
    matrix.check_format()  # SciPy trusts the indices
    return matrix


MATRIX = Codec(_write_matrix, _read_matrix)
VALUE = Codec(lambda value, _: describe_value(value, "the model"), lambda it, _: build_value(it))
LAZY = Codec(lambda lazy, _: lazy.value, lambda stored, _: Lazy.of(stored))
CODES = VALUE._replace(read=lambda it, context: as_ids(it, len(context.labels.classes.names)))
# Fitted points, as the positions of their first rows.
POINTS = Codec(lambda points, context: context.sample.first_rows(points), _read_points)
# A value for each fitted point, as one for each row.
BY_POINT = Codec(lambda values, context: values[context.sample.point_of_row], _read_by_point)
IDS_BY_POINT = BY_POINT._replace(
    read=lambda ids, context: _read_by_point(as_ids(ids, 2 * len(ids)), context)
)
# An index of some fitted points under weights of its own, and a value for each of those.
SUBSET = Codec(_write_subset, _read_subset)
BY_SUBSET = Codec(lambda values, context: values[context.order], _read_by_subset)
FITTED_INDEX = Codec(None, lambda _, context: context.sample.index)
N_CLASSES = Codec(None, lambda _, context: len(context.labels.classes.names))
LABEL_COUNTS = Codec(None, lambda _, context: context.labels.counts)
# A row for each label would outgrow the rows themselves, so the first use votes again.
LEFT_OUT = Codec(None, lambda _, context: context.left_out)
