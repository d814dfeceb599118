"""A distribution of labeled rows about which everything is known."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from levelvote._data.checks import as_rows, check_number
from levelvote._typing import Floats
from levelvote.datasets._ridge import Ridge

_MASS_ABOVE_LEVEL = 0.85  # of a round blob, in any dimension
_MAX_FEATURES = 64  # densities grow exponentially with the dimension, and must stay finite


class Dataset(NamedTuple):
    """What `Population.sample` returns.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
    y : ndarray of shape (n_rows,)
        The labels, noise included; -1 on unlabeled rows.
    truth : ndarray of shape (n_rows,)
        Each row's most probable class, which is the Bayes classifier's answer.
    """

    X: Floats
    y: NDArray[np.intp]
    truth: NDArray[np.intp]


class Piece(NamedTuple):
    """A `ridge`, the `cluster` that it belongs to (-1 for none), and its class."""

    ridge: Ridge
    cluster: int
    label: int


@dataclass(frozen=True)
class Population:
    """A distribution on the unit cube with a known density, regression function and clusters.

    The functions of `levelvote.datasets` make these. The density is a uniform floor plus smooth
    ridges of one height, so its smoothness beta is 2 and its level exponent gamma is 1. A row's
    class is that of the nearest ridge, unless the cluster assumption is false.

    Attributes
    ----------
    n_features : int
    noise : float
        The chance that a label is not its row's most probable class.
    clutter : float
        The share of the rows that are spread evenly over the cube.
    separation : float
        A scale s_0 at which the clusters are the s_0-connected parts of the level set.
    cluster_assumption : bool
        Whether each cluster has a single most probable class.

    Examples
    --------
    >>> from levelvote import datasets
    >>> population = datasets.moons(noise=0.1)
    >>> X, y, truth = population.sample(1000, n_labels=10, random_state=0)
    >>> X.shape, int((y >= 0).sum())
    ((1000, 2), 10)
    >>> population.margins.round(2).tolist()
    [0.36, 0.36]
    """

    _pieces: tuple[Piece, ...] = field(repr=False)
    n_features: int
    noise: float
    clutter: float
    separation: float = 0.05
    cluster_assumption: bool = True

    def __post_init__(self) -> None:
        check_number("n_features", self.n_features, 2, _MAX_FEATURES, whole=True)
        check_number("noise", self.noise, 0, 0.5)
        check_number("clutter", self.clutter, 0, 0.99)

    @property
    def n_classes(self) -> int:
        """The classes are 0 to ``n_classes - 1``."""
        return max(2, *(piece.label + 1 for piece in self._pieces))

    @property
    def log_level(self) -> float:
        """The logarithm of the level lambda that defines the clusters."""
        return math.log(self.clutter + self._height * (1 - self._reach**2) ** 2)

    @property
    def masses(self) -> Floats:
        """The share of the rows in each cluster; shape (n_clusters,)."""
        d, reach = self.n_features, self._reach
        masses = [
            self._height * ridge.integral(d, reach) + self.clutter * ridge.volume(d, reach)
            for ridge, _, _ in self._pieces
        ]
        return np.asarray(np.bincount([p.cluster + 1 for p in self._pieces], masses)[1:], float)

    @property
    def margins(self) -> Floats:
        """Each cluster's delta_j: its mass times its best class's lead; shape (n_clusters,)."""
        return self.masses * (1 - self.noise - self.noise / (self.n_classes - 1))

    def density(self, X: ArrayLike) -> Floats:
        """The density p at each row of `X`; shape (n_rows,)."""
        rows = self._rows(X)
        profiles = np.maximum(1 - self._distances(rows) ** 2, 0) ** 2
        in_cube = np.all((rows >= 0) & (rows <= 1), axis=1)
        return np.asarray(self.clutter * in_cube + self._height * profiles.sum(axis=0))

    def clusters(self, X: ArrayLike) -> NDArray[np.intp]:
        """The cluster of each row of `X`, or -1; shape (n_rows,)."""
        inside = self._distances(self._rows(X)) <= self._reach
        cluster = np.array([piece.cluster for piece in self._pieces])
        return np.asarray(np.where(inside, cluster[:, None], -1).max(axis=0))

    def bayes(self, X: ArrayLike) -> NDArray[np.intp]:
        """The most probable class of each row of `X`; shape (n_rows,)."""
        rows = self._rows(X)
        if not self.cluster_assumption:
            return (rows[:, 1] > 0.5).astype(np.intp)
        solid = [piece for piece in self._pieces if piece.cluster >= 0]
        gaps = [(ridge.distance(rows) - 1) * ridge.width for ridge, _, _ in solid]
        return np.asarray(np.array([piece.label for piece in solid])[np.argmin(gaps, axis=0)])

    def regression(self, X: ArrayLike) -> Floats:
        """eta, the chance of class 1 at each row of `X`; shape (n_rows,).

        With more than two classes, the chance of each; shape (n_rows, n_classes).
        """
        best = self.bayes(X)[:, None] == np.arange(self.n_classes)
        chances = np.where(best, 1.0 - self.noise, self.noise / (self.n_classes - 1))
        return chances[:, 1] if self.n_classes == 2 else chances

    def sample(
        self,
        n_rows: int,
        *,
        n_labels: int | None = None,
        labels_per_class: int | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> Dataset:
        """Draw independent rows.

        Parameters
        ----------
        n_rows : int
        n_labels : int, optional
            How many rows, taken at random, keep their label. By default all do.
        labels_per_class : int, optional
            Keep this many labels of each class instead, or all of a class that has fewer.
        random_state : int or numpy.random.Generator, optional
            One seed gives the same rows whatever the number of labels.

        Returns
        -------
        Dataset
            `X`, `y` and `truth`.
        """
        check_number("n_rows", n_rows, 1, whole=True)
        if n_labels is not None and labels_per_class is not None:
            raise ValueError("Give either n_labels or labels_per_class, and not both.")
        rng = np.random.default_rng(random_state)
        shares = [self._height * ridge.integral(self.n_features) for ridge, _, _ in self._pieces]
        *counts, n_even = rng.multinomial(n_rows, [*shares, self.clutter]).tolist()
        parts = [
            piece.ridge.sample(count, self.n_features, rng)
            for piece, count in zip(self._pieces, counts, strict=True)
        ]
        X = np.concatenate([*parts, rng.random((n_even, self.n_features))])[rng.permutation(n_rows)]
        truth = self.bayes(X)
        slip = (rng.random(n_rows) < self.noise) * rng.integers(1, self.n_classes, n_rows)
        y = (truth + slip) % self.n_classes
        if n_labels is not None:
            check_number("n_labels", n_labels, 0, n_rows, whole=True)
            y[n_labels:] = -1
        if labels_per_class is not None:
            check_number("labels_per_class", labels_per_class, 0, whole=True)
            for label in range(self.n_classes):
                y[np.flatnonzero(y == label)[labels_per_class:]] = -1
        return Dataset(X, y, truth)

    @cached_property
    def _height(self) -> float:
        total = sum(piece.ridge.integral(self.n_features) for piece in self._pieces)
        return (1 - self.clutter) / total

    @property
    def _reach(self) -> float:
        return reach_of_clusters(self.n_features)

    def _distances(self, rows: Floats) -> Floats:
        return np.array([piece.ridge.distance(rows) for piece in self._pieces])

    def _rows(self, X: ArrayLike) -> Floats:
        rows = as_rows(X)
        if rows.shape[1] != self.n_features:
            raise ValueError(
                f"X has {rows.shape[1]} columns, but this population has {self.n_features}."
            )
        return rows.astype(np.float64, copy=False)


def reach_of_clusters(n_features: int) -> float:
    """How far a cluster extends from its ridge's arc, as a share of the ridge's width."""
    check_number("n_features", n_features, 2, _MAX_FEATURES, whole=True)
    return math.sqrt(betaincinv(n_features / 2, 3, _MASS_ABOVE_LEVEL))
