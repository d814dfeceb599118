"""Gathering the labels from the table's own column and from files of labels."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from levelvote._cli import cells
from levelvote._cli.delimited import DelimitedTable
from levelvote._cli.files import open_table
from levelvote._cli.matching import ROW_COLUMN, Target, columns_holding, match_rows
from levelvote._cli.options import Job
from levelvote._cli.spelling import Spelling
from levelvote._cli.table import MemoryTable, Table
from levelvote._cli.terminal import listed
from levelvote._data.label_checks import misspelt_classes, refuse_measurements, refuse_placeholders
from levelvote._typing import Bools

LABEL_COLUMN = "label"


@dataclass(frozen=True)
class Labels:
    """Each row's class or None, and the rows that a file of labels left blank.

    `earlier` holds the classes before the last file, if there were any.
    """

    classes: NDArray[np.object_]
    earlier: NDArray[np.object_] | None
    passed_over: Bools
    spelling: Spelling


class Source(NamedTuple):
    """Entry i of `table` gives the label `texts[codes[i]]` to row `rows[i]` of the main table."""

    table: Table
    rows: NDArray[np.intp]
    texts: list[str]
    codes: NDArray[Any]
    is_batch: bool = False

    def where(self, text: str) -> str:
        """The place of the first entry with this label."""
        return self.table.where(int(np.argmax(self.codes == self.texts.index(text))))


def label_column(table: Table, job: Job, *, optional: bool = False) -> str | None:
    """The table's own column of labels. Files of labels make it optional."""
    rules, wishes = job.labelling, job.columns
    if rules.label is not None and not rules.labels and not optional:
        return table.column(rules.label, "Name the column of labels with --label.")
    name, other_uses = rules.label or LABEL_COLUMN, table.named(wishes.ignore, "--ignore")
    if rules.labels:
        other_uses += table.named(wishes.features, "--features") + table.matches(rules.id or "")
    found = [own for own in table.matches(name) if own not in other_uses]
    if len(found) > 1:
        table.column(name, "Choose one with --label.")
    return found[0] if found else None


def gather_labels(
    target: Target, job: Job, known: Sequence[Any] = (), optional: bool = False
) -> Labels:
    """The labels of all `rows`. A later file overrules an earlier one, and the table.

    The `known` classes keep their spelling, and the column of --label may be `optional`.
    """
    table, rows, rules, sources = target.table, target.rows, job.labelling, []
    if column := label_column(table, job, optional=optional):
        sources.append(_source(table, rows, column, np.arange(len(rows))))
    sources += [read_file(path, target, job) for path in rules.labels or ()]
    counts: Counter[str] = Counter()
    for source in sources:
        counts.update(dict(zip(source.texts, np.bincount(source.codes).tolist(), strict=True)))
    for source in sources:
        texts, used = np.array(source.texts, dtype=object), np.bincount(source.codes)
        given = ~cells.are_missing(pa.array(source.texts)) & (texts != "-1")
        with _in_options(source.table.path):
            refuse_measurements(texts[given], used[given], len(rows), for_new_rows=optional)
    spelling = Spelling(counts, rules, lambda text: _where(sources, text), known)
    classes, asked = np.full(len(rows), None, dtype=object), np.zeros(len(rows), dtype=bool)
    labeled = asked.copy()
    found: list[set[object]] = []
    earlier = None
    for source in sources:
        if source is sources[-1] and any(names - {None} for names in found):
            earlier = classes.copy()
        names = np.array([spelling.class_of(text) for text in source.texts], dtype=object)
        given = np.array([name is not None for name in names])[source.codes]
        classes[source.rows[given]] = names[source.codes[given]]
        if source.is_batch:
            asked[source.rows[~given]] = True
        labeled[source.rows[given]] = True
        found.append(set(names))
        spelling.notes += source.table.notes if source.table is not table else []
    unasked = column and not rules.label and len(found) > 1 and None not in found[0]
    if unasked and found[0].isdisjoint(set().union(*found[1:])):
        raise ValueError(
            f'The column "{column}" of {table.path} is filled on every row, and shares no class '
            f'with {listed(rules.labels or ())}. Pass --ignore "{column}" if it holds no '
            f'classes, or --label "{column}" if it does.'
        )
    _check_classes(Counter(classes[labeled].tolist()), len(rows), spelling, job)
    return Labels(classes, earlier, asked, spelling)


def _check_classes(counts: Counter[Any], n_rows: int, spelling: Spelling, job: Job) -> None:
    """Refuse a word for no label that would become a class, and note a misspelt class."""
    rules = job.labelling
    names, used = np.array(list(counts), dtype=object), np.array(list(counts.values()), np.intp)
    if counts.total() == n_rows and not rules.unlabeled:
        with _in_options(job.path):
            background = rules.background and spelling.class_of(rules.background)
            refuse_placeholders(names, used, n_rows, background)
        usual = names[used.argmax()]
        spelling.notes.append(f'Every row has a label. If "{usual}" means none, see --unlabeled.')
    for rare, common in misspelt_classes(names.astype(str), used)[:5]:
        spelling.notes.append(f'The class "{rare}" has one label. Is it a misspelt "{common}"?')


@contextmanager
def _in_options(path: Path) -> Iterator[None]:
    """Word the library's refusal of `y` for the command."""
    try:
        yield
    except ValueError as error:
        message = re.sub("^y ", "the column of labels ", str(error))
        message = message.replace("unlabeled=None", '--unlabeled ""').replace(
            "unlabeled=", "--unlabeled="
        )
        message = message.replace(
            "Pass the column of classes", "Name the column of classes with --label"
        )
        raise ValueError(f"{path}: {message}") from None


def read_file(path: Path, target: Target, job: Job) -> Source:
    """The labels in a file, and the rows of the table that they belong to."""
    dialect = replace(job.dialect, separator=None, header_line=None, sheet=None)
    file, label = open_table(path, dialect), job.labelling.label or LABEL_COLUMN
    label = label if file.matches(label) or not file.matches(LABEL_COLUMN) else LABEL_COLUMN
    if isinstance(file, DelimitedTable) and len(file.names) == 1:
        lines = file.every_line()  # here a blank line may be a row without a label
        if not _is_label(pa.array(lines)):
            lines = lines[1:] if file.matches(label) or lines[-1] else []  # or it may be a label
        if len(lines) == len(target.rows) > len(file.read()):
            file = MemoryTable(path, pa.table({label: lines}), dialect)
    elif file.is_sheet and not file.matches(label) and len(file.names) <= 2:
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
    return len(entries) == len(rows) and _is_label(firsts)


def _is_label(lines: pa.Array) -> bool:
    """Whether the first line is no title, since it is repeated, missing or a number."""
    first, repeated = lines[:1], lines.index(lines[0], 1).as_py() > 0
    return bool(repeated or cells.are_missing(first)[0] or cells.numbers(first, False)[0] >= -1)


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
    return next(source for source in sources if text in source.texts).where(text)
