"""A session as the JSON that the front end draws."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from levelvote._page.labels import SKIPPED

if TYPE_CHECKING:
    from levelvote._page.session import Session

_ALL_ROWS = ""  # no class has this name
_COMPARED_CLASSES = 3
_MOST_MARKS = 600
_MOST_SUSPECTS = 3


def revision(session: "Session") -> int:
    """A number that grows with each change of the state."""
    return session.voter.revision + session.map.done()


def describe(session: "Session", tab: str) -> dict[str, Any]:
    """The whole state. During an audit, it holds none of the model's answers."""
    project, labels, voter, audit = session.project, session.labels, session.voter, session.audit
    labeled = np.flatnonzero(labels.ids > 0)
    marked = labeled[:: len(labeled) // _MOST_MARKS + 1]
    row = voter.next_row() if audit is None else audit.next_row()
    error = session.map.exception() if (laid_out := session.map.done()) else None
    entries = labels.file.entries
    return {
        "revision": voter.revision + laid_out,
        "stage": session.stage,
        "title": project.title,
        "file": project.path.name,
        "n_rows": len(project.table),
        "n_unlabeled": len(project.table) - len(labeled),
        "n_saved": len(entries) - labels.n_skipped,
        "n_skipped": labels.n_skipped,
        "classes": _classes(session),
        "n_ids": len(labels.names),
        "next": None if row is None else card(session, row) | {"why": "suggested"},
        "exhausted": voter.exhausted,
        "undo": _undo(session, tab),
        "vote": voter.vote.number,
        "changes": list(voter.changes),
        "suspects": [] if audit else _suspects(session),
        "clusters": [] if audit else voter.vote.unlabeled_clusters,
        "marks": np.column_stack([marked, labels.ids[marked]]).tolist(),
        "map": {"ready": laid_out and not error, "error": error and str(error)},
        "error": voter.error,
        "audit": audit and audit.summary(),
    }


def card(session: "Session", row: int) -> dict[str, Any]:
    """A row with its label and the model's guesses, and its values against theirs."""
    table, labels, vote = session.project.table, session.labels, session.voter.vote
    guesses = [] if session.stage == "audit" else vote.guesses([row])[0]
    ids = sorted(labels.id_of(name) for name, _ in guesses[:_COMPARED_CLASSES])
    sampled = vote.ids[table.sample]
    members = {labels.names[own]: sampled == own for own in ids}
    if len(members) < 2:
        members = {_ALL_ROWS: np.ones(len(sampled), dtype=bool)}
    return table.card(row, list(members.values())) | {
        "compared": list(members),
        "guesses": guesses,
        "label": labels.name_of(row),
        "removable": labels.file.entries.get(row, (SKIPPED,)) != (SKIPPED,),
    }


def _classes(session: "Session") -> list[dict[str, Any]]:
    counts, shares = session.labels.counts(), session.voter.vote.shares
    if session.audit is not None:  # it may find classes that no label has
        counts = counts | {n: counts.get(n, 0) for n in session.audit.answers().values() if n}
    if session.stage == "audit":
        shares = shares[:0]
    ids = map(session.labels.id_of, counts)
    return [
        {"id": own, "name": name, "n_labels": count, "share": shares[own : own + 1].sum()}
        for own, (name, count) in zip(ids, counts.items(), strict=True)
    ]


def _suspects(session: "Session") -> list[dict[str, Any]]:
    standing = (
        {
            "row": row,
            "number": int(session.project.table.numbers[row]),
            "given": given,
            "suggested": other,
        }
        for row, given, other in session.voter.suspects
        if session.labels.name_of(row) == given and (row, given) not in session.kept
    )
    return list(islice(standing, _MOST_SUSPECTS))


def _undo(session: "Session", tab: str) -> str | None:
    """What an undo would take back, in a few words."""
    if session.audit is not None:
        answers = list(session.audit.answers().values())
        return _quoted(answers[-1]) if answers and session.stage == "audit" else None
    if (step := session.labels.last_step(tab)) is None:
        return None
    what = "removal" if step.after is None else _quoted(step.after[0])
    return what if len(step.before) == 1 else f"{what} on {len(step.before):,} rows"


def _quoted(name: str) -> str:
    return "skip" if name == SKIPPED else f"“{name}”"
