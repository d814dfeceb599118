"""The scikit-learn transformer from texts to vectors."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import numpy as np
from huggingface_hub import cached_assets_path
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from levelvote._data.checks import check_number
from levelvote._data.labels import is_missing as is_missing
from levelvote._runtime.threads import thread_count
from levelvote.text._cache import VectorCache
from levelvote.text._files import ModelFiles
from levelvote.text._network import Network, Vectors

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class TextEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Embed texts as unit vectors, to be classified with ``metric="cosine"``.

    The model runs on this computer's CPU, in ONNX Runtime. Each distinct text is embedded once,
    and its vector is kept on disk for later calls and later programs.

    Parameters
    ----------
    model : str or path, default="Xenova/all-MiniLM-L6-v2"
        A folder, or the name of a model on the Hugging Face Hub, which is downloaded on first
        use. Either must hold `tokenizer.json`, and `onnx/model.onnx` or `model.onnx`. The default
        is for English, takes 91 MB and gives 384 columns.
    max_tokens : int, default=256
        The model reads this many tokens of each text, which is about 200 words.
    cache : bool or path, default=True
        The folder that keeps the vectors, under hashes of their texts. True is `assets/levelvote`
        in the Hub's cache folder, and False keeps nothing.
    n_jobs : int, default=None
        The number of threads. None uses all cores, within joblib's and OMP_NUM_THREADS' limits.
    verbose : bool, default=True
        Whether to show a progress bar when embedding takes more than a second.

    Attributes
    ----------
    checksum_ : str
        Identifies the model's files and `max_tokens`. `transform` embeds with no others.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        max_tokens: int = 256,
        cache: bool | str | os.PathLike[str] = True,
        n_jobs: int | None = None,
        verbose: bool = True,
    ) -> None:
        self.model = model
        self.max_tokens = max_tokens
        self.cache = cache
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike | None = None, y: object = None) -> Self:
        """Find the model, and download it if need be. Nothing is learnt from `X` or `y`."""
        check_number("max_tokens", self.max_tokens, 3, whole=True)
        self.checksum_ = ModelFiles.find(os.fspath(self.model)).checksum(self.max_tokens)
        return self

    def transform(self, X: ArrayLike) -> Vectors:
        """The vector of each text.

        Parameters
        ----------
        X : array-like of shape (n_rows,) or (n_rows, n_columns)
            The texts. Several columns, such as a subject and a body, are read as one text. A
            missing value is an empty text.

        Returns
        -------
        ndarray of float32, of shape (n_rows, n_dimensions)
        """
        return self._vectors(_as_texts(X))

    def _vectors(self, texts: list[str]) -> Vectors:
        check_is_fitted(self)
        try:
            with closing(VectorCache(self._cache_file())) as cache:
                vectors = {text: cache.get(text) for text in dict.fromkeys(texts)}
                if new := [text for text, vector in vectors.items() if vector is None]:
                    vectors |= self._embed(new, cache)
        except sqlite3.Error as error:
            raise OSError(
                f"The vectors in {self._cache_file()} cannot be read or written ({error}). "
                "Delete that file, or choose another cache."
            ) from error
        return np.array([vectors[text] for text in texts], dtype=np.float32)

    def _embed(self, texts: list[str], cache: VectorCache) -> dict[str, Vectors]:
        files = ModelFiles.find(os.fspath(self.model))
        if files.checksum(self.max_tokens) != self.checksum_:
            raise ValueError(
                f"The files of the text model {os.fspath(self.model)!r}, or max_tokens, have "
                "changed since the fit, so new vectors would not match. Undo that, or fit again."
            )
        network = Network(files, self.max_tokens, thread_count(self.n_jobs))
        vectors: dict[str, Vectors] = {}
        with tqdm(
            desc="Embedding", total=len(texts), unit=" texts", delay=1, disable=not self.verbose
        ) as progress:
            for some, found in network.embed(texts):
                cache.put(some, found)
                vectors.update(zip(some, found, strict=True))
                progress.update(len(some))
        return vectors

    def _cache_file(self) -> Path | None:
        if self.cache is False:
            return None
        folder = cached_assets_path("levelvote") if self.cache is True else Path(self.cache)
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{self.checksum_}.sqlite"

    @property
    def _n_features_out(self) -> int:
        return len(self._vectors([""])[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _as_texts(X: ArrayLike) -> list[str]:
    cells = np.asarray(X, dtype=object)
    if cells.ndim not in (1, 2) or not cells.size:
        raise ValueError(
            f"X must be a list or a column of texts; got {type(X).__name__} of shape "
            f"{cells.shape}. Pass a single text as [text]."
        )
    rows = cells.reshape(len(cells), -1).tolist()
    return ["\n".join(str(cell) for cell in row if not is_missing(cell)) for row in rows]
