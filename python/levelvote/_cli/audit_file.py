"""Audits as files: random rows to label, each with a stamp that says how they were drawn."""

import re
import secrets
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa

from levelvote._cli import cells
from levelvote._cli.batch_file import write_batch
from levelvote._cli.fitting import Problem
from levelvote._cli.labels import read_file
from levelvote._cli.spelling import Spelling
from levelvote._model import FittedModel
from levelvote._review.audit import AuditReport, draw_audit

STAMP_COLUMN = "levelvote_audit"


def write_audit(problem: Problem, model: FittedModel, n: int, path: Path) -> list[str]:
    """Draw `n` unlabeled rows, and write them without the model's answers. Returns notes."""
    seed = secrets.randbelow(10**9)  # a second audit must not repeat the first
    audit = draw_audit(model, n, seed)
    stamps = pa.array([f"{audit.fingerprint}-{n}-{seed}"] * len(audit.rows))
    return write_batch(path, problem, problem.table_rows(audit.rows), {STAMP_COLUMN: stamps})


class AuditFile:
    """A filled audit, which is read before the fit so that its faults show at once."""

    def __init__(self, path: Path, problem: Problem) -> None:
        self._problem, self._source = problem, read_file(path, problem.target, problem.job)
        file = self._source.table
        column = file.column(STAMP_COLUMN, "Pass a file that `levelvote audit` wrote.")
        stamps = cells.texts(file.read()[column]).unique().to_pylist()
        stamp = re.fullmatch(r"(\w+)-(\d+)-(\d+)", stamps[0])
        if stamp is None or len(stamps) > 1:
            raise ValueError(
                f'The column "{STAMP_COLUMN}" of {path} has changed, or rows were added. An audit '
                "cannot be topped up: use it as it was drawn, or draw a larger one."
            )
        self._fingerprint, self._n, self._seed = stamp[1], int(stamp[2]), int(stamp[3])

    def score(self, model: FittedModel, at_least: float) -> AuditReport:
        """What the audit says of the model, which must be the one that it was drawn from."""
        source, audit = self._source, draw_audit(model, self._n, self._seed)
        if audit.fingerprint != self._fingerprint:
            raise ValueError(
                f"{source.table.path} was drawn from other labels, rows or options. Pass those "
                "that `levelvote audit` had, or draw a fresh audit."
            )
        rows = self._problem.table_rows(audit.rows)
        if sorted(rows) != sorted(source.rows):
            raise ValueError(
                f"{source.table.path} does not hold exactly the {len(rows)} rows that were drawn. "
                "Keep each of them, and leave the label blank where you cannot tell."
            )
        texts = dict(zip(source.rows, np.array(source.texts, object)[source.codes], strict=True))
        counts, rules = Counter(texts.values()), self._problem.job.labelling
        spelling = Spelling(counts, rules, source.where, model.classes.names.tolist())
        answers = np.array([spelling.class_of(texts[row]) for row in rows], dtype=object)
        return audit.score(answers, at_least=at_least)
