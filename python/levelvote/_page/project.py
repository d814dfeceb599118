"""What a session is given: by the command, or by `label` in a notebook."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from levelvote._estimators.base import VotingClassifier
from levelvote._page.table import Table
from levelvote._typing import Bools

ReadClasses = Callable[[Sequence[str]], Sequence[Any]]


@dataclass(frozen=True)
class Project:
    """A fitted `model`, its `table`, and the file at `path` that takes the labels.

    Attributes
    ----------
    read_classes : callable
        The class that each of some texts stands for, or None, when they are read together.
    save : callable
        Writes a model and its answers, with an audit's mask of accepted rows. Returns the paths.
    given : mapping of row to class, optional
        The labels that hold where the file has none. By default, those of the model.
    passed_over : sequence of rows
        They are never suggested.
    """

    title: str
    model: VotingClassifier
    table: Table
    path: Path
    read_classes: ReadClasses
    save: Callable[[VotingClassifier, Bools | None], Sequence[Path]]
    given: Mapping[int, Any] | None = None
    passed_over: Sequence[int] = ()
    label_column: str = "label"
    encoding: str = "utf-8"


def beside(path: Path, ending: str) -> Path:
    """A file that belongs to the label file, such as labels-audit.csv for labels.csv."""
    return path.with_name(f"{path.stem}-{ending}")
