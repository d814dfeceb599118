"""An audit in progress. Its file holds all that is needed to go on after a kill."""

import secrets
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np

from levelvote._data.checks import check_number
from levelvote._page.labels import SKIPPED
from levelvote._page.project import Project, beside
from levelvote._page.row_file import RowFile
from levelvote._page.vote import Vote
from levelvote._review.audit import Audit, AuditReport

_COLUMNS = ("answered", "at_least", "levelvote_audit")


class AuditRun:
    """The model's random rows, and the user's answers. There is a `report` once all have one.

    No answer changes after that, which would void its guarantee. The accuracy to certify may.
    """

    def __init__(self, file: RowFile, drawn: Audit, vote: Vote) -> None:
        self.file, self._drawn, self._vote = file, drawn, vote
        self._rows: list[int] = drawn.rows.tolist()
        self.report: AuditReport | None = None
        self.score()

    @classmethod
    def start(cls, project: Project, vote: Vote, size: int, at_least: float) -> Self:
        """Draw rows that no earlier audit has any bearing on."""
        seed, file = secrets.randbelow(10**9), _file(project)
        if file.entries:
            raise ValueError(f"{file.path} holds another audit. Start again to go on with it.")
        drawn = vote.model.audit(size, random_state=seed)
        entry = (SKIPPED, "no", _share(at_least), f"{drawn.fingerprint}-{size}-{seed}")
        file.update(dict.fromkeys(drawn.rows.tolist(), entry))
        return cls(file, drawn, vote)

    @classmethod
    def resume(cls, project: Project, vote: Vote) -> Self | None:
        """The audit in the project's file, if there is one."""
        file = _file(project)
        if not file.entries:
            return None
        fingerprint, size, seed = next(iter(file.entries.values()))[3].split("-")
        drawn = vote.model.audit(int(size), random_state=int(seed))
        if fingerprint != drawn.fingerprint or set(drawn.rows.tolist()) != set(file.entries):
            raise ValueError(
                f"{file.path} is an audit of other labels, rows or options. Restore those to go "
                "on with it, or move the file away to label afresh."
            )
        return cls(file, drawn, vote)

    @property
    def at_least(self) -> float:
        """The accuracy to certify."""
        return float(self.file.entries[self._rows[0]][2])

    def answers(self) -> dict[int, str]:
        """The answers so far, in their order."""
        entries = self.file.entries
        return {row: entries[row][0] for row in self._rows if entries[row][1] == "yes"}

    def next_row(self) -> int | None:
        """The first row without an answer."""
        return next((row for row in self._rows if self.file.entries[row][1] != "yes"), None)

    def answer(self, row: int, name: str | None) -> None:
        """Write a row's class or `SKIPPED`, or take its answer back with None."""
        entry = (SKIPPED, "no") if name is None else (name, "yes")
        self.file.update({row: (*entry, *self.file.entries[row][2:])})
        self.score()

    def certify(self, at_least: float) -> None:
        """Change the accuracy to certify."""
        entries = self.file.entries.items()
        self.file.update({row: (*old[:2], _share(at_least), old[3]) for row, old in entries})
        self.score()

    def score(self) -> None:
        """Make the report, if each row has its answer."""
        if self.next_row() is None:
            classes = {name: own for own, name in self._vote.name_of.items()}
            # A class that the model lacks is as wrong as no answer.
            answers = [classes.get(name) for name in self.answers().values()]
            self.report = self._drawn.score(np.array(answers, dtype=object), at_least=self.at_least)

    def summary(self) -> dict[str, Any]:
        """What the page shows."""
        shown = {"file": self.file.path.name, "size": len(self._rows), "at_least": self.at_least}
        return shown | {
            "answered": len(self.answers()),
            "report": self.report and self._figures(self.report),
        }

    def put_aside(self) -> None:
        """Give the file a number, which frees its name for the next audit."""
        path = self.file.path
        names = (path.with_stem(f"{path.stem}-{number}") for number in count(1))
        path.rename(next(name for name in names if not name.exists()))

    def _figures(self, report: AuditReport) -> dict[str, Any]:
        shares = report.shares[["class", "share", "low", "high"]].tolist()
        return {
            "accuracy": report.accuracy,
            "low": report.low,
            "high": report.high,
            "n_accepted": int(report.accepted.sum()),
            "coverage": report.coverage,
            "n_needed": report.n_needed,
            "shares": [
                {
                    "name": self._vote.name_of[name],
                    "share": share,
                    "low": low,
                    "high": high,
                }
                for name, share, low, high in shares
            ],
        }


def audit_path(labels: Path) -> Path:
    """Where the audit of a label file is kept."""
    return beside(labels, "audit.csv")


def _file(project: Project) -> RowFile:
    columns = [project.label_column, *_COLUMNS]
    return RowFile(audit_path(project.path), project.table, columns, project.encoding)


def _share(at_least: float) -> str:
    check_number("at_least", at_least, 0, 1, above=True)
    return str(at_least)
