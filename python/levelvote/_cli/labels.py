"""Gathering the labels from the table's own column and from files of labels."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from levelvote._cli import cells
from levelvote._cli.files import open_table
from levelvote._cli.matching import ROW_COLUMN, Target, columns_holding, match_rows
from levelvote._cli.options import Job
from levelvote._cli.spelling import Spelling
from levelvote._cli.table import Table
from levelvote._cli.terminal import listed
from levelvote._typing import Bools

LABEL_COLUMN = "label"


@dataclass(frozen=True)
class Labels:
    """Each row's class or None, and the rows that a file of labels left blank."""

    classes: NDArray[np.object_]
    passed_over: Bools
    spelling: Spelling


class Source(NamedTuple):
    """Entry i of `table` gives the label `texts[codes[i]]` to row `rows[i]` of the main table."""

    table: Table
    rows: NDArray[np.intp]
    texts: list[str]
    codes: NDArray[Any]
    is_batch: bool = False


def label_column(table: Table, job: Job) -> str | None:
    """The table's own column of labels. Files of labels make it optional."""
    rules, wishes = job.labelling, job.columns
    if rules.label is not None and not rules.labels:
        return table.column(rules.label, "Name the column of labels with --label.")
    name, other_uses = rules.label or LABEL_COLUMN, table.named(wishes.ignore, "--ignore")
    if rules.labels:
        other_uses += table.named(wishes.features, "--features") + table.matches(rules.id or "")
    found = [own for own in table.matches(name) if own not in other_uses]
    if len(found) > 1:
        table.column(name, "Choose one with --label.")
    return found[0] if found else None


def gather_labels(target: Target, job: Job) -> Labels:
    """The labels of all `rows`. A later file overrules an earlier one, and the table."""
    table, rows, rules, sources = target.table, target.rows, job.labelling, []
    if column := label_column(table, job):
        sources.append(_source(table, rows, column, np.arange(len(rows))))
    sources += [read_file(path, target, job) for path in rules.labels or ()]
    counts: Counter[str] = Counter()
    for source in sources:
        counts.update(dict(zip(source.texts, np.bincount(source.codes).tolist(), strict=True)))
    spelling = Spelling(counts, rules, lambda text: _where(sources, text))
    classes, asked = np.full(len(rows), None, dtype=object), np.zeros(len(rows), dtype=bool)
    found = []
    for source in sources:
        names = np.array([spelling.class_of(text) for text in source.texts], dtype=object)
        given = np.array([name is not None for name in names])[source.codes]
        classes[source.rows[given]] = names[source.codes[given]]
        asked[source.rows[~given]] |= source.is_batch
        found.append(set(names))
        if len(found[-1]) > max(50, 0.9 * len(rows)):
            raise ValueError(
                f"{source.table.path} gives ids or measurements. Name the classes with --label."
            )
        spelling.notes += source.table.notes if source.table is not table else []
    unasked = column and not rules.label and len(found) > 1 and None not in found[0]
    if unasked and found[0].isdisjoint(set().union(*found[1:])):
        raise ValueError(
            f'The column "{column}" of {table.path} is filled on every row, and shares no class '
            f'with {listed(rules.labels or ())}. Pass --ignore "{column}" if it holds no '
            f'classes, or --label "{column}" if it does.'
        )
    if found and np.not_equal(classes, None).all():  # type: ignore[call-overload]
        usual = counts.most_common(1)[0][0]
        spelling.notes.append(f'Every row has a label. If "{usual}" means none, see --unlabeled.')
    return Labels(classes, asked, spelling)


def read_file(path: Path, target: Target, job: Job) -> Source:
    """The labels in a file, and the rows of the table that they belong to."""
    dialect = replace(job.dialect, separator=None, header_line=None, sheet=None)
    file, label = open_table(path, dialect), job.labelling.label or LABEL_COLUMN
    label = label if file.matches(label) or not file.matches(LABEL_COLUMN) else LABEL_COLUMN
    if file.is_sheet and not file.matches(label) and len(file.names) <= 2:
        bare = open_table(path, replace(dialect, header_line=0))
        file = bare if _lacks_header(bare.read(), target.rows) else file
    entries = file.read()
    last_holds_them = len(file.names) == 1 or (file.is_anonymous and len(file.names) == 2)
    column = (
        file.names[-1]
        if last_holds_them and not file.matches(label)
        else file.column(label, "Pass --label.")
    )
    others = entries.drop_columns(column)
    source = _source(file, entries, column, match_rows(file, others, target))
    if not file.matches(ROW_COLUMN):
        _refuse_contradictions(source)
    return source._replace(
        is_batch=bool(file.matches(ROW_COLUMN)) or len(entries) < len(target.rows)
    )


def _lacks_header(entries: pa.Table, rows: pa.Table) -> bool:
    """Whether the first line is an entry: one label for each row, or an id of the table."""
    firsts = cells.texts(entries[0])
    if entries.num_columns > 1:
        return bool(firsts[0].as_py() and columns_holding(firsts[:1], rows))
    is_label = firsts.index(firsts[0], 1).as_py() > 0 or cells.are_missing(firsts[:1])[0]
    is_label = is_label or np.isfinite(cells.numbers(firsts[:1], False)[0])
    return len(entries) == len(rows) and bool(is_label)


def _source(table: Table, entries: pa.Table, column: str, rows: NDArray[np.intp]) -> Source:
    if pa.types.is_nested(entries[column].type):
        raise ValueError(
            f'{table.path}: column "{column}" holds {entries[column].type}, not labels. Name a '
            "column of words or whole numbers with --label."
        )
    texts = cells.texts(cells.spelled_out(entries[column].combine_chunks(), entries.field(column)))
    encoded = texts.dictionary_encode()
    return Source(table, rows, encoded.dictionary.to_pylist(), encoded.indices.to_numpy())


def _refuse_contradictions(source: Source) -> None:
    entries = np.flatnonzero(np.array([bool(text.strip()) for text in source.texts])[source.codes])
    last = np.empty(source.rows.max() + 1, dtype=np.intp)
    last[source.rows[entries]] = entries
    later = last[source.rows[entries]]
    if (differs := source.codes[entries] != source.codes[later]).any():
        one, other = source.table.places([entries[differs][0], later[differs][0]])
        raise ValueError(
            f"{source.table.path}: {source.table.place_word}s {one} and {other} give different "
            "labels to one id. Keep one of them."
        )


def _where(sources: list[Source], text: str) -> str:
    source = next(source for source in sources if text in source.texts)
    return source.table.where(int(np.argmax(source.codes == source.texts.index(text))))
