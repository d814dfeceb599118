"""Choosing the columns that describe the rows, and the kind of each."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa

from levelvote._cli import cells
from levelvote._cli.options import Columns
from levelvote._cli.table import Table
from levelvote._cli.terminal import listed

ANSWERS = ("prediction", "confidence", "cluster", "reason")
ACCEPTED = "accepted"
NUMBER, CATEGORY, BOOLEAN, VECTOR = ("number", "category", "boolean", "vector")

ID_NAME = re.compile(r"(^|[\W_])(?i:id|uid|uuid)$|[a-z]I[dD]$|^(?i:id)[\W_]|^__index_level_")
_CODE_NAME = re.compile(
    r"index|idx|row|line|key|nr|no\.?|#|unnamed: 0|.*code|zip|batch|sample|subject|patient|frame"
    r"|slice|(parent|metadata)_.*|(.*_)?(row|event|cell|sample|subject|patient|user|object|image"
    r"|frame|track|group)[\W_]?(id|index|no\.?|number|#)",
    re.IGNORECASE,
)
_CLASS_NAME = re.compile(
    r"label|class|classification|target|truth|levelvote_.*"
    r"|(.*[\W_])?(clusters?|leiden|louvain|snn_res)([\W_]+(r|res)?[\W_]*[\d.]+)?",
    re.IGNORECASE,
)
_NOTE_NAME = re.compile(r"(note|remark|comment)s?", re.IGNORECASE)
_SERIAL_NAME = re.compile(r"(id|key|number|[\W_](no|nr)\.?|#)$", re.IGNORECASE)
_TIME_NAME = re.compile(r"(^|[\W_])(date|datetime|timestamp)$|^(gps[\W_]?)?time$", re.IGNORECASE)
_JUDGED_ROWS = 2000
_BY_CHANCE = 20  # fewer measurements may well all differ, and all rise in a sorted table
_MAX_GRADES = 20  # the values of a scale such as 0, 1, 2, 3+
_SENTENCE = r"(\S+\s+){7}\S"


def choose_features(
    table: Table, rows: pa.Table, wishes: Columns, roles: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """The kind of each feature, and why each other column is none, as `rows` show it.

    `roles` says what other use some columns have.
    """
    ignored = table.named(wishes.ignore, "--ignore")
    left_out: dict[str, str] = {}
    if wishes.features or wishes.text or wishes.vectors:
        named = [name for name in table.named(wishes.features, "--features") if name not in ignored]
        for name in named:
            if roles.get(name) in ("labels", "text", "batch"):
                raise ValueError(f'"{name}" holds the {roles[name]}. Take it out of --features.')
        kinds = {name: _kind(_sample(rows[name])) for name in named}
        if wishes.text or wishes.vectors:
            return kinds, left_out
    else:
        roles = dict.fromkeys(_earlier_answers(table.names), "earlier result") | dict(roles)
        kinds = {}
        for name, title in zip(table.names, table.titles, strict=True):
            if name in ignored or roles.get(name) == "labels":
                continue
            kind = _kind(some := _sample(rows[name]))
            plain_array = table.is_anonymous and not table.is_sheet
            if why := roles.get(name) or (
                not plain_array and _objection(title, rows.select([name]), some, kind)
            ):
                left_out[name] = why
            else:
                kinds[name] = kind
    if not kinds:
        raise ValueError(
            f"{table.path} has no column to classify by: {listed(explained(left_out)) or 'none'}. "
            f"Name such columns with --features, or a column of text with --text.{table.advice}"
        )
    if table.is_sheet and table.dialect.header_line is None and not wishes.features:
        _refuse_numbers_as_header(table, kinds, roles)
    return kinds, left_out


def explained(reasons: Mapping[str, str]) -> list[str]:
    """Each column with what is said of it."""
    return [f"{name} ({why})" for name, why in reasons.items()]


def _earlier_answers(names: Collection[str]) -> set[str]:
    suffixes = [name.removeprefix(ANSWERS[0]) for name in names if name.startswith(ANSWERS[0])]
    whole = [end for end in suffixes if all(answer + end in names for answer in ANSWERS)]
    return {answer + end for end in whole for answer in (*ANSWERS, ACCEPTED)}


def _kind(some: pa.Array) -> str:
    """A column that is mostly numbers is one of numbers, and its other cells are errors."""
    if pa.types.is_nested(some.type):
        return VECTOR
    if not cells.is_text(some):
        return BOOLEAN if pa.types.is_boolean(some.type) else NUMBER
    words = some.filter(np.isnan(cells.numbers(some, decimal_comma=False)))
    if not len(words):
        return NUMBER
    if not cells.booleans(some).null_count:
        return BOOLEAN
    distinct = some.unique()
    graded = len(distinct) <= _MAX_GRADES and len(words) > 2 * len(words.unique())
    if graded and not cells.matching(distinct, r"\d[.,]\d").any():
        return CATEGORY
    # Distinct values count too, for a column that mostly says "not detected".
    numeric = any(cells.look_like_numbers(texts).mean() >= 0.5 for texts in (some, distinct))
    return NUMBER if numeric else CATEGORY


def _objection(title: str, alone: pa.Table, some: pa.Array, kind: str) -> str | None:
    """Why a column is no feature, if it is none. `alone` is a table of that column."""
    column = alone[0]
    if kind == VECTOR:
        return None if len(some) and cells.vector_width(some) else "not numbers"
    if ID_NAME.search(title):
        return "id"
    if (
        _TIME_NAME.search(title)
        or pa.types.is_temporal(some.type)
        or cells.period_of(alone.field(0))
    ):
        return "time"
    if not len(some):
        return "empty"
    if kind != NUMBER and _NOTE_NAME.fullmatch(title):
        return "text"
    if kind != NUMBER:
        return "classes" if _CLASS_NAME.fullmatch(title) else _objection_to_words(column, some)
    if not cells.is_text(some) and not cells.is_numeric(some):
        return "not numbers"
    padded = cells.is_text(some) and cells.matching(some, r"^\s*0\d").any()
    if padded and cells.matching(some, r"^\s*\d+\s*$").all():
        return "id"
    values = cells.numbers(some, decimal_comma=False)
    if np.isnan(values).all() or np.any(values > np.floor(values)):
        return None
    if _CODE_NAME.fullmatch(title) or _CLASS_NAME.fullmatch(title):
        return "code"
    return "id" if _counts_rows(title, cells.numbers(column, decimal_comma=False)) else None


def _objection_to_words(column: pa.ChunkedArray, some: pa.Array) -> str | None:
    """Words are categories only if they repeat."""
    some = cells.texts(some)
    if cells.matching(some, cells.DATE).mean() > 0.5:
        return "time"
    if 2 * len(some.unique()) > len(some):
        filled = (whole := cells.texts(column)).filter(~cells.are_missing(whole))
        if 2 * len(filled.unique()) > len(filled):
            return "text" if cells.matching(some, r"\S\s+\S").any() else "id"
    return "text" if cells.matching(some, _SENTENCE).mean() > 0.5 else None


def _sample(column: pa.ChunkedArray) -> pa.Array:
    """Some cells that are not missing, from all over the column."""
    if pa.types.is_nested((head := cells.plain(column[:_JUDGED_ROWS])).type):
        return head
    step = len(column) // _JUDGED_ROWS + 1
    chunks = map(cells.plain, column.chunks)
    some = pa.concat_arrays([chunk.take(np.arange(0, len(chunk), step)) for chunk in chunks])
    if step > 1 and cells.are_missing(some).mean() > 0.9:
        some = cells.plain(column)
    return some.filter(~cells.are_missing(some))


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


def _refuse_numbers_as_header(
    table: Table, kinds: Mapping[str, str], roles: Mapping[str, str]
) -> None:
    titles = [table.titles[table.names.index(name)] for name in kinds if kinds[name] == NUMBER]
    if len(titles) > 4 and titles == list(map(str, range(len(titles)))):  # as pandas names them
        return
    if (
        titles
        and "labels" not in roles.values()
        and cells.look_like_numbers(pa.array(titles)).all()
    ):
        line = table.places([-1])[0]
        raise ValueError(
            f"{table.where(-1)} holds numbers ({listed(titles, 3)}) where names should be. "
            f"Pass --header-line 0 if there is no header, or --header-line {line} if this is it."
        )
