"""All that the spreading needs and that the labels do not change."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from levelvote._runtime.parallel import together
from levelvote._spread.graph import Graph
from levelvote._spread.landmarks import Landmarks
from levelvote._spread.numeric import quantile
from levelvote._state import State
from levelvote._typing import Floats

N_LANDMARKS = 10_000
_FINE_NEIGHBORS, _BROAD_NEIGHBORS = 8, 16
_REACH = 3.0  # in radii of a neighbourhood


@dataclass(frozen=True, eq=False)
class Terrain(State):
    """The landmarks, in a `fine` graph of the plain view and a `broad` one of the even view.

    A new row near a landmark is ordinary if a fitted point lies within that landmark's `reach`.
    """

    landmarks: Landmarks
    fine: Graph
    broad: Graph
    reach: Floats

    @classmethod
    def survey(cls, landmarks: Landmarks) -> Self:
        """Connect the landmarks."""
        broad, fine = together(
            lambda: Graph.connect(landmarks.even, _BROAD_NEIGHBORS, coarse=True),
            lambda: Graph.connect(landmarks.plain, _FINE_NEIGHBORS, coarse=False),
            len(landmarks),
        )
        # A sparse landmark's own radius would vouch for all the emptiness around it.
        low, high = quantile(fine.radius, 0.5), quantile(fine.radius, 0.99)
        view = landmarks.plain_view
        radius = np.hypot(fine.radius.clip(low, high), view.unseen)
        return cls(landmarks, fine, broad, _REACH * view.unit * radius)

    def raggedness(self, classes: NDArray[np.intp], n_classes: int) -> float:
        """The share of a class's neighbours that are of another, averaged over the classes.

        Low if the borders run through gaps in both graphs. A class with no landmark is all border.
        """
        codes = classes.astype(np.int32)
        foreign = (codes.take(self._neighbors) != codes).sum(axis=0, dtype=np.uint8)
        borders = np.bincount(classes, foreign, n_classes) / len(self._neighbors)
        shares = (borders + 0.1) / (np.bincount(classes, None, n_classes) + 0.1)
        return float(shares.sum() / n_classes)

    @cached_property
    def _neighbors(self) -> NDArray[np.intp]:
        both = np.hstack([self.fine.neighbors, self.broad.neighbors[:, :_FINE_NEIGHBORS]])
        return np.ascontiguousarray(both.T, dtype=np.intp)
