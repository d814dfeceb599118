"""Running the command in this process, on a small table with three plain classes."""

import contextlib
import csv
import io
from pathlib import Path

import numpy as np

from levelvote._cli.app import app

CLASSES = ["B cell", "T cell", "NK cell"]
HEADER = ["id", "date", "name", "width", "mass", "label"]
TRUTH = [CLASSES[row % 3] for row in range(60)]


def cells():
    """The header and 60 rows, of which the first nine are labeled."""
    noise = np.random.default_rng(0).normal(0, 0.3, (60, 2))
    points = np.array([[-5, 1000], [0, 1006], [5, 1000]])[np.arange(60) % 3] + noise
    return [HEADER.copy()] + [
        [f"{i:04}", f"{i % 28 + 1}/2/2024", f"Café {i}", f"{x:.3f}", f"{y:.2f}", TRUTH[i] * (i < 9)]
        for i, (x, y) in enumerate(points)
    ]


def changed(line, column, text):
    """The table with one other cell. The header is line 1."""
    rows = cells()
    rows[line - 1][HEADER.index(column)] = text
    return rows


def mapped(columns, change):
    """The table with each cell of some columns changed."""
    header, *rows = cells()
    return [header] + [
        [change(cell) if name in columns else cell for name, cell in zip(header, row, strict=True)]
        for row in rows
    ]


def extended(name, values):
    """The table with one more column."""
    return [[*row, str(value)] for row, value in zip(cells(), [name, *values], strict=True)]


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def write(content, name="t.csv", encoding="utf-8"):
    text = content if isinstance(content, str) else as_text(content)
    Path(name).write_bytes(text.encode(encoding))
    return name


def read(name="out.csv", encoding="utf-8", **dialect):
    with open(name, encoding=encoding, newline="") as file:
        return list(csv.reader(file, **dialect))


def column(title, name="out.csv", **how):
    header, *rows = read(name, **how)
    return [row[header.index(title)] for row in rows]


def run(*arguments):
    """What the command prints."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        app(list(arguments), standalone_mode=False)
    return printed.getvalue()


def classify(content, *options):
    return run("classify", write(content), "-o", "out.csv", *options)
