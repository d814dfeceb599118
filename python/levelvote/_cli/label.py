"""`levelvote label`: a fitted table, handed to the page."""

import sys
import webbrowser
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Any

import numpy as np

from levelvote._cli.answers import write_classified
from levelvote._cli.columns import ANSWERS
from levelvote._cli.files import check_suffix, check_targets
from levelvote._cli.fitting import Problem, as_estimator, fit, read_problem
from levelvote._cli.labels import LABEL_COLUMN, gather_labels, label_column
from levelvote._cli.matching import check_ids
from levelvote._cli.model_file import save_model
from levelvote._cli.options import Job, Serving
from levelvote._cli.output import SUFFIXES
from levelvote._cli.spelling import Spelling
from levelvote._cli.summary import describe_reading
from levelvote._cli.terminal import say
from levelvote._estimators.base import VotingClassifier
from levelvote._page.audit import audit_path
from levelvote._page.project import Project, beside
from levelvote._page.server import listen, serve
from levelvote._page.session import Session
from levelvote._page.table import Table
from levelvote._typing import Bools


def label(
    job: Job, output: Path, classified: Path | None, model_path: Path | None, serving: Serving
) -> None:
    """Serve the page until the user stops it."""

    def announce(address: str, single_use: str) -> None:
        say("", f"Label at {address}", f"Each label is saved in {output}. Ctrl-C stops.")
        sys.stdout.flush()
        if not serving.no_browser:  # in a thread, as a browser in the terminal would not return
            Thread(target=webbrowser.open, args=[single_use], daemon=True).start()

    with listen(serving.port) as listener:  # first, so that a busy port costs no fit
        serve(open_session(job, output, classified, model_path), listener, announce)


def open_session(
    job: Job, output: Path, classified: Path | None = None, model_path: Path | None = None
) -> Session:
    """Fit the table, with the labels that `output` has from earlier runs."""
    targets = [
        classified or beside(output, "classified.csv"),
        model_path or beside(output, "model.lv"),
    ]
    files = [path for path in job.labelling.labels or () if path.resolve() != output.resolve()]
    job = _with_files(job, files)
    check_targets([output, audit_path(output), *targets], job.sources)
    check_suffix(output, [".csv"])
    check_suffix(targets[0], SUFFIXES)
    encoding = job.dialect.encoding or "utf-8"
    # The fit needs the page's own labels too, as --background may name one of their classes.
    resumed = output.exists() and "\n" in output.read_text(encoding, "replace").strip()
    problem = read_problem(_with_files(job, [*files, output]) if resumed else job)
    described = list(problem.class_vectors or ())
    others = gather_labels(problem.target, job, described) if resumed else problem.labels
    model = fit(problem)
    say(*describe_reading(problem, model))

    def read_classes(texts: Sequence[str]) -> list[Any]:
        spelling = Spelling(
            dict.fromkeys(texts, 1), job.labelling, lambda _: "The new class", described
        )
        return [spelling.class_of(text) for text in texts]

    def save(model: VotingClassifier, accepted: Bools | None) -> list[Path]:
        write_classified(problem, model.model_, targets[0], accepted=accepted)
        save_model(problem, model.model_, targets[1])
        return targets

    given = others.classes[problem.usable]
    project = Project(
        job.path.name,
        as_estimator(problem, model),
        _table(problem),
        output,
        read_classes,
        save,
        given={row: name for row, name in enumerate(given.tolist()) if name is not None},
        passed_over=np.flatnonzero(others.passed_over[problem.usable]).tolist(),
        label_column=job.labelling.label or LABEL_COLUMN,
        encoding=encoding,
    )
    return Session(project)


def _table(problem: Problem) -> Table:
    """The fitted rows, without labels and earlier answers, which would give an audit away."""
    hidden = {label_column(problem.table, problem.job), *ANSWERS} - {*problem.features.names}
    key = problem.job.labelling.id
    names = [name for name in problem.table.names if name not in hidden]
    rows = problem.rows.select(names)
    return Table(
        rows if problem.usable.all() else rows.filter(problem.usable),
        folder=problem.job.path.parent,
        positions=np.flatnonzero(problem.usable),
        key=key and check_ids(problem.table, problem.rows, key),
        features=list(problem.features.kinds),
        texts=problem.features.text,
    )


def _with_files(job: Job, files: list[Path]) -> Job:
    return replace(job, labelling=replace(job.labelling, labels=files))
