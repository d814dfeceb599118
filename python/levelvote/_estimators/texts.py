"""Saved models that name the text model of their vectors, and so take texts."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from levelvote._data.checks import as_frame, column_names
from levelvote._model import FittedModel


def with_text_model(model: FittedModel, embedder: Any) -> FittedModel:
    """The `model`, as fitted on the vectors of this `TextEmbedder`."""
    source = {
        "text_model": os.fspath(embedder.model),
        "text_tokens": embedder.max_tokens,
        "text_checksum": embedder.checksum_,
    }
    origin = replace(model.data.origin, names=None, source=source)
    return replace(model, data=replace(model.data, origin=origin))


def with_texts_embedded(model: FittedModel, X: Any, n_jobs: int | None) -> Any:
    """`X` as the `model` was fitted: with vectors in place of texts, if it names a text model."""
    source, names = model.data.origin.source, model.data.origin.names
    if "text_model" not in source:
        return X
    if (columns := source.get("text")) is None:
        return X if np.asarray(X).dtype.kind == "f" else _embed(source, X, n_jobs)
    if not set(columns) <= set(column_names(X) or ()):
        return X
    frame = as_frame(X)
    vectors = _embed(source, frame.select(columns).to_native(), n_jobs)
    if names is None:
        return vectors
    import pyarrow as pa  # the command saved this model, with the vectors as its last column

    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    others = frame.select(names[:-1]).to_arrow().columns
    return pa.table([*others, column], names=list(names))


def _embed(source: Any, texts: Any, n_jobs: int | None) -> Any:
    from levelvote.text import TextEmbedder

    embedder = TextEmbedder(source["text_model"], n_jobs=n_jobs)
    embedder.max_tokens = source.get("text_tokens", embedder.max_tokens)
    embedder.checksum_ = source["text_checksum"]
    return embedder.transform(texts)
