"""The options that commands share, in groups. A field is an option of the same name."""

import inspect
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, is_dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

Metric = StrEnum("Metric", "euclidean cosine haversine")
Scale = StrEnum("Scale", "auto standard none")
Outside = StrEnum("Outside", "spread reject")


def option(help: str, *names: str, **more: Any) -> Any:
    """An option with its help."""
    return typer.Option(*names, help=help, **more)


def _one_character(text: str | None) -> str | None:
    separator = {"tab": "\t", r"\t": "\t", "space": " ", None: None}.get(text, text)
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise typer.BadParameter('Give one character, such as ";", or "tab" or "space".')
    return separator


Texts = list[str] | None
TablePath = Annotated[
    Path,
    typer.Argument(
        metavar="TABLE", help="A CSV, TSV, .xlsx, .parquet, .feather, .jsonl or .npy file."
    ),
]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="From `classify --save`.")]
Output = Annotated[Path, option("A .csv, .tsv, .xlsx or .parquet file.", "--output", "-o")]
Plot = Annotated[Path | None, option("Draw the result in a .png, .pdf or .svg file.")]
Verbatim = Annotated[bool, option("Put no ' before text that looks like a formula.", "--verbatim")]
SharesBy = Annotated[
    str | None, option("Print the classes' shares for each value of this column.", metavar="COLUMN")
]


@dataclass(frozen=True)
class Dialect:
    """Reading files"""

    encoding: Annotated[str | None, option("Such as cp1252 or utf-16, if not UTF-8.")] = None
    decimal_comma: Annotated[bool | None, option("Numbers are written like 1,5.")] = None
    separator: Annotated[
        str | None, option('One character, "tab" or "space".', callback=_one_character)
    ] = None
    header_line: Annotated[
        int | None, option("The line that names the columns; 0 for none.", min=0, metavar="N")
    ] = None
    sheet: Annotated[str | None, option("The sheet of a workbook, if not the first.")] = None


@dataclass(frozen=True)
class Columns:
    """Columns"""

    features: Annotated[Texts, option("The only columns to use.", metavar="A,B")] = None
    ignore: Annotated[Texts, option("Columns not to use.", metavar="A,B")] = None
    text: Annotated[Texts, option("Classify by the text in this column.", metavar="COLUMN")] = None
    text_model: Annotated[
        str | None, option("The sentence model for --text: a name or a folder.", metavar="NAME")
    ] = None
    vectors: Annotated[
        Path | None, option("Classify by this file's vector for each row.", metavar="FILE")
    ] = None
    batch: Annotated[
        str | None, option("The column of batches, such as donors, to align.", metavar="COLUMN")
    ] = None
    skip_bad_rows: Annotated[
        bool | None, option("Leave rows with an unreadable number unclassified, and go on.")
    ] = None


@dataclass(frozen=True)
class Labelling:
    """Labels"""

    label: Annotated[
        str | None, option('The column of labels; by default "label".', metavar="COLUMN")
    ] = None
    labels: Annotated[
        list[Path] | None, option("Files from `suggest -o`, or other labels.", metavar="FILE")
    ] = None
    id: Annotated[
        str | None, option("The column that names each row in files of labels.", metavar="COLUMN")
    ] = None
    unlabeled: Annotated[
        Texts, option("What marks no label, in place of -1, NA and the like.", metavar="WORD")
    ] = None
    background: Annotated[str | None, option('The label that means "none of these".')] = None
    exact_labels: Annotated[
        bool | None, option("Keep labels apart that differ in case or spaces.", "--exact-labels")
    ] = None


@dataclass(frozen=True)
class Method:
    """Method"""

    metric: Annotated[
        Metric | None, option("By default euclidean, and cosine for wide vectors.")
    ] = None
    scale: Annotated[
        Scale, option("Divide columns by their deviations: if units differ, always, never.")
    ] = Scale.auto
    classes: Annotated[
        Path | None,
        option("For --text: the classes' names, which count as labels.", metavar="FILE"),
    ] = None
    class_prior: Annotated[
        Texts, option("A known share, once for each class.", metavar="CLASS=SHARE")
    ] = None
    min_confidence: Annotated[
        float, option("Give no class below this confidence.", min=0, max=1)
    ] = 0.0
    outside: Annotated[Outside, option("What to do where no cluster answers.")] = Outside.spread


@dataclass(frozen=True)
class Results:
    """Results"""

    output: Output
    save: Annotated[Path | None, option("Keep the model, for `predict` and `add`.")] = None
    plot: Plot = None
    shares_by: SharesBy = None
    audit: Annotated[
        Path | None, option("A filled file from `levelvote audit`.", metavar="FILE")
    ] = None
    at_least: Annotated[
        float | None,
        option("The accuracy that the audit is to certify; by default 0.95.", min=0.01, max=1),
    ] = None
    verbatim: Verbatim = False


@dataclass(frozen=True)
class Serving:
    """The page"""

    port: Annotated[int, option("The local port; 0 for any free one.", min=0, max=65535)] = 0
    no_browser: Annotated[bool, option("Only print the address.", "--no-browser")] = False


@dataclass(frozen=True)
class Job:
    """A table, and all that decides its fit."""

    path: TablePath
    labelling: Labelling = field(default_factory=Labelling)
    columns: Columns = field(default_factory=Columns)
    method: Method = field(default_factory=Method)
    dialect: Dialect = field(default_factory=Dialect)

    @property
    def sources(self) -> list[Path]:
        """The files that the fit reads."""
        files = self.path, *(self.labelling.labels or ()), self.columns.vectors, self.method.classes
        return [file for file in files if file is not None]


def flattened(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` as Typer needs it: with the fields of a dataclass in place of that parameter.

    The docstring of a group is the heading of its options in the help.
    """
    parameters: list[inspect.Parameter] = []
    groups = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if isinstance(kind := parameter.annotation, type) and is_dataclass(kind):
            groups[name] = flattened(kind)
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            if is_dataclass(function) and name != "path":
                declared = copy(kind.__metadata__[0])
                declared.rich_help_panel = function.__doc__
                parameter = parameter.replace(annotation=Annotated[kind.__origin__, declared])
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    def call(**given: Any) -> Any:
        for name, group in groups.items():
            given[name] = group(
                **{own: given.pop(own) for own in inspect.signature(group).parameters}
            )
        return function(**given)

    call.__name__, call.__doc__ = function.__name__, function.__doc__
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return call
