"""From class scores to probabilities that mean what they say."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from levelvote._data.labels import Classes
from levelvote._spreading import settings
from levelvote._typing import Floats, Ids

_SLOPES = np.geomspace(0.5, 20, 17)
_USUAL_SLOPE, _SLOPE_SPREAD = 3.0, 0.5  # a log-normal prior: a few labels say little about it
_OPTIMISM = 0.8  # the same labels chose the experts, so they look better than new ones would
_LABEL_NOISE = 0.02


_Real = TypeVar("_Real", np.float32, np.float64)


def softmax(log_odds: NDArray[_Real]) -> NDArray[_Real]:
    """Probabilities along the last axis. None is so small as to slow single precision down."""
    proba: NDArray[_Real] = log_odds - log_odds.max(axis=-1, keepdims=True)
    np.exp(np.maximum(proba, -30, out=proba), out=proba)
    proba /= np.einsum("...i->...", proba)[..., None]
    return proba


def probabilities(log_odds: Floats, noise: float) -> Floats:
    """The `softmax`, with a share `noise` of it spread evenly over the classes."""
    proba = softmax(log_odds)
    proba *= 1 - noise
    proba += noise / proba.shape[1]
    return proba


def log_likelihoods(scores: Floats, codes: Ids, noise: float) -> Floats:
    """Of the labels, for each table of their `scores`, if a share `noise` of them is arbitrary."""
    right = softmax(scores)[:, np.arange(len(codes)), codes]
    return np.asarray(np.log(noise / scores.shape[2] + (1 - noise) * right).sum(axis=1))


def calibrate(left_out: Floats, codes: Ids) -> tuple[float, float]:
    """The factor that turns scores into log-odds, judged on labels left out."""
    evidence = log_likelihoods(_SLOPES[:, None, None] * left_out, codes, _LABEL_NOISE)
    evidence -= (np.log(_SLOPES / _USUAL_SLOPE) / _SLOPE_SPREAD) ** 2 / 2
    return _OPTIMISM * float(np.exp(softmax(evidence) @ np.log(_SLOPES))), 0.0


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
