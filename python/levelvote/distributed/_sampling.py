"""A bounded sample of a Dask table, and the fit to it."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from levelvote._input.checks import as_rows, check_number
from levelvote._input.space import Space
from levelvote._runtime.threads import threads
from levelvote._typing import Floats, Rows
from levelvote._voting.base import VotingClassifierBase
from levelvote.distributed._labeled import labeled_rows
from levelvote.distributed._partitions import Partitions, Positions, naming_partition, whole_rows
from levelvote.distributed._rarity import Rarity

MAX_ROWS = 300_000

_PILOT_ROWS = 10_000
_Model = TypeVar("_Model", bound=VotingClassifierBase)


class WeightedSample(NamedTuple):
    """What `sample` returns.

    Attributes
    ----------
    X : ndarray or pandas.DataFrame of shape (n_sampled, n_features)
    y : ndarray of shape (n_sampled,)
        The labels, and None on unlabeled rows.
    sample_weight : ndarray of shape (n_sampled,)
        1 for labeled and common rows, and less for favoured ones, so that the density is kept.
    rows : ndarray of shape (n_sampled,)
        The position of each in the whole table, ascending.
    """

    X: Any
    y: NDArray[np.object_]
    sample_weight: Floats
    rows: Positions


def fit(
    model: _Model, X: Any, y: Any = None, *, max_rows: int = MAX_ROWS, random_state: int = 0
) -> _Model:
    """Fit `model`, in this process, to the `sample` that these arguments give, and return it.

    `transduction_`, `suggest` and `check_labels` then speak of the sampled rows. To find those in
    the table, call `sample` and the model's own `fit` instead.

    Examples
    --------
    >>> import dask.array as da
    >>> import levelvote as lv
    >>> X, y, _ = lv.datasets.moons().sample(5000, n_labels=10, random_state=0)
    >>> model = fit(lv.LevelSetClassifier(), da.from_array(X, 1000), y, max_rows=2000)
    >>> len(model.transduction_)
    2000
    """
    drawn = sample(model, X, y, max_rows=max_rows, random_state=random_state)
    return model.fit(drawn.X, drawn.y, drawn.sample_weight)


def sample(
    model: VotingClassifierBase,
    X: Any,
    y: Any = None,
    *,
    max_rows: int = MAX_ROWS,
    random_state: int = 0,
) -> WeightedSample:
    """All labeled rows, and a random sample of the others that favours sparse regions.

    `X` and `y` are read up to three times, one partition at a time. The sample does not
    depend on how they are partitioned.

    Parameters
    ----------
    model : ClusterTreeClassifier or LevelSetClassifier
        Its `metric` and `scale` say what is sparse, and its `unlabeled` what is a label.
    X : Dask array or data frame of shape (n_rows, n_features)
        It must give the same rows in the same order each time that it is computed.
    y : Dask array, Dask series or array-like of shape (n_rows,), default=None
        Matched to `X` by position.
    max_rows : int, default=300_000
        The size of the sample, labeled rows included. A smaller table is taken whole.
    random_state : int, default=0

    Returns
    -------
    WeightedSample

    Examples
    --------
    >>> import dask.array as da
    >>> import levelvote as lv
    >>> X, y, _ = lv.datasets.moons().sample(5000, n_labels=10, random_state=0)
    >>> drawn = sample(lv.ClusterTreeClassifier(), da.from_array(X, 1000), y, max_rows=500)
    >>> drawn.X.shape, sum(label is not None for label in drawn.y)
    ((500, 2), 10)
    """
    check_number("max_rows", max_rows, 1, whole=True)
    check_number("random_state", random_state, 0, whole=True)
    model._check_parameters()
    table = Partitions(whole_rows(X))
    if not table.n_rows:
        raise ValueError("X has no rows. Check the filters that made it.")
    labeled, labels = np.empty(0, dtype=np.int64), np.empty(0, dtype=object)
    if y is not None:
        labeled, labels = labeled_rows(model, y, table.n_rows, max_rows)

    rarity = None
    if table.n_rows > max_rows:
        size = min(_PILOT_ROWS, table.n_rows)
        chosen = np.random.default_rng([random_state, 1]).choice(table.n_rows, size, replace=False)
        pilot = np.concatenate(table.map(_take, np.sort(chosen)))
        with threads(model.n_jobs):
            rarity = Rarity.fit(pilot, Space.fit(pilot, None, model.metric, model.scale))
    # Even without any favour, this rate falls short of max_rows only by six deviations.
    rate = (max_rows + 6 * max_rows**0.5 + 36) / table.n_rows
    draw = _Draw(rarity, labeled, rate, random_state, model.n_jobs)
    rows, points, tickets, favours = map(np.concatenate, zip(*table.map(draw), strict=True))

    kept, weights = np.arange(len(rows)), np.ones(len(rows))
    if len(rows) > max_rows:
        order = np.argsort(tickets, kind="stable")
        kept, rate = np.sort(order[:max_rows]), tickets[order[max_rows]]
        weights = 1 / np.minimum(favours[kept], 1 / rate)  # no row is drawn more than surely
    rows, points = rows[kept], points[kept]
    y_sampled = np.full(len(rows), None)
    y_sampled[np.searchsorted(rows, labeled)] = labels
    if isinstance(X, dd.DataFrame):
        points = pd.DataFrame(points, columns=X.columns)
    return WeightedSample(points, y_sampled, weights, rows)


@dataclass(frozen=True)
class _Draw:
    """Gives each row a random ticket, divided by its favour. The lowest tickets are the sample."""

    rarity: Rarity | None
    labeled: Positions
    rate: float
    seed: int
    n_jobs: int | None

    def __call__(self, partition: Any, start: int) -> tuple[Positions, Rows, Floats, Floats]:
        with naming_partition(f"the partition that starts at row {start}"), threads(self.n_jobs):
            points = as_rows(partition)
            favours = np.ones(len(points)) if self.rarity is None else self.rarity.favour(points)
        stream = np.random.Generator(np.random.PCG64(self.seed).advance(start))
        tickets = stream.random(len(points)) / favours
        labeled = _within(self.labeled, start, len(points))
        tickets[labeled], favours[labeled] = -1, 1
        drawn = np.flatnonzero(tickets < self.rate)
        return drawn + start, points[drawn], tickets[drawn], favours[drawn]


def _take(partition: Any, start: int, rows: Positions) -> Rows:
    with naming_partition(f"the partition that starts at row {start}"):
        return as_rows(partition)[_within(rows, start, len(partition))]


def _within(rows: Positions, start: int, length: int) -> Positions:
    """Those of the ascending `rows` that lie in a partition, counted from its start."""
    return rows[slice(*np.searchsorted(rows, [start, start + length]))] - start
