"""The default sentence model, for the tests that need it."""

from functools import cache

import pytest


@cache
def _why_not():
    try:
        pytest.importorskip("levelvote.text", exc_type=ImportError).TextEmbedder().fit()
    except OSError as error:
        return str(error)


def need_text_model():
    """Skip the test where the model cannot be fetched."""
    if reason := _why_not():
        pytest.skip(reason)
