"""Finding the separator and the header in the first lines of a table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from levelvote._cli.options import Dialect

HEAD = 200  # the lines in which to look
NO_SEPARATOR = "\x1f"  # for a table of one column

_NUMBER = re.compile(r"\s*[-+]?[.,]?\d([\d.,]*\d)?\.?([eE][-+]?\d+)?\s*")

Lines = Sequence[Sequence[str]]


def split(lines: Iterable[str], separator: str, spaced: bool = True, **rules: Any) -> Any:
    """A `csv.reader`. If the cells are `spaced`, spaces after a separator belong to it."""
    if separator == " ":
        lines = (line.strip(" \r\n").removeprefix("# ") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced, **rules)


def find_separator(path: Path, head: Sequence[str], dialect: Dialect) -> str:
    """The character that splits the most lines, and of those the most evenly."""
    scores = {separator: _score(head, separator, dialect) for separator in "\t;,| "}
    best = max(scores, key=scores.__getitem__)
    if best != "," and scores[","] == scores[best] == (1, 1) and not dialect.decimal_comma:
        name = "tab" if best == "\t" else f'"{best}"'
        raise ValueError(  # as with the lines "width, mm;mass, g" and "1,5;2,5"
            f"{path} may be separated by {name} or by commas. Pass --separator {name} or "
            '--separator ",".'
        )
    return best if any(scores[best]) else NO_SEPARATOR


def count_comments(marked: Sequence[str], head: Sequence[str], separator: str) -> int:
    """How many of the lines that start with "#", above the `head`, are no part of the table."""
    first: list[str] = next(split(head, separator), [])
    for position, line in enumerate(marked):
        if len(next(split([line], separator))) == len(first) > 1:
            names_numbers = position == len(marked) - 1 and _count_numeric([first]) > len(first) / 2
            if names_numbers or not line.startswith(("# ", "##")):
                return position
    return len(marked)


def header_position(lines: Lines) -> int:
    """The first line that fills most of the columns in use. Titles and notes fill few."""
    # An index has no title, so a blank first cell counts if the last one is filled.
    widths = [
        sum(bool(cell.strip()) for cell in [line[0] or line[-1], *line[1:]]) for line in lines
    ]
    usual = sorted(widths)[len(widths) // 2]
    return next(position for position, width in enumerate(widths) if 2 * width > usual)


def has_row_names(header: Sequence[str], rows: Lines) -> bool:
    """Whether each row starts with a name for which the header has no title, as R writes it."""
    names = {row[0] for row in rows if not re.fullmatch(r"-?\d*\.\d+", row[0])}
    return len(names) == len(rows) > 1 and all(len(row) == len(header) + 1 for row in rows)


def _score(head: Sequence[str], separator: str, dialect: Dialect) -> tuple[float, float]:
    """The shares of the lines that the separator splits, and that have the commonest width."""
    quoting = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    lines = [cells for cells in split(head, separator, quoting=quoting) if "".join(cells).strip()]
    position = header_position(lines) if lines and dialect.header_line is None else 0
    if not lines or len(lines[position]) == 1:
        return 0, 0
    # Sentences hold spaces, commas and semicolons too. Columns of numbers tell a table from them.
    needed = 2 if separator == " " else separator != "\t" and len(lines[0]) == 1
    if needed and _count_numeric(lines[position + 1 :]) < needed:
        return 0, 0
    widths = Counter(map(len, lines))
    return 1 - widths[1] / len(lines), max(widths.values()) / len(lines)


def _count_numeric(rows: Lines) -> int:
    """How many columns hold mostly numbers."""
    columns = zip_longest(*rows, fillvalue="")
    return sum(2 * sum(map(bool, map(_NUMBER.fullmatch, cells))) > len(rows) for cells in columns)
