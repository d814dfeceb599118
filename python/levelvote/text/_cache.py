"""The vectors of texts that were embedded before."""

import hashlib
import sqlite3
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from levelvote.text._network import Vectors

_PATIENCE = 60.0  # seconds to wait while another process writes


class VectorCache:
    """An SQLite file of one model's vectors, by the hash of their text. None keeps no file."""

    def __init__(self, path: Path | None) -> None:
        self._database = sqlite3.connect(path or "", timeout=_PATIENCE)
        self._database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")

    def get(self, text: str) -> Vectors | None:
        """The vector of `text`, if it was kept."""
        query = "SELECT vector FROM vectors WHERE key = ?"
        found = self._database.execute(query, [_key(text)]).fetchall()
        return np.frombuffer(found[0][0], "<f4") if found else None

    def put(self, texts: Iterable[str], vectors: Vectors) -> None:
        """Keep these at once, so that an interrupted run loses nothing."""
        entries = zip(map(_key, texts), map(bytes, vectors.astype("<f4")), strict=True)
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", entries)

    def close(self) -> None:
        """Release the file."""
        self._database.close()


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
