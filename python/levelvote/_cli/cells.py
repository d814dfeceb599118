"""From cells to numbers. A spelling that could mean two numbers means none."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from levelvote._typing import Bools, Floats, Rows

MISSING_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "null", "?")

_SPACE = r"[ '’]"  # noqa: RUF001
_DIGITS = rf"\d[\d.,]*({_SPACE}\d{{3}}[\d.,]*)*"
# Numbers with signs, currencies, separators or units that we do not read.
_DRESSED = (
    rf"^([-+(<>~\p{{Sc}}] ?)*[.,]?{_DIGITS}([eE][-+]?\d+)?( ?[-)%\p{{Sc}}]| [a-zA-Zµμ°/]{{1,5}})?$"
)
# Codes look like whole numbers with a prefix or a suffix, but seldom like fractions.
_FRACTION = r"""^(['=]"?|[A-Z]{3} )?-?\d+[.,]\d+("|[a-zA-Zµμ°/]{1,5})?$"""
DATE = (
    r"^\s*(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?:\d\d|(19|20)\d\d-[01]\d)($|[ T:])"
    r"|^\s*(\d\d?[ -]\pL{3,9}\.?[ -](\d\d)?|\pL{3,9}\.? \d\d?, \d\d)\d\d($| \d)"
)


def is_text(cells: pa.Array) -> bool:
    """Whether the cells are strings."""
    return cells.type in (pa.string(), pa.large_string(), pa.string_view())


def is_numeric(cells: pa.Array) -> bool:
    """Whether the cells are of a type of number."""
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(is_kind(cells.type) for is_kind in kinds)


def plain(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The cells with categories spelled out, and one type for all text."""
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if pa.types.is_dictionary(cells.type):
        cells = plain(cells.dictionary).take(cells.indices)
    if isinstance(cells, pa.ExtensionArray) and pa.types.is_nested(cells.storage.type):
        return cells.storage
    if cells.type == pa.binary_view():
        return cells.cast(pa.binary())
    if pa.types.is_float16(cells.type):
        return cells.cast(pa.float32())
    if not is_text(cells):
        return cells
    # A copy, because older Arrows corrupt a slice of strings in `if_else`.
    return pa.concat_arrays([cells.cast(pa.string())]) if cells.offset else cells.cast(pa.string())


def texts(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The cells as a text file would hold them."""
    cells = plain(cells)
    try:
        cells = cells.cast(pa.string())
    except pa.ArrowException:  # lists, and bytes that are no text
        cells = pa.array(map(_written, cells.to_pylist()), pa.string())
    return cells.fill_null("")


def period_of(field: pa.Field) -> str | None:
    """The frequency of a column of pandas' periods, which Arrow holds as integers."""
    notes = field.metadata or {}
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(notes[b"ARROW:extension:metadata"])["freq"])
    return getattr(field.type, "freq", None)


def spelled_out(column: pa.Array, field: pa.Field) -> pa.Array:
    """The column, with periods as text such as "2024-01"."""
    if (frequency := period_of(field)) is None:
        return column
    import pandas as pd

    ordinals = getattr(column, "storage", column)
    periods = pd.PeriodIndex.from_ordinals(ordinals.fill_null(0).to_numpy(), freq=frequency)
    return pc.if_else(ordinals.is_valid(), pa.array(list(map(str, periods))), None)


def numbers(cells: pa.Array | pa.ChunkedArray, decimal_comma: bool | None) -> Floats:
    """The number in each cell, or NaN."""
    if isinstance(cells, pa.ChunkedArray):
        return np.concatenate([[], *(numbers(chunk, decimal_comma) for chunk in cells.chunks)])
    cells = plain(cells)
    if is_text(cells):
        cells = _swap_marks(cells) if decimal_comma else cells
        filled = cells
        if pc.min(pc.binary_length(cells)).as_py() in (0, 1, 2):
            filled = pc.if_else(pc.is_in(cells, pa.array(["", "NA"])), None, cells)
        try:
            filled[:100].cast(pa.float64())  # because a cast that fails is slow
            cells = filled.cast(pa.float64())
        except pa.ArrowInvalid:
            cells = _spelled_numbers(cells)
    elif not is_numeric(cells) and not pa.types.is_boolean(cells.type):
        return np.full(len(cells), np.nan)
    return np.asarray(cells.cast(pa.float64(), safe=False), dtype=np.float64)


def booleans(cells: pa.Array) -> pa.Array:
    """True or false for each cell that says so, or else null."""
    if not is_text(cells):
        return cells.cast(pa.bool_())
    words = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    return pc.index_in(words, pa.array(["false", "true"])).cast(pa.bool_())


def categories(cells: pa.ChunkedArray, levels: Any = ()) -> pa.Array:
    """The cells as tidy text, or null where they are missing.

    A model's `levels` come first: one fitted in Python may know "NA" as a word, or 1.0 as "1".
    """
    encoded = texts(cells).dictionary_encode()
    words = pc.utf8_normalize(pc.utf8_trim_whitespace(encoded.dictionary), "NFC")
    tidy, known = pc.if_else(are_missing(words), None, words), pa.array(levels, pa.string())
    for spelling in (pc.replace_substring_regex(words, r"^(-?\d+)[.,]0+$", r"\1"), words):
        tidy = pc.if_else(pc.is_in(spelling, known), spelling, tidy)
    return tidy.take(encoded.indices).dictionary_encode()


def vector_width(cells: pa.Array) -> int:
    """The usual length of lists of numbers, or 0. Whole numbers of uneven length are no vectors."""
    if getattr(cells.type, "value_type", None) is None or not is_numeric(cells.values):
        return 0
    counts = np.bincount(pc.list_value_length(cells).drop_null(), minlength=1)
    needed = counts.sum() * (0.9 if pa.types.is_floating(cells.values.type) else 1)
    return int(counts.argmax()) if counts[2:].max(initial=0) >= needed else 0


def vectors(cells: pa.ChunkedArray) -> Rows:
    """The lists as rows of numbers. One of another length than most is all NaN."""
    lists = plain(cells)
    if not (width := vector_width(lists)):
        return np.full((len(lists), 1), np.nan)
    whole = np.asarray(pc.equal(pc.list_value_length(lists), width).fill_null(False))
    single = lists.values.type in (pa.float16(), pa.float32())
    values = np.full((len(lists), width), np.nan, np.float32 if single else np.float64)
    values[whole] = np.asarray(lists.filter(whole).flatten()).reshape(-1, width)
    return values


def look_like_numbers(cells: pa.Array) -> Bools:
    """Which texts a person would take for a number, whether or not `numbers` reads them."""
    cells = _tidied(pc.utf8_normalize(cells, "NFKC"))
    return (matching(cells, _DRESSED) | matching(cells, _FRACTION)) & ~matching(cells, DATE)


def are_missing(cells: pa.Array) -> Bools:
    """Which cells are null, blank, or a word for a missing value."""
    if not is_text(cells):
        return np.asarray(cells.is_null(nan_is_null=True))
    words = pc.utf8_lower(pc.utf8_trim_whitespace(cells.fill_null("")))
    return np.asarray(pc.is_in(words, pa.array(["", *MISSING_WORDS])))


def matching(cells: pa.Array, pattern: str) -> Bools:
    """Which texts hold the regular expression."""
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def _written(cell: object) -> str:
    return "" if cell is None else cell.hex() if isinstance(cell, bytes) else str(cell)


def _swap_marks(cells: pa.Array) -> pa.Array:
    for old, new in ((".", "\0"), (",", "."), ("\0", ",")):
        cells = pc.replace_substring(cells, old, new)
    return cells


def _tidied(cells: pa.Array) -> pa.Array:
    # Not Unicode's compatibility form, which would read "10²" as 102.
    cells = pc.replace_substring_regex(pc.utf8_trim_whitespace(cells), r"\p{Zs}", " ")
    return pc.replace_substring(cells, "\N{MINUS SIGN}", "-")


def _spelled_numbers(cells: pa.Array) -> pa.Array:
    """The slow way, for a column in which some cell is not a bare number."""
    cells = pc.utf8_trim_whitespace(cells)
    bare = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
    readable = matching(cells, bare)
    if not readable.all():
        # "1,234" may be a fraction, but "1,234.5" and "1,234,567" cannot.
        grouped = rf"^[-+]?\d{{1,3}}((,\d{{3}})+\.\d+|(,\d{{3}}){{2,}}|({_SPACE}\d{{3}})+(\.\d+)?)$"
        cells = _tidied(cells)
        readable = matching(cells, f"{bare}|{grouped}")
        cells = pc.replace_substring_regex(cells, f",|{_SPACE}", "")
    return pc.if_else(readable, cells, None)
