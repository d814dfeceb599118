"""The share of each class among the rows of a group, with an interval."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array
from scipy.special import betaincinv, ndtri

from levelvote._data.checks import refuse_rows
from levelvote._data.labels import read_labels
from levelvote._data.sample import Queries
from levelvote._model import FittedModel
from levelvote._typing import Floats, Ids
from levelvote._vote.clusters import records

# The next two were chosen so that the intervals hold on real data, however it is labeled.
_SPREAD = 1.3  # by which a share's error exceeds that of a mean of independent labels
_FLOOR = 0.25  # labels' worth of rows that may be wrong however sure the model is
_MAX_STEP = 4  # in a group that the model cannot split, Newton's step would be infinite


def count_shares(
    model: FittedModel, queries: Queries | None, groups: ArrayLike | None, level: float
) -> NDArray[np.void]:
    """The table of `class_shares`, for the queries or else the fitted rows."""
    if model.outside is None:
        raise ValueError("There are no classes to count yet. Give labels to relabel.")
    weights = model.data.sample.row_weights if queries is None else None
    queries, position = model.queries_by_row(queries)
    names, members = _memberships(groups, position, weights)
    n_classes, totals = len(model.classes.names), members.sum(axis=1)[:, None]
    means = np.zeros((4, len(totals), n_classes + 1))  # the last column is for the rejects
    for chunk, codes, posterior in model.posteriors(queries, model.locate(queries)):
        own, proba = members[:, chunk], posterior.proba
        means[0] += own @ (codes[:, None] % (n_classes + 1) == np.arange(n_classes + 1))
        moments = proba, proba * posterior.support[:, None], proba * (1 - proba)
        means[1:, :, :-1] += [own @ moment for moment in moments]
    means /= totals
    shares = means[0].clip(0, 1)
    least, most = shares.copy(), shares.copy()
    n_labels = np.bincount(model.labels.counts.codes, minlength=n_classes).clip(1)  # or described
    expected, supported, variance = means[1:, :, :-1]
    least[:, :-1], most[:, :-1] = _plausible(expected, supported, variance, n_labels, level)
    low, high = clopper_pearson(least.clip(0, shares), most.clip(shares, 1), totals, level)
    codes = np.array([*range(n_classes), *[-1] * bool(shares[:, -1].any())], dtype=np.int32)
    columns = {} if names is None else {"group": np.repeat(names, len(codes))}
    columns["class"] = model.classes.decode(np.tile(codes, len(totals)))
    for name, table in (("share", shares), ("low", low), ("high", high)):
        columns[name] = table[:, codes].ravel()
    return records(columns)


def clopper_pearson(least: Any, most: Any, n_trials: Any, level: float) -> tuple[Floats, Floats]:
    """The exact lower limit of the share `least`, and the upper one of `most`."""
    tail = (1 - level) / 2
    low = betaincinv(np.maximum(least * n_trials, 1e-9), (1 - least) * n_trials + 1, tail)
    high = betaincinv(most * n_trials + 1, np.maximum((1 - most) * n_trials, 1e-9), 1 - tail)
    return np.where(least > 0, low, 0), np.where(most < 1, high, 1)


def changed_share(old: FittedModel, new: FittedModel) -> float:
    """The share of the fitted rows to which two models of them give different classes."""
    before, after = old.row_codes(), new.row_codes()
    changed = (new.classes.translate(old.classes, before) != after) | ((before < 0) != (after < 0))
    return float(np.average(changed, weights=new.data.sample.row_weights))


def _plausible(
    expected: Floats, supported: Floats, variance: Floats, n_labels: NDArray[np.intp], level: float
) -> tuple[Floats, Floats]:
    """The least and most that a share may be, from the means of p, p * support and p * (1 - p).

    The probabilities take the labels' own shares as their prior, which is arbitrary where labels
    were drawn class by class. So the range reaches on to the share that would reproduce itself as
    the prior: a Newton step to the fixed point of Saerens, Latinne and Decaestecker (2002).
    """
    explained = np.maximum(expected * (1 - expected) - variance, 1e-12)
    shift = (expected - n_labels / n_labels.sum()) * np.minimum(variance / explained, _MAX_STEP)
    # Errors that stem from the same few labels shrink with their number, not with the rows'.
    n_effective = len(n_labels) * n_labels
    margin = _SPREAD * ndtri((1 + level) / 2).clip(max=8) * np.sqrt(variance.clip(0) / n_effective)
    margin += _FLOOR / n_effective
    return supported + shift.clip(max=0) - margin, expected + shift.clip(min=0) + margin


def _memberships(
    groups: ArrayLike | None, query_of_row: Ids, weights: Floats | None
) -> tuple[NDArray[Any] | None, Any]:
    """The groups' names, and the weight of each group at each query."""
    n_rows, names = len(query_of_row), None
    weights, group = np.ones(n_rows) if weights is None else weights, np.zeros(n_rows, np.int32)
    if groups is not None:
        if np.shape(groups) != (n_rows,):
            raise ValueError(f"groups has shape {np.shape(groups)}; there are {n_rows} rows.")
        found, group = read_labels(groups, n_rows, unlabeled=None, counted=weights > 0)
        refuse_rows((group < 0) & (weights > 0), "groups is missing", "Give each row a group.")
        names, group = found.names, np.maximum(group, 0)
    return names, csc_array((weights, (group, query_of_row)))
