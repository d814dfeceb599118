"""Smooth borders, from the labels alone."""

import numpy as np

from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.views import typical_size
from levelvote._runtime.chunks import chunks
from levelvote._spreading.experts.base import Expert, Scores, TrainingSet
from levelvote._spreading.gaussian_process import regress
from levelvote._typing import Floats, Rows

_NOISE = 0.03


class KernelProcess(Expert):
    """A Gaussian process in the centred view, with a Matern kernel as wide as the data."""

    supervised = True

    def score(self, graphs: LandmarkGraphs, labels: TrainingSet) -> list[Scores]:
        """See `Expert`."""
        centred = graphs.landmarks.centred
        width = typical_size(np.linalg.norm(centred, axis=1, keepdims=True))
        queries, rows = (np.clip(points / width, -1e3, 1e3) for points in (centred, labels.centred))
        noise = _NOISE / labels.weights
        coefficients, left_out = regress(_matern(rows, rows), noise, labels.targets, labels.shares)
        # Single precision halves the cost of the landmarks' many exponentials.
        queries, rows, weights = (it.astype(np.float32) for it in (queries, rows, coefficients))
        parts = chunks(len(queries), 8 * len(rows))
        scores = np.concatenate([_matern(queries[part], rows) @ weights for part in parts])
        return [Scores(scores + labels.shares, left_out)]


def _matern(first: Rows, second: Rows) -> Floats:
    distances = first @ (-2 * second.T)
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    np.sqrt(np.maximum(distances, 0, out=distances), out=distances)
    kernel: Floats = np.exp(-distances)
    distances += 1
    kernel *= distances
    kernel += 1  # a shared level
    return kernel
