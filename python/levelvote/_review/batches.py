"""What a user should know of each batch, and which of them needs labels."""

from collections.abc import Iterator
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from levelvote._data.sample import stride
from levelvote._model import FittedModel
from levelvote._typing import Ids
from levelvote._vote.clusters import UNLABELED_CLUSTER, records

_CANDIDATES = 2000  # of each batch


def batch_table(model: FittedModel) -> NDArray[np.void] | None:
    """The table `batches_`."""
    if (batches := model.data.batches) is None:
        return None
    grouping = batches.grouping
    sizes = np.bincount(grouping.codes, model.data.sample.row_weights, len(grouping.names))
    return records(
        {
            "batch": grouping.names,
            "size": sizes,
            "labels": np.bincount(grouping.codes[model.labels.rows], minlength=len(sizes)),
            "moved": batches.alignment.moved,
            "doubt": model.batch_doubts[:-1],
        }
    )


def in_unlabeled_batches(
    model: FittedModel, rows: NDArray[np.intp], excluded: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Swap suggested `rows` for the nearest ones in the batches that have no label.

    Those take turns, the one with most rows in doubt first, until each has as many as there are
    classes. A row in an unlabeled cluster stays, as only its own batch may have that class.
    """
    table, sample, clusters = batch_table(model), model.data.sample, model.clusters
    if table is None or not len(rows) or table["labels"].all() or not table["labels"].any():
        return rows
    points, coordinates = sample.point_of_row[rows], sample.index.points
    free = np.ones(len(sample.index) + 1, dtype=bool)  # the last is for absent rows
    free[np.r_[-1, points, model.labels.counts.groups, sample.point_of_row[excluded]]] = False
    order = np.lexsort((-table["size"], -table["size"] * table["doubt"]))
    order = order[(table["labels"] == 0)[order]][: len(rows)]
    turns = chain.from_iterable(repeat(list(_candidates(model, order)), len(model.classes.names)))
    movable = np.flatnonzero(clusters.reasons[clusters.of_point[points]] != UNLABELED_CLUSTER)
    rows = rows.copy()
    for position, (own_rows, own_points) in zip(movable, turns, strict=False):
        free[points[position]] = True
        if len(open_ := np.flatnonzero(free[own_points])):
            gaps = coordinates[own_points[open_]] - coordinates[points[position]]
            nearest = open_[np.einsum("ij,ij->i", gaps, gaps).argmin()]
            rows[position], points[position] = own_rows[nearest], own_points[nearest]
        free[points[position]] = False
    return rows


def _candidates(
    model: FittedModel, wanted: NDArray[np.intp]
) -> Iterator[tuple[NDArray[np.intp], Ids]]:
    """An even sample of each `wanted` batch: its rows, and their points."""
    assert model.data.batches is not None
    members = model.data.batches.grouping.members()
    for batch in wanted:
        points, first = np.unique(model.data.sample.point_of_row[members[batch]], return_index=True)
        some = stride(len(points), _CANDIDATES)
        yield members[batch][first[some]], points[some]
