"""The columns that the commands add to a table."""

from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from levelvote._cli import cells, summary
from levelvote._cli.columns import ACCEPTED, ANSWERS, NUMBER
from levelvote._cli.features import Features
from levelvote._cli.files import PARQUET, WORKBOOK
from levelvote._cli.fitting import Problem
from levelvote._cli.output import write_table
from levelvote._cli.table import folded
from levelvote._cli.terminal import with_progress
from levelvote._model import Explanation, FittedModel
from levelvote._review.label_check import suspect_labels
from levelvote._runtime.threads import threads
from levelvote._storage.files import replacing
from levelvote._typing import Bools

SUSPECT = "suspect label"

Part = tuple[pa.RecordBatch, pa.RecordBatch]  # some rows of the table, and their answers


@threads(None)
def write_classified(
    problem: Problem,
    model: FittedModel,
    path: Path,
    verbatim: bool = False,
    accepted: Bools | None = None,
) -> list[str]:
    """Write the problem's rows, which are the model's last, with answers. Returns the summary."""
    why, suspects = model.explain(None)._replace(label=model.transduction), suspect_labels(model)
    why.reason[suspects["row"]] = SUSPECT
    n_before = model.data.n_rows - np.count_nonzero(problem.usable)
    why = Explanation._make(column[n_before:] for column in why)
    answers = answer_columns(model, why, problem.usable)
    if accepted is not None:
        marks = problem.usable.copy()
        marks[marks] = accepted
        answers = answers.append_column(ACCEPTED, pa.array(marks))
    with replacing(path) as draft:
        tally, notes = write_answers(
            draft, problem.features, beside(problem.rows, answers), verbatim
        )
    lines = summary.describe_reading(problem, model) + summary.describe_answers(model, tally)
    return lines + ([] if n_before else summary.describe_findings(problem, model, suspects)) + notes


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
    if not usable.all():
        positions = pa.array(np.cumsum(usable) - 1, mask=~usable)
        columns = [column.take(positions) for column in columns]
        columns[-1] = columns[-1].fill_null(summary.BAD_ROW)
    return pa.record_batch(columns, list(ANSWERS))


def beside(rows: pa.Table, answers: pa.RecordBatch) -> Iterator[Part]:
    """Each batch of the rows with its answers."""
    start = 0
    for batch in rows.to_batches():
        yield batch, answers.slice(start, len(batch))
        start += len(batch)


def write_answers(
    path: Path, features: Features, parts: Iterable[Part], verbatim: bool
) -> tuple[summary.Tally, list[str]]:
    """Write each batch of the table beside its answers. Returns their tally, and notes."""
    table, tally, rest = features.table, summary.Tally(), iter(parts)
    first = next(rest)
    suffix = _free_suffix(first[1].column_names, table.names + table.titles)
    added = [name + suffix for name in first[1].column_names]
    # Every cell of these is known to be a number, which Parquet or a workbook should hold as one.
    sure = {} if features.skip_bad_rows else features.kinds
    numeric = {at for at, name in enumerate(table.names) if sure.get(name) == NUMBER}
    typed = numeric if table.is_text and path.suffix.lower() in PARQUET + WORKBOOK else ()

    def joined() -> Iterator[pa.RecordBatch]:
        for batch, answers in chain([first], rest):
            tally.add(answers)
            columns = batch.columns
            for position in typed:
                values = cells.numbers(columns[position], table.dialect.decimal_comma)
                columns[position] = pa.array(values, mask=np.isnan(values))
            own = table.schema or pa.record_batch(columns, table.names).schema
            fields = [*own, *answers.rename_columns(added).schema]
            yield pa.record_batch(columns + answers.columns, schema=pa.schema(fields, own.metadata))

    batches, header = with_progress("Writing", joined()), table.header + added
    notes = write_table(path, batches, header, table.dialect, verbatim, numeric)
    renamed = f"The table has such columns already, so the new ones are {', '.join(added)}."
    return tally, notes + [renamed] * bool(suffix)


def _free_suffix(names: list[str], taken: Iterable[str]) -> str:
    """The first of "", "_2", "_3" and so on that makes all the names new."""
    used = set(map(folded, taken))
    suffixes = chain([""], (f"_{number}" for number in count(2)))
    return next(end for end in suffixes if used.isdisjoint(name + end for name in names))
