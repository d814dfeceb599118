"""The fitted rows as the page shows them: as text, as a picture, or as values."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from levelvote._page.pictures import SUFFIXES
from levelvote._page.profiles import Profiles

ROW_COLUMN = "levelvote_row"

_SAMPLE = 5000
_MOST_COLUMNS = 40
_FEW_COLUMNS = 20
_WORDS = 4  # in a cell, on average, from which a column is read as text
_WITNESSES = 3


class Table:
    """The `cells` of the fitted rows, which are those at `positions` in the user's table.

    Files name a row by its cell in the column `key`, or else by its position from 1. `features`
    are compared with the classes'; by default all columns are, if none has text or pictures.
    Columns of sentences are shown as text, like those in `texts`. Pictures are named
    relative to `folder`.
    """

    def __init__(
        self,
        cells: pa.Table,
        *,
        folder: Path,
        positions: NDArray[np.intp] | None = None,
        key: str | None = None,
        features: Sequence[str] | None = None,
        texts: Sequence[str] = (),
    ) -> None:
        plain = [field.name for field in cells.schema if _is_plain(field.type)]
        self._cells = cells.select(plain).combine_chunks()
        self._folder = folder
        self.names: list[str] = plain
        self.numbers = 1 + (np.arange(len(cells)) if positions is None else positions)
        self.key_column = key or ROW_COLUMN
        keys = pa.array(self.numbers) if key is None else self._cells[key]
        self._keys = pc.utf8_trim_whitespace(keys.cast(pa.string()))
        self.sample = np.sort(np.random.default_rng(0).permutation(len(cells))[:_SAMPLE])

        strings = [name for name in plain if not pa.types.is_primitive(cells[name].type)]
        filled = {name: list(filter(None, self.texts(name, self.sample))) for name in strings}
        self._picture = next((name for name in strings if _names_pictures(filled[name])), None)
        prose = [name for name in strings if name != self._picture and _is_prose(filled[name])]
        self._texts = list(dict.fromkeys([*texts, *prose]))
        rest = [name for name in plain if name not in (self._picture, *self._texts)]
        if features is None:
            features = [] if self._picture or self._texts else rest
        chosen = set(features)
        if (self._picture or self._texts) and len(chosen) > _FEW_COLUMNS:  # pixels or an embedding
            rest = [name for name in rest if name not in chosen]
        self._compared = [name for name in rest if name in chosen][:_MOST_COLUMNS]
        self._details = [name for name in rest if name not in chosen][:_MOST_COLUMNS]
        self._n_hidden = len(rest) - len(self._compared) - len(self._details)
        self._profiles = Profiles([self.texts(name, self.sample) for name in self._compared])
        # Copied into the label file, where they show whether the table was sorted since.
        telling = [*filter(None, [self._picture]), *self._texts, *self._profiles_by_variety()]
        self.witnesses = [] if key else telling[:_WITNESSES]

    def __len__(self) -> int:
        return len(self.numbers)

    def texts(self, column: str, rows: Sequence[int] | NDArray[np.intp]) -> list[str]:
        """The cells of some rows in a column, or in the key column."""
        cells = self._keys if column == self.key_column else self._cells[column]
        values = cells.take(pa.array(rows, pa.int64())).to_pylist()
        return ["" if value is None or value != value else str(value) for value in values]

    def find(self, keys: Sequence[str]) -> list[int | None]:
        """The row that each text of the key column names, if any."""
        wanted = pa.array([key.strip() for key in keys], pa.string())
        return list(pc.index_in(wanted, self._keys).to_pylist())

    def picture(self, row: int) -> Path | None:
        """The file that a row names as its picture."""
        name = self._picture and self._cell(self._picture, row)
        return self._folder / name if name else None

    def card(self, row: int, members: Sequence[NDArray[np.bool_]]) -> dict[str, Any]:
        """A row, beside some classes. Each of `members` marks one's rows in the `sample`."""
        values = [self._cell(name, row) for name in self._compared]
        columns = zip(self._compared, values, self._profiles.compare(values, members), strict=True)
        return {
            "row": row,
            "number": int(self.numbers[row]),
            "picture": self._picture and self._cell(self._picture, row),
            "texts": [self._cell(name, row) for name in self._texts],
            "columns": [{"name": name, "text": text, **more} for name, text, more in columns],
            "details": [(name, self._cell(name, row)) for name in self._details],
            "n_hidden": self._n_hidden,
        }

    def _cell(self, column: str, row: int) -> str:
        value = self._cells[column][row].as_py()
        if isinstance(value, float):
            return f"{value:.7g}" if value == value else ""
        return "" if value is None else str(value)

    def _profiles_by_variety(self) -> list[str]:
        return [self._compared[at] for at in np.argsort(-self._profiles.variety, kind="stable")]


def _is_plain(kind: pa.DataType) -> bool:
    """Vectors and bytes say nothing to a reader."""
    binary = pa.types.is_binary(kind) or pa.types.is_large_binary(kind)
    return not (binary or pa.types.is_nested(kind))


def _names_pictures(cells: list[str]) -> bool:
    return sum(cell.lower().endswith(SUFFIXES) for cell in cells) > len(cells) / 2


def _is_prose(cells: list[str]) -> bool:
    """Several words to a cell, and too many different cells for categories."""
    n_words = sum(len(cell.split(maxsplit=100)) for cell in cells)
    n_foreign = sum(not cell.isascii() and len(cell) > 3 * _WORDS for cell in cells)  # no spaces
    is_long = n_words >= _WORDS * len(cells) or n_foreign > len(cells) / 2
    return is_long and len(set(cells)) > len(cells) / 4
