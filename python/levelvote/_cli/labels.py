"""Gathering the labels from the table's own column and from files of labels."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from levelvote._cli import cells
from levelvote._cli.features import Features
from levelvote._cli.files import open_table
from levelvote._cli.options import Job, Labelling
from levelvote._cli.spelling import Spelling
from levelvote._cli.table import Table
from levelvote._typing import Bools, Floats

ROW_COLUMN = "levelvote_row"
LABEL_COLUMN = "label"

_MANY_CLASSES = 50


@dataclass(frozen=True)
class Labels:
    """Each row's class or None, and the rows that a file of labels left blank."""

    classes: NDArray[np.object_]
    passed_over: Bools
    spelling: Spelling


class _Source(NamedTuple):
    """Entry i of `table` gives the label `texts[codes[i]]` to row `rows[i]` of the main table."""

    table: Table
    rows: NDArray[np.intp]
    texts: list[str]
    codes: NDArray[Any]
    is_batch: bool = False


def label_column(table: Table, rules: Labelling) -> str | None:
    """The table's own column of labels. Files of labels make it optional."""
    if rules.label is not None and not rules.labels:
        return table.column(rules.label, "Name the column of labels with --label.")
    name = rules.label or LABEL_COLUMN
    return table.column(name, "Choose one with --label.") if table.matches(name) else None


def gather_labels(features: Features, rows: pa.Table, X: Floats, job: Job) -> Labels:
    """The labels of all `rows`. A later file overrules an earlier one, and the table."""
    rules, sources = job.labelling, []
    if column := label_column(features.table, rules):
        sources.append(_source(features.table, rows, column, np.arange(len(X))))
    dialect = replace(job.dialect, separator=None, header_line=None)
    for path in rules.labels or ():
        file = open_table(path, dialect)
        sources.append(_read_file(file, rules.label or LABEL_COLUMN, features, X))
    counts: Counter[str] = Counter()
    for source in sources:
        counts.update(dict(zip(source.texts, np.bincount(source.codes).tolist(), strict=True)))
    spelling = Spelling(counts, rules, lambda text: _where(sources, text))
    classes, asked = np.full(len(X), None, dtype=object), np.zeros(len(X), dtype=bool)
    for source in sources:
        names = np.array([spelling.class_of(text) for text in source.texts], dtype=object)
        given = np.array([name is not None for name in names])[source.codes]
        classes[source.rows[given]] = names[source.codes[given]]
        asked[source.rows[~given]] |= source.is_batch
        n_classes = len(set(names) - {None})
        if n_classes > max(_MANY_CLASSES, 0.9 * len(X)):
            raise ValueError(
                f"{source.table.path} gives {n_classes} different labels to {len(X)} rows, so they "
                "are ids or measurements. Name the column of classes with --label."
            )
    if all(name is not None for name in classes):
        usual = counts.most_common(1)[0][0]
        spelling.notes.append(f'Every row has a label. If "{usual}" means none, see --unlabeled.')
    return Labels(classes, asked, spelling)


def _source(table: Table, entries: pa.Table, column: str, rows: NDArray[np.intp]) -> _Source:
    try:
        texts = cells.plain(entries[column].combine_chunks()).cast(pa.string())
    except pa.ArrowException as error:
        raise ValueError(
            f'{table.path}: column "{column}" holds {entries[column].type}, not labels. Name a '
            "column of words or whole numbers with --label."
        ) from error
    encoded = texts.fill_null("").dictionary_encode()
    return _Source(table, rows, encoded.dictionary.to_pylist(), encoded.indices.to_numpy())


def _read_file(file: Table, label: str, features: Features, X: Floats) -> _Source:
    entries = file.read()
    column = file.names[0] if len(file.names) == 1 else file.column(label, "Pass --label.")
    if not file.matches(ROW_COLUMN):
        if len(entries) != len(X):
            raise ValueError(
                f"{file.path} has {len(entries)} labels for {len(X)} rows. Give one for each row "
                f'(-1 for none), or add a column "{ROW_COLUMN}" that counts rows from 1.'
            )
        source = _source(file, entries, column, np.arange(len(X)))
    else:
        written = entries[file.column(ROW_COLUMN, "Keep one.")].combine_chunks()
        numbers = cells.numbers(written, file.dialect.decimal_comma)
        valid = (numbers >= 1) & (numbers <= len(X)) & (numbers == np.floor(numbers))
        if not valid.all():
            entry = int(valid.argmin())
            raise ValueError(
                f'{file.where(entry)}: "{written[entry]}" is not a row of {features.table.path}. '
                f'In "{ROW_COLUMN}", give a number from 1 to {len(X)}.'
            )
        source = _source(file, entries, column, numbers.astype(np.intp) - 1)._replace(is_batch=True)
    _refuse_moved_rows(source, entries, features, X)
    return source


def _refuse_moved_rows(source: _Source, entries: pa.Table, features: Features, X: Floats) -> None:
    """A file that repeats the rows' measurements shows whether the table was sorted since."""
    file = source.table
    for name, column in zip(features.names, X.T, strict=True):
        if name in file.names and len(file.names) > 1:
            copies = cells.numbers(entries[name].combine_chunks(), file.dialect.decimal_comma)
            rounding = 0.05 * column[np.isfinite(column)].std()  # spreadsheets save what they show
            moved = np.abs(copies - column[source.rows]) > rounding + 1e-6 * np.abs(copies)
            if moved.any():
                entry = int(moved.argmax())
                raise ValueError(
                    f'{file.where(entry)} has {copies[entry]:g} in column "{name}", but '
                    f"{features.table.where(source.rows[entry])} has {column[source.rows[entry]]:g}"
                    ". Use the table as it was when these rows were suggested."
                )


def _where(sources: list[_Source], text: str) -> str:
    source = next(source for source in sources if text in source.texts)
    return source.table.where(int(np.argmax(source.codes == source.texts.index(text))))
