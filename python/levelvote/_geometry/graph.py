"""A k-NN graph with self-tuning weights (Zelnik-Manor and Perona, 2004), scaled by density."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Laplacian, kneighbors
from levelvote._data.sample import stride
from levelvote._runtime.record import Record, cached
from levelvote._typing import Floats, Ids

LEAK = 1e-4  # of a node's degree: a vote carries for about a hundred steps
_FAINTEST = 1e-4  # keeps an outlier attached to its neighbours
_MAX_CONTRAST = 1e3  # between edge lengths; more would only cost precision
_COARSE_LEVELS = 3
_COARSE_NEIGHBORS = 10
_COARSE_WEIGHT = 0.03  # per level: enough to join shards, too little to bridge a valley


class Graph(Record):
    """Each node's nearest `neighbors` and their `radius`; each edge's `ends` and weight."""

    neighbors: Ids
    radius: Floats
    ends: Ids
    weights: Floats

    @classmethod
    def connect(cls, coordinates: Floats, n_neighbors: int, *, coarse: bool) -> Self:
        """Join each node to its nearest.

        Near-copies and rounded columns shatter such a graph. A `coarse` one also joins the nodes
        of ever thinner samples, in which they do not.
        """
        nodes = stride(len(coordinates), len(coordinates))
        distances, neighbors = _nearest(coordinates, n_neighbors)
        ends, weights = [_ends(nodes, neighbors)], [_conductances(distances, neighbors)]
        for level in range(1, 1 + _COARSE_LEVELS * coarse):
            nodes = nodes[stride(len(nodes), len(nodes) // 4)]
            if len(nodes) < 25:
                break
            lengths, nearest = _nearest(coordinates[nodes], _COARSE_NEIGHBORS)
            ends.append(_ends(nodes, nearest))
            weights.append(_COARSE_WEIGHT**level * _conductances(lengths, nearest))
        return cls(
            neighbors, distances[:, -1].copy(), np.concatenate(ends), np.concatenate(weights)
        )

    @cached
    def nodes(self) -> Ids:
        """All of them."""
        return np.arange(len(self.neighbors), dtype=np.int32)

    @cached
    def steps(self) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """A column for each node: its `neighbors`, and the chance of a step to each."""
        weights = self.weights[: self.neighbors.size].reshape(self.neighbors.shape).T
        chances = np.ascontiguousarray(weights / weights.sum(axis=0), dtype=np.float32)
        return np.ascontiguousarray(self.neighbors.T, dtype=np.intp), chances

    @cached
    def laplacian(self) -> Laplacian:
        """Its covariance is the prior of the class scores: smooth along well-conducting paths."""
        return Laplacian(self.ends, self.weights, self.leaks)

    @cached
    def leaks(self) -> Floats:
        """The conductance from each node to nowhere."""
        degrees = np.bincount(self.ends.ravel(), np.repeat(self.weights, 2), len(self.nodes))
        return LEAK * degrees.astype(np.float64)


def _nearest(coordinates: Floats, n_neighbors: int) -> tuple[Floats, Ids]:
    if len(coordinates) == 1:
        return np.ones((1, 1)), np.zeros((1, 1), dtype=np.int32)
    distances, neighbors = kneighbors(coordinates, min(n_neighbors, len(coordinates) - 1))
    return np.maximum(distances, 1e-100), neighbors


def _ends(nodes: Ids, neighbors: Ids) -> Ids:
    return np.column_stack([np.repeat(nodes, neighbors.shape[1]), nodes.take(neighbors.ravel())])


def _conductances(distances: Floats, neighbors: Ids) -> Floats:
    """A Gaussian of each edge's length on the scale of its denser end, times the density there."""
    radius = np.sqrt(np.einsum("ij,ij->i", distances, distances) / distances.shape[1])
    radius = np.maximum(radius, np.quantile(radius, 0.02, method="lower"))
    width = np.maximum(distances[:, -1], radius)
    others = neighbors.astype(np.intp)
    stretch = distances / np.minimum(width[:, None], width.take(others))
    weights = np.exp(-4 * np.minimum(stretch, 3) ** 2) + _FAINTEST
    height = np.maximum(np.maximum(radius[:, None], radius.take(others)), distances)
    weights *= np.clip(np.median(radius) / height, 1 / _MAX_CONTRAST, _MAX_CONTRAST) ** 2
    listed_twice = distances <= (distances[:, -1] * (1 + 1e-9)).take(others)
    weights /= 1.0 + listed_twice
    return np.asarray(weights.ravel())
