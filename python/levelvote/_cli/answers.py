"""The four columns that the commands add to a table."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from levelvote._cli import cells
from levelvote._cli.columns import ANSWERS
from levelvote._cli.features import Features
from levelvote._cli.files import PARQUET
from levelvote._cli.output import write_table
from levelvote._cli.table import folded
from levelvote._cli.terminal import progress
from levelvote._typing import Bools
from levelvote._voting.base import Explanation, VotingClassifierBase

BAD_ROW = "bad row"


def answer_columns(
    model: VotingClassifierBase, why: Explanation | None, usable: Bools
) -> pa.RecordBatch:
    """A row of answers for each row, from the explanation of the `usable` ones, if any are."""
    classes = pa.array(model.classes_.tolist())
    label, confidence, cluster, reason = why or (model.classes_[:0], [], [], [])
    predicted = pa.array(label, from_pandas=True)
    if pa.types.is_null(predicted.type):  # nothing in it tells the type
        predicted = predicted.cast(classes.type)
    columns = [
        classes.take(pc.index_in(predicted, classes)),  # null for a reject
        pa.array(np.round(confidence, 4), pa.float64()),
        pa.array(cluster, pa.int32()),
        pa.array(reason, pa.string()),
    ]
    positions = pa.array(np.cumsum(usable) - 1, mask=~usable)
    *answers, reasons = (column.take(positions) for column in columns)
    return pa.record_batch([*answers, reasons.fill_null(BAD_ROW)], list(ANSWERS))


class Tally:
    """How many rows got each prediction and each reason."""

    def __init__(self) -> None:
        self.predictions: Counter[Any] = Counter()
        self.reasons: Counter[str] = Counter()

    def add(self, answers: pa.RecordBatch) -> None:
        """Count a batch of `answer_columns`."""
        for counter, name in ((self.predictions, "prediction"), (self.reasons, "reason")):
            for entry in answers[name].value_counts().to_pylist():
                counter[entry["values"]] += entry["counts"]


def write_answers(
    path: Path,
    features: Features,
    parts: Iterable[tuple[pa.RecordBatch, pa.RecordBatch]],
    verbatim: bool,
) -> tuple[Tally, list[str]]:
    """Write each batch of the table beside its answers. Returns their tally, and notes."""
    table, tally = features.table, Tally()
    suffix = _free_suffix(table.names + table.titles)
    added = [name + suffix for name in ANSWERS]
    names = (table.names if table.is_text else table.header) + added
    # Every cell of these is known to be a number, which Parquet should hold as one.
    typed = path.suffix.lower() in PARQUET and table.is_text and not features.skip_bad_rows
    numeric = set(features.names if typed else ())

    def joined() -> Iterator[pa.RecordBatch]:
        with progress("Writing") as bar:
            for batch, answers in parts:
                tally.add(answers)
                columns = [
                    cells.numbers(column, table.dialect.decimal_comma)
                    if name in numeric
                    else column
                    for name, column in zip(table.names, batch.columns, strict=True)
                ]
                yield pa.record_batch(columns + answers.columns, names, metadata=table.metadata)
                bar.update(len(batch))

    notes = write_table(path, joined(), table.header + added, table.dialect, verbatim)
    renamed = f"The table has such columns already, so the new ones are {', '.join(added)}."
    return tally, notes + [renamed] * bool(suffix)


def _free_suffix(taken: Iterable[str]) -> str:
    """The first of "", "_2", "_3" and so on that makes all the answers' names new."""
    used = set(map(folded, taken))
    suffixes = chain([""], (f"_{number}" for number in count(2)))
    return next(end for end in suffixes if used.isdisjoint(name + end for name in ANSWERS))
