"""Where a picture draws the rows."""

from typing import Literal

import numpy as np

from levelvote._data.sample import Queries
from levelvote._model import FittedModel
from levelvote._review.row_map import map_rows
from levelvote._typing import Floats

Kind = Literal["degrees", "map", "columns", "strip"]


def in_plane(model: FittedModel, queries: Queries | None = None) -> tuple[Floats, Kind]:
    """Two coordinates for each query, or else for each fitted row, and what they are.

    They are longitude and latitude, or the two scaled columns, or the only one against a jitter.
    Any other columns give a map that keeps neighbours together.
    """
    sample, on_globe = model.data.sample, model.data.space.metric == "haversine"
    if not on_globe and (sample.index.points.shape[1] > 2 or model.data.encoding is not None):
        return map_rows(model, queries).astype(np.float64), "map"
    rows = (sample.rows() if queries is None else queries.rows).astype(np.float64)
    if on_globe:
        x, y, z = rows.T
        angles = np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        return np.degrees(angles), "degrees"
    if rows.shape[1] == 1:  # on a bare line, the rows would hide each other
        return np.column_stack([rows, np.random.default_rng(0).random(len(rows))]), "strip"
    return rows, "columns"
