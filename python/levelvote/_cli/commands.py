"""What each command does. No file takes its place before all of them are whole."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from levelvote._cli import summary
from levelvote._cli.answers import answer_columns, write_answers, write_classified
from levelvote._cli.batch_file import guesses, write_batch
from levelvote._cli.files import check_suffix, check_targets, open_table
from levelvote._cli.fitting import as_estimator, fit, read_problem
from levelvote._cli.model_file import SavedModel, save_model
from levelvote._cli.options import Job
from levelvote._cli.output import SUFFIXES, check_fits
from levelvote._cli.picture import check_picture, draw
from levelvote._cli.terminal import counted, listed
from levelvote._review.suggest import suggest_rows
from levelvote._runtime.threads import threads
from levelvote._storage.files import replacing


def classify(
    job: Job, output: Path, model_path: Path | None, picture: Path | None, verbatim: bool
) -> list[str]:
    """Fit a table, and write it with the answers. Returns the summary."""
    check_targets([output, model_path, picture], job.sources)
    check_suffix(output, SUFFIXES)
    check_picture(picture)
    problem = read_problem(job)
    if all(name is None for name in problem.labels.classes[problem.usable]):
        raise ValueError(
            f"No row of {job.path} has a label. Name their column with --label or their file "
            "with --labels, or let `levelvote suggest` pick the rows to label first."
            + problem.table.advice
        )
    check_fits(output, problem.rows)
    model = fit(problem)
    with ExitStack() as drafts:
        lines = write_classified(problem, model, drafts.enter_context(replacing(output)), verbatim)
        if picture is not None:
            draw(as_estimator(problem, model), drafts.enter_context(replacing(picture)))
        if model_path is not None:
            save_model(problem, model, model_path)
    return lines


@threads(None)
def suggest(job: Job, n: int, output: Path | None) -> list[str]:
    """Choose the rows to label next, and perhaps write them as a file to fill in."""
    check_targets([output], job.sources)
    check_suffix(output, SUFFIXES)
    if output is not None and output.exists():
        raise ValueError(f"{output} exists, and may hold your labels. Choose another name.")
    problem = read_problem(job)
    model = fit(problem)
    chosen = suggest_rows(model, n, np.flatnonzero(problem.labels.passed_over[problem.usable]))
    rows = problem.table_rows(chosen)
    if not rows:
        raise ValueError(
            f"Each row of {job.path} is labeled or was passed over. Classify it, "
            "or name what marks no label with --unlabeled."
        )
    lines = [*summary.describe_reading(problem, model), ""]
    lines += [f"{counted(len(rows), 'row')} to label, the most useful first:"]
    lines += summary.describe_rows(problem, rows)
    return lines + (
        write_batch(output, problem, rows, guesses(problem, model, chosen)) if output else []
    )


@threads(None)
def predict(model_path: Path, job: Job, output: Path, verbatim: bool) -> list[str]:
    """Answer a table batch by batch. Returns the summary."""
    check_targets([output], [model_path, *job.sources])
    check_suffix(output, SUFFIXES)
    saved = SavedModel.load(model_path)
    model, job = saved.model, saved.completed(job)
    table = open_table(job.path, job.dialect)
    batches = table.batches()
    first = next(batches)
    features = saved.features(table, first, job.columns)
    with replacing(output) as draft:

        def parts() -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
            start = 0
            for batch in chain([first], batches):
                X, usable = features.read(batch, start)
                why = model.explain(model.data.locate(X[usable])) if usable.any() else None
                yield batch, answer_columns(model, why, usable)
                start += len(batch)

        tally, notes = write_answers(draft, features, parts(), verbatim)
    lines = [f"Features:  {listed(features.names, 20)}", *table.notes]
    return lines + summary.describe_answers(model, tally) + notes
