"""The four columns that the commands add to a table."""

from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from levelvote._cli import cells, summary
from levelvote._cli.columns import ANSWERS
from levelvote._cli.features import Features
from levelvote._cli.files import PARQUET, WORKBOOK
from levelvote._cli.fitting import Problem
from levelvote._cli.output import write_table
from levelvote._cli.table import folded
from levelvote._cli.terminal import with_progress
from levelvote._model import Explanation, FittedModel
from levelvote._runtime.threads import threads
from levelvote._storage.files import replacing
from levelvote._typing import Bools


def answer_columns(model: FittedModel, why: Explanation | None, usable: Bools) -> pa.RecordBatch:
    """A row of answers for each row, from the explanation of the `usable` ones, if any are."""
    classes = pa.array(model.classes.names.tolist())
    label, confidence, cluster, reason = why or (model.classes.names[:0], [], [], [])
    predicted = pa.array(label, from_pandas=True)
    if pa.types.is_null(predicted.type):  # nothing in it tells the type
        predicted = predicted.cast(classes.type)
    columns = [
        classes.take(pc.index_in(predicted, classes)),  # null for a reject
        pa.array(np.round(confidence, 4), pa.float64()),
        pa.array(cluster, pa.int32()),
        pa.array(reason, pa.string()),
    ]
    positions = pa.array(np.cumsum(usable) - 1, mask=~usable)
    *answers, reasons = (column.take(positions) for column in columns)
    return pa.record_batch([*answers, reasons.fill_null(summary.BAD_ROW)], list(ANSWERS))


@threads(None)
def write_classified(
    problem: Problem, model: FittedModel, path: Path, verbatim: bool = False
) -> list[str]:
    """Write the fitted table with its answers. Returns the summary."""
    why = model.explain(None)._replace(label=model.transduction)
    answers, batches = answer_columns(model, why, problem.usable), problem.rows.to_batches()
    starts = np.cumsum([0, *map(len, batches)])
    parts = ((b, answers.slice(at, len(b))) for b, at in zip(batches, starts, strict=False))
    with replacing(path) as draft:
        tally, notes = write_answers(draft, problem.features, parts, verbatim)
        lines = summary.describe_reading(problem, model) + summary.describe_answers(model, tally)
        return lines + summary.describe_findings(problem, model) + notes


def write_answers(
    path: Path,
    features: Features,
    parts: Iterable[tuple[pa.RecordBatch, pa.RecordBatch]],
    verbatim: bool,
) -> tuple[summary.Tally, list[str]]:
    """Write each batch of the table beside its answers. Returns their tally, and notes."""
    table, tally = features.table, summary.Tally()
    suffix = _free_suffix(table.names + table.titles)
    added = [name + suffix for name in ANSWERS]
    # Every cell of these is known to be a number, which Parquet or a workbook should hold as one.
    numeric = [table.names.index(name) for name in features.names if not features.skip_bad_rows]
    typed = numeric if table.is_text and path.suffix.lower() in PARQUET + WORKBOOK else []

    def joined() -> Iterator[pa.RecordBatch]:
        for batch, answers in parts:
            tally.add(answers)
            columns = batch.columns
            for position in typed:
                values = cells.numbers(columns[position], table.dialect.decimal_comma)
                columns[position] = pa.array(values, mask=np.isnan(values))
            own = table.schema or pa.record_batch(columns, table.names).schema
            fields = [*own, *answers.rename_columns(added).schema]
            yield pa.record_batch(columns + answers.columns, schema=pa.schema(fields, own.metadata))

    notes = write_table(
        path,
        with_progress("Writing", joined()),
        table.header + added,
        table.dialect,
        verbatim,
        numeric,
    )
    renamed = f"The table has such columns already, so the new ones are {', '.join(added)}."
    return tally, notes + [renamed] * bool(suffix)


def _free_suffix(taken: Iterable[str]) -> str:
    """The first of "", "_2", "_3" and so on that makes all the answers' names new."""
    used = set(map(folded, taken))
    suffixes = chain([""], (f"_{number}" for number in count(2)))
    return next(end for end in suffixes if used.isdisjoint(name + end for name in ANSWERS))
