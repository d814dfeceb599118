"""From a table and the options to a fitted classifier."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from levelvote._cli import cells
from levelvote._cli.class_names import read_class_names
from levelvote._cli.columns import NUMBER, VECTOR, choose_features
from levelvote._cli.features import Features
from levelvote._cli.files import open_table
from levelvote._cli.labels import Labels, gather_labels, label_column
from levelvote._cli.maps import latitude_first, map_divisors
from levelvote._cli.matching import Target
from levelvote._cli.options import Job
from levelvote._cli.spelling import Spelling
from levelvote._cli.table import Table
from levelvote._cli.terminal import listed, progress
from levelvote._cli.vectors import VECTORS, TextEmbedding, open_embedding
from levelvote._data.scaling import Scale
from levelvote._fitting.tree import TreeMethod
from levelvote._model import FittedModel
from levelvote._review.shares import changed_share
from levelvote._runtime.threads import threads
from levelvote._typing import Bools

_WIDE = 64  # from here on a vector is an embedding, whose length means little


@dataclass(frozen=True)
class Problem:
    """A table in memory. `X` holds the features of its `usable` rows, as a frame or an array."""

    job: Job
    features: Features
    left_out: dict[str, str]
    rows: pa.Table
    labels: Labels
    X: Any
    usable: Bools
    class_vectors: dict[str, Any] | None = None

    @classmethod
    def of(
        cls, job: Job, features: Features, left_out: dict[str, str], rows: pa.Table, labels: Labels
    ) -> Self:
        """Read the features of the `rows`."""
        X, usable = features.read(rows)
        if not usable.any():
            raise ValueError(
                f"No row of {job.path} can be read in each of {listed(features.names)}. Run "
                "without --skip-bad-rows to see the first cause."
            )
        return cls(job, features, left_out, rows, labels, X, usable)

    @property
    def table(self) -> Table:
        """The file of the rows."""
        return self.features.table

    @property
    def y(self) -> NDArray[np.object_]:
        """The class of each row of `X`, or None."""
        return self.labels.classes if self.usable.all() else self.labels.classes[self.usable]

    @property
    def target(self) -> Target:
        """What files of labels are matched to."""
        return Target(self.table, self.rows, self.features.names, self.job.labelling.id)

    @cached_property
    def scale(self) -> Scale:
        """The estimator's parameter."""
        wish = self.job.method.scale.value
        if wish == "auto" and self.features.metric == "euclidean" and self.features.titles:
            return map_divisors(self.X)
        return None if wish == "none" else wish

    def table_rows(self, fitted_rows: NDArray[np.intp]) -> list[int]:
        """The positions in the table of rows of `X`."""
        return list(np.flatnonzero(self.usable)[fitted_rows])


def read_problem(job: Job) -> Problem:
    """Read the whole table, its labels and its features."""
    table = open_table(job.path, job.dialect)
    roles, rows = roles_of(table, job), table.read()
    kinds, left_out = choose_features(table, rows, job.columns, roles)
    text = table.named(job.columns.text, "--text")
    target = Target(table, rows, [*kinds, *text], job.labelling.id)
    if job.method.classes and (kinds or not text):
        raise ValueError("--classes compares names with texts. Pass --text, and no --features.")
    described = (
        read_class_names(job.method.classes, job.dialect.encoding) if job.method.classes else {}
    )
    labels = gather_labels(target, job, list(described))
    embedding = open_embedding(target, job.columns, {})
    widths = [embedding.width] if embedding else []
    widths += [
        cells.vector_width(cells.plain(rows[name])) if kinds[name] == VECTOR else 1
        for name in kinds
    ]
    metric = str(
        job.method.metric or ("cosine" if len(widths) == 1 and widths[0] >= _WIDE else "euclidean")
    )
    if metric == "haversine":
        kinds = dict.fromkeys(
            latitude_first([name for name in kinds if kinds[name] == NUMBER]), NUMBER
        )
    is_array = not kinds or (
        table.is_anonymous and set(kinds.values()) == {NUMBER} and not embedding
    )
    titles = None if is_array else [*kinds, *[VECTORS] * bool(embedding)]
    skip, complete = bool(job.columns.skip_bad_rows), metric == "haversine"
    features = Features(table, kinds, embedding, titles, metric, skip, complete)
    problem = Problem.of(job, features, left_out, rows, labels)
    if described and isinstance(embedding, TextEmbedding):
        vectors = embedding.embedder.transform(list(described.values()))
        return replace(problem, class_vectors=dict(zip(described, vectors, strict=True)))
    return problem


