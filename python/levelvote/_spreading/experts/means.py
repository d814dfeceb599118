"""Class means that the unlabeled rows refine, as suits embeddings."""

import numpy as np
from numpy.typing import NDArray

from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.views import unit_rows
from levelvote._runtime.chunks import chunks
from levelvote._spreading import settings
from levelvote._spreading.experts.base import Expert, Scores, TrainingSet
from levelvote._spreading.gaussian_process import regress
from levelvote._spreading.probability import balancing_factors, softmax
from levelvote._typing import Floats

_Singles = NDArray[np.float32]


class ClassMeans(Expert):
    """Soft spherical k-means from the labels, in a metric that shrinks what varies within classes.

    It runs on the landmarks' smoothed directions. A kernel regression on the labels takes part in
    each assignment, which keeps the means from drifting to clusters that are not the classes.
    """

    def score(self, graphs: LandmarkGraphs, labels: TrainingSet) -> list[Scores]:
        """See `Expert`."""
        if graphs.landmarks.centred.shape[1] < settings.MEANS_COLUMNS:
            return []
        rows, seen = graphs.directions, labels.take(labels.chosen)
        nodes, given = seen.nodes, (seen.targets * seen.weights[:, None]).astype(np.float32)
        shares = (given.sum(axis=0) + 1) / (given.sum() + seen.n_classes)
        at_labels = own = graphs.directions_of(seen.points)
        scatter, view, prior = rows.T @ rows, rows, _kernel_log_odds(rows, own, seen)[0]
        means = unit_rows(given.T @ own)
        for step in range(settings.MEANS_ROUNDS):
            members = softmax(view @ (settings.MEANS_SHARPNESS * means.T) + prior)
            members *= _balance(members, shares)
            members[nodes] = 0
            np.add.at(members, nodes, seen.targets.astype(np.float32))
            members /= np.einsum("ij->i", members)[:, None]
            if step % 2 == 0:  # the metric is the dearest part, and changes little
                axes = within_class_axes(rows, scatter, members)
                view, own = unit_rows(rows @ axes), unit_rows(at_labels @ axes)
            found, labeled = members.T @ view, given.T @ own
            means = _blend(found, labeled)
        log_odds, left_out = _kernel_log_odds(view, own, seen)
        without = _blend(found[seen.codes] - own, labeled[seen.codes] - seen.weights[:, None] * own)
        cosines = own @ means.T
        cosines[np.arange(len(seen)), seen.codes] = np.einsum("ij,ij->i", without, own)
        log_odds += view @ (settings.MEANS_SHARPNESS * means.T)
        left_out += settings.MEANS_SHARPNESS * cosines
        offsets = np.log(_balance(softmax(log_odds), shares))
        scores = (
            softmax(settings.MEANS_SOFTENING * (it + offsets).astype(np.float64))
            for it in (log_odds, left_out)
        )
        return [Scores.of_process(labels, *scores)]


def _kernel_log_odds(
    rows: _Singles, at_labels: _Singles, labels: TrainingSet
) -> tuple[_Singles, Floats]:
    """A Gaussian process on the sphere: at the `rows`, and at each label left out."""
    labeled = settings.KERNEL_SHARPNESS * at_labels.T

    def kernel(some: _Singles) -> _Singles:
        products = some @ labeled
        products -= settings.KERNEL_SHARPNESS
        return np.exp(products, out=products)

    covariance = kernel(at_labels).astype(np.float64)
    noise = settings.KERNEL_NOISE / labels.weights
    coefficients, left_out = regress(covariance, noise, labels.targets, labels.shares)
    weights = (settings.KERNEL_WEIGHT * coefficients).astype(np.float32)
    scores = [kernel(rows[part]) @ weights for part in chunks(len(rows), 8 * len(labels))]
    shift = (settings.KERNEL_WEIGHT * labels.shares).astype(np.float32)
    return np.concatenate(scores) + shift, settings.KERNEL_WEIGHT * left_out


def _balance(proba: _Singles, shares: _Singles) -> _Singles:
    """Factors that draw the classes' sizes part of the way towards the `shares`."""
    mass = np.ones(len(proba), dtype=np.float32)
    return balancing_factors(proba, mass, shares, settings.MEANS_BALANCE, settings.MEANS_ROUNDS)


def within_class_axes(rows: _Singles, scatter: _Singles, members: _Singles) -> _Singles:
    """Axes that partly whiten the scatter within the classes."""
    sums = members.T @ rows
    between = sums.T @ (sums / (members.sum(axis=0)[:, None] + 1e-6))
    variances, axes = np.linalg.eigh(scatter - between)
    floor = settings.METRIC_FLOOR * max(float(variances.mean()), 1e-6)
    return np.asarray(axes / np.sqrt(variances.clip(0) + floor))


def _blend(found: _Singles, labeled: _Singles) -> _Singles:
    """The direction between those of a class's members and of its labels."""
    share = settings.MEANS_LABEL_SHARE
    return unit_rows((1 - share) * unit_rows(found) + share * unit_rows(labeled))
