"""Columns of labels that can be read, but that are surely not what the user meant."""

import math
import warnings
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLANK_WORDS = frozenset("na n/a n.a. nan null none nil <na> #n/a #na nat missing ? . - --".split())
_PLACEHOLDERS = BLANK_WORDS | {
    *"unknown unlabeled unlabelled unassigned unannotated unclassified undefined".split(),
    *"unset unk tbd todo blank empty (blank) (none) ?? ??? -1.0 -99 -999 -9999".split(),
    *("no label", "not labeled", "not labelled", "not assigned", "not available", ""),
}
_NEARLY_ALL = 0.8
_MANY_CLASSES = 200  # up to here, a table of one row for each class is as likely as a table of ids
_MANY_FRACTIONS = 50
_STRAY_SHARE = 0.02  # of the values: the tails of a measurement have gaps, and values seen once


def refuse_placeholders(
    names: NDArray[Any], counts: NDArray[np.intp], n_rows: int, background: object
) -> None:
    """Refuse a word for "no label" on most rows, unless it names the `background`."""
    common = np.flatnonzero(counts >= n_rows / 100)
    words = {
        name: counts[code]
        for code, name in zip(common, names[common].tolist(), strict=True)
        if name != background and _as_word(name) in _PLACEHOLDERS
    }
    if 2 * (count := sum(words.values())) > n_rows:
        word = max(words, key=words.__getitem__)
        raise ValueError(
            f"y says {' or '.join(map(repr, words))} on {count:,} of {n_rows:,} rows, which would "
            f"make it a class. Pass unlabeled={word!r} if it marks the unlabeled rows, or "
            "unlabeled=None if it is a class."
        )


def refuse_measurements(
    names: NDArray[Any], counts: NDArray[np.intp], n_rows: int, *, for_new_rows: bool = True
) -> None:
    """Refuse a column of ids or measurements, each value of which would be a class.

    A small table of one row for each class makes sense only as a model `for_new_rows`.
    """
    n_labeled = int(counts.sum())
    if len(names) <= _MANY_FRACTIONS or n_labeled < _NEARLY_ALL * n_rows:
        return
    found = f"y has {len(names):,} different labels on {n_labeled:,} of {n_rows:,} rows"
    if _is_measurement(names, counts):
        raise ValueError(
            f"{found}, all numbers, so it looks like a measurement. Pass the column of classes. "
            "If these are classes, number them 0, 1, 2 and so on, or give them names."
        )
    if len(names) > max(_MANY_CLASSES * for_new_rows, _NEARLY_ALL * n_labeled):
        raise ValueError(
            f"{found}, so it looks like an id. Pass the column of classes. If these are classes, "
            "fit them together with the unlabeled rows."
        )


def misspelt_classes(names: NDArray[Any], counts: NDArray[np.intp]) -> list[tuple[str, str]]:
    """Pairs of a class with one label, and a class with more that is one character from it."""
    if names.dtype.kind not in "UO" or counts.min(initial=2) > 1:
        return []
    common = defaultdict(list)
    for name in names[counts > 1].tolist():
        for shorter in _less_one_character(name):
            common[shorter].append(name)
    rare = {name: sorted(_less_one_character(name) & common.keys()) for name in names[counts == 1]}
    return [(str(name), common[shared[0]][0]) for name, shared in rare.items() if shared]


def warn_of_misspellings(names: NDArray[Any], counts: NDArray[np.intp]) -> None:
    """Point out the `misspelt_classes`. They stay classes, as they may be meant."""
    for rare, common in misspelt_classes(names, counts)[:5]:
        message = f"The class {rare!r} has one label, and looks like a misspelling of {common!r}."
        warnings.warn(message, stacklevel=2)


def _as_word(name: object) -> str:
    return str(int(name) if isinstance(name, float) else name).strip().casefold()


def _is_measurement(names: NDArray[Any], counts: NDArray[np.intp]) -> bool:
    words = (word.replace(",", ".") for word in map(str, names.tolist()))
    try:
        values = [float(word) for word in words if word.strip().casefold() not in _PLACEHOLDERS]
    except ValueError:
        return False
    if not all(map(math.isfinite, values)):
        return False
    if not all(value.is_integer() for value in values):
        return True
    gaps = max(values) - min(values) + 1 - len(values)
    strays = min(gaps, int(np.count_nonzero(counts == 1)))
    return len(values) > _MANY_CLASSES and strays > _STRAY_SHARE * len(values)


def _less_one_character(name: str) -> set[str]:
    """Names that differ in a digit or a lone letter are a series, as CD4 and CD8 are."""
    name = f" {name.casefold()} "
    return {name} | {
        name[:at] + name[at + 1 :]
        for at in range(1, len(name) - 1)
        if len(name) > 5 and not name[at].isdigit() and not _is_lone_letter(name[at - 1 : at + 2])
    }


def _is_lone_letter(around: str) -> bool:
    return around[1].isalpha() and not around[0].isalnum() and not around[2].isalnum()
