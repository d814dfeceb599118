"""Learners that score the classes at the landmarks, and say how they do on labels left out."""

from dataclasses import dataclass
from functools import cached_property, partial
from operator import call
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from levelvote._core import forest_votes
from levelvote._runtime.parallel import batches, each
from levelvote._spread.graph import Graph
from levelvote._spread.numeric import median
from levelvote._spread.terrain import Terrain
from levelvote._spread.views import typical_size
from levelvote._typing import Bools, Floats, Ids, Rows

EXPERTS = ("fine graph", "broad graph", "forest", "kernel")
DIRECT_EXPERTS = EXPERTS[2:]  # those that see only the labels

# The labels' noise, against the prior variance between neighbouring labels: from following each
# label to following only the majority of a whole component.
_NOISES = (0.1, 2.0, 40.0, 800.0)
_MANY_LABELS = 400  # beyond it each noise level costs much, and the choice matters little
_KERNEL_NOISE = 0.03

_Opinions = list[tuple[Floats, Floats]]  # the scores of an expert, for each of its settings


@dataclass(frozen=True)
class Lessons:
    """Labels: the landmark at which each stands, its class, its weight and its own coordinates."""

    nodes: Ids
    codes: Ids
    weights: Floats
    n_classes: int
    plain: Floats

    @cached_property
    def targets(self) -> Floats:
        """One row for each label, with a 1 at its class."""
        return np.asarray(self.codes[:, None] == np.arange(self.n_classes), dtype=np.float64)

    @cached_property
    def shares(self) -> Floats:
        """Each class's share of the labels."""
        return np.asarray(np.bincount(self.codes, minlength=self.n_classes) / len(self.codes))

    @cached_property
    def testable(self) -> Bools:
        """Whether each label's class keeps another when it is left out."""
        return np.asarray(np.bincount(self.codes)[self.codes] > 1)


class Advice(NamedTuple):
    """An `expert`'s class `scores` at the landmarks, and at each label when it is `left_out`."""

    expert: str
    scores: Floats
    left_out: Floats


def consult(terrain: Terrain, lessons: Lessons) -> list[Advice]:
    """The advice of every expert: those that follow a graph, and two that see only the labels."""
    jobs = [partial(_along_graph, graph, lessons) for graph in (terrain.fine, terrain.broad)]
    jobs += [partial(learn, terrain, lessons) for learn in (_by_forest, _by_kernel)]
    found: list[_Opinions] = each(call, jobs)
    return [Advice(name, *pair) for name, own in zip(EXPERTS, found, strict=True) for pair in own]


def inverse(matrix: Floats) -> Floats:
    """The inverse of a covariance matrix, which is overwritten."""
    matrix.flat[:: len(matrix) + 1] *= 1 + 1e-10  # outweighs the rounding of its entries
    factor = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)[0]
    lower: Floats = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    full = lower + lower.T
    full.flat[:: len(matrix) + 1] /= 2
    return full


def label_spacing(covariance: Floats, nodes: Ids) -> float:
    """The typical prior variance of the difference between a label and the one most like it."""
    variances = covariance.diagonal()
    differences = variances - 2 * covariance
    differences[nodes == nodes[:, None]] = np.inf
    nearest = np.minimum(differences.min(axis=1) + variances, 2 * variances.max())
    return float(max(median(nearest), 1e-9 * median(variances)))


def _regress(covariance: Floats, noise: float, lessons: Lessons) -> tuple[Floats, Floats]:
    """Gaussian-process regression: its coefficients, and its closed-form leave-one-out scores."""
    noisy = covariance.copy()
    noisy.flat[:: len(noisy) + 1] += noise / lessons.weights
    precision, targets = inverse(noisy), lessons.targets
    coefficients = precision @ (targets - lessons.shares)
    return coefficients, targets - coefficients / precision.diagonal()[:, None]


def _along_graph(graph: Graph, lessons: Lessons) -> _Opinions:
    nodes = lessons.nodes
    covariance = graph.laplacian.covariance(nodes, nodes)
    spacing = label_spacing(covariance, nodes)
    shift = median(covariance.diagonal())  # the variance of a level shared by all components
    covariance += shift
    noises = _NOISES if len(nodes) <= _MANY_LABELS else _NOISES[1:2]
    fits = [_regress(covariance, noise * spacing, lessons) for noise in noises]
    coefficients = np.hstack([coefficients for coefficients, _ in fits])
    scores = graph.laplacian.spread(nodes, coefficients, graph.nodes)
    scores += shift * coefficients.sum(axis=0) + np.tile(lessons.shares, len(fits))
    return list(zip(np.hsplit(scores, len(fits)), (left_out for _, left_out in fits), strict=True))


def _by_forest(terrain: Terrain, lessons: Lessons) -> _Opinions:
    """Cuts along the given columns, as gates are drawn, and along the even view's axes."""
    landmarks = terrain.landmarks
    rows = np.hstack([lessons.plain, landmarks.even_view(lessons.plain)])
    queries = np.hstack([landmarks.plain, landmarks.even])
    return [forest_votes(rows, lessons.codes, lessons.n_classes, queries)]


def _by_kernel(terrain: Terrain, lessons: Lessons) -> _Opinions:
    """Smooth borders in the plain view, by a Matern kernel as wide as the data."""
    plain = terrain.landmarks.plain
    width = typical_size(np.linalg.norm(plain, axis=1, keepdims=True))
    plain, rows = (np.clip(points / width, -1e3, 1e3) for points in (plain, lessons.plain))
    coefficients, left_out = _regress(_matern(rows, rows), _KERNEL_NOISE, lessons)
    # Single precision halves the cost of the landmarks' many exponentials.
    plain, rows = plain.astype(np.float32), rows.astype(np.float32)
    weights = coefficients.astype(np.float32)
    parts = batches(len(plain), 8 * len(rows))
    scores = np.concatenate([_matern(plain[part], rows) @ weights for part in parts])
    return [(scores + lessons.shares, left_out)]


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
