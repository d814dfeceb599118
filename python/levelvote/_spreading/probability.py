"""Small operations on class probabilities."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from levelvote._data.labels import Classes
from levelvote._spreading import settings
from levelvote._typing import Floats

_Real = TypeVar("_Real", np.float32, np.float64)


def softmax(log_odds: NDArray[_Real]) -> NDArray[_Real]:
    """Probabilities along the last axis. None is so small as to slow single precision down."""
    proba: NDArray[_Real] = log_odds - log_odds.max(axis=-1, keepdims=True)
    np.exp(np.maximum(proba, -30, out=proba), out=proba)
    proba /= np.einsum("...i->...", proba)[..., None]
    return proba


def probabilities(log_odds: Floats, noise: Floats | float) -> Floats:
    """The `softmax`, with the share `noise` of each row spread evenly over the classes."""
    proba, share = softmax(log_odds), np.reshape(noise, (-1, 1))
    proba *= 1 - share
    proba += share / proba.shape[1]
    return proba


def reweighted(proba: Floats, factors: Floats) -> Floats:
    """Bayes' rule for classes that are more common by these `factors`. Zeros stay zeros."""
    shifted = proba * factors
    shifted /= np.einsum("ij->i", shifted)[:, None] + 1e-300
    return shifted


def balancing_factors(
    proba: NDArray[_Real],
    mass: NDArray[_Real],
    shares: NDArray[_Real],
    firmness: float = 1.0,
    rounds: int = settings.BALANCING_ROUNDS,
) -> NDArray[_Real]:
    """What to multiply each class's probabilities by, so that its share of the mass is as given.

    These are Sinkhorn's iterations. A `firmness` under 1 goes only part of the way.
    """
    factors = np.ones_like(shares)
    for _ in range(rounds):
        factors[:] = (shares / ((mass / (proba @ factors)) @ proba + 1e-20)) ** firmness
        factors /= factors.max()
    return factors


def read_shares(
    class_prior: Mapping[object, float] | ArrayLike | None, classes: Classes
) -> Floats | None:
    """The `class_prior` parameter, as one positive share for each class."""
    if class_prior is None:
        return None
    names = classes.names.tolist()
    if hasattr(class_prior, "items"):  # a dict or a pandas Series
        given = dict(class_prior.items())
        if missing := [name for name in names if name not in given]:
            raise ValueError(f"class_prior has no share for class {missing[0]!r}. Add one.")
        class_prior = [given[name] for name in names]
    shares = np.asarray(class_prior, dtype=np.float64)
    if shares.shape != (len(names),) or not np.all((shares > 0) & np.isfinite(shares)):
        raise ValueError(
            f"class_prior needs one positive share for each of the {len(names)} labeled classes, "
            f"in sorted order or by name; got {class_prior!r}."
        )
    return np.asarray(shares / shares.sum())
