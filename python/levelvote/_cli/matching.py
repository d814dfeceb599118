"""Which row of the table each entry in a file of labels belongs to."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from levelvote._cli import cells
from levelvote._cli.columns import ANSWERS, ID_NAME
from levelvote._cli.table import Table
from levelvote._cli.terminal import listed
from levelvote._typing import Bools

ROW_COLUMN = "levelvote_row"

_SAMPLE = 1000
_INDEXES = ("column1", "index", "Unnamed: 0", "__index_level_0__")  # as pandas titles them
_SHORT_FORMS = (
    (r"^0*(\d+?)([.,]0+)?$", r"\1"),
    (r"^(\d{4}-\d\d-\d\d)[ T]([\d:]{8}(\.\d*[1-9])?)\.?0*(Z|\+00:?00)?$", r"\1 \2"),
    (r" 00:00:00$", ""),
)

_REORDERED = "Put the table back in its order, or match the rows by a column of ids with --id."

Positions = NDArray[np.intp]


class Target(NamedTuple):
    """The table that is to be labeled, with its `rows`, its `features` and the column of --id."""

    table: Table
    rows: pa.Table
    features: Sequence[str]
    id: str | None


@dataclass(frozen=True)
class _Shared:
    """A column of the table, `theirs`, that the file has too, as `ours`. Both are text."""

    name: str
    ours: pa.Array
    theirs: pa.Array

    @cached_property
    def keys(self) -> tuple[pa.Array, pa.Array]:
        """Both sides without what a spreadsheet changes: 007 and 7.0 are 7, unless both occur.

        Likewise a time loses the zeros at its end.
        """
        ours, theirs = (pc.utf8_trim(side, " \t'") for side in (self.ours, self.theirs))
        if pc.is_in(ours, theirs).false_count:
            whole = [ours, theirs]
            for pattern, short in _SHORT_FORMS:
                whole = [pc.replace_substring_regex(side, pattern, short) for side in whole]
            if len(whole[1].unique()) == len(theirs.unique()):
                return whole[0], whole[1]
        return ours, theirs

    @cached_property
    def rows(self) -> Positions:
        """The first row with the value of each entry, or -1."""
        ours, theirs = self.keys
        found = pc.if_else(pc.equal(ours, ""), None, pc.index_in(ours, theirs))
        return np.asarray(found.fill_null(-1), dtype=np.intp)

    @cached_property
    def is_familiar(self) -> bool:
        """Whether most of the entries' values occur in the table."""
        return bool(np.mean(self.rows >= 0) >= 0.5)

    @cached_property
    def is_id(self) -> bool:
        """Whether the table's values are names, or else values that the file repeats."""
        words = cells.matching(self.theirs[:_SAMPLE], r"^\s*[\w#.:/|+-]+\s*$").all()
        dates = cells.matching(self.theirs[:_SAMPLE], cells.DATE).any()
        return bool(ID_NAME.search(self.name) or (words and not dates) or self.is_familiar)

    @cached_property
    def is_reordered(self) -> bool:
        """Whether most entries have a value of the table, but not that of the row beside them."""
        beside = np.arange(len(self.ours)).clip(max=len(self.theirs) - 1)
        return bool(np.mean(self.differs(beside) & (self.rows >= 0)) > 0.5)

    def differs(self, rows: Positions) -> Bools:
        """Which entries have another value than their row."""
        return np.asarray(pc.not_equal(self.keys[0], self.keys[1].take(rows)))


def match_rows(file: Table, entries: pa.Table, target: Target) -> Positions:
    """Match by the column of --id, by row numbers, by ids that both have, or else by position.

    `entries` holds the columns of the `file` but for its labels.
    """
    table, rows, features, id = target
    key = id and check_ids(table, rows, id)
    partners = _partners(file, entries, table, rows)
    shared = []
    for name, own in partners.items():
        if own == key or not _has_fractions(rows[own], table):
            shared.append(_Shared(own, _as_keys(entries[name]), _as_keys(rows[own])))
        elif own not in features:  # which are compared below, with room for rounding
            both = _Shared(own, _as_fractions(entries[name], file), _as_fractions(rows[own], table))
            shared += [both] * both.is_reordered
    if named := [column for column in shared if column.name == key]:
        return _join(file, table, named[0])
    if file.matches(ROW_COLUMN):
        found = _numbered(file, entries, table, len(rows))
        for column in shared:
            if column.name in features:
                _refuse_other_values(file, table, column, found, 0.25)  # a few may be corrected
    elif key:
        raise ValueError(f'{file.path} has no column "{key}". Add it, or leave out --id.')
    else:
        vouched = any(own in features for own in partners.values())
        found = _unnumbered(file, len(entries), table, len(rows), shared)
        for name in entries.column_names * (all(map(_counts_lines, shared)) and not vouched):
            if name in _INDEXES or ID_NAME.search(name):
                _refuse_shuffled(file, entries[name], name, table, rows)
    for name, own in partners.items():
        if own in features:
            _refuse_moved(file, entries[name], table, rows[own], own, found)
    return found


