"""From labels as people type them to classes."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from levelvote._cli.cells import MISSING_WORDS
from levelvote._cli.options import Labelling
from levelvote._cli.table import folded
from levelvote._cli.terminal import counted, listed
from levelvote._formulas import unguarded

_NO_LABEL = ("-1", "unlabeled", "unlabelled", *MISSING_WORDS)
_FAILED_FORMULA = re.compile(r"#(VALUE!|REF!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)")
_SHORT = 2  # letters, alleles and the like may differ in nothing but case


class Spelling:
    """The class of each text in `counts`, or None. `notes` tell what was merged or dropped.

    The `known` classes, such as those of a model, keep their spelling and their type.
    """

    def __init__(
        self,
        counts: Mapping[str, int],
        rules: Labelling,
        where: Callable[[str], str],
        known: Sequence[Any] = (),
    ) -> None:
        self._exact = rules.exact_labels
        self.notes: list[str] = []
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for text, count in counts.items():
            spellings[self._key(text)][text] += count
        markers = {self._key(text) for text in rules.unlabeled or ()}
        if not markers:
            markers = {key for key in spellings if key.casefold() in _NO_LABEL}
        if rules.background is not None:
            markers.discard(self._key(rules.background))
        if (
            not (rules.unlabeled or known)
            and "-1" in markers
            and set(spellings) - {""} == {"-1", "1"}
        ):
            raise ValueError(
                f"{where(next(iter(spellings['-1'])))}: the labels are only -1 and 1. Pass "
                '--unlabeled=-1 if -1 marks unlabeled rows, or --unlabeled "" if it is a class.'
            )
        names, fixed = {}, {self._key(str(name)): name for name in known}
        self._known = {str(name): name for name in known}
        for key, texts in sorted(spellings.items()):
            if key in fixed:
                continue
            if key in markers and key:
                rows = counted(texts.total(), "row")
                self.notes.append(f'Took "{min(texts)}" for no label in {rows} (see --unlabeled).')
            elif key:
                names[key] = self._usual(texts, where)
        whole = all(re.fullmatch(r"0|-?[1-9]\d{0,14}", name, re.ASCII) for name in names.values())
        whole = whole and not any(isinstance(name, str) for name in known)
        self._classes = fixed | {key: int(name) if whole else name for key, name in names.items()}

    def class_of(self, text: str) -> int | str | None:
        """The class that a text stands for, if any."""
        return self._known.get(text, self._classes.get(self._key(text)))

    def known_class(self, text: str, option: str) -> int | str:
        """The class that an option names."""
        if (name := self.class_of(text)) is None:
            raise ValueError(
                f'{option} names "{text}", but no row has that label. Label some, or choose from: '
                f"{listed(self._classes.values()) or 'none yet'}."
            )
        return name

    def _key(self, text: str) -> str:
        return self._tidy(text) if self._exact else folded(self._tidy(text))

    def _tidy(self, text: str) -> str:
        text = unguarded(text)
        if self._exact:
            return text if text.strip() else ""
        text = re.sub("[\0\u200b\ufeff]", "", unicodedata.normalize("NFC", text))
        text = " ".join(text.split()).replace("\N{MINUS SIGN}", "-")
        return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)  # how a column of floats writes integers

    def _usual(self, texts: Counter[str], where: Callable[[str], str]) -> str:
        """The most common of the spellings of one class."""
        by_use = sorted(texts, key=lambda text: (-texts[text], text != self._tidy(text), text))
        usual = self._tidy(by_use[0])
        if _FAILED_FORMULA.fullmatch(usual):
            raise ValueError(
                f'{where(by_use[0])}: "{usual}" is a spreadsheet\'s error, not a label. '
                "Correct or clear the cell."
            )
        others = [text for text in by_use if self._tidy(text) != usual]
        if others and len(usual) <= _SHORT:
            raise ValueError(
                f'{where(others[0])}: "{others[0]}" differs from "{usual}" only in case. Spell '
                "them alike, or pass --exact-labels if they are two classes."
            )
        if len(by_use) > 1:
            merged = listed(f'"{text}"' for text in by_use if unguarded(text) != usual)
            self.notes += [f'Took {merged} for "{usual}" (see --exact-labels).'] * bool(merged)
        return usual
