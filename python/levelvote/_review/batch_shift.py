"""How far a new sample has drifted from the fitted rows."""

from collections.abc import Callable

import numpy as np

from levelvote._typing import Floats, Ids

MAX_POINTS = 10_000  # of each side; more would hardly move a median
_ROUNDS = 5
_LEAST_POINTS = 10


def estimate_shift(fitted: Floats, new: Floats, classify: Callable[[Floats], Ids]) -> Floats:
    """The offset that brings each class's median in `new` nearest to its median in `fitted`.

    Comparing class with class keeps a change in their shares from passing for a shift. Code -1
    takes no part.
    """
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
    return shift


def _medians(points: Floats, codes: Ids) -> dict[int, Floats]:
    large = np.flatnonzero(np.bincount(codes[codes >= 0]) >= _LEAST_POINTS)
    return {code: np.median(points[codes == code], axis=0) for code in large.tolist()}
