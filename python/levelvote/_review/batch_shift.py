"""How far a new sample has drifted from the fitted rows."""

import numpy as np

from levelvote._core import Index
from levelvote._data.sample import stride, thin
from levelvote._data.table import Table
from levelvote._model import FittedModel
from levelvote._typing import Floats, Ids

_MAX_POINTS = 10_000  # of each side; more would hardly move a median
_ROUNDS = 5
_LEAST_POINTS = 10


def estimate_shift(model: FittedModel, table: Table) -> Floats:
    """The offset that brings each class's median in `table` nearest to its median in the fit.

    Comparing class with class keeps a change in their shares from passing for a shift. Rejects and
    the background take no part.
    """
    space, sample = model.data.space, model.data.sample
    if space.metric != "euclidean":
        raise ValueError(f"A shift has no meaning under metric={space.metric!r}.")
    if model.data.encoding is not None:
        raise ValueError("A shift needs a fit on plain numbers, with no blanks or categories.")

    def classify(points: Floats) -> Ids:
        codes = model.classify(sample.locate(points))
        return np.where(codes == model.policy.background, np.int32(-1), codes)

    new = thin(Index.build(model.data.points_of(table))[0], _MAX_POINTS)[0].points.astype(
        np.float64
    )
    fitted = sample.index.points[stride(len(sample.index), _MAX_POINTS)].astype(np.float64)
    shift = np.zeros(fitted.shape[1])
    homes = _medians(fitted, classify(fitted))
    for _ in range(_ROUNDS):
        found = _medians(new, classify(new - shift))
        if not (shared := sorted(homes.keys() & found.keys())):
            raise ValueError(
                f"No class has {_LEAST_POINTS} distinct rows in both X and the fit, so no shift "
                "can be measured. Pass a whole sample."
            )
        shift = np.mean([found[code] - homes[code] for code in shared], axis=0)
    return shift if space.divisors is None else shift * space.divisors


def _medians(points: Floats, codes: Ids) -> dict[int, Floats]:
    large = np.flatnonzero(np.bincount(codes[codes >= 0]) >= _LEAST_POINTS)
    return {code: np.median(points[codes == code], axis=0) for code in large.tolist()}
