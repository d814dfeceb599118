"""A bounded sample of a Dask table, and the fit to it."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from levelvote._data.checks import as_rows, check_number
from levelvote._data.dataset import Dataset, Origin
from levelvote._estimators.base import VotingClassifier, method_of
from levelvote._runtime.threads import threads
from levelvote._typing import Floats
from levelvote.distributed._census import is_labeled, take_census, weights_of
from levelvote.distributed._partitions import Part, Positions, naming_place, stack, take, uniforms
from levelvote.distributed._rarity import Rarity

MAX_ROWS = 300_000

_PILOT_ROWS = 10_000
_Model = TypeVar("_Model", bound=VotingClassifier)


class WeightedSample(NamedTuple):
    """What `sample` returns.

    Attributes
    ----------
    X : ndarray or pandas.DataFrame of shape (n_sampled, n_features)
        A data frame keeps its index.
    y : ndarray of shape (n_sampled,)
        The labels, and None on unlabeled rows.
    sample_weight : ndarray of shape (n_sampled,)
        Without given weights, 1 for labeled and common rows and less for favoured ones, so that
        the density is kept.
    rows : ndarray of shape (n_sampled,)
        The position of each in the whole table, ascending. After a shuffle Dask gives the rows in
        another order each time, so find them by the index of `X` instead.
    """

    X: Any
    y: NDArray[np.object_]
    sample_weight: Floats
    rows: Positions


def fit(
    model: _Model,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    max_rows: int = MAX_ROWS,
    random_state: int = 0,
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
    drawn = sample(model, X, y, sample_weight, max_rows=max_rows, random_state=random_state)
    return model.fit(drawn.X, drawn.y, drawn.sample_weight)


def sample(
    model: VotingClassifier,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    max_rows: int = MAX_ROWS,
    random_state: int = 0,
) -> WeightedSample:
    """All labeled rows, and a random sample of the others that favours sparse regions.

    The table is read up to four times, one partition at a time. The sample does not depend on
    how it is partitioned.

    Parameters
    ----------
    model : ClusterTreeClassifier or LevelSetClassifier
        Its `metric` and `scale` say what is sparse, and its `unlabeled` what is a label.
    X : Dask array or data frame of shape (n_rows, n_features)
    y : Dask array, Dask series or array-like of shape (n_rows,), default=None
        A column of the frame that `X` comes from is read with it, so that frame may be merged,
        sorted or shuffled. Any other is matched by position, which is refused after a shuffle.
    sample_weight : Dask array, Dask series or array-like of shape (n_rows,), default=None
        How many times each row counts. It is matched like `y`.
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
    method = method_of(model)  # bad parameters are refused before the table is read
    census = take_census(model, X, y, sample_weight, max_rows + 2)  # so many are refused anyway
    table = census.table
    if census.n_labeled > max_rows:
        raise ValueError(
            f"y has {census.n_labeled} labeled rows, more than max_rows={max_rows}. Raise "
            "max_rows, or check that unlabeled= names the value on the unlabeled rows."
        )

    rarity, rate = None, np.inf
    if census.n_counted > max_rows:
        size = min(_PILOT_ROWS, table.n_rows)
        chosen = np.random.default_rng([random_state, 1]).choice(table.n_rows, size, replace=False)
        pilot = stack(table.map(_take, np.sort(chosen), method.TAKES_ANY_COLUMNS))
        origin = Origin.of(pilot, mixed=method.TAKES_ANY_COLUMNS)
        with threads(model.n_jobs), naming_place("a random sample of the table"):
            data = Dataset.fit(origin, origin.read(pilot), None, method.metric, method.scale)
            rarity = Rarity.fit(data)
        # Even without any favour, this rate falls short of max_rows only by six deviations.
        rate = (max_rows + 6 * max_rows**0.5 + 36) / (census.n_counted * census.mean_weight)
    draw = _Draw(rarity, census.classes, rate, random_state, model.n_jobs)
    rows, points, labels, weights, tickets, favours = map(stack, zip(*table.map(draw), strict=True))
    _refuse_printed_vectors(points)

    kept = np.arange(len(rows))
    if len(rows) > max_rows:
        order = np.argsort(tickets, kind="stable")
        kept, rate = np.sort(order[:max_rows]), tickets[order[max_rows]]
    if rarity is not None:
        chances = np.minimum(favours * rate, 1)
        common = min(census.mean_weight * rate, 1)
        weights = np.where(tickets < 0, weights, weights * common / chances)
    return WeightedSample(take(points, kept), labels[kept], weights[kept], rows[kept])


@dataclass(frozen=True)
class _Draw:
    """Priority sampling (Duffield, Lund and Thorup, 2007): each row gets a random ticket, divided
    by its weight and its favour, and the lowest tickets are the sample.
    """

    rarity: Rarity | None
    classes: NDArray[Any]
    rate: float
    seed: int
    n_jobs: int | None

    def __call__(self, part: Part, start: int) -> tuple[Any, ...]:
        weights = favours = weights_of(part)
        if self.rarity is not None:
            with threads(self.n_jobs):
                favours = weights * self.rarity.favour(part.X)
        with np.errstate(divide="ignore"):
            tickets = uniforms(self.seed, start, len(weights)) / favours
        labeled = is_labeled(part, self.classes) & (weights > 0)
        tickets[labeled] = -1
        drawn = np.flatnonzero(tickets < self.rate)
        labels = np.full(len(drawn), None)
        if labeled.any():
            labels[labeled[drawn]] = pd.Series(part.y)[labeled].tolist()
        rest = weights[drawn], tickets[drawn], favours[drawn]
        return drawn + start, take(part.X, drawn), labels, *rest


def _take(part: Part, start: int, rows: Positions, any_columns: bool) -> Any:
    """Those of the ascending `rows` that lie in a partition. They are random in any order."""
    within = rows[slice(*np.searchsorted(rows, [start, start + len(part.X)]))]
    if not any_columns:
        as_rows(part.X)  # so that an error names the row in its partition
    return take(part.X, within - start)


def _refuse_printed_vectors(X: Any) -> None:
    """Dask turns columns of objects into text, and each vector would then be a category."""
    for name, column in X.select_dtypes("string").items() if hasattr(X, "iloc") else ():
        cells = column.dropna().head(100)
        if len(cells) and cells.str.fullmatch(r"\[[-+.,e\d\s]+\]").all():
            raise ValueError(
                f'Column "{name}" holds vectors that Dask has turned into text. Read them from '
                'Parquet, or first call dask.config.set({"dataframe.convert-string": False}).'
            )
