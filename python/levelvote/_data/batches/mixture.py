"""A Gaussian mixture whose components share one covariance, and the algebra around it."""

from typing import Self

import numpy as np

from levelvote._data.sample import stride
from levelvote._runtime.record import Record, cached
from levelvote._typing import Floats, Ids

_MOST_COMPONENTS = 24
_POINTS_PER_COMPONENT = 30
_ROUNDS = 6
_BLUR = 0.02  # of the mean variance; without it, the thinnest directions would decide each match


class Mixture(Record):
    """The components' `shares` and `means`, and the covariance `within` each and in `total`."""

    shares: Floats
    means: Floats
    within: Floats
    total: Floats

    @classmethod
    def fit(cls, points: Floats) -> Self:
        """By expectation maximisation, from k-means."""
        count = min(max(len(points) // _POINTS_PER_COMPONENT, 1), _MOST_COMPONENTS)
        total = covariance(points)
        total += blur(total)
        members = np.eye(count)[k_means(points, count)]
        for _ in range(_ROUNDS):
            sizes = members.sum(axis=0) + 1e-6
            means = members.T @ points / sizes[:, None]
            between = means - points.mean(axis=0)
            within = total - (between.T * sizes) @ between / len(points)
            mixture = cls(sizes / sizes.sum(), means, within, total)
            members = posteriors(mixture.log_densities(points) + np.log(mixture.shares))[0]
        return mixture

    @cached
    def centre(self) -> Floats:
        """The mean of all points."""
        return self.shares @ self.means

    @cached
    def whitening(self) -> Floats:
        """The symmetric matrix that makes each component round."""
        return power(self.within, -0.5)

    @cached
    def precision(self) -> Floats:
        """The inverse of `within`."""
        return self.whitening @ self.whitening

    def log_densities(self, points: Floats) -> Floats:
        """Of each point under each component, but for a constant of the dimension."""
        points, means = points @ self.whitening, self.means @ self.whitening
        logs: Floats = points @ means.T
        logs -= np.einsum("ij,ij->i", points, points)[:, None] / 2
        logs += np.linalg.slogdet(self.whitening)[1] - np.einsum("ij,ij->i", means, means) / 2
        return logs


def k_means(points: Floats, count: int) -> Ids:
    """Each point's cell. In an index's order, a stride spreads the first means well."""
    means = points[stride(len(points), count)]
    for _ in range(_ROUNDS):
        cells = (points @ means.T - np.einsum("ij,ij->i", means, means) / 2).argmax(axis=1)
        members = np.eye(count)[cells]
        means = members.T @ points / np.maximum(members.sum(axis=0), 1)[:, None]
    return np.asarray(cells, dtype=np.int32)


def posteriors(logs: Floats) -> tuple[Floats, float]:
    """From joint log-densities: each point's probabilities, and the mean log-likelihood."""
    top = logs.max(axis=1, keepdims=True)
    odds = np.exp((logs - top).clip(-50))  # subnormal numbers are slow
    totals = np.einsum("ij->i", odds)[:, None]
    return odds / totals, float(np.mean(top + np.log(totals)))


def covariance(points: Floats) -> Floats:
    """Of the columns."""
    centred = points - points.mean(axis=0)
    return np.asarray(centred.T @ centred / len(points))


def blur(scatter: Floats) -> Floats:
    """The covariance of a little round noise, as suits points with this one."""
    return np.asarray((_BLUR * scatter.trace() / len(scatter) + 1e-12) * np.eye(len(scatter)))


def power(matrix: Floats, exponent: float) -> Floats:
    """Of a positive definite matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors * values.clip(1e-14 * values[-1]) ** exponent) @ vectors.T)
