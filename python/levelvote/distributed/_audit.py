"""A random audit of a model's answers on a whole Dask table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import pandas as pd

from levelvote._estimators.base import VotingClassifier
from levelvote._review.audit import Audit, FrozenAnswers, identify
from levelvote._review.certificate import Draws, Population, ranks_of
from levelvote._typing import Floats, Ids
from levelvote.distributed._answers import explain, features, ship
from levelvote.distributed._partitions import Part, Partitions, Positions, stack, take, uniforms


@dataclass(frozen=True, eq=False)
class TableAudit(Audit):
    """What `audit` returns. In its report, `label` and `accepted` are lazy.

    Attributes
    ----------
    X : ndarray or pandas.DataFrame
        The rows to label, in random order. A data frame keeps its index and its columns.
    rows : ndarray of shape (n,)
        Their positions. After a shuffle these mean nothing, so go by `X`.
    fingerprint : str
        Stands for the model's labels and its answers on the rows that it was fitted to.
    """

    X: Any = field(repr=False)


def audit(
    model: VotingClassifier,
    X: Any,
    n: int = 300,
    *,
    random_state: int = 0,
    keep: Sequence[str] = (),
) -> TableAudit:
    """The model's `audit`, of what `predict` gives on all rows of `X`. They are answered now.

    Parameters
    ----------
    model, X, keep
        As for `explain`.
    n : int, default=300
    random_state : int, default=0

    Returns
    -------
    TableAudit

    Examples
    --------
    >>> import dask.array as da
    >>> import levelvote as lv
    >>> X, y, truth = lv.datasets.moons(clutter=0).sample(5000, n_labels=10, random_state=0)
    >>> model = lv.ClusterTreeClassifier().fit(X[:1000], truth[:1000])
    >>> drawn = audit(model, da.from_array(X, 1000), 200)
    >>> int(drawn.score(truth[drawn.rows]).accepted.sum())
    5000
    """
    fingerprint, seed = identify(model.model_, n, random_state)
    classes, answers = model.model_.classes, explain(model, X, keep=keep)
    drawn = Partitions(X).reduce(_draw, _merge, n, ship(model), keep, seed)
    names = classes.names.tolist()
    lazy_array = isinstance(answers.label, da.Array)
    answered = da.isin(answers.label, classes.names) if lazy_array else answers.label.isin(names)
    frozen = FrozenAnswers(
        classes, answers.label, answers.confidence, answered, np.zeros(len(names))
    )
    # The audited rows cannot be found again in a later pass, so their truth settles nothing.
    once = np.ones(len(drawn.rows), dtype=np.int64)
    draws = Draws(drawn.codes, drawn.ranks, once, 0 * once)
    return TableAudit(drawn.rows, fingerprint, frozen, drawn.population, draws, drawn.X)


class _Drawn(NamedTuple):
    """The counts of some partitions, and their rows with the lowest random tickets."""

    population: Population
    tickets: Floats
    rows: Positions
    codes: Ids
    ranks: Ids
    X: Any

    def lowest(self, n: int) -> "_Drawn":
        order = np.argsort(self.tickets)[:n]
        return _Drawn(self.population, *(take(column, order) for column in self[1:]))


def _draw(
    part: Part, start: int, n: int, model: VotingClassifier, keep: Sequence[str], seed: list[int]
) -> _Drawn:
    why, classes = model.explain(features(part.X, model, keep)), model.model_.classes
    codes = pd.Index(classes.names.tolist(), dtype=object).get_indexer(why.label.astype(object))
    ranks = ranks_of(codes, why.confidence)
    population = Population.of(codes, ranks, None, len(classes.names))
    tickets, rows = uniforms(seed, start, len(codes)), start + np.arange(len(codes))
    return _Drawn(population, tickets, rows, codes, ranks, part.X).lowest(n)


def _merge(parts: list[_Drawn], n: int, *_: object) -> _Drawn:
    populations, *columns = zip(*parts, strict=True)
    population = Population(*(np.sum(counts, axis=0) for counts in zip(*populations, strict=True)))
    return _Drawn(population, *map(stack, columns)).lowest(n)
