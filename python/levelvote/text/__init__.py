"""Turn texts into vectors with a small sentence model. This needs the extra `text`."""

try:
    from levelvote.text._embedder import DEFAULT_MODEL, TextEmbedder
except ImportError as error:
    raise ImportError(
        f"levelvote.text needs ONNX Runtime and tokenizers ({error}). In the folder of "
        'levelvote\'s source, run: pip install ".[text]"'
    ) from error

__all__ = ["DEFAULT_MODEL", "TextEmbedder"]
