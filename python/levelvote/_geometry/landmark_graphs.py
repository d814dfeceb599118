"""All that the spreading needs and that the labels do not change."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from levelvote._core import kneighbors
from levelvote._geometry.column_profile import ColumnProfile
from levelvote._geometry.graph import Graph
from levelvote._geometry.landmarks import Landmarks
from levelvote._geometry.views import View, unit_rows, wider_view
from levelvote._runtime.record import Record, cached
from levelvote._runtime.threads import overlap
from levelvote._typing import Floats, Ids, Rows

_FINE_NEIGHBORS, _BROAD_NEIGHBORS = 8, 16
_OUTLIER_RADIUS = 3.0  # in radii of a neighbourhood
_FINE_CUT_FACTOR = 4.0
_SMOOTHING_STEPS = 6
_RESTART = 0.2  # the chance that a walk returns to its start at each step
_OWN_SHARE = 0.2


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

    @cached
    def columns(self) -> ColumnProfile:
        """What the fitted columns are like."""
        return ColumnProfile.measure(self.landmarks.fitted.points)

    @cached
    def directions(self) -> NDArray[np.float32]:
        """The landmarks' directions from their mean, smoothed among neighbours."""
        own = self._own_directions(self.landmarks.rows)
        return unit_rows(_OWN_SHARE * own + (1 - _OWN_SHARE) * unit_rows(self.smooth(own)))

    def directions_of(self, points: Ids) -> NDArray[np.float32]:
        """The same for any fitted points, whose walk starts with a step to their anchors."""
        landmarks, anchors = self.landmarks, self.landmarks.anchors
        around = np.einsum(
            "ij,ijk->ik", anchors.weights[points], self.directions[anchors.landmarks[points]]
        )
        share = (_OWN_SHARE + _RESTART) * (landmarks.points[anchors.take(points).nearest] != points)
        own = self._own_directions(landmarks.fitted.points[points])
        return unit_rows(around + share[:, None] * (own - around)).astype(np.float32)

    def _own_directions(self, rows: Rows) -> NDArray[np.float32]:
        return unit_rows(self._wide_view(rows)).astype(np.float32)

    @cached
    def _wide_view(self) -> View:
        return wider_view(self.landmarks.centring, self.landmarks.rows, widen=self._is_narrow)

    @property
    def _is_narrow(self) -> bool:
        """Whether the graphs lack axes of an embedding, whose minor ones part similar classes."""
        return self.columns.embedded and self.landmarks.residual > 0 and len(self.landmarks) > 1

    def smooth(self, own: NDArray[np.float32]) -> NDArray[np.float32]:
        """A row of values for each landmark, averaged along random walks among its neighbours."""
        smooth = own
        for _ in range(_SMOOTHING_STEPS):
            smooth = _RESTART * own + self._walk @ smooth
        return smooth

    @cached
    def _walk(self) -> csr_array:
        """The chance of a step from one landmark to another."""
        nearest, weights = self.fine.neighbors, np.ones(self.fine.neighbors.shape)
        if self._is_narrow:
            own = self._own_directions(self.landmarks.rows)
            lengths, nearest = kneighbors(own, min(_BROAD_NEIGHBORS, len(own) - 1))
            weights = np.exp(-2 * (lengths / (lengths[:, -1:] + 1e-12)) ** 2)
        starts = np.arange(len(nearest) + 1) * nearest.shape[1]
        edges = csr_array((weights.ravel(), nearest.ravel(), starts), shape=(len(nearest),) * 2)
        edges = edges + edges.T
        return csr_array(edges * ((1 - _RESTART) / edges.sum(axis=1))[:, None], dtype=np.float32)

    def cut_ratio(
        self, classes: NDArray[np.intp], n_classes: int, least: Floats | float = 0.0
    ) -> float:
        """The chance that a step in a graph leaves a class, averaged over the classes.

        This is the normalised cut of Shi and Malik (2000). It is low if the borders run through
        gaps. A class with no landmark is all border. The broad graph judges, unless the fine one
        shows a far clearer gap, as it does where whitening has closed one. No class counts
        for less than its `least`.
        """
        codes, sizes = classes.astype(np.int32), np.bincount(classes, None, n_classes) + 0.1

        def of_graph(neighbors: NDArray[np.intp], chances: NDArray[np.float32]) -> float:
            leaving = np.einsum("ij,ij->j", codes.take(neighbors) != codes, chances)
            ratios = (np.bincount(classes, leaving, n_classes) + 0.1) / sizes
            return float(np.maximum(ratios, least).sum() / n_classes)

        return min(of_graph(*self.broad.steps), _FINE_CUT_FACTOR * of_graph(*self.fine.steps))
