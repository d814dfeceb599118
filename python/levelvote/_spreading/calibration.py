"""From class scores to probabilities that mean what they say."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from levelvote._data.labels import Classes
from levelvote._typing import Floats, Ids

_SLOPES = np.geomspace(0.5, 20, 17)
_USUAL_SLOPE, _SLOPE_SPREAD = 3.0, 0.5  # a log-normal prior: a few labels say little about it
_OPTIMISM = 0.8  # the same labels chose the experts, so they look better than new ones would
_LABEL_NOISE = 0.02
_BALANCING_ROUNDS = 60  # bounded, so that shares a little off cannot break up a clean cluster


def log_likelihoods(scores: Floats, codes: Ids, noise: float) -> Floats:
    """Of the labels, for each table of their `scores`, if a share `noise` of them is arbitrary."""
    right = softmax(scores, axis=2)[:, np.arange(len(codes)), codes]
    return np.asarray(np.log(noise / scores.shape[2] + (1 - noise) * right).sum(axis=1))


def fit_slope(left_out: Floats, codes: Ids) -> float:
    """The factor that turns scores into log-odds, judged on labels left out."""
    evidence = log_likelihoods(_SLOPES[:, None, None] * left_out, codes, _LABEL_NOISE)
    evidence -= (np.log(_SLOPES / _USUAL_SLOPE) / _SLOPE_SPREAD) ** 2 / 2
    return _OPTIMISM * float(np.exp(softmax(evidence) @ np.log(_SLOPES)))


def balancing_offsets(log_odds: Floats, mass: Floats, shares: Floats) -> Floats:
    """What to add to each class's log-odds so that its expected share of the mass is as given."""
    proba, factors = softmax(log_odds, axis=1) + 1e-100, np.ones(len(shares))
    for _ in range(_BALANCING_ROUNDS):
        factors = shares / ((mass / (proba @ factors)) @ proba)
        factors /= factors.max()
    return np.log(factors)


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
