"""Running a sentence model."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession, SessionOptions
from tokenizers import Tokenizer, Truncation

from levelvote.text._files import ModelFiles

Vectors = NDArray[np.float32]

_TEXTS_AT_ONCE = 16_384  # bounds the memory of their tokens
_TOKENS_AT_ONCE = 1024  # enough for fast matrix products, and few enough for the CPU's cache


class Network:
    """A loaded model, which reads the first `max_tokens` of each text."""

    def __init__(self, files: ModelFiles, max_tokens: int, n_threads: int) -> None:
        options = SessionOptions()
        options.intra_op_num_threads = n_threads
        self._session = InferenceSession(files.network, options, ["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(str(files.tokenizer))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_tokens)
        self._tokenizer = tokenizer.compile()
        self._first_token = files.first_token

    def embed(self, texts: Sequence[str]) -> Iterator[tuple[list[str], Vectors]]:
        """The texts, a few at a time and in any order, each with its unit vector.

        Only texts of equal length run together. So no work goes into padding, and a vector does
        not depend on the other texts.
        """
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = texts[start : start + _TEXTS_AT_ONCE]
            tokens = [encoding.ids for encoding in self._tokenizer.encode_batch(part)]
            lengths = np.array([len(ids) for ids in tokens])
            for length in np.unique(lengths):
                equal = np.flatnonzero(lengths == length)
                for some in np.array_split(
                    equal, len(equal) // (_TOKENS_AT_ONCE // length + 1) + 1
                ):
                    yield [part[i] for i in some], self._run(np.array([tokens[i] for i in some]))

    def _run(self, ids: NDArray[np.int64]) -> Vectors:
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        taken = {one.name for one in self._session.get_inputs()}
        vectors = self._session.run(None, {name: inputs[name] for name in taken & {*inputs}})[0]
        if vectors.ndim == 3:  # one for each token
            vectors = vectors[:, 0] if self._first_token else vectors.mean(axis=1)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)