def roles_of(table: Table, job: Job, *, optional: bool = False) -> dict[str, str]:
    """The use of each column that an option names for something else than a feature."""
    roles = dict.fromkeys(table.named(job.columns.text, "--text"), "text")
    if job.labelling.id is not None:
        roles[table.column(job.labelling.id, "Correct --id.")] = "id"
    if job.columns.batch is not None and (not optional or table.matches(job.columns.batch)):
        roles[table.column(job.columns.batch, "Correct --batch.")] = "batch"
    if label := label_column(table, job, optional=optional):
        roles[label] = "labels"
    return roles


def batches_of(
    table: Table,
    rows: pa.Table,
    usable: Bools,
    column: str | None,
    model: FittedModel | None = None,
) -> Any:
    """The batch of each usable row, as the `model` names it if there is one.

    To a model with batches, a table that lacks their column is one batch, named after its file.
    """
    fitted = model.data.batches if model else None
    if fitted is not None and not (column and table.matches(column)):
        return np.full(np.count_nonzero(usable), table.path.name, dtype=object)
    if column is None:
        return None
    column = table.column(column, "Correct --batch.")
    encoded = cells.categories(rows[column])
    if (blank := np.asarray(encoded.is_null()) & usable).any():
        raise ValueError(
            f'{table.where(int(blank.argmax()))} has no batch in column "{column}". Name each '
            "row's batch, or leave out --batch."
        )
    names = encoded.dictionary.to_pylist()
    if fitted is not None and fitted.grouping.names.dtype.kind in "iu":
        names = [int(name) if name.isdecimal() else name for name in names]
    return np.array(names, dtype=object)[encoded.indices.filter(usable).to_numpy()]


def method_of(problem: Problem) -> TreeMethod:
    """The estimator's parameters, as the options give them."""
    method, background = problem.job.method, problem.job.labelling.background
    spelling = problem.labels.spelling
    return TreeMethod(
        class_prior=_shares(method.class_prior or (), spelling) or None,
        class_vectors=problem.class_vectors,
        outside=method.outside.value,
        min_confidence=method.min_confidence,
        background=None if background is None else spelling.known_class(background, "--background"),
        unlabeled=None,
        metric=problem.features.metric,
        scale=problem.scale,
    )


@threads(None)
def fit(problem: Problem) -> FittedModel:
    """Fit the usable rows. The estimator is left out, as scikit-learn takes a second to import."""
    with progress("Fitting", total=3) as advance, warnings.catch_warnings():
        batch = batches_of(problem.table, problem.rows, problem.usable, problem.job.columns.batch)
        warnings.filterwarnings("ignore", ".*misspelling")  # the summary has it
        return method_of(problem).fit(problem.X, problem.y, None, lambda: advance(1), batch)


def describe_change(problem: Problem, model: FittedModel) -> list[str]:
    """What the last file of labels did to the answers, which tells when to stop labelling."""
    if problem.labels.earlier is None or problem.job.method.class_prior:
        return []  # the shares may name a class that the last file brought
    with warnings.catch_warnings(action="ignore"):
        before = method_of(problem).relabel(model, problem.labels.earlier[problem.usable])
    share, last = (
        changed_share(before, model),
        (problem.job.labelling.labels or [problem.job.path])[-1],
    )
    return [f"Changed:   {share:.1%} of the rows have another class than without {last}"]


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
