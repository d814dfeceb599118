"""What the options of the commands add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Dialect:
    """How a text table is written. None leaves the choice to the reader."""

    encoding: str = "utf-8"
    decimal_comma: bool = False
    separator: str | None = None
    header_line: int | None = None


@dataclass(frozen=True)
class Columns:
    """Which columns are features, and whether a row that lacks one is an error."""

    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    skip_bad_rows: bool = False


@dataclass(frozen=True)
class Labelling:
    """Where the labels are, and how to read them."""

    column: str | None = None
    files: Sequence[Path] = ()
    unlabeled: Sequence[str] = ()
    background: str | None = None
    exact: bool = False


@dataclass(frozen=True)
class Method:
    """The estimator's parameters."""

    metric: str = "euclidean"
    scale: str = "auto"
    class_prior: Sequence[str] = ()
    min_confidence: float = 0.0
    outside: str = "spread"


@dataclass(frozen=True)
class Job:
    """A table, and all that decides its fit."""

    path: Path
    dialect: Dialect
    columns: Columns
    labelling: Labelling
    method: Method
