"""All that the spreading needs and that the labels do not change."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from levelvote._geometry.graph import Graph
from levelvote._geometry.landmarks import Landmarks
from levelvote._runtime.record import Record, cached
from levelvote._runtime.threads import overlap
from levelvote._typing import Floats

_FINE_NEIGHBORS, _BROAD_NEIGHBORS = 8, 16
_OUTLIER_RADIUS = 3.0  # in radii of a neighbourhood


class LandmarkGraphs(Record):
    """The landmarks, in a `fine` graph of the centred view and a `broad` one of the whitened view.

    A new row near a landmark is ordinary if a fitted point is within its `outlier_radius`.
    """

    landmarks: Landmarks
    fine: Graph
    broad: Graph
    outlier_radius: Floats

    @classmethod
    def connect(cls, landmarks: Landmarks) -> Self:
        """Join each landmark to its nearest."""
        broad, fine = overlap(
            lambda: Graph.connect(landmarks.whitened, _BROAD_NEIGHBORS, coarse=True),
            lambda: Graph.connect(landmarks.centred, _FINE_NEIGHBORS, coarse=False),
            len(landmarks),
        )
        # A sparse landmark's own radius would vouch for all the emptiness around it.
        low, high = np.quantile(fine.radius, [0.5, 0.99], method="lower")
        radius = np.hypot(fine.radius.clip(low, high), landmarks.residual)
        return cls(landmarks, fine, broad, _OUTLIER_RADIUS * landmarks.centring.scale[0] * radius)

    def cut_ratio(self, classes: NDArray[np.intp], n_classes: int) -> float:
        """The share of a class's neighbours that are of another, averaged over the classes.

        This is the normalised cut of Shi and Malik (2000). It is low if the borders run through
        gaps in both graphs. A class with no landmark is all border.
        """
        codes = classes.astype(np.int32)
        foreign = (codes.take(self._neighbors) != codes).sum(axis=0, dtype=np.uint8)
        borders = np.bincount(classes, foreign, n_classes) / len(self._neighbors)
        shares = (borders + 0.1) / (np.bincount(classes, None, n_classes) + 0.1)
        return float(shares.sum() / n_classes)

    @cached
    def _neighbors(self) -> NDArray[np.intp]:
        both = np.hstack([self.fine.neighbors, self.broad.neighbors[:, :_FINE_NEIGHBORS]])
        return np.ascontiguousarray(both.T, dtype=np.intp)
