"""A map of the rows in two dimensions."""

import numpy as np
from numpy.typing import NDArray

from levelvote._core import interpolate
from levelvote._data.sample import Queries
from levelvote._geometry.embedding import embed_for_display
from levelvote._geometry.landmarks import Anchors
from levelvote._model import FittedModel
from levelvote._runtime.chunks import chunks

_SAME_GROUP = 2.0  # on the map, whose kernel has a width of 1


def map_rows(model: FittedModel, queries: Queries | None = None) -> NDArray[np.float32]:
    """Two coordinates for each query, or else for each fitted row. Labels play no part in them.

    The landmarks are embedded, and each row lies among its anchors. Those far on the map from its
    nearest one are left out, or they would draw it into the blank between two groups.
    """
    graphs = model.geometry.value.graphs
    landmarks = graphs.landmarks
    plane = embed_for_display(landmarks.whitened, graphs.broad.neighbors)
    spots, values = plane.view(np.complex64)[:, 0], plane.astype(np.float64)
    queries, position = model.queries_by_row(queries)
    mapped = np.empty((len(queries.rows), 2), dtype=np.float32)
    for chunk in chunks(len(mapped), 1):
        nodes, weights, chosen = landmarks.anchors_of(queries.take(chunk))
        if chosen is not None:
            nodes, weights = nodes.take(chosen, 0), weights.take(chosen, 0)
        around = spots.take(nodes)
        weights = weights * (np.abs(around - around[:, :1]) < _SAME_GROUP)
        weights /= weights.sum(axis=1, keepdims=True)
        mapped[chunk] = interpolate(Anchors(nodes, weights), values)
    return mapped.take(position, 0)
