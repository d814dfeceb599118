"""The batch of each row, and how far its answers can be trusted."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index, rescale
from levelvote._data.batches.alignment import Alignment, even_sample
from levelvote._data.checks import refuse_rows
from levelvote._data.counts import Labels
from levelvote._data.labels import read_labels
from levelvote._data.space import Space
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Ids, Rows

_MAPS = ("changes", "offsets", "risks")


class Grouping(Record):
    """The sorted `names` of the batches, and the position among them of each row's."""

    names: NDArray[Any]
    codes: Ids

    @classmethod
    def read(cls, batch: Any, n_rows: int) -> Self:
        """From one name for each row, or one for all."""
        if np.ndim(batch) == 0:
            return cls(cls.read([batch], 1).names, np.zeros(n_rows, dtype=np.int32))
        if np.shape(batch) != (n_rows,):
            raise ValueError(
                f"batch has shape {np.shape(batch)}, but there are {n_rows} rows. Give the name "
                "of each row's batch, or one name for all."
            )
        try:
            found, codes = read_labels(batch, n_rows, unlabeled=None)
        except ValueError as error:
            raise ValueError(
                "batch must hold only integers or only strings. Convert it, as by astype(str)."
            ) from error
        refuse_rows(codes < 0, "batch is missing", "Give each row a batch.")
        return cls(found.names, codes)

    def append(self, other: "Grouping") -> "Grouping":
        """That of these rows, followed by the other's."""
        names = [*self.names.tolist(), *other.names.tolist()]
        joined = Grouping.read(np.array(names, dtype=object), len(names))
        codes = np.concatenate([self.codes, other.codes + len(self.names)])
        return Grouping(joined.names, joined.codes[codes])

    def members(self, weights: Floats | None = None) -> list[NDArray[np.intp]]:
        """The rows of each batch, but for those of weight zero."""
        ends = np.bincount(self.codes, minlength=len(self.names)).cumsum()
        members = np.split(np.argsort(self.codes, kind="stable"), ends[:-1])
        return members if weights is None else [rows[weights[rows] > 0] for rows in members]


class Batches(Record):
    """The `grouping` of the fitted rows, and the `alignment` of their points.

    If labels have corrected that, the one found without them is kept as `uncorrected`.
    """

    grouping: Grouping
    alignment: Alignment
    uncorrected: Alignment | None

    @classmethod
    def fit(cls, grouping: Grouping, points: Rows, weights: Floats | None) -> Self:
        """No label takes part, so that other labels seldom need another geometry."""
        samples = [even_sample(points[rows]) for rows in grouping.members(weights)]
        return cls(grouping, Alignment.fit(samples), None)

    def under(self, codes: Ids, points: Rows, weights: Floats | None) -> Self:
        """As the labels with these `codes` correct them; the same object if nothing changes."""
        first = self.uncorrected or self.alignment
        found = first.corrected(points, self.grouping.members(weights), codes)
        if all(np.array_equal(getattr(found, it), getattr(self.alignment, it)) for it in _MAPS):
            return self
        return replace(self, alignment=found, uncorrected=None if found is first else first)

    def align(self, points: Rows, space: Space) -> Rows:
        """The fitted rows' `points`, in the common space; the same array if none moves."""
        moved = self.alignment.moved
        if not moved.any():
            return points
        aligned: Rows = points.astype(np.float32) if space.single else points.astype(np.float64)
        for batch, rows in enumerate(self.grouping.members()):
            if moved[batch]:
                aligned[rows] = _moved(self.alignment, batch, points[rows], space)
        return aligned

    def label_counts(self, labels: Labels) -> Floats:
        """The weight of the labels in each batch."""
        weights, grouping = labels.sample.row_weights, self.grouping
        weights = np.ones(len(labels.rows)) if weights is None else weights[labels.rows]
        return np.asarray(np.bincount(grouping.codes[labels.rows], weights, len(grouping.names)))

    def doubts(self, labels: Labels) -> Floats:
        """For each batch, and last for the common space, the chance that the labels miss it.

        They reach a batch through two maps: that of their own batch, and its. Its own labels need
        neither, so the doubt fades as it gets one of each class.
        """
        counts, risks = np.append(self.label_counts(labels), 0), np.append(self.alignment.risks, 0)
        of_labels = counts @ risks / (counts.sum() or 1)
        own = counts / max(len(labels.classes.names), 1)
        return np.asarray((risks + of_labels - risks * of_labels) * np.exp(-own))


def align_new(
    points: Rows, grouping: Grouping, known: Batches | None, fitted: Index, space: Space
) -> tuple[Rows, Ids, Floats]:
    """The `points` of new rows in the common space. A `known` batch keeps its map.

    Also, for each of their batches, its position among the known ones, or else -1 and its risk.
    """
    names = [] if known is None else known.grouping.names.tolist()
    position = {name: batch for batch, name in enumerate(names)}
    positions = np.array([position.get(name, -1) for name in grouping.names.tolist()], np.int32)
    aligned, risks = points.astype(np.result_type(points, fitted.points)), np.zeros(len(positions))
    for own, (rows, batch) in enumerate(zip(grouping.members(), positions.tolist(), strict=True)):
        if known is not None and batch >= 0:
            alignment = known.alignment
        else:
            alignment, batch = Alignment.onto(fitted, points[rows]), 0
            risks[own] = alignment.risks[0]
        if alignment.moved[batch]:
            aligned[rows] = _moved(alignment, batch, points[rows], space)
    return aligned, positions, risks


def _moved(alignment: Alignment, batch: int, points: Rows, space: Space) -> Rows:
    moved = alignment.move(points, batch)
    return rescale(moved, None, space.metric == "cosine", space.single)
