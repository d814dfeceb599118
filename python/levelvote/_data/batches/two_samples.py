"""How alike two samples are, where their classes may have quite different shares."""

import numpy as np

from levelvote._core import Index
from levelvote._data.batches.mixture import blur, covariance, k_means, power
from levelvote._data.sample import stride
from levelvote._typing import Floats

_MOST_CELLS = 32
_POINTS_PER_CELL = 80
_LEAST_EVIDENCE = 8  # as from 16 points of each sample; a cell with less would hide any shift
_MIXED_POINTS = 400
_NEIGHBORS = 8


class Cells:
    """Two samples, cut into k-means cells, in each of which their means are compared.

    Other shares of the classes leave the cells inside a class alike. A shift leaves none so.
    """

    def __init__(self, first: Floats, second: Floats) -> None:
        points, split = np.vstack([first, second]), len(first)
        count = min(len(points) // _POINTS_PER_CELL + 1, _MOST_CELLS)
        members = np.eye(count)[k_means(points, count)]
        sizes = members[:split].sum(axis=0) + 1e-9, members[split:].sum(axis=0) + 1e-9
        totals, evidence = sizes[0] + sizes[1], 1 / (1 / sizes[0] + 1 / sizes[1])
        residuals = points - members @ (members.T @ points / totals[:, None])
        # A cell's residuals sum to zero, so one sample's sum gives the gap between the means.
        self._gaps = members[split:].T @ residuals[split:] / evidence[:, None]
        within = covariance(residuals)
        whitening = power(within + blur(within), -0.5)
        by_chance = members.T @ ((residuals @ whitening) ** 2).sum(axis=1) / totals / evidence
        self._excess = ((self._gaps @ whitening) ** 2).sum(axis=1) / (by_chance + 1e-30)
        self._evidence = np.where(evidence < _LEAST_EVIDENCE, 0, evidence)

    def coincidence(self) -> float:
        """The share of the common cells whose means are equal, as by Hotelling's test."""
        alike = self._excess <= 1 + 1.5 / np.sqrt(self._gaps.shape[1])  # by a standard deviation
        return float(self._evidence[alike].sum() / (self._evidence.sum() + _LEAST_EVIDENCE))

    def gap(self) -> Floats:
        """From the first sample to the second. Cells of two different classes count for little."""
        weights = self._evidence / np.maximum(self._excess, 1)
        return np.asarray(weights @ self._gaps / (weights.sum() + 1e-30))


def overlap(first: Floats, second: Floats) -> float:
    """Bhattacharyya's coefficient, from how the samples mix among nearest neighbours."""
    count = min(len(first), len(second), _MIXED_POINTS)
    index, point = Index.build(np.vstack([one[stride(len(one), count)] for one in (first, second)]))
    of_first = np.bincount(point[:count], minlength=len(index)) / index.weights
    shares = of_first[index.nearest(min(_NEIGHBORS, len(index) - 1))[1]].mean(axis=1)
    return float(2 * np.sqrt(shares * (1 - shares)).mean())
