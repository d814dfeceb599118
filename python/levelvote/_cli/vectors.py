"""Features that are no columns of the table: its embedded text, or vectors from another file."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from levelvote._cli import cells, needs_extra
from levelvote._cli.binary import ArrayTable
from levelvote._cli.columns import NUMBER, VECTOR, choose_features
from levelvote._cli.files import open_table
from levelvote._cli.matching import Target, match_rows
from levelvote._cli.options import Columns, Dialect
from levelvote._cli.terminal import listed
from levelvote._typing import Rows

VECTORS = "levelvote_vectors"  # their name among other features


class Embedding(Protocol):
    """A vector for each row, from the table's `columns` if from any."""

    columns: Sequence[str]

    @property
    def width(self) -> int:
        """The length of a vector."""

    def vectors(self, rows: pa.Table) -> Rows:
        """Those of these rows."""

    def saved(self) -> dict[str, Any]:
        """What a model must keep, to get the like for other tables."""


class TextEmbedding:
    """The text in some `columns`. `checksum` is that of the text model of an earlier fit."""

    def __init__(self, columns: Sequence[str], model: str | None, checksum: str | None) -> None:
        if missing := [name for name in ("onnxruntime", "tokenizers") if find_spec(name) is None]:
            raise ValueError(needs_extra("--text", missing, "text"))
        from levelvote.text import DEFAULT_MODEL, TextEmbedder

        self.columns = columns
        self._model = str(Path(model).resolve()) if model and Path(model).is_dir() else model
        try:
            self.embedder = TextEmbedder(self._model or DEFAULT_MODEL).fit()
        except OSError as error:
            raise OSError(f"{error} The option for that is --text-model.") from error
        if checksum not in (None, self.embedder.checksum_):
            raise ValueError(
                f"The text model {self.embedder.model} is not the one that this model was fitted "
                "with. Name that one with --text-model, or fit again."
            )

    @property
    def width(self) -> int:
        return len(self.embedder.get_feature_names_out())

    def __str__(self) -> str:
        return f"{listed(self.columns)} (text, embedded by {self.embedder.model})"

    def vectors(self, rows: pa.Table) -> Rows:
        texts = (cells.texts(rows[name]).to_numpy(zero_copy_only=False) for name in self.columns)
        return self.embedder.transform(np.column_stack(list(texts)))

    def saved(self) -> dict[str, Any]:
        model, checksum = self.embedder.model, self.embedder.checksum_
        return {"text": list(self.columns), "text_model": model, "text_checksum": checksum}


class StoredEmbedding:
    """The vectors in a file, in the order of the `target`'s rows. It answers for all at once."""

    columns: Sequence[str] = ()
    _vectors: Any

    def __init__(self, path: Path, target: Target) -> None:
        self._path, file = path, open_table(path, Dialect())
        if isinstance(file, ArrayTable) and file.is_anonymous and file.array.dtype.kind in "fiub":
            single = file.array.dtype.itemsize <= 4
            self._vectors = np.array(file.array, np.float32 if single else np.float64)
            self._check_count(target)
            return
        entries = file.read()
        kinds = choose_features(file, entries, Columns(), {})[0]
        lists = [name for name in kinds if kinds[name] == VECTOR]
        names = lists or [name for name in kinds if kinds[name] == NUMBER]
        if not names:
            raise ValueError(f"{path} holds no numbers. Give --vectors a file of vectors.")
        parts = [
            cells.vectors(entries[n]) if lists else cells.numbers(entries[n], False) for n in names
        ]
        self._vectors = np.column_stack(parts)
        self._check_count(target)
        rows = match_rows(file, entries.drop_columns(names), target._replace(features=()))
        if len(np.unique(rows)) < len(rows):
            raise ValueError(f"{path} lists a row of {target.table.path} twice. Give each once.")
        self._vectors = self._vectors[np.argsort(rows)]

    @property
    def width(self) -> int:
        return int(self._vectors.shape[1])

    def __str__(self) -> str:
        return f"{self._path} (vectors of {self.width})"

    def vectors(self, rows: pa.Table) -> Rows:
        return np.asarray(self._vectors)

    def saved(self) -> dict[str, Any]:
        return {"needs_vectors": True}

    def _check_count(self, target: Target) -> None:
        if len(self._vectors) != len(target.rows):
            raise ValueError(
                f"{self._path} has {len(self._vectors):,} vectors, and {target.table.path} has "
                f"{len(target.rows):,} rows. Give one vector for each row."
            )


def open_embedding(target: Target, wishes: Columns, saved: Mapping[str, Any]) -> Embedding | None:
    """The embedding that the options ask for, if any. It must match that of a `saved` model."""
    if wishes.text and wishes.vectors:
        raise ValueError("--text and --vectors both give each row a vector. Pass one of them.")
    if wishes.text:
        columns = target.table.named(wishes.text, "--text")
        return TextEmbedding(columns, wishes.text_model, saved.get("text_checksum"))
    if saved.get("needs_vectors") and not wishes.vectors:
        raise ValueError("The model was fitted with --vectors. Pass those of this table too.")
    return StoredEmbedding(wishes.vectors, target) if wishes.vectors else None
