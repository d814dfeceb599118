"""The labels of a session: those that were given, overruled by those in its file."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from levelvote._data.class_vectors import described_classes
from levelvote._page.project import Project
from levelvote._page.row_file import Entry, RowFile

SKIPPED = ""

_RESUMED_STEPS = 100


class Step(NamedTuple):
    """One change of the file, as a tab can take it back."""

    tab: str | None
    before: Mapping[int, Entry | None]
    after: Entry | None


class Labels:
    """`ids` has the class of each row as its place in `names`, or 0 for none.

    Ids follow the order in which the classes appeared and never change, nor do their colours.
    """

    def __init__(self, project: Project) -> None:
        self._read_classes = lru_cache(1)(project.read_classes)  # most labels bring no new class
        self.file = RowFile(project.path, project.table, [project.label_column], project.encoding)
        self.names, self._id_of = [SKIPPED], {SKIPPED: 0}
        self.ids = np.zeros(len(project.table), dtype=np.uint16)
        given = project.given
        if given is None:  # a model that was labeled here before has the file's labels too
            own = project.model.model_.labels
            fitted = zip(own.rows.tolist(), own.classes.names[own.codes].tolist(), strict=True)
            given = {r: c for r, c in fitted if self.file.entries.get(r) != (str(c),)}
        vectors = getattr(project.model, "class_vectors", None)
        described = [] if vectors is None else described_classes(vectors)[0].names.tolist()
        self._described = [self.id_of(str(name)) for name in described]
        for name in sorted(set(given.values())):
            self.id_of(str(name))
        self._given = self.ids.copy()
        self._given[list(given)] = [self._id_of[str(name)] for name in given.values()]
        self._passed_over = list(project.passed_over)
        self._read_file()
        latest = list(self.file.entries.items())[-_RESUMED_STEPS:]
        self._steps = [Step(None, {row: None}, entry) for row, entry in latest]

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Hold the file, with what other processes have written to it."""
        with self.file.editing() as changed:
            if changed:
                self._read_file()
            yield

    def id_of(self, name: str) -> int:
        """The id of a class, which is new if the name is."""
        if name not in self._id_of:
            self._id_of[name] = len(self.names)
            self.names.append(name)
        return self._id_of[name]

    def name_of(self, row: int) -> str | None:
        """A row's label."""
        return self.names[self.ids[row]] or None

    def counts(self) -> dict[str, int]:
        """The number of labels of each class that has any, or that a vector describes."""
        counts = np.bincount(self.ids[self.ids > 0], minlength=len(self.names))
        listed = sorted({*self._described, *np.flatnonzero(counts).tolist()})
        return {self.names[at]: int(counts[at]) for at in listed}

    def spelled(self, texts: Iterable[str], others: Iterable[str] = ()) -> dict[str, str]:
        """The class that `classify` would read in each text, or `SKIPPED` if it would read none.

        That is one of the labels' classes, or of the `others`, wherever it can be.
        """
        known, texts = list(dict.fromkeys([*self.counts(), *others])), list(texts)
        if set(texts) <= set(known):
            return {text: text for text in texts}
        classes = self._read_classes((*known, *texts))
        names = {None: SKIPPED} | dict(zip(classes, known, strict=False))
        pairs = zip(texts, classes[len(known) :], strict=True)
        return {text: names.get(name, str(name)) for text, name in pairs}

    def classes(self, names: list[str]) -> dict[str, Any]:
        """What the model calls each class."""
        return dict(zip(names, self._read_classes(tuple(names)), strict=True))

    def y(self) -> NDArray[np.object_]:
        """The labels, as `relabel` takes them."""
        classes = self.classes(list(self.counts()))
        return np.array([classes.get(name) for name in self.names], dtype=object)[self.ids]

    @property
    def n_skipped(self) -> int:
        """How many of the file's rows have no label."""
        return len(self._skipped)

    def skipped(self) -> list[int]:
        """The rows that are not to be suggested again."""
        return [*self._passed_over, *self._skipped]

    def is_open(self, row: int) -> bool:
        """Whether a row is neither labeled nor skipped."""
        return not self.ids[row] and row not in self._skipped

    def change(self, tab: str, rows: Iterable[int], name: str | None) -> None:
        """Give rows a class or `SKIPPED`, or take them out of the file with None."""
        before = {row: self.file.entries.get(row) for row in rows}
        after = None if name is None else (name,)
        self.write(dict.fromkeys(before, after))
        self._steps.append(Step(tab, before, after))

    def last_step(self, tab: str) -> Step | None:
        """What `undo` would take back: the tab's own steps, and then those of earlier runs."""
        return next((step for step in reversed(self._steps) if step.tab in (tab, None)), None)

    def undo(self, step: Step) -> None:
        """Take back a step, but for the rows that another tab has changed since."""
        entries = self.file.entries
        self.write({r: old for r, old in step.before.items() if entries.get(r) == step.after})
        self._steps = [other for other in self._steps if other is not step]

    def write(self, changes: Mapping[int, Entry | None]) -> None:
        """Change the file, and then the labels."""
        self.file.update(changes)
        self._apply(changes)

    def _read_file(self) -> None:
        self.ids = self._given.copy()
        self._skipped: set[int] = set()
        self._apply(self.file.entries)

    def _apply(self, changes: Mapping[int, Entry | None]) -> None:
        texts = [entry[0] if entry else SKIPPED for entry in changes.values()]
        names = self.spelled(dict.fromkeys(filter(None, texts))) | {SKIPPED: SKIPPED}
        ids, rows = np.array([self.id_of(names[text]) for text in texts]), list(changes)
        self.ids[rows] = np.where(ids > 0, ids, self._given[rows])
        self._skipped.difference_update(rows)
        self._skipped.update(
            row for row, at in zip(rows, ids, strict=True) if changes[row] and not at
        )
