"""The options that commands share, with their help."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Metric(StrEnum):
    euclidean = "euclidean"
    cosine = "cosine"
    haversine = "haversine"


class Scale(StrEnum):
    auto = "auto"
    standard = "standard"
    none = "none"


class Outside(StrEnum):
    spread = "spread"
    reject = "reject"


def option(panel: str, help: str, *names: str, **more: Any) -> Any:
    """An option under a heading of the help."""
    return typer.Option(*names, help=help, rich_help_panel=panel, **more)


def _one_character(text: str | None) -> str | None:
    separator = "\t" if text in ("tab", r"\t") else text
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise typer.BadParameter('Give one character, such as ";", or "tab".')
    return separator


Texts = list[str] | None

TablePath = Annotated[
    Path, typer.Argument(metavar="TABLE", help="A CSV, TSV, .parquet or .npy file.")
]
Output = Annotated[Path, option("Output", "A .csv, .tsv or .parquet file.", "--output", "-o")]
Plot = Annotated[Path | None, option("Output", "Draw the result in a .png, .pdf or .svg file.")]
Verbatim = Annotated[
    bool, option("Output", "Put no ' before text that looks like a formula.", "--verbatim")
]

Label = Annotated[
    str | None, option("Labels", 'The column of labels; by default "label".', metavar="COLUMN")
]
LabelFiles = Annotated[
    list[Path] | None,
    option(
        "Labels", "A file from `suggest -o`, or of one label per row. Repeatable.", metavar="FILE"
    ),
]
Unlabeled = Annotated[
    Texts,
    option(
        "Labels",
        "What marks no label besides a blank, in place of -1, NA and the like.",
        metavar="WORD",
    ),
]
Background = Annotated[str | None, option("Labels", 'The label that means "none of these".')]
ExactLabels = Annotated[
    bool, option("Labels", "Keep labels apart that differ in case or spaces.", "--exact-labels")
]

FeatureNames = Annotated[
    Texts, option("Columns", "The columns to use, in place of all that measure.", metavar="A,B")
]
Ignore = Annotated[Texts, option("Columns", "Columns not to use.", metavar="A,B")]
SkipBadRows = Annotated[
    bool | None,
    option("Columns", "Leave rows that lack a number unclassified, and go on.", show_default=False),
]

Encoding = Annotated[str | None, option("Text files", "Such as cp1252 or utf-16, if not UTF-8.")]
DecimalComma = Annotated[
    bool | None, option("Text files", "Numbers are written like 1,5.", show_default=False)
]
Separator = Annotated[
    str | None, option("Text files", 'One character, or "tab".', callback=_one_character)
]
HeaderLine = Annotated[
    int | None,
    option("Text files", "The line that names the columns; 0 for none.", min=0, metavar="N"),
]

MetricChoice = Annotated[
    Metric, option("Method", "euclidean, cosine or haversine.", metavar="NAME")
]
ScaleChoice = Annotated[
    Scale, option("Method", "Divide columns by their deviations: if units differ, always, never.")
]
