"""The parameter `class_vectors`: a vector that describes each class, such as its embedded name."""

from typing import Any, NamedTuple

import numpy as np

from levelvote._data.dataset import Dataset
from levelvote._data.labels import Classes, read_labels
from levelvote._data.table import Table
from levelvote._typing import Ids, Rows

_FORM = "Give a dict from each class's name to its vector, or an array with a row for each class."


class Descriptions(NamedTuple):
    """The `points` that describe the classes with these `codes`."""

    codes: Ids
    points: Rows


def described_classes(class_vectors: Any) -> tuple[Classes, Ids]:
    """The classes, and the code of each vector's. Those of an array are 0, 1, 2 and so on."""
    if hasattr(class_vectors, "columns") or not hasattr(class_vectors, "__len__"):
        raise ValueError(f"class_vectors is a {type(class_vectors).__name__}. {_FORM}")
    names = [name for name, _ in _named(class_vectors)]
    classes, codes = read_labels(np.array(names, dtype=object), len(names), unlabeled=None)
    if len(names) < 2 or codes.min() < 0:
        raise ValueError(f"class_vectors needs two or more classes, each with a name. {_FORM}")
    return classes, codes


def read_descriptions(class_vectors: Any, classes: Classes, data: Dataset) -> Descriptions:
    """The vectors as points of the `data`, with their codes among all `classes`."""
    own, codes = described_classes(class_vectors)
    vectors = [np.asarray(vector, dtype=np.float64) for _, vector in _named(class_vectors)]
    if any(column.holds not in ("number", "vector") for column in data.columns):
        raise ValueError("class_vectors needs an X of numbers alone. Leave out its other columns.")
    width = sum(column.width for column in data.columns)
    for name, vector in zip(own.names[codes].tolist(), vectors, strict=True):
        if vector.shape != (width,) or not np.isfinite(vector).all() or not vector.any():
            raise ValueError(
                f"The vector of class {name!r} has shape {vector.shape}, and must be {width} "
                "finite numbers, not all zero. Embed the classes as the rows of X were embedded."
            )
    table = Table(np.array(vectors), columns=data.original.columns if data.original else None)
    return Descriptions(classes.translate(own, codes), data.points_of(table))


def _named(class_vectors: Any) -> Any:
    """Each class with its vector. A pandas Series names them as a dict does."""
    return class_vectors.items() if hasattr(class_vectors, "items") else enumerate(class_vectors)
