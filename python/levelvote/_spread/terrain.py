"""All that the spreading needs and that the labels do not change."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from levelvote._core import Index
from levelvote._spread.graph import Graph
from levelvote._spread.landmarks import Landmarks
from levelvote._state import State
from levelvote._typing import Floats

N_LANDMARKS = 10_000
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
    def survey(cls, fitted: Index, n_landmarks: int) -> Self:
        """Choose landmarks among the `fitted` points, and connect them."""
        landmarks = Landmarks.choose(fitted, n_landmarks)
        fine = Graph.connect(landmarks.plain, 8, coarse=False)
        broad = Graph.connect(landmarks.index.points, 16, coarse=True)
        # A sparse landmark's own radius would vouch for all the emptiness around it.
        low, high = np.quantile(fine.radius, [0.5, 0.99], method="lower")
        view = landmarks.plain_view
        radius = np.hypot(fine.radius.clip(low, high), view.unseen)
        return cls(landmarks, fine, broad, _REACH * view.unit * radius)
