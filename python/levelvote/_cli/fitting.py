"""From a table and the options to a fitted classifier."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from levelvote._cli.columns import choose_features
from levelvote._cli.features import Features
from levelvote._cli.files import open_table
from levelvote._cli.labels import Labels, gather_labels, label_column
from levelvote._cli.matching import Target
from levelvote._cli.options import Job
from levelvote._cli.scaling import divisors, latitude_first
from levelvote._cli.spelling import Spelling
from levelvote._cli.table import Table
from levelvote._cli.terminal import listed, progress
from levelvote._fitting.tree import TreeMethod
from levelvote._model import FittedModel
from levelvote._runtime.threads import threads
from levelvote._typing import Bools, Floats


@dataclass(frozen=True)
class Problem:
    """A table in memory. `X` holds the features of its `usable` rows."""

    job: Job
    table: Table
    features: Features
    left_out: dict[str, str]
    rows: pa.Table
    usable: Bools
    X: Floats
    labels: Labels

    @cached_property
    def scale(self) -> Floats | None:
        """What to divide the features by."""
        return divisors(self.features, self.X, self.job.method.scale.value)

    @property
    def target(self) -> Target:
        """What `gather_labels` and `read_file` match labels to."""
        return Target(self.table, self.rows, self.features.names, self.job.labelling.id)

    def table_rows(self, fitted_rows: NDArray[np.intp]) -> list[int]:
        """The positions in the table of rows of `X`."""
        return list(np.flatnonzero(self.usable)[fitted_rows])


def read_problem(job: Job) -> Problem:
    """Read the whole table, its features and its labels."""
    table = open_table(job.path, job.dialect)
    label = label_column(table, job)
    rows = table.read()
    names, left_out = choose_features(table, rows, job.columns, label, job.labelling.id)
    if job.method.metric == "haversine":
        names = latitude_first(names)
    features = Features(table, names, job.method.metric, bool(job.columns.skip_bad_rows))
    X, usable, start = np.empty((len(rows), len(names))), np.empty(len(rows), dtype=bool), 0
    for batch in rows.to_batches():
        stop = start + len(batch)
        X[start:stop], usable[start:stop] = features.read(batch, start)
        start = stop
    if not usable.any():
        raise ValueError(
            f"No row of {table.path} has a number in each of {listed(names)}. Run without "
            "--skip-bad-rows to see the first cause."
        )
    labels = gather_labels(Target(table, rows, names, job.labelling.id), job)
    return Problem(
        job, table, features, left_out, rows, usable, X if usable.all() else X[usable], labels
    )


def method_of(problem: Problem) -> TreeMethod:
    """The estimator's parameters, as the options give them."""
    method, background = problem.job.method, problem.job.labelling.background
    spelling = problem.labels.spelling
    return TreeMethod(
        class_prior=_shares(method.class_prior or (), spelling) or None,
        outside=method.outside.value,
        min_confidence=method.min_confidence,
        background=None if background is None else spelling.known_class(background, "--background"),
        unlabeled=None,
        metric=method.metric.value,
        scale=problem.scale,
    )


@threads(None)
def fit(problem: Problem) -> FittedModel:
    """Fit the usable rows. The estimator is left out, as scikit-learn takes a second to import."""
    with progress("Fitting", total=3) as advance:
        y = problem.labels.classes[problem.usable]
        return method_of(problem).fit(problem.X, y, advance=lambda: advance(1))


def as_estimator(problem: Problem, model: FittedModel) -> Any:
    """The `ClusterTreeClassifier` that holds a model of the problem."""
    from levelvote._estimators.tree import ClusterTreeClassifier

    estimator = ClusterTreeClassifier(**vars(method_of(problem)))
    estimator.model_ = model
    return estimator


def _shares(options: Sequence[str], spelling: Spelling) -> dict[object, float]:
    shares: dict[object, float] = {}
    for option in options:
        found = re.fullmatch(r"(.+)=\s*(\d*\.?\d+)\s*(%?)", option)
        if not found:
            raise ValueError(
                f'--class-prior "{option}" is not a class and its share. Give the option once for '
                'each class, as in --class-prior "B cell=0.2".'
            )
        share = float(found[2]) / (100 if found[3] else 1)
        shares[spelling.known_class(found[1], "--class-prior")] = share
    return shares