def check_ids(table: Table, rows: pa.Table, id: str) -> str:
    """The column that --id names, which must tell all rows apart."""
    name = table.column(id, "Correct --id.")
    ids = pc.utf8_trim_whitespace(cells.texts(rows[name]))
    repeated = np.asarray(pc.index_in(ids, ids)) != np.arange(len(ids))
    if (bad := repeated | np.asarray(pc.equal(ids, ""))).any():
        row = int(bad.argmax())
        fault = f'repeats the id "{ids[row]}"' if repeated[row] else "has no id"
        raise ValueError(
            f'{table.where(row)} {fault} in column "{name}". Give each row its own, or name '
            "another column with --id."
        )
    return name


def _partners(file: Table, entries: pa.Table, table: Table, rows: pa.Table) -> dict[str, str]:
    """The table's column for each of the file's: by its title, or by the ids that it holds."""
    flat = [name for name in table.names if not pa.types.is_nested(rows[name].type)]
    by_letters = {_letters(name): [name] for name in flat}
    headless = file.is_anonymous and file.is_sheet
    partners = {}
    for name in entries.column_names:
        found = [] if headless else table.matches(name) or by_letters.get(_letters(name), [])
        if (not found or name in _INDEXES) and not file.matches(ROW_COLUMN):
            ids = _as_keys(entries[name][:_SAMPLE])
            numbers = cells.numbers(ids, False)
            # Whole numbers under another title could match any column that counts.
            if _is_unique(ids) and (headless or np.isnan(numbers).any()):
                found = columns_holding(ids, rows) or found
        if found and found[0] in flat and not name.startswith(("levelvote_", *ANSWERS)):
            partners[name] = found[0]
    return partners


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name


def _as_keys(column: pa.ChunkedArray) -> pa.Array:
    """The cells as text. Whole numbers are written out, also if they are floats."""
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    return cells.texts(column)


def _as_fractions(column: pa.ChunkedArray, table: Table) -> pa.Array:
    """The cells as text, with one spelling for each number."""
    return cells.texts(
        pa.array(cells.numbers(column, table.dialect.decimal_comma), from_pandas=True)
    )


def _refuse_shuffled(
    file: Table, column: pa.ChunkedArray, name: str, table: Table, rows: pa.Table
) -> None:
    """Refuse to go by position beside numbers that the table has, or counts, in another order."""
    ids = _as_keys(column)
    if len(ids) != len(rows) or not _is_unique(ids):
        return
    others = {own: _as_keys(rows[own]) for own in columns_holding(ids, rows)}
    values = cells.numbers(ids, False)
    if np.all(np.diff(values) == 1):  # a new index, unless the table's own has the same keys
        indexes = (others[own] for own in _INDEXES if own in others)
        doubtful = any(_is_unique(it) and not pc.is_in(ids, it).false_count for it in indexes)
    else:
        doubtful = bool(others or np.all(np.diff(np.sort(values)) == 1))
    if doubtful and ids not in others.values():
        raise ValueError(
            f'The column "{name}" of {file.path} suggests another order than that of {table.path}. '
            "Give it the title of the table's column of ids, or delete it if the order is the same."
        )


def columns_holding(ids: pa.Array, rows: pa.Table) -> list[str]:
    """The columns in which most of the `ids` occur, the likeliest first."""
    flat = (field.name for field in rows.schema if not pa.types.is_nested(field.type))
    known = {name: pc.is_in(ids, _as_keys(rows[name])).true_count for name in flat}
    found = (name for name in known if 2 * known[name] >= len(ids))
    return sorted(found, key=lambda name: (-known[name], not ID_NAME.search(name)))


def _has_fractions(column: pa.ChunkedArray, table: Table) -> bool:
    """Whether the column has fractions, which a spreadsheet may round."""
    values = cells.numbers(column[:_SAMPLE], table.dialect.decimal_comma)
    return bool(np.any(values > np.floor(values)))


