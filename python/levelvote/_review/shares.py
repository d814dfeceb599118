"""The share of each class among the rows of a group, with an interval."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array
from scipy.special import betaincinv

from levelvote._data.checks import refuse_rows
from levelvote._data.labels import Classes, read_labels
from levelvote._data.sample import Queries
from levelvote._model import FittedModel
from levelvote._spreading.outside import Posterior
from levelvote._typing import Floats, Ids
from levelvote._vote.clusters import records


def count_shares(
    model: FittedModel, queries: Queries | None, groups: ArrayLike | None, level: float
) -> NDArray[np.void]:
    """The table of `class_shares`, for the queries or else the fitted rows."""
    if model.outside is None:
        raise ValueError("There are no classes to count yet. Give labels to relabel.")
    weights = model.data.sample.row_weights if queries is None else None
    queries, position = model.queries_by_row(queries)
    counter = ShareCounter(groups, position, weights, len(model.classes.names))
    for chunk, codes, posterior in model.posteriors(queries, model.locate(queries)):
        counter.add(chunk, codes, posterior)
    return records(counter.columns(model.classes, level))


def changed_share(old: FittedModel, new: FittedModel) -> float:
    """The share of the fitted rows to which two models of them give different classes."""
    before, after = old.row_codes(), new.row_codes()
    changed = (new.classes.translate(old.classes, before) != after) | ((before < 0) != (after < 0))
    return float(np.average(changed, weights=new.data.sample.row_weights))


class ShareCounter:
    """Counts by group and class: of the answers, and the least and most that may be true.

    Errors that stem from the same few labels do not cancel out. So the least has every doubtful
    answer for the class turn out wrong, and the most has every doubtful row turn out to be of it.
    """

    def __init__(
        self, groups: ArrayLike | None, query_of_row: Ids, weights: Floats | None, n_classes: int
    ) -> None:
        n_rows = len(query_of_row)
        self._groups: NDArray[Any] | None = None
        group = np.zeros(n_rows, dtype=np.int32)
        if groups is not None:
            if np.shape(groups) != (n_rows,):
                raise ValueError(f"groups has shape {np.shape(groups)}; there are {n_rows} rows.")
            counted = np.ones(n_rows, dtype=bool) if weights is None else weights > 0
            found, group = read_labels(groups, n_rows, unlabeled=None, counted=counted)
            refuse_rows((group < 0) & counted, "groups is missing", "Give each row a group.")
            self._groups, group = found.names, np.maximum(group, 0)
        weights = np.ones(n_rows) if weights is None else weights
        self._weights = csc_array((weights, (group, query_of_row)))
        self._counts = np.zeros((3, self._weights.shape[0], n_classes + 1))  # the last: rejects

    def add(self, chunk: slice, codes: Ids, posterior: Posterior) -> None:
        """Count the rows of these queries, which were answered with `codes`."""
        answered = np.zeros((len(codes), self._counts.shape[2]))
        answered[np.arange(len(codes)), codes] = 1
        # The log odds were calibrated on those few labels too, so only half of them is trusted.
        roots = np.sqrt(posterior.proba)
        proba = np.column_stack([roots / roots.sum(axis=1, keepdims=True), answered[:, -1]])
        least = answered * proba
        least[:, :-1] *= posterior.support[:, None]
        weights = self._weights[:, chunk]
        self._counts += [weights @ part for part in (answered, least, np.maximum(answered, proba))]

    def columns(self, classes: Classes, level: float) -> dict[str, NDArray[Any]]:
        """The shares, and Clopper and Pearson's limits around the least and the most."""
        totals = self._counts[0].sum(axis=1, keepdims=True)
        answered, least, most = np.minimum(self._counts, totals)
        tail = (1 - level) / 2
        low = betaincinv(np.maximum(least, 1e-9), totals - least + 1, tail)
        high = betaincinv(most + 1, np.maximum(totals - most, 1e-9), 1 - tail)
        codes = np.arange(len(classes.names), dtype=np.int32)
        if answered[:, -1].any():
            codes = np.append(codes, np.int32(-1))
        groups = {} if self._groups is None else {"group": np.repeat(self._groups, len(codes))}
        return groups | {
            "class": classes.decode(np.tile(codes, len(totals))),
            "share": (answered / totals)[:, codes].ravel(),
            "low": np.where(least > 0, low, 0)[:, codes].ravel(),
            "high": np.where(most < totals, high, 1)[:, codes].ravel(),
        }
