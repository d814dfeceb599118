"""The calls that the front end makes, by whichever transport."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Condition
from typing import Any

import numpy as np

from levelvote._page import state
from levelvote._page.audit import AuditRun
from levelvote._page.labels import SKIPPED, Labels
from levelvote._page.pictures import picture_bytes
from levelvote._page.project import Project
from levelvote._page.vote import Vote
from levelvote._page.voter import Voter

Json = dict[str, Any]


class Session:
    """One table that is being labeled, in any number of tabs.

    A change is on disk before its call returns. A ValueError has a message for the user.
    """

    def __init__(self, project: Project) -> None:
        self.project, self._lock = project, Condition()
        self.labels = Labels(project)
        self.voter = Voter(project.model, self.labels, self._lock)
        self.audit = AuditRun.resume(project, self.voter.vote)
        self.kept: set[tuple[int, str | None]] = set()  # suspect labels that the user stands by
        with self._lock:
            self.voter.wake()
        pool = ThreadPoolExecutor(1, "levelvote map")
        self.map = pool.submit(self.voter.vote.positions)
        pool.shutdown(wait=False)

    @property
    def stage(self) -> str:
        """First "label", then "audit", in which the model's answers are hidden, then "report"."""
        return "label" if self.audit is None else "report" if self.audit.report else "audit"

    def current_vote(self) -> Vote:
        """The vote of all the labels so far, once it is there."""
        with self._lock:
            return self.voter.current_vote()

    def call(self, name: str, body: Json) -> Json | bytes:
        """Answer the front end."""
        if name in ("positions", "classes", "confidence", "accepted", "picture", "card"):
            reader: Callable[..., Json | bytes] = getattr(self, f"_{name}")
            return reader(**body)
        action = getattr(self, f"_on_{name}", None)
        if action is None:
            raise ValueError(f"There is no call {name}.")
        with self._lock:
            known, patience = body.pop("known", None), body.pop("patience", 0)
            if patience and self._is_busy():  # so that a vote shows at once, without polling
                self._lock.wait_for(lambda: known != state.revision(self), patience)
            reply: Json = action(**body) or {}
            if name != "state":
                self.voter.revision += 1
            if known != state.revision(self):
                reply["state"] = state.describe(self, body["tab"])
            return reply | {"busy": self._is_busy()}

    def _positions(self) -> bytes:
        return self.map.result().tobytes()

    def _classes(self) -> bytes:
        return b"" if self.stage == "audit" else self.voter.vote.ids.tobytes()

    def _confidence(self) -> bytes:
        return b"" if self.stage == "audit" else self.voter.vote.confidence.tobytes()

    def _accepted(self) -> bytes:
        report = self.audit and self.audit.report
        return report.accepted.tobytes() if report else b""

    def _picture(self, row: int) -> bytes:
        if (path := self.project.table.picture(self._checked(row))) is None:
            raise ValueError("This row names no picture.")
        return picture_bytes(path)

    def _card(self, row: int) -> Json:
        return state.card(self, self._checked(row))

    def _on_state(self, tab: str) -> None:
        """Nothing changes; the reply tells what did."""

    def _on_open(self, tab: str, row: int) -> Json:
        return {"card": self._card(row)}

    def _on_label(self, tab: str, row: int, name: str, was: str | None) -> Json | None:
        with self._labelling():
            name, now = self._spelled(name), self.labels.name_of(self._checked(row))
            if now not in (was, name):
                return self._overtaken(row)
            if name == now:
                self.kept.add((row, name))
            else:
                self.labels.change(tab, [row], name)
        return None

    def _on_label_many(self, tab: str, rows: list[int], name: str) -> Json | None:
        with self._labelling(len(rows)):
            for row in (min(rows), max(rows)):
                self._checked(row)
            if not (unlabeled := np.compress(self.labels.ids[rows] == 0, rows).tolist()):
                return {"notice": "Each of these rows has a label. Click one to change it."}
            self.labels.change(tab, unlabeled, self._spelled(name))
        return None

    def _on_skip(self, tab: str, row: int) -> None:
        with self._labelling():
            if self.labels.is_open(self._checked(row)):
                self.labels.change(tab, [row], SKIPPED)
            else:
                self.kept.add((row, self.labels.name_of(row)))

    def _on_remove(self, tab: str, row: int, was: str) -> Json | None:
        with self._labelling():
            if self.labels.name_of(self._checked(row)) != was:
                return self._overtaken(row)
            self.labels.change(tab, [row], None)
        return None

    def _on_undo(self, tab: str) -> Json | None:
        if self.audit is not None:
            with self.audit.file.editing():
                if self.stage == "audit" and (answered := list(self.audit.answers())):
                    self.audit.answer(answered[-1], None)
            return None
        with self._labelling():
            if (step := self.labels.last_step(tab)) is None:
                return None
            self.labels.undo(step)
        return {"card": self._card(*step.before)} if len(step.before) == 1 else None

    def _on_start_audit(self, tab: str, size: int, at_least: float) -> None:
        vote = self._final_vote()
        if self.audit is None:
            self.audit = AuditRun.start(self.project, vote, size, at_least)

    def _on_answer(self, tab: str, row: int, name: str | None) -> Json | None:
        if self.audit is None:
            return {"notice": "Another tab has ended the audit."}
        with self.audit.file.editing():
            if row != self.audit.next_row():
                self.audit.score()
                return {"notice": "Another tab has answered that row."}
            others = filter(None, self.audit.answers().values())
            self.audit.answer(row, SKIPPED if name is None else self._spelled(name, *others))
        return None

    def _on_certify(self, tab: str, at_least: float) -> None:
        if self.audit is not None:
            with self.audit.file.editing():
                self.audit.certify(at_least)

    def _on_leave_audit(self, tab: str) -> None:
        if self.audit is not None:
            self.audit.put_aside()
            answers, self.audit = self.audit.answers(), None
            with self._labelling(len(answers)):
                self.labels.write({row: (name,) for row, name in answers.items()})

    def _on_save(self, tab: str) -> Json:
        vote, report = self._final_vote(), self.audit and self.audit.report
        paths = self.project.save(vote.model, report.accepted if report else None)
        return {"notice": f"Wrote {' and '.join(map(str, paths))}."}

    @contextmanager
    def _labelling(self, n_rows: int = 1) -> Iterator[None]:
        if self.audit is not None:
            raise ValueError("The labels are frozen, as an audit has begun.")
        with self.labels.editing():
            try:
                yield
            finally:
                self.voter.wake(n_rows)

    def _is_busy(self) -> bool:
        return self.voter.busy or not self.map.done()

    def _overtaken(self, row: int) -> Json:
        now = self.labels.name_of(row)
        did = "took this row's label away" if now is None else f'labeled this row "{now}"'
        notice = f"Another tab {did}. Choose again to change that."
        return {"notice": notice, "card": self._card(row)}

    def _final_vote(self) -> Vote:
        with self.labels.editing():
            self.voter.wake(0)
        if not (vote := self.current_vote()).names:
            raise ValueError("Label some rows first.")
        return vote

    def _spelled(self, text: str, *others: str) -> str:
        if (name := self.labels.spelled([text], others)[text]) == SKIPPED:
            raise ValueError(f'"{text}" stands for no label. Choose another name, or skip the row.')
        return name

    def _checked(self, row: int) -> int:
        if not isinstance(row, int) or not 0 <= row < len(self.project.table):
            raise ValueError(f"There is no row {row}.")
        return row
