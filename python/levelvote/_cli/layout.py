"""Finding the separator and the header in the first lines of a table."""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from levelvote._cli.options import Dialect

HEAD = 200  # the lines in which to look
NO_SEPARATOR = "\x1f"  # for a table of one column

Lines = Sequence[Sequence[str]]


def split(lines: Iterable[str], separator: str, spaced: bool = False, **rules: Any) -> Any:
    """A `csv.reader`. If the cells are `spaced`, spaces after a separator belong to it."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced, **rules)


def find_separator(path: Path, head: Sequence[str], dialect: Dialect) -> str:
    """The character that splits the most lines, and of those the most evenly."""
    scores = {separator: _score(head, separator, dialect) for separator in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    if best != "," and scores[","] == scores[best] == (1, 1) and not dialect.decimal_comma:
        name = "tab" if best == "\t" else f'"{best}"'
        raise ValueError(  # as with the lines "width, mm;mass, g" and "1,5;2,5"
            f"{path} may be separated by {name} or by commas. Pass --separator {name} or "
            '--separator ",".'
        )
    return best if any(scores[best]) else NO_SEPARATOR


def header_position(lines: Lines) -> int:
    """The first line that fills most of the columns in use. Titles and notes fill few."""
    widths = [sum(bool(cell.strip()) for cell in line) for line in lines]
    usual = sorted(widths)[len(widths) // 2]
    return next(position for position, width in enumerate(widths) if 2 * width > usual)


def _score(head: Sequence[str], separator: str, dialect: Dialect) -> tuple[float, float]:
    """The shares of the lines that the separator splits, and that have the commonest width."""
    lines = [cells for cells in split(head, separator, True) if "".join(cells).strip()]
    if not lines:
        return 0, 0
    position = header_position(lines) if dialect.header_line is None else 0
    if len(lines[position]) == 1:
        return 0, 0
    widths = Counter(map(len, lines))
    return 1 - widths[1] / len(lines), max(widths.values()) / len(lines)