def _numbered(file: Table, entries: pa.Table, table: Table, n_rows: int) -> Positions:
    written = entries[file.column(ROW_COLUMN, "Keep one.")]
    numbers = cells.numbers(written, file.dialect.decimal_comma)
    valid = (numbers >= 1) & (numbers <= n_rows) & (numbers == np.floor(numbers))
    if not valid.all():
        entry = int(valid.argmin())
        raise ValueError(
            f'{file.where(entry)}: "{written[entry]}" is not a row of {table.path}. '
            f'In "{ROW_COLUMN}", give a number from 1 to {n_rows}.'
        )
    return numbers.astype(np.intp) - 1


def _unnumbered(
    file: Table, n_entries: int, table: Table, n_rows: int, shared: list[_Shared]
) -> Positions:
    in_order = np.arange(n_entries)
    shared = [column for column in shared if not _counts_lines(column)]
    if n_entries == n_rows and not any(column.differs(in_order).any() for column in shared):
        return in_order
    if keys := _keys(shared):
        found = _join(file, table, keys[0])
        for rival in keys[1:]:
            if rival.is_familiar and np.any((rival.rows >= 0) & (rival.rows != found)):
                raise ValueError(
                    f'The columns "{keys[0].name}" and "{rival.name}" of {file.path} point to '
                    f"different rows of {table.path}. Name the one to trust with --id."
                )
        return found
    if n_entries != n_rows:
        raise ValueError(
            f"{file.path} has {n_entries} labels for {n_rows} rows. Give a header and one label "
            "for each row (-1 for none), or add a column that tells the table's rows apart, or a "
            f'column "{ROW_COLUMN}" that counts them from 1.'
        )
    for column in shared:
        if column.is_familiar:
            _refuse_other_values(file, table, column, in_order, 0)
    return in_order


def _keys(shared: list[_Shared]) -> list[_Shared]:
    """The columns that tell the table's rows apart, the likeliest first."""
    keys = [column for column in shared if _is_unique(column.theirs) and column.is_id]
    parts = [column for column in shared if column.is_familiar]
    if len(parts) > 1 and not keys:  # such as an image's number with an object's
        sides = zip(*(part.keys for part in parts), strict=True)
        ours, theirs = (pc.binary_join_element_wise(*side, ", ") for side in sides)
        whole = _Shared(", ".join(part.name for part in parts), ours, theirs)
        return [whole] * _is_unique(theirs)
    return sorted(keys, key=lambda key: (not key.is_familiar, not ID_NAME.search(key.name)))


def _refuse_other_values(
    file: Table, table: Table, column: _Shared, rows: Positions, allowed: float
) -> None:
    """Refuse if more than the `allowed` share of the entries hold another row's value."""
    if (moved := column.differs(rows) & (column.rows >= 0)).mean() > allowed:
        entry = int(moved.argmax())
        raise ValueError(
            f'{file.where(entry)} has "{column.ours[entry]}" in column "{column.name}", but '
            f'{table.where(rows[entry])} has "{column.theirs[rows[entry]]}". {_REORDERED}'
        )


def _counts_lines(column: _Shared) -> bool:
    values = cells.numbers(column.ours[:_SAMPLE], False)
    counts = values[0] in (0, 1) and np.all(np.diff(values) == 1)
    return bool(counts) and column.name in _INDEXES


def _is_unique(ids: pa.Array) -> bool:
    filled = ids.filter(pc.not_equal(ids, ""))
    return len(ids) < 2 * len(filled) and len(filled.unique()) == len(filled)


def _join(file: Table, table: Table, key: _Shared) -> Positions:
    if len(unknown := np.flatnonzero(key.rows < 0)):
        names = listed((f'"{id}"' for id in key.ours.take(unknown[:_SAMPLE]).to_pylist()), 5)
        raise ValueError(
            f'{file.where(unknown[0])}: the column "{key.name}" of {table.path} has no {names}. '
            "Correct or delete such entries, or name another column of ids with --id."
        )
    return key.rows


def _refuse_moved(
    file: Table,
    copied: pa.ChunkedArray,
    table: Table,
    column: pa.ChunkedArray,
    name: str,
    rows: Positions,
) -> None:
    """A file that repeats the rows' measurements shows whether the table was sorted since."""
    values = cells.numbers(column, table.dialect.decimal_comma)
    if not (finite := values[np.isfinite(values)]).size:
        return
    copies = cells.numbers(copied, file.dialect.decimal_comma)
    rounding = 0.05 * finite.std() + 1e-6 * np.abs(copies)  # spreadsheets save what they show
    if (moved := np.abs(copies - values[rows]) > rounding).any():
        entry = int(moved.argmax())
        raise ValueError(
            f'{file.where(entry)} has {copies[entry]:g} in column "{name}", but '
            f"{table.where(rows[entry])} has {values[rows[entry]]:g}. {_REORDERED}"
        )
