"""Neighbour embeddings: a few coordinates, learnt without labels, that keep neighbours together."""

import numpy as np
from numpy.typing import NDArray

from levelvote._core import embed
from levelvote._data.sample import stride
from levelvote._runtime.chunks import chunks
from levelvote._typing import Floats, Ids, Rows

_NEIGHBORS = 10
_SAMPLE = 2000  # points, for the principal axes
_POWER_STEPS = 4


def embed_for_clusters(points: Rows, neighbors: Ids) -> NDArray[np.float32]:
    """Four coordinates, under a repulsion so weak that each group contracts and gaps open."""
    return embed(neighbors[:, :_NEIGHBORS], _start(points, 4), repulsion=2.0, epochs=50)


def embed_for_display(points: Rows, neighbors: Ids) -> NDArray[np.float32]:
    """Two coordinates, under a repulsion strong enough to show the inside of each group."""
    plane = embed(neighbors[:, :_NEIGHBORS], _start(points, 2), repulsion=10.0, epochs=150)
    # A small group has few points to push it open, and would be one dot.
    noise = np.random.default_rng(1).standard_normal(plane.shape, dtype=np.float32)
    plane += noise / len(plane) ** 0.25
    return plane


def _start(points: Rows, dim: int) -> NDArray[np.float32]:
    """Roughly the first principal components, with their long tails drawn in."""
    rng = np.random.default_rng(0)
    sample = points[stride(len(points), _SAMPLE)].astype(np.float64)
    centre = np.median(sample[stride(len(sample), 255)], axis=0)
    sample -= centre
    lengths = np.linalg.norm(sample, axis=1, keepdims=True)
    unit = float(np.median(lengths)) or 1.0
    sample /= np.maximum(lengths, unit)  # an outlier must not claim an axis
    axes: Floats = rng.normal(size=(points.shape[1], dim))
    for _ in range(_POWER_STEPS):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    axes /= unit * (np.std(sample @ axes[:, 0]) or 1.0)

    # The noise parts equal starts, and fills the dimensions that the points lack.
    start = rng.standard_normal((len(points), dim), dtype=np.float32) / 64
    for chunk in chunks(*points.shape):
        components = np.arcsinh((points[chunk] - centre) @ axes).clip(-4, 4)
        # The embedding would amplify the last bits, which change with the data's unit.
        start[chunk, : axes.shape[1]] += components.round(2)
    return np.asarray(start, dtype=np.float32)
