"""`levelvote demo`: the real `classify`, on a table whose truth is known."""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from levelvote import datasets
from levelvote._cli.commands import classify
from levelvote._cli.options import Job, Results
from levelvote._storage.files import replacing

_N_ROWS, _LABELS_PER_CLASS = 20_000, 3
_NAMES = np.array(["ring", "core", "upper moon", "lower moon", "island", ""])


def demo(table: Path | None, picture: Path | None) -> list[str]:
    """Classify five shapes in clutter. The `table` is kept if it has a name."""
    population = datasets.shapes()
    X, y, truth = population.sample(_N_ROWS, labels_per_class=_LABELS_PER_CLASS, random_state=0)
    if table is not None and (table.exists() or table.suffix.lower() != ".csv"):
        raise ValueError(f"Cannot write {table}. Name a .csv file that does not exist yet.")
    with TemporaryDirectory() as scratch:
        source, result = table or Path(scratch, "shapes.csv"), Path(scratch, "classified.csv")
        with replacing(source) as draft, draft.open("w", newline="") as file:
            rows = zip(range(1, len(X) + 1), *X.T.round(5), _NAMES[y], strict=True)
            csv.writer(file).writerows([("id", "x", "y", "label"), *rows])
        job = Job(source)
        lines = classify(job, Results(result, plot=picture))
        with result.open(newline="") as file:
            right = np.array([row["prediction"] for row in csv.DictReader(file)]) == _NAMES[truth]
    in_shapes = population.clusters(X) >= 0
    return [
        f"Five shapes in clutter, with {np.count_nonzero(y >= 0)} labels for {len(X):,} points.",
        "",
        *lines,
        "",
        f"Right:     {right[in_shapes].mean():.1%} of the points in the shapes, "
        f"{right.mean():.1%} with the clutter",
        "",
        "Try labelling in the browser:",
        "  levelvote demo --page",
        "",
        "On a table of your own:",
        "  levelvote label TABLE -o labels.csv             # in the browser, or with files:",
        "  levelvote suggest TABLE -n 20 -o batch.csv      # then fill in its labels",
        "  levelvote classify TABLE --labels batch.csv -o classified.csv",
    ]
