"""What the commands print."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from levelvote._cli import cells
from levelvote._cli.columns import explained
from levelvote._cli.fitting import Problem
from levelvote._cli.table import take
from levelvote._cli.terminal import aligned, counted, listed
from levelvote._model import FittedModel
from levelvote._review.label_check import suspect_labels

BAD_ROW = "bad row"

_MAX_CLASSES, _MAX_FINDINGS, _MAX_COLUMNS = 30, 5, 7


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


def describe_reading(problem: Problem, model: FittedModel) -> list[str]:
    """Which columns were used and how, and each liberty taken in reading them."""
    names, table = problem.features.names, problem.table
    scaling = "none"
    if model.data.divisors is not None:
        pairs = zip(names, model.data.divisors, strict=True)
        scaling = listed((f"{name} / {divisor:.3g}" for name, divisor in pairs), 4)
    lines = [f"Rows:      {len(problem.rows):,}", f"Features:  {listed(names, 20)}"]
    if problem.left_out:
        lines.append(f"Left out:  {listed(explained(problem.left_out), 20)}")
    lines.append(f"Scaling:   {scaling}; {model.data.space.metric} distance")
    if len(bad := np.flatnonzero(~problem.usable)):
        places = listed(table.places(bad[:_MAX_FINDINGS].tolist())) + ", ..." * (
            len(bad) > _MAX_FINDINGS
        )
        lines.append(f"Skipped:   {counted(len(bad), 'bad row')} ({table.place_word} {places})")
        if lost := [name for name in problem.labels.classes[bad] if name is not None]:
            lines[-1] += f", and with them {counted(len(lost), 'label')}: {listed(Counter(lost))}"
    return lines + table.notes + problem.labels.spelling.notes


def describe_answers(model: FittedModel, tally: Tally) -> list[str]:
    """The rows and labels of each class, and how many rows were answered and why."""
    n_rows, predicted = tally.reasons.total(), tally.predictions
    given = np.bincount(model.labels.codes, minlength=len(model.classes.names))
    classes = sorted(
        zip(model.classes.names.tolist(), given, strict=True), key=lambda pair: -predicted[pair[0]]
    )
    rows = [
        (name, f"{labels:,}", f"{predicted[name]:,}", f"{predicted[name] / n_rows:.1%}")
        for name, labels in classes[:_MAX_CLASSES]
    ]
    lines = ["", *aligned(("class", "labels", "rows", "share"), rows)]
    if len(classes) > len(rows):
        lines.append(f"  and {counted(len(classes) - len(rows), 'smaller class')}")
    reasons = ", ".join(f"{why} {count / n_rows:.1%}" for why, count in tally.reasons.most_common())
    lines += [
        "",
        f"Coverage:  {n_rows - predicted[None]:,} of {counted(n_rows, 'row')} have a class",
        f"Reasons:   {reasons}",
    ]
    if skipped := tally.reasons[BAD_ROW]:
        lines.append(f'Left {counted(skipped, "row")} unclassified, with the reason "{BAD_ROW}".')
    return lines


def describe_findings(problem: Problem, model: FittedModel) -> list[str]:
    """The largest clusters without a label, and the most suspect labels."""
    table, suspects = problem.table, suspect_labels(model)
    unlabeled = np.flatnonzero(model.cluster_table["reason"] == "unlabeled cluster")
    largest = unlabeled[np.argsort(-model.cluster_table["size"][unlabeled], kind="stable")]
    largest, worst = largest[:_MAX_FINDINGS], suspects[:_MAX_FINDINGS]
    clusters = model.cluster_table[largest]
    rows = np.concatenate([clusters["representative"], worst["row"]])
    places = table.places(problem.table_rows(rows))
    lines = [f"Unlabeled clusters: {len(unlabeled) or 'none'}"]
    if len(largest):
        sizes = [f"{size:,.0f}" for size in clusters["size"]]
        header = ("cluster", "rows", f"typical {table.place_word}")
        lines += aligned(header, zip(largest, sizes, places, strict=False))
    lines.append(f"Suspect labels: {len(suspects) or 'none'}")
    if len(worst):
        entries = zip(places[len(largest) :], worst["given"], worst["suggested"], strict=True)
        lines += aligned((table.place_word, "given", "suggested"), entries)
    return lines


def describe_rows(problem: Problem, rows: list[int]) -> list[str]:
    """Where to find some rows, with their first cells."""
    table = problem.table
    shown = take(problem.rows.select(table.names[:_MAX_COLUMNS]), rows)
    columns = [
        cells.texts(cells.spelled_out(column.combine_chunks(), field)).to_pylist()
        for column, field in zip(shown.columns, shown.schema, strict=True)
    ]
    header = (table.place_word, *shown.column_names)
    return aligned(header, zip(table.places(rows), *columns, strict=True))
