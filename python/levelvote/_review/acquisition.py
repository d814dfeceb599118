"""Two greedy ways to choose a batch of landmarks to label.

Each takes every landmark's `need` for a label, and those whose class is `known`. It gives up to
`n` landmarks, and at least one.
"""

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index
from levelvote._data.sample import stride
from levelvote._geometry.graph import Graph
from levelvote._spreading.gaussian_process import inverse, label_spacing
from levelvote._typing import Floats, Ids

# Candidates also stand for the rows whose classes are to be learnt.
_COVER_CANDIDATES = 1500
_PROCESS_CANDIDATES = 256
_CANDIDATES_PER_PICK = 4
_NOISE = 0.5


def most_representative(positions: Floats, need: Floats, known: Ids, n: int) -> Ids:
    """Facility location: each pick most raises the rows' similarity to their nearest label.

    The similarity is a Cauchy kernel between `positions`, whose width holds half of the rows that
    one label has to stand for. This finds the middle of one group after another.
    """
    candidates, counts = _sample(need, _COVER_CANDIDATES)
    n, own = (
        min(n, _COVER_CANDIDATES // _CANDIDATES_PER_PICK, len(candidates)),
        positions[candidates],
    )
    lengths = np.einsum("ij,ij->i", own, own)
    squares = (lengths[:, None] + lengths - 2 * own @ own.T).clip(0)
    rank = min(len(own) // (2 * (n + len(known))) + 1, len(own) - 1)
    width = np.median(np.partition(squares, rank)[:, rank]) + 1e-12
    similarity, covered = width / (width + squares), np.zeros(len(own))
    if len(known):
        covered = width / (width + Index.build(positions[known])[0].nearest(1, own)[0][:, 0] ** 2)
    gains, picks = counts @ (similarity - covered[:, None]).clip(0), []
    for _ in range(n):
        picks.append(best := int(gains.argmax()))
        nearer = np.flatnonzero(similarity[best] > covered)
        before, after = covered[nearer, None], similarity[best, nearer, None]
        gains -= counts[nearer] @ (similarity[nearer].clip(before, after) - before)
        covered[nearer], gains[best] = after[:, 0], -np.inf
    return candidates[picks]


def most_informative(graph: Graph, need: Floats, known: Ids, n: int) -> Ids:
    """Variance reduction under the graph's Gaussian process.

    Each pick has the largest sum of squared correlations with the other candidates, given the
    `known` nodes and the picks before it.
    """
    candidates, counts = _sample(need, _PROCESS_CANDIDATES)
    nodes = np.r_[candidates, known[stride(len(known), _PROCESS_CANDIDATES)]].astype(np.int32)
    prior = graph.laplacian.covariance(nodes, nodes)
    deviations = np.sqrt(prior.diagonal())
    prior /= deviations * deviations[:, None]
    size = len(candidates)
    noise = _NOISE * label_spacing(prior[:size:4, :size:4], nodes[:size:4])
    covariance, across = prior[:size, :size], prior[:size, size:]
    if len(known):
        covariance = covariance - across @ inverse(prior[size:, size:], noise) @ across.T
    relevance = counts / np.maximum(covariance.diagonal(), 1e-3 * noise)
    picks: list[int] = []
    for _ in range(min(n, _PROCESS_CANDIDATES // _CANDIDATES_PER_PICK, size)):
        variances = covariance.diagonal().clip(0) + noise
        gains = relevance @ covariance**2 / variances
        gains[picks] = -1
        picks.append(best := int(gains.argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best] / variances[best])
    return np.asarray(nodes[picks])


def _sample(need: Floats, size: int) -> tuple[Ids, NDArray[np.intp]]:
    """A systematic sample in proportion to `need`, and how often each landmark is in it."""
    marks = (np.arange(size) + 0.5) / size * need.sum()
    nodes, counts = np.unique(np.searchsorted(need.cumsum(), marks), return_counts=True)
    return nodes.astype(np.int32), counts
