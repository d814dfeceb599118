"""The density estimate of `LevelSetClassifier`, and the levels that the labels choose among."""

import numpy as np

from levelvote._core import Hierarchy, Index
from levelvote._geometry.density import Density
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.landmarks import N_LANDMARKS, Landmarks
from levelvote._geometry.level_sets import LevelSet, LevelSets
from levelvote._geometry.tree_geometry import build_hierarchy
from levelvote._runtime.record import Record, cached
from levelvote._typing import Floats, Ids


class LevelGeometry(Record):
    """The `density`, its logarithm at the `fitted` points, and the `levels` cut from the `sets`.

    The density is `sampled` if it was estimated from some of the points.
    """

    fitted: Index
    density: Density
    bandwidth: float
    sampled: bool
    log_density: Floats
    sets: LevelSets
    levels: tuple[LevelSet, ...]

    @cached
    def graphs(self) -> LandmarkGraphs:
        """Only the spreading and the suggestions need them."""
        return LandmarkGraphs.connect(Landmarks.choose(self.fitted, N_LANDMARKS))

    @property
    def hierarchy(self) -> Hierarchy:
        """Only the plots need it."""
        return build_hierarchy(self.fitted, 10, exact=True)[0]

    @property
    def embedding(self) -> None:
        """Level sets are always those of the given space."""

    def locate(self, level: LevelSet, points: Ids | slice) -> Ids:
        """The cluster of some fitted points at one of the levels."""
        if level.index is self.fitted:
            return level.cluster[points]
        return level.locate(self.fitted.points[points], self.log_density[points])

    def locate_all(self, level: LevelSet) -> Ids:
        """The same for all points. The last answer is kept, as new labels seldom move the level."""
        last, cluster = vars(self).get("_located", (None, None))
        cluster = cluster if last is level else self.locate(level, slice(None))
        self.with_cached(_located=(level, cluster))
        return np.asarray(cluster)
