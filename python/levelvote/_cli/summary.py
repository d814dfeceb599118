"""What the commands print."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from levelvote._cli import cells
from levelvote._cli.columns import NUMBER, explained
from levelvote._cli.features import Features
from levelvote._cli.fitting import Problem
from levelvote._cli.options import Labelling
from levelvote._cli.spelling import Spelling
from levelvote._cli.table import take
from levelvote._cli.terminal import aligned, counted, listed
from levelvote._data.sample import Queries
from levelvote._model import FittedModel
from levelvote._review.batches import batch_table
from levelvote._review.shares import count_shares
from levelvote._typing import Bools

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


def describe_features(features: Features) -> str:
    """The features, with the kind of each that is no number."""
    shown = [
        name if kind == NUMBER else f"{name} ({kind})" for name, kind in features.kinds.items()
    ]
    return (
        f"Features:  {', '.join(map(str, filter(None, [listed(shown, 20), features.embedding])))}"
    )


def describe_reading(problem: Problem, model: FittedModel) -> list[str]:
    """Which columns were used and how, and each liberty taken in reading them."""
    features, table, scaling = problem.features, problem.table, "none"
    if model.data.divisors is not None:
        pairs = zip(features.kinds.items(), model.data.divisors, strict=False)
        scaled = (f"{name} / {divisor:.3g}" for (name, kind), divisor in pairs if kind == NUMBER)
        scaling = listed(scaled, 4) or "automatic"
    chosen = features.metric == "cosine" and problem.job.method.metric is None
    scaling += "; the vectors are wide, so" if chosen else ";"
    lines = [f"Rows:      {len(problem.rows):,}", describe_features(features)]
    if gaps := _count_missing(problem.X):
        lines.append(f"Missing:   {listed(explained(gaps), 20)}")
    if problem.left_out:
        lines.append(f"Left out:  {listed(explained(problem.left_out), 20)}")
    lines.append(f"Scaling:   {scaling} {features.metric} distance")
    if (batches := batch_table(model)) is not None:
        lines.append(
            f"Batches:   {len(batches):,}, of which {batches['moved'].sum():,} were aligned"
        )
        if len(bare := batches["batch"][batches["labels"] == 0]):
            lines[-1] += f"; no label in {listed(bare)}"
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
    if 2 * tally.reasons["no gap"] > n_rows:
        lines.append(
            "No gap parts the classes, so the answers come from the labels' spreading alone."
        )
    if skipped := tally.reasons[BAD_ROW]:
        lines.append(f'Left {counted(skipped, "row")} unclassified, with the reason "{BAD_ROW}".')
    return lines


def describe_findings(
    problem: Problem, model: FittedModel, suspects: NDArray[np.void]
) -> list[str]:
    """The largest clusters without a label, and the most suspect labels."""
    table = problem.table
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


def describe_score(
    model: FittedModel, pairs: Counter[tuple[str, Any]], column: str | None, rules: Labelling
) -> list[str]:
    """How many labels agree with the predictions, from the counts of (label, prediction)."""
    classes = model.classes.names.tolist()
    try:
        spelling = Spelling(
            Counter(text for text, _ in pairs), rules, lambda _: f'"{column}"', classes
        )
    except ValueError as error:
        return [f"Not scored: {error}"]
    given: Counter[Any] = Counter()
    right: Counter[Any] = Counter()
    for (text, predicted), count in pairs.items():
        if (name := spelling.class_of(text)) is not None:
            given[name] += count
            right[name] += count * (name == predicted)
    if given.keys().isdisjoint(classes):
        return [f'Not scored: "{column}" holds none of the classes.'] * bool(given)
    rows = [
        (name, f"{count:,}", f"{right[name] / count:.1%}")
        for name, count in given.most_common(_MAX_CLASSES)
    ]
    labels = f'{counted(given.total(), "label")} in "{column}"'
    return [
        f"Accuracy:  {right.total() / given.total():.1%} of {labels}",
        *aligned(("class", "labels", "right"), rows),
    ]


def describe_shares(
    model: FittedModel, queries: Queries | None, rows: pa.Table, usable: Bools, column: str
) -> list[str]:
    """The classes' shares for each value of a column, among the queries or the fitted rows."""
    groups = cells.texts(rows[column]).filter(usable).to_numpy(zero_copy_only=False)
    shares = count_shares(model, queries, groups, 0.95)[["group", "class", "share", "low", "high"]]
    known = set(model.classes.names.tolist())
    entries = (
        (group, name if name in known else "(no class)", *map("{:.1%}".format, figures))
        for group, name, *figures in shares.tolist()
    )
    return [
        "",
        "Shares, with 95% intervals:",
        *aligned((column, "class", "share", "low", "high"), entries),
    ]


def describe_rows(problem: Problem, rows: list[int]) -> list[str]:
    """Where to find some rows, with their first cells."""
    table = problem.table
    names = [name for name in table.names if not pa.types.is_nested(problem.rows[name].type)]
    shown = take(
        problem.rows.select([*dict.fromkeys([*problem.features.text, *names])][:_MAX_COLUMNS]), rows
    )
    columns = [
        cells.texts(cells.spelled_out(column.combine_chunks(), field)).to_pylist()
        for column, field in zip(shown.columns, shown.schema, strict=True)
    ]
    header = (table.place_word, *shown.column_names)
    return aligned(header, zip(table.places(rows), *columns, strict=True))


def _count_missing(X: Any) -> dict[str, str]:
    if not isinstance(X, pa.Table):
        return {}
    counts = (pc.sum(column.is_null(nan_is_null=True)).as_py() for column in X.columns)
    return {name: counted(n, "row") for name, n in zip(X.column_names, counts, strict=True) if n}
