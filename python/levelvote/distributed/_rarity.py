"""How much likelier a row is to be sampled for lying in a sparse region."""

from typing import Self

import numpy as np

from levelvote._core import Index
from levelvote._data.space import Space
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Rows

_NEIGHBORS = 10  # so a group under about a thousandth of the rows is sparse, however tight
_FAVOURED_SHARE = 0.1


class Rarity(Record):
    """The `index` of a uniform pilot sample, and the sorted core distances of its rows."""

    space: Space
    index: Index
    radii: Floats

    @classmethod
    def fit(cls, pilot: Rows, space: Space) -> Self:
        """Rank the rows of the pilot."""
        index, point_of_row = Index.build(space.transform(pilot))
        return cls(space, index, np.sort(index.core_distances(_NEIGHBORS + 1)[point_of_row]))

    def favour(self, rows: Rows) -> Floats:
        """1 for most rows, 10 at the edge of the sparsest hundredth, 100 at the thousandth's.

        Ranks need no dimension or unit, and keep one far outlier from taking the whole sample.
        """
        radii = self.index.core_distances(_NEIGHBORS, self.space.transform(rows))
        sparser = len(self.radii) + 1 - np.searchsorted(self.radii, radii)
        return np.asarray(np.maximum(_FAVOURED_SHARE * len(self.radii) / sparser, 1))
