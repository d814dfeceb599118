"""Text for a terminal, which the user's cells must not be able to control."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_MAX_WIDTH = 40


def printable(text: str) -> str:
    """`text` with its control characters spelled out."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def say(*lines: str) -> None:
    """Print lines that may hold the user's text."""
    for line in lines:
        print(printable(line))


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def listed(items: Iterable[object], at_most: int = 12) -> str:
    """The first few items, and how many are left."""
    texts = [_shortened(str(item), 2 * _MAX_WIDTH) for item in items]
    return ", ".join(texts[:at_most]) + f" and {len(texts) - at_most} more" * (len(texts) > at_most)


def aligned(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """The lines of a table, with columns of numbers set to the right."""
    lines = [[_shortened(printable(str(cell))) for cell in row] for row in (header, *rows)]
    columns = []
    for cells in zip(*lines, strict=True):
        numeric = all(re.fullmatch(r"[-+\d.,%e]*", cell) for cell in cells[1:])
        pad, width = str.rjust if numeric else str.ljust, max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return ["  " + "  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


@contextmanager
def progress(activity: str, **options: Any) -> Iterator[Callable[[int], object]]:
    """A function that advances a bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=activity, leave=False, **options) as bar:
        yield bar.update


def with_progress(activity: str, batches: Iterable[Any]) -> Iterator[Any]:
    """The batches, with a count of their rows."""
    with progress(activity, unit=" rows", unit_scale=True) as advance:
        for batch in batches:
            yield batch
            advance(len(batch))


def _shortened(text: str, width: int = _MAX_WIDTH) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."
