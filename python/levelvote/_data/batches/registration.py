"""Fitting an affine map that takes a batch's points onto a Gaussian mixture.

This is expectation maximisation as in constrained maximum likelihood linear regression (Gales,
1998), but a point may belong to no component. The components' shares are only a prior, which
the points easily overrule. Fitting them too lets a batch shrink into one large class.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from levelvote._data.batches.mixture import Mixture, blur, covariance, k_means, posteriors, power
from levelvote._data.sample import stride
from levelvote._typing import Floats

APART = 5  # in the components' deviations: closer points are mostly of one class
_ROUNDS = 10
_TRIAL_POINTS = 100
_UNMATCHED = 0.05  # the share of points, before any is seen, that are of no component
_STIFFNESS = 0.01  # for each dimension, the weight of a full matrix's start against the points


class Affine(NamedTuple):
    """The map from x to ``matrix @ x + offset``."""

    matrix: Floats
    offset: Floats

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(points @ self.matrix.T + self.offset)


# From the last matrix, the points' covariance and that of their components' means with them.
Update = Callable[[Floats, Floats, Floats], Floats]


class Registration:
    """The maps of one batch's `points` onto a `mixture`."""

    def __init__(self, points: Floats, mixture: Mixture) -> None:
        self.points, self.mixture = points, mixture
        scatter = covariance(points)
        self._blur = blur(scatter)
        self._scatter = scatter + self._blur
        # Points of no component follow a wide Gaussian around the batch, which no map changes.
        wide = Mixture(np.ones(1), points.mean(axis=0)[None], 2 * self._scatter, self._scatter)
        self._unmatched = wide.log_densities(points) - np.sum(wide.precision * self._blur) / 2

    def centred(self, matrix: Floats) -> Affine:
        """The map with this `matrix` that makes the means equal."""
        return Affine(matrix, self.mixture.centre - matrix @ self.points.mean(axis=0))

    def paired(self) -> list[Affine]:
        """The two best distinct offsets that put a large cell of the batch onto some component.

        Unlike the means, this finds a large offset between batches with quite other shares.
        """
        points, mixture = self.points, self.mixture
        cells = k_means(points, len(mixture.means))
        largest = np.argsort(-np.bincount(cells), kind="stable")[: min(3, len(np.unique(cells)))]
        offsets = np.vstack([mixture.means - points[cells == it].mean(axis=0) for it in largest])
        maps = [Affine(np.eye(points.shape[1]), offset) for offset in offsets]
        trial = Registration(points[stride(len(points), _TRIAL_POINTS)], mixture)
        fits = np.array([trial.likelihood(affine) for affine in maps])
        gaps = (((offsets - offsets[fits.argmax()]) @ mixture.whitening) ** 2).sum(axis=1)
        return [maps[fits.argmax()], maps[np.where(gaps > APART**2, fits, -np.inf).argmax()]]

    def equal_variances(self) -> Affine:
        """The map that gives each column the mixture's mean and variance."""
        ratios = self.mixture.total.diagonal() / self._scatter.diagonal()
        return self.centred(np.diag(np.sqrt(ratios)))

    def equal_covariances(self) -> Affine:
        """The map that makes the means and covariances equal, and moves the points least."""
        root, inverse = power(self._scatter, 0.5), power(self._scatter, -0.5)
        return self.centred(inverse @ power(root @ self.mixture.total @ root, 0.5) @ inverse)

    def likelihood(self, affine: Affine) -> float:
        """The mean log-likelihood of the points under this map."""
        return self._expect(affine)[1]

    def fit_offset(self, start: Affine) -> Affine:
        """Improve the offset alone."""
        return self._improve(start, lambda matrix, *_: matrix, _ROUNDS)

    def fit_gains(self, start: Affine) -> Affine:
        """Improve the offset and a factor for each column."""
        precision = self.mixture.precision

        def update(matrix: Floats, scatter: Floats, cross: Floats) -> Floats:
            gains, curvature = matrix.diagonal(), precision * scatter
            for _ in range(3):  # Newton's method
                slope = 1 / gains + np.einsum("ij,ji->i", precision, cross) - curvature @ gains
                step = np.linalg.solve(curvature + np.diag(gains**-2.0), slope)
                gains = np.maximum(gains + step, gains / 2)
            return np.diag(gains)

        return self._improve(start, update, _ROUNDS)

    def fit_matrix(self, start: Affine) -> Affine:
        """Improve the whole map. Its matrix keeps to the start's where the points say little."""
        mixture, (n_points, dim) = self.mixture, self.points.shape
        inverse = np.linalg.inv(start.matrix)
        prior = (_STIFFNESS * max(dim, 10) + dim / n_points) * inverse @ mixture.total @ inverse.T

        def update(_: Floats, scatter: Floats, cross: Floats) -> Floats:
            # With both sides whitened, the likelihood splits along the singular vectors.
            whitening = power(scatter + prior, -0.5)
            cross = mixture.whitening @ (cross + start.matrix @ prior) @ whitening
            left, values, right = np.linalg.svd(cross)
            white = (left * (values + np.sqrt(values**2 + 4)) / 2) @ right
            return np.asarray(mixture.within @ mixture.whitening @ white @ whitening)

        return self._improve(start, update, 2 * _ROUNDS)

    def _improve(self, affine: Affine, update: Update, rounds: int) -> Affine:
        for _ in range(rounds):
            members = self._expect(affine)[0]
            weights = np.einsum("ij->i", members)
            total = weights.sum()
            targets, centre = members @ self.mixture.means / total, weights @ self.points / total
            centred = self.points - centre
            scatter = (centred.T * weights) @ centred / total + self._blur
            matrix = update(affine.matrix, scatter, targets.T @ centred)
            affine = Affine(matrix, targets.sum(axis=0) - matrix @ centre)
        return affine

    def _expect(self, affine: Affine) -> tuple[Floats, float]:
        """Each point's chance of each component, and the likelihood."""
        mixture, matrix = self.mixture, affine.matrix
        logs = np.hstack([mixture.log_densities(affine(self.points)), self._unmatched])
        constants = np.log(np.append((1 - _UNMATCHED) * mixture.shares, _UNMATCHED))
        constants[:-1] += np.linalg.slogdet(matrix)[1]
        constants[:-1] -= np.sum(mixture.precision * (matrix @ self._blur @ matrix.T)) / 2
        members, likelihood = posteriors(logs + constants)
        return members[:, :-1], likelihood
