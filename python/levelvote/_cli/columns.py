"""Choosing the columns that measure something."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from levelvote._cli import cells
from levelvote._cli.options import Columns
from levelvote._cli.table import Table
from levelvote._cli.terminal import listed

ANSWERS = ("prediction", "confidence", "cluster", "reason")

ID_NAME = re.compile(r"(^|[\W_])(?i:id|uid|uuid)$|[a-z]I[dD]$|^(?i:id)[\W_]|^__index_level_")
_CODE_NAME = re.compile(
    r"index|idx|row|line|key|nr|no\.?|#|unnamed: 0|.*code|zip|batch|sample|subject|patient"
    r"|(row|event|cell|sample|subject|patient|user|object)[\W_]?(id|no\.?|number|#)"
    r"|label|class|classification|target|truth|cluster",
    re.IGNORECASE,
)
_SERIAL_NAME = re.compile(r"(id|key|number|[\W_](no|nr)\.?|#)$", re.IGNORECASE)
_TIME_NAME = re.compile(r"(^|[\W_])(date|datetime|timestamp)$|^(gps[\W_]?)?time$", re.IGNORECASE)
_JUDGED_ROWS = 2000
_BY_CHANCE = 20  # fewer measurements may well all differ, and all rise in a sorted table


def choose_features(
    table: Table, rows: pa.Table, wishes: Columns, label: str | None, id: str | None = None
) -> tuple[list[str], dict[str, str]]:
    """The feature columns, and why each of the others is none, as `rows` show it."""
    ignored = table.named(wishes.ignore, "--ignore")
    left_out = {} if id is None else {table.column(id, "Correct --id."): "id"}
    if wishes.features:
        chosen = [
            name for name in table.named(wishes.features, "--features") if name not in ignored
        ]
        if label in chosen:
            raise ValueError(f'"{label}" holds the labels. Take it out of --features.')
    else:
        candidates = [name for name in table.names if name != label and name not in ignored]
        if table.is_sheet or not table.is_anonymous:
            earlier = _earlier_answers(table.names)
            titles = dict(zip(table.names, table.titles, strict=True))
            for name in candidates:
                why = "earlier result" if name in earlier else _objection(titles[name], rows[name])
                if cells.period_of(rows.field(name)):
                    why = "time"
                if why and name not in left_out:
                    left_out[name] = why
        chosen = [name for name in candidates if name not in left_out]
    if not chosen:
        raise ValueError(
            f"{table.path} has no column of measurements: {listed(explained(left_out)) or 'none'}. "
            f"Name the columns with --features.{table.advice}"
        )
    if table.is_sheet and table.dialect.header_line is None and not label and not wishes.features:
        _refuse_numbers_as_header(table, chosen)
    return chosen, left_out


def explained(left_out: dict[str, str]) -> list[str]:
    """Each column with its reason."""
    return [f"{name} ({why})" for name, why in left_out.items()]


def _earlier_answers(names: Collection[str]) -> set[str]:
    suffixes = [name.removeprefix(ANSWERS[0]) for name in names if name.startswith(ANSWERS[0])]
    groups = [{answer + suffix for answer in ANSWERS} for suffix in suffixes]
    return {name for group in groups if group <= set(names) for name in group}


def _objection(name: str, column: pa.ChunkedArray) -> str | None:
    """Why a column is no feature. One that is mostly numbers is one, and its other cells errors."""
    if ID_NAME.search(name):
        return "id"
    if _TIME_NAME.search(name):
        return "time"
    column = cells.plain(column)
    if not cells.is_text(column) and not cells.is_numeric(column):
        return "not numbers"
    if not len(some := _sample(column)):
        return "empty"
    values = cells.numbers(some, decimal_comma=False)
    if cells.is_text(column):
        if np.isnan(values).any() and not _mostly_numbers(some):
            return "text"
        if cells.matching(some, r"^\s*\d+\s*$").all() and cells.matching(some, r"^\s*0\d").any():
            return "id"
    if np.isnan(values).all():
        return None if cells.is_text(column) else "empty"
    if np.any(values > np.floor(values)):
        return None
    if _CODE_NAME.fullmatch(name):
        return "code"
    return "id" if _counts_rows(name, cells.numbers(column, decimal_comma=False)) else None


def _sample(column: pa.Array) -> pa.Array:
    """Some cells that are not missing, from all over the column."""

    def spread(part: pa.Array) -> pa.Array:
        return part.take(np.arange(0, len(part), len(part) // _JUDGED_ROWS + 1))

    some = spread(column)
    if cells.are_missing(some).mean() > 0.5:
        some = spread(column.filter(~cells.are_missing(column)))
    return some.filter(~cells.are_missing(some))


def _mostly_numbers(texts: pa.Array) -> bool:
    # Distinct values count too, for a column that mostly says "not detected".
    return any(cells.look_like_numbers(some).mean() >= 0.5 for some in (texts, texts.unique()))


def _counts_rows(name: str, values: np.ndarray) -> bool:
    """Whether whole numbers are very long, or all differ and are in a row, in order or named so."""
    values = values[np.isfinite(values)]
    if len(values) < 3:
        return False
    if values.min() >= 1e12:  # beyond 2^53, different ids may read as one number
        return True
    steps, gaps = np.diff(values), np.diff(np.sort(values))
    telling = np.all(steps > 0) or np.all(steps < 0) or (_SERIAL_NAME.search(name) and gaps.all())
    return bool(np.all(gaps == 1) or (telling and len(values) >= _BY_CHANCE))


def _refuse_numbers_as_header(table: Table, chosen: Sequence[str]) -> None:
    titles = [table.titles[table.names.index(name)] for name in chosen]
    if cells.look_like_numbers(pa.array(titles)).all():
        line = table.places([-1])[0]
        raise ValueError(
            f"{table.path}, line {line} holds numbers ({listed(titles, 3)}) where names should be. "
            f"Pass --header-line 0 if there is no header, or --header-line {line} if this is it."
        )
