"""What each command does. No file takes its place before all of them are whole."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from levelvote._cli import cells, summary
from levelvote._cli.answers import Part, answer_columns, beside, write_answers, write_classified
from levelvote._cli.audit_file import AuditFile, write_audit
from levelvote._cli.batch_file import guesses, write_batch
from levelvote._cli.files import check_suffix, check_targets, open_table
from levelvote._cli.fitting import (
    Problem,
    as_estimator,
    batches_of,
    describe_change,
    fit,
    read_problem,
    roles_of,
)
from levelvote._cli.labels import gather_labels, label_column
from levelvote._cli.matching import Target
from levelvote._cli.model_file import completed, features_for, load_model, save_model
from levelvote._cli.options import Job, Results
from levelvote._cli.output import SUFFIXES, check_fits
from levelvote._cli.picture import check_picture, draw
from levelvote._cli.terminal import counted
from levelvote._review.suggest import suggest_rows
from levelvote._runtime.threads import threads
from levelvote._storage.files import replacing
from levelvote._storage.model_file import METHODS


@threads(None)
def classify(job: Job, results: Results) -> list[str]:
    """Fit a table, and write it with the answers. Returns the summary."""
    output, sources = results.output, [*job.sources, *filter(None, [results.audit])]
    check_targets([output, results.save, results.plot], sources)
    check_suffix(output, SUFFIXES)
    check_picture(results.plot)
    if results.at_least is not None and results.audit is None:
        raise ValueError("--at-least needs --audit, a file that `levelvote audit` draws.")
    problem = _labeled_problem(job)
    check_fits(output, problem.rows)
    groups = results.shares_by and problem.table.column(results.shares_by, "Correct --shares-by.")
    audit = AuditFile(results.audit, problem) if results.audit else None
    model = fit(problem)
    report = audit.score(model, results.at_least or 0.95) if audit else None
    with ExitStack() as drafts:
        draft = drafts.enter_context(replacing(output))
        lines = write_classified(
            problem, model, draft, results.verbatim, report.accepted if report else None
        )
        lines += describe_change(problem, model)
        if groups:
            lines += summary.describe_shares(model, None, problem.rows, problem.usable, groups)
        if report:
            lines += ["", *str(report).splitlines()]
        if results.plot is not None:
            draw(as_estimator(problem, model), drafts.enter_context(replacing(results.plot)))
        if results.save is not None:
            save_model(problem, model, results.save)
    return lines


@threads(None)
def suggest(job: Job, n: int, output: Path | None) -> list[str]:
    """Choose the rows to label next, and perhaps write them as a file to fill in."""
    _check_new(output, job)
    problem = read_problem(job)
    model = fit(problem)
    chosen = suggest_rows(model, n, np.flatnonzero(problem.labels.passed_over[problem.usable]))
    if not (rows := problem.table_rows(chosen)):
        raise ValueError(
            f"Each row of {job.path} is labeled or was passed over. Classify it, "
            "or name what marks no label with --unlabeled."
        )
    lines = [*summary.describe_reading(problem, model), *describe_change(problem, model), ""]
    lines += [f"{counted(len(rows), 'row')} to label, the most useful first:"]
    lines += summary.describe_rows(problem, rows)
    if output is not None:
        lines += write_batch(output, problem, rows, guesses(model, chosen))
        lines[-1] += " Then pass it with --labels."
    return lines


@threads(None)
def audit(job: Job, n: int, output: Path) -> list[str]:
    """Draw unlabeled rows at random, as a file to fill in."""
    _check_new(output, job)
    problem = _labeled_problem(job)
    model = fit(problem)
    return [
        *summary.describe_reading(problem, model),
        *write_audit(problem, model, n, output),
        "Leave it blank where you cannot tell, which counts as an error, and keep every row.",
        f"Then classify with the same labels and options, and --audit {output} --at-least 0.95.",
    ]


@threads(None)
def predict(
    model_path: Path, job: Job, output: Path, verbatim: bool, shares_by: str | None
) -> list[str]:
    """Answer a table batch by batch, and score its labels if it has any. Returns the summary."""
    check_targets([output], [model_path, *job.sources])
    check_suffix(output, SUFFIXES)
    model, asked = load_model(model_path).model, job
    if not len(model.classes.names):
        raise ValueError(f"{model_path} was fitted without labels. Label some rows and fit again.")
    job = completed(job, model)
    table = open_table(job.path, job.dialect)
    roles_of(table, asked)  # a column that was asked for must be there; one of the fit's need not
    label = label_column(table, job, optional=True)
    groups = shares_by and table.column(shares_by, "Correct --shares-by.")
    at_once = groups or job.columns.vectors or job.columns.batch or model.data.batches
    chunks = iter([table.read()] if at_once else (pa.table(batch) for batch in table.batches()))
    first = next(chunks)
    features = features_for(model, table, first, job)
    pairs: Counter[tuple[str, Any]] = Counter()
    shares: list[str] = []

    def parts() -> Iterator[Part]:
        start = 0
        for rows in chain([first], chunks):
            X, usable = features.read(rows, start)
            batch = batches_of(table, rows, usable, job.columns.batch, model)
            queries = model.queries(X, batch) if usable.any() else None
            answers = answer_columns(model, queries and model.explain(queries), usable)
            if label:
                given = cells.texts(rows[label]).to_pylist()
                pairs.update(zip(given, answers["prediction"].to_pylist(), strict=True))
            if groups and queries:
                shares.extend(summary.describe_shares(model, queries, rows, usable, groups))
            yield from beside(rows, answers)
            start += len(rows)

    with replacing(output) as draft:
        tally, notes = write_answers(draft, features, parts(), verbatim)
    lines = [summary.describe_features(features), *table.notes]
    lines += summary.describe_answers(model, tally)
    return lines + summary.describe_score(model, pairs, label, job.labelling) + shares + notes


@threads(None)
def add(model_path: Path, job: Job, save: Path, output: Path | None, verbatim: bool) -> list[str]:
    """Fit a saved model's rows and a table's together. Returns the summary."""
    check_targets([save, output], [model_path, *job.sources])
    check_suffix(output, SUFFIXES)
    saved, asked = load_model(model_path), job
    job, known = completed(job, saved.model), saved.model.classes.names.tolist()
    table = open_table(job.path, job.dialect)
    roles_of(table, asked)
    rows = table.read()
    features = features_for(saved.model, table, rows, job)
    labels = gather_labels(
        Target(table, rows, features.names, job.labelling.id), job, known, optional=True
    )
    problem = Problem.of(job, features, {}, rows, labels)
    batch = batches_of(table, rows, problem.usable, job.columns.batch, saved.model)
    method = METHODS[saved.estimator].of(saved.parameters)
    model = method.add(saved.model, problem.X, problem.y, batch=batch)
    with ExitStack() as drafts:
        lines = summary.describe_reading(problem, model)
        if output is not None:
            lines = write_classified(
                problem, model, drafts.enter_context(replacing(output)), verbatim
            )
        saved._replace(model=model).write(save)
    n_labels = len(model.labels.rows)
    return [
        *lines,
        f"The model now has {counted(model.data.n_rows, 'row')} and {counted(n_labels, 'label')}.",
    ]


def _labeled_problem(job: Job) -> Problem:
    problem = read_problem(job)
    if not problem.class_vectors and all(name is None for name in problem.y):
        raise ValueError(
            f"No row of {job.path} has a label. Name their column with --label or their file "
            "with --labels, or let `levelvote suggest` pick the rows to label first."
            + problem.table.advice
        )
    return problem


def _check_new(output: Path | None, job: Job) -> None:
    check_targets([output], job.sources)
    check_suffix(output, SUFFIXES)
    if output is not None and output.exists():
        raise ValueError(f"{output} exists, and may hold your labels. Choose another name.")
