"""The file of --classes: a name on each line, and perhaps a description."""

import csv
import re
from collections import Counter
from pathlib import Path

from levelvote._cli.table import folded

_TITLES = ("name", "class", "label")


def read_class_names(path: Path, encoding: str | None) -> dict[str, str]:
    """The text to embed for each class. A tab or a colon ends its name, or a comma in a CSV."""
    try:
        lines = path.read_text(encoding or "utf-8").removeprefix("\ufeff").splitlines()
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding or 'utf-8'} text. Give --classes a text file with a name on "
            "each line, or name its encoding with --encoding."
        ) from error
    is_csv = path.suffix.lower() == ".csv"
    rows = csv.reader(lines) if is_csv else (re.split(r"\t|: ", line, maxsplit=1) for line in lines)
    entries = [
        (row[0].strip(), ",".join(row[1:]).strip()) for row in rows if row and row[0].strip()
    ]
    if entries and folded(entries[0][0]) in _TITLES:
        del entries[0]
    repeated = [name for name, n in Counter(folded(name) for name, _ in entries).items() if n > 1]
    if repeated or len(entries) < 2:
        fault = f'names "{repeated[0]}" twice' if repeated else "names fewer than two classes"
        raise ValueError(f"{path} {fault}. Give each class one line.")
    return {name: name.replace("_", " ") + (about and f": {about}") for name, about in entries}
