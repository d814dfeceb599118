"""Saved models that remember how their table was read."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from levelvote._cli.columns import CATEGORY, NUMBER, VECTOR, choose_features
from levelvote._cli.features import Features
from levelvote._cli.fitting import Problem, method_of, roles_of
from levelvote._cli.matching import Target
from levelvote._cli.options import Job
from levelvote._cli.table import Table
from levelvote._cli.terminal import listed
from levelvote._cli.vectors import VECTORS, open_embedding
from levelvote._model import FittedModel
from levelvote._storage.model_file import ModelFile

# The options that hold for later tables too.
_KEPT = (
    "encoding",
    "decimal_comma",
    "skip_bad_rows",
    "batch",
    "label",
    "unlabeled",
    "exact_labels",
)


def save_model(problem: Problem, model: FittedModel, path: Path) -> None:
    """Save the model with the options that read its table."""
    job, embedding = problem.job, problem.features.embedding
    options = vars(job.dialect) | vars(job.columns) | vars(job.labelling)
    source = {name: options[name] for name in _KEPT} | (embedding.saved() if embedding else {})
    data = replace(model.data, origin=replace(model.data.origin, source=source))
    parameters = vars(method_of(problem))
    ModelFile("ClusterTreeClassifier", parameters, replace(model, data=data)).write(path)


def load_model(path: Path) -> ModelFile:
    """Read a model that the command or `levelvote.save` wrote."""
    if not path.is_file():
        raise ValueError(f"There is no model {path}. Make one with classify --save.")
    return ModelFile.read(path)


def completed(job: Job, model: FittedModel) -> Job:
    """The job with the options of the model's fit, where it has none of its own."""
    source = model.data.origin.source

    def filled(group: Any) -> Any:
        unset = (name for name, value in vars(group).items() if value is None)
        return replace(group, **{name: source.get(name) for name in unset})

    groups = ("labelling", "columns", "dialect")
    return replace(job, **{name: filled(getattr(job, name)) for name in groups})


def features_for(model: FittedModel, table: Table, rows: pa.Table, job: Job) -> Features:
    """The columns of the fit: by name if both sides have names, or else in order."""
    data, wishes = model.data, job.columns
    embedding = open_embedding(
        Target(table, rows, (), job.labelling.id), wishes, data.origin.source
    )
    titles = data.origin.names
    holds: list[str] = [column.holds for column in data.columns]
    wanted = [title for title in titles or () if title != VECTORS]
    if titles and not table.is_anonymous and not wishes.features:
        way_out = f"The model needs {listed(wanted)}: name their match with --features."
        names = [table.column(title, way_out) for title in wanted]
    else:
        kinds = choose_features(table, rows, wishes, roles_of(table, job, optional=True))[0]
        names = wanted if sorted(kinds) == sorted(wanted) else list(kinds)
        if not titles and not wishes.features:
            names = [name for name in names if kinds[name] in (NUMBER, VECTOR)]
        if not titles and (embedding or any(kinds[name] == VECTOR for name in names)):
            holds = [kinds[name] for name in names] + [VECTOR] * bool(embedding)
    if len(names) + bool(embedding) != len(holds):
        raise ValueError(
            f"The model takes {len(holds)} columns, but {table.path} gives {len(names)}: "
            f"{listed(names)}. Name them in order with --features."
        )
    metric, skip = data.space.metric, bool(wishes.skip_bad_rows)
    complete = metric == "haversine" or not data.origin.mixed
    kinds = dict(zip(names, holds, strict=False))
    categories = (name for name, kind in kinds.items() if kind == CATEGORY)
    levels = dict(zip(categories, data.encoding.levels if data.encoding else (), strict=False))
    return Features(table, kinds, embedding, titles, metric, skip, complete, levels)
