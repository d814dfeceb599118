"""The bounds and rates of Rigollet (2007), for two classes and labels drawn at random.

A cluster's margin delta_j is the integral of |2 eta - 1| over it: its share of the rows, times the
lead of its better class. A cluster with 30% of the rows, 90% of them of one class, has 0.24.
"""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from levelvote._data.checks import check_number
from levelvote._geometry.schedule import paper_rates
from levelvote._typing import Floats

__all__ = [
    "LevelSetRates",
    "known_cluster_bound",
    "label_term",
    "labels_needed",
    "level_set_rates",
    "smallest_margin_bound",
]

_MOST_LABELS = 2**62


class LevelSetRates(NamedTuple):
    """What `level_set_rates` returns. Lengths and densities are those of the unit cube.

    Attributes
    ----------
    density_exponent : float
        a: the density estimate's error shrinks as m^(-a/2).
    exponent : float
        alpha: the symmetric difference to the level set shrinks as m^-alpha, and the measure
        wrongly included as m^(-2 alpha). Both hold up to logarithms and an unknown constant, so
        m^-alpha bounds nothing.
    bandwidth : float
        h, of equation 19.
    offset : float
        What is added to the level, in equation 18.
    """

    density_exponent: float
    exponent: float
    bandwidth: float
    offset: float


def known_cluster_bound(n_labels: ArrayLike, margins: ArrayLike) -> float | Floats:
    """Bound the expected cluster excess risk of a vote in known clusters (Theorem 3.1, eq. 6).

    It is 2 sum_j delta_j exp(-n delta_j^2 / 2), and needs the cluster assumption.

    Parameters
    ----------
    n_labels : int or array-like
        n, the number of labels, those outside the clusters included.
    margins : array-like of shape (n_clusters,)
        delta_j. They are at least 0, and sum to at most 1.

    Returns
    -------
    float, or ndarray of the shape of `n_labels`

    Examples
    --------
    >>> round(known_cluster_bound(50, [0.4, 0.4]), 4)
    0.0293
    """
    return label_term(n_labels, margins, theta=1)


def smallest_margin_bound(n_labels: ArrayLike, margins: ArrayLike) -> float | Floats:
    """The looser form 2 exp(-n delta^2 / 2), for the smallest positive margin (equation 7).

    Takes and returns the same as `known_cluster_bound`.

    Examples
    --------
    >>> round(smallest_margin_bound(50, [0.4, 0.5, 0.0]), 4)
    0.0366
    """
    deltas = _positive_margins(margins)
    return _weighted_tails(n_labels, np.sort(deltas)[:1], np.ones(min(len(deltas), 1)))


def label_term(n_labels: ArrayLike, margins: ArrayLike, theta: float = 0.5) -> float | Floats:
    """The part of Theorem 4.1's bound that depends on the labels, for estimated clusters.

    It is 2 sum_j delta_j exp(-n (theta delta_j)^2 / 2), with the factor 2 that the proof has and
    equation 16 omits. Alone it bounds nothing: the theorem adds a term of the order of
    m^-alpha / (1 - theta) for m unlabeled rows, whose constant is unknown.

    Parameters
    ----------
    n_labels, margins
        As for `known_cluster_bound`.
    theta : float, default=0.5
        From 0 to 1. A larger one lowers this term and raises the other; 1 is for known clusters.

    Returns
    -------
    float, or ndarray of the shape of `n_labels`

    Examples
    --------
    >>> label_term([50, 200], [0.4, 0.4], theta=0.5).round(4).tolist()
    [0.5886, 0.0293]
    """
    check_number("theta", theta, 0, 1, above=True)
    deltas = _positive_margins(margins)
    return _weighted_tails(n_labels, theta * deltas, deltas)


def labels_needed(target_risk: float, margins: ArrayLike, theta: float = 1.0) -> int:
    """The fewest labels for which `known_cluster_bound` is at most `target_risk`.

    That many are enough, and usually several times more than are needed. With `theta` below 1
    this inverts `label_term` instead, and the term in m comes on top of the target.

    Examples
    --------
    >>> labels_needed(0.01, [0.4, 0.4])
    64
    """
    check_number("target_risk", target_risk, 0, above=True)
    needed = bisect_left(
        range(_MOST_LABELS), True, key=lambda n: bool(label_term(n, margins, theta) <= target_risk)
    )
    if needed == _MOST_LABELS:
        raise ValueError(f"No number of labels below 2^62 reaches {target_risk:g}. Aim higher.")
    return needed


def level_set_rates(
    n_unlabeled: int, n_features: int, *, smoothness: float = 2.0, level_exponent: float = 1.0
) -> LevelSetRates:
    """The exponents, bandwidth and offset of Theorem 5.1, as ``schedule="paper"`` uses them.

    Parameters
    ----------
    n_unlabeled : int
        m, at least 2.
    n_features : int
        d.
    smoothness : float, default=2.0
        beta, the density's Hoelder exponent.
    level_exponent : float, default=1.0
        gamma, of Definition 5.1; 1 if the density crosses the level at a slope.

    Returns
    -------
    LevelSetRates

    Examples
    --------
    >>> [round(value, 3) for value in level_set_rates(10**6, 2)]
    [0.667, 0.333, 0.1, 0.138]
    """
    check_number("n_unlabeled", n_unlabeled, 2)
    check_number("n_features", n_features, 1, whole=True)
    check_number("smoothness", smoothness, 0, above=True)
    check_number("level_exponent", level_exponent, 0, above=True)
    rates = paper_rates(n_unlabeled, n_features, smoothness)
    half_a = -math.log(rates.min_measure, n_unlabeled)
    return LevelSetRates(2 * half_a, level_exponent * half_a, rates.bandwidth, rates.offset)


def _weighted_tails(n_labels: ArrayLike, leads: Floats, weights: Floats) -> float | Floats:
    """A weighted sum of Hoeffding's bounds on the chance that a vote loses its expected lead."""
    counts = np.asarray(n_labels, dtype=np.float64)
    if not np.all(np.isfinite(counts) & (counts >= 0)):
        raise ValueError(f"n_labels must be finite and at least 0; got {n_labels!r}.")
    total: Floats = 2 * np.exp(-counts[..., None] * leads**2 / 2) @ weights
    return total if counts.ndim else float(total)


def _positive_margins(margins: ArrayLike) -> Floats:
    deltas = np.atleast_1d(np.asarray(margins, dtype=np.float64))
    if deltas.ndim > 1 or not len(deltas) or not (deltas.min() >= 0 and deltas.sum() <= 1 + 1e-9):
        raise ValueError(
            f"margins must be one number per cluster, at least 0 and with a sum of at most 1; got "
            f"{margins!r}. Multiply each cluster's |2 eta - 1| by its share of the rows."
        )
    return deltas[deltas > 0]
