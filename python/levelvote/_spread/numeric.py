"""Lean forms of three library calls, whose checks would be a seventh of a small fit."""

import numpy as np

from levelvote._typing import Floats


def median(values: Floats) -> Floats:
    """Along the first axis."""
    rising = np.sort(values, axis=0)
    return np.asarray((rising[(len(rising) - 1) // 2] + rising[len(rising) // 2]) / 2)


def quantile(values: Floats, share: float) -> float:
    """The nearest value at or below it."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def softmax(scores: Floats, axis: int = -1) -> Floats:
    """Exponentials that sum to 1 along `axis`."""
    shares: Floats = np.exp(scores - scores.max(axis=axis, keepdims=True))
    shares /= shares.sum(axis=axis, keepdims=True)
    return shares
