"""How sparse the data are around each row."""

from typing import Self

import numpy as np

from levelvote._data.sample import stride
from levelvote._runtime.record import Record
from levelvote._typing import Floats

_SAMPLE = 10_000
# In many columns all distances are nearly equal, and a few per cent mean nothing. In few, a large
# deviation comes from clusters of different densities, and not from the tails of each.
_DEVIATIONS = 0.1, 0.5


class CoreDistances(Record):
    """Each point's distance to `n_neighbors` other rows, and their median, `typical`.

    `deviation` is that of their logarithms, from a quantile that outliers do not sway.
    """

    distances: Floats
    n_neighbors: int
    typical: float
    deviation: float

    @classmethod
    def summarise(cls, distances: Floats, n_neighbors: int) -> Self:
        """Zeros are left out of the summary: they only say that a row has many copies."""
        some = distances[stride(len(distances), _SAMPLE)]
        typical, high = np.quantile(some[some > 0], [0.5, 0.84]) if some.any() else (1.0, 1.0)
        deviation = np.clip(np.log(high / typical), *_DEVIATIONS)
        return cls(distances, n_neighbors, float(typical), float(deviation))
