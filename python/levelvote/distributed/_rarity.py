"""How much likelier a row is to be sampled for lying in a sparse region."""

from typing import Any, Self

import numpy as np

from levelvote._data.dataset import Dataset
from levelvote._runtime.record import Record
from levelvote._typing import Floats

_NEIGHBORS = 10  # so a group under about a thousandth of the rows is sparse, however tight
_FAVOURED_SHARE = 0.1


class Rarity(Record):
    """A uniform `pilot` sample of the table, and the sorted core distances of its rows."""

    pilot: Dataset
    radii: Floats

    @classmethod
    def fit(cls, pilot: Dataset) -> Self:
        """Rank the rows of the pilot."""
        radii = pilot.sample.index.core_distances(_NEIGHBORS + 1)
        return cls(pilot, np.sort(radii[pilot.sample.point_of_row]))

    def favour(self, X: Any) -> Floats:
        """1 for most rows, 10 at the edge of the sparsest hundredth, 100 at the thousandth's.

        Ranks need no dimension or unit, and keep one far outlier from taking the whole sample.
        """
        points = self.pilot.points_of(self.pilot.read(X))
        radii = self.pilot.sample.index.core_distances(_NEIGHBORS, points)
        sparser = len(self.radii) + 1 - np.searchsorted(self.radii, radii)
        return np.asarray(np.maximum(_FAVOURED_SHARE * len(self.radii) / sparser, 1))
