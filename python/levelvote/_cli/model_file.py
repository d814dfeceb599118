"""Saved models that remember how their table was read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from levelvote._cli.columns import choose_features
from levelvote._cli.features import Features
from levelvote._cli.fitting import Problem, method_of
from levelvote._cli.options import Columns, Job
from levelvote._cli.table import Table
from levelvote._cli.terminal import listed
from levelvote._model import FittedModel
from levelvote._storage.model_file import ModelFile


def save_model(problem: Problem, model: FittedModel, path: Path) -> None:
    """Save the model with the names of its columns, and the options that read its table."""
    job = problem.job
    names = None if problem.table.is_anonymous else tuple(problem.features.names)
    reading = {
        "encoding": job.dialect.encoding,
        "decimal_comma": job.dialect.decimal_comma,
        "skip_bad_rows": job.columns.skip_bad_rows,
    }
    origin = replace(model.data.origin, names=names, source=reading)
    model = replace(model, data=replace(model.data, origin=origin))
    ModelFile("ClusterTreeClassifier", vars(method_of(problem)), model).write(path)


@dataclass(frozen=True)
class SavedModel:
    """A `model` that takes plain arrays, with the `names` and the `reading` options of its fit."""

    model: FittedModel
    names: Sequence[str]
    reading: dict[str, Any]

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a model that the command or `levelvote.save` wrote."""
        if not path.is_file():
            raise ValueError(f"There is no model {path}. Make one with classify --save.")
        model = ModelFile.read(path).model
        if not len(model.classes.names):
            raise ValueError(f"{path} was fitted without labels. Label some rows and fit again.")
        return cls(model, list(model.data.origin.names or ()), dict(model.data.origin.source))

    def completed(self, job: Job) -> Job:
        """The job with the options of the fit, where it has none of its own."""

        def filled(group: Any) -> Any:
            unset = (name for name, value in vars(group).items() if value is None)
            return replace(group, **{name: self.reading.get(name) for name in unset})

        return replace(job, columns=filled(job.columns), dialect=filled(job.dialect))

    def features(self, table: Table, first: pa.RecordBatch, wishes: Columns) -> Features:
        """The columns of the fit: by name if both sides have names, or else in order."""
        if self.names and not table.is_anonymous and not wishes.features:
            way_out = f"The model needs {listed(self.names)}: name their match with --features."
            names = [table.column(name, way_out) for name in self.names]
        else:
            names = choose_features(table, pa.Table.from_batches([first]), wishes, None)[0]
            if sorted(names) == sorted(self.names):
                names = list(self.names)
        if len(names) != self.model.data.n_features:
            raise ValueError(
                f"The model takes {self.model.data.n_features} columns, but {table.path} gives "
                f"{len(names)}: {listed(names)}. Name them in order with --features."
            )
        return Features(table, names, self.model.data.space.metric, bool(wishes.skip_bad_rows))
