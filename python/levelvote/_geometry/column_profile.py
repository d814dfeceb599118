"""What the points' columns are like, as far as the learners that read single columns care."""

from typing import Self

import numpy as np

from levelvote._data.sample import stride
from levelvote._geometry.views import View, describe_flags, typical_size
from levelvote._runtime.record import Record
from levelvote._typing import Bools, Floats, Rows

_SAMPLE = 2000
_FEW_VALUES = 12
_LEAST_REPEATS = 4  # of each value on average, or any column of a tiny table would be discrete
_DIRECTION_COLUMNS, _MANY_COLUMNS = 16, 100


class ColumnProfile(Record):
    """A `view` that puts the columns on one scale, and what each is worth.

    A number's `importance` is 1. A flag's is less the rarer it is, so that the many flags of one
    category count about as much as a few numbers. `variances` are those in the view.
    `discreteness` is the share of the importance that lies in columns of few values. Points that
    are `directions` in many dimensions have no column that means something alone. They are taken
    to be `embedded`, as are points in very many columns without ties.
    """

    view: View
    variances: Floats
    importance: Floats
    flags: Bools
    discreteness: float
    directions: bool
    embedded: bool

    @classmethod
    def measure(cls, points: Rows) -> Self:
        """From an even sample of the points."""
        sample = np.asarray(points[stride(len(points), _SAMPLE)], dtype=np.float64)
        rising, (flags, faint) = np.sort(sample.T), describe_flags(sample)
        n_values = 1 + np.count_nonzero(rising[:, 1:] != rising[:, :-1], axis=1)
        centre, spans = rising[:, len(sample) // 2].copy(), rising[:, -1] - rising[:, 0]
        scale = np.where(flags, spans, 2 * typical_size(np.abs(sample - centre)))
        view = View(centre, scale, True, None)
        balance = 4 * (sample > rising[:, 0]).var(axis=0)
        importance = np.where(flags | (spans == 0), balance, 1.0)
        discrete = n_values <= min(_FEW_VALUES, len(sample) / _LEAST_REPEATS)
        counted = importance * ~faint
        discreteness = float(counted @ discrete / (counted.sum() + 1e-9))
        lengths = np.hypot.reduce(sample[:: len(sample) // 50 + 1], axis=1)
        directions = len(centre) >= _DIRECTION_COLUMNS and bool(np.allclose(lengths, 1, atol=1e-3))
        embedded = directions or np.count_nonzero(n_values > 0.9 * len(sample)) >= _MANY_COLUMNS
        traits = discreteness, directions, bool(embedded)
        return cls(view, view(sample).var(axis=0), importance, flags, *traits)
