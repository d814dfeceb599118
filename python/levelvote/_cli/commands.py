"""What each command does. No file takes its place before all of them are whole."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from levelvote._cli import summary
from levelvote._cli.answers import answer_columns, write_answers
from levelvote._cli.files import check_suffix, check_targets, open_table
from levelvote._cli.fitting import Problem, fit, read_problem
from levelvote._cli.labels import LABEL_COLUMN, ROW_COLUMN, label_column
from levelvote._cli.model_file import SavedModel, attach_reading
from levelvote._cli.output import SUFFIXES, write_table
from levelvote._cli.picture import check_picture, draw
from levelvote._cli.settings import Columns, Dialect, Job
from levelvote._cli.terminal import counted, listed
from levelvote._storage import replacing, save


def classify(
    job: Job, output: Path, model_path: Path | None, picture: Path | None, verbatim: bool
) -> list[str]:
    """Fit a table, and write it with the answers. Returns the summary."""
    check_targets([output, model_path, picture], [job.path, *job.labelling.files])
    check_suffix(output, SUFFIXES)
    check_picture(picture)
    with open_table(job.path, job.dialect) as table, ExitStack() as drafts:
        problem = read_problem(table, job)
        if all(name is None for name in problem.labels.classes[problem.usable]):
            raise ValueError(
                f"No row of {job.path} has a label. Name their column with --label or their file "
                "with --labels, or let `levelvote suggest` pick the rows to label first."
            )
        model = fit(problem, job)
        answers = answer_columns(
            model, model.explain()._replace(label=model.transduction_), problem.usable
        )
        batches = problem.rows.to_batches()
        starts = np.cumsum([0, *map(len, batches)])
        parts = ((b, answers.slice(at, len(b))) for b, at in zip(batches, starts, strict=False))
        draft = drafts.enter_context(replacing(output))
        tally, notes = write_answers(draft, problem.features, parts, verbatim)
        lines = summary.describe_reading(problem, model) + summary.describe_answers(model, tally)
        lines += summary.describe_findings(problem, model) + notes
        attach_reading(model, problem.features)
        if picture is not None:
            draw(model, drafts.enter_context(replacing(picture)))
        if model_path is not None:
            save(model, model_path)
    return lines


def suggest(job: Job, n: int, output: Path | None) -> list[str]:
    """Choose the rows to label next, and perhaps write them as a file to fill in."""
    check_targets([output], [job.path, *job.labelling.files])
    check_suffix(output, SUFFIXES)
    if output is not None and output.exists():
        raise ValueError(f"{output} exists, and may hold your labels. Choose another name.")
    with open_table(job.path, job.dialect) as table:
        problem = read_problem(table, job)
        model = fit(problem, job)
        chosen = model.suggest(n, exclude=problem.labels.passed_over[problem.usable])
        rows = problem.table_rows(chosen)
        if not rows:
            raise ValueError(
                f"Each row of {job.path} is labeled or was passed over. Classify it, "
                "or name what marks no label with --unlabeled."
            )
        lines = [*summary.describe_reading(problem, model), ""]
        lines += [f"{counted(len(rows), 'row')} to label, the most useful first:"]
        lines += summary.describe_rows(problem, rows)
        if output is not None:
            lines += _write_batch(output, problem, rows, job)
    return lines


def predict(
    saved: SavedModel, path: Path, dialect: Dialect, columns: Columns, output: Path, verbatim: bool
) -> list[str]:
    """Answer a table batch by batch. Returns the summary."""
    check_suffix(output, SUFFIXES)
    model = saved.model
    with open_table(path, dialect) as table, replacing(output) as draft:
        batches = table.batches()
        first = next(batches)
        features = saved.features(table, first, columns)

        def parts() -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
            start = 0
            for batch in chain([first], batches):
                X, usable = features.read(batch, start)
                why = model.explain(X[usable]) if usable.any() else None
                yield batch, answer_columns(model, why, usable)
                start += len(batch)

        tally, notes = write_answers(draft, features, parts(), verbatim)
    lines = [f"Features:  {listed(features.names, 20)}", *table.notes]
    return lines + summary.describe_answers(model, tally) + notes


def _write_batch(output: Path, problem: Problem, rows: list[int], job: Job) -> list[str]:
    table = problem.features.table
    label = job.labelling.column or LABEL_COLUMN
    replaced = (label_column(table, job.labelling), ROW_COLUMN)
    kept = problem.rows.select([name for name in table.names if name not in replaced]).take(rows)
    batch = kept.add_column(0, label, pa.nulls(len(rows), pa.string()))
    batch = batch.add_column(0, ROW_COLUMN, pa.array(np.add(rows, 1)))
    dialect = table.dialect if table.is_text else job.dialect  # in which --labels will read it
    with replacing(output) as draft:
        notes = write_table(draft, batch.to_batches(), batch.column_names, dialect, False)
    return [*notes, "", f'Fill in the column "{label}" of {output}, then pass it with --labels.']
