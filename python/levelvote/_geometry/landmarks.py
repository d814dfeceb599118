"""The bounded set of points on which votes spread, and each row's nearest ones among them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index, find_anchors, longest_steps
from levelvote._data.sample import Queries, stride
from levelvote._geometry.views import View, centring_view, whitening_view
from levelvote._runtime.record import Record, cached
from levelvote._typing import Floats, Ids, Rows

N_LANDMARKS = 10_000
_LEAST_ANCHORS, _MOST_ANCHORS = 3, 8  # in more dimensions, more landmarks surround a point
_ISOLATED_SHARE = 8  # one landmark in this many is chosen for standing alone
_MAX_COPIES = 64
_CLUMP_GAP = 8.0  # from the farthest copy to the nearest other point
_LEAST_CLUMPS = 64  # fewer are clusters, whose insides may matter


class Anchors(NamedTuple):
    """The nearest `landmarks` of some rows, and `weights` that sum to 1 (Liu et al., 2010).

    If rows are `chosen`, these anchors stand for those alone.
    """

    landmarks: Ids
    weights: NDArray[np.float32]
    chosen: Ids | None = None

    @property
    def nearest(self) -> Ids:
        """The nearest landmark of each row."""
        return self.landmarks[slice(None) if self.chosen is None else self.chosen, 0]

    def take(self, which: NDArray[np.integer]) -> "Anchors":
        """Those of some of the rows."""
        chosen = which.astype(np.int32) if self.chosen is None else self.chosen[which]
        return self._replace(chosen=chosen)


class Landmarks(Record):
    """Landmark i is point `points[i]` of the `fitted` ones.

    `centring` and then `whitening` take a row to the view in which its anchors are found.
    `residual` is the typical distance between two points along the axes that centring drops.
    """

    fitted: Index
    points: Ids
    centring: View
    whitening: View
    residual: float

    @classmethod
    def choose(cls, fitted: Index, budget: int) -> Self:
        """Take all of the `fitted` points, or an even sample and the most isolated ones."""
        centring, residual = centring_view(fitted.points)
        chosen = stride(len(fitted), budget)
        if len(fitted) > budget:
            isolated = longest_steps(fitted, budget // _ISOLATED_SHARE)
            chosen = np.union1d(stride(len(fitted), budget - len(isolated)), isolated)
        centred = centring(fitted.points[chosen])
        kept = _without_near_copies(centred)
        chosen, centred = chosen[kept], centred[kept]
        whitening = whitening_view(centred, projected=residual > 0)
        index, position = Index.build(whitening(centred))
        firsts = np.unique(position, return_index=True)[1]
        whitened = np.asarray(index.points, dtype=np.float64)
        landmarks = cls(fitted, chosen[firsts], centring, whitening, residual)
        return landmarks.with_cached(
            centred=centred[firsts], whitened=whitened, _index=(index, None)
        )

    def __len__(self) -> int:
        return len(self.points)

    @property
    def rows(self) -> Rows:
        """Their coordinates."""
        return self.fitted.points[self.points]

    @cached
    def centred(self) -> Floats:
        """Their coordinates after `centring`."""
        return self.centring(self.rows)

    @cached
    def whitened(self) -> Floats:
        """Their coordinates after `whitening` too."""
        return self.whitening(self.centred)

    @cached
    def anchors(self) -> Anchors:
        """The anchors of every fitted point."""
        if len(self) < len(self.fitted):
            return self._find_anchors(self.fitted.points)
        own = np.argsort(self.points).astype(np.int32)[:, None]
        return Anchors(own, np.ones(own.shape, dtype=np.float32))

    @cached
    def mass(self) -> Floats:
        """The weight of the points to which each landmark is nearest."""
        return np.asarray(np.bincount(self.anchors.nearest, self.fitted.weights, len(self)))

    def anchors_of(
        self, queries: Queries, which: slice | NDArray[np.intp] = slice(None)
    ) -> Anchors:
        """The anchors of any rows."""
        if queries.distance.any():
            return self._find_anchors(queries.rows[which])
        return self.anchors._replace(chosen=queries.nearest[which])

    @cached
    def _index(self) -> tuple[Index, Ids | None]:
        """An index of the landmarks, and the landmark at each of its points if that is another."""
        index, position = Index.build(self.whitened)
        return index, np.unique(position, return_index=True)[1].astype(np.int32)

    def _find_anchors(self, rows: Rows) -> Anchors:
        index, landmark = self._index
        count = min(max(index.points.shape[1], _LEAST_ANCHORS), _MOST_ANCHORS, len(index))
        found, weights = find_anchors(index, rows, (self.centring, self.whitening), count)
        return Anchors(found if landmark is None else landmark[found], weights)


def _without_near_copies(points: Floats) -> Ids:
    """One point of each clump, if most lie in one: their copies would be all their neighbours."""
    everyone = stride(len(points), len(points))
    if len(points) < 2 * _LEAST_CLUMPS:
        return everyone
    index, position = Index.build(points)
    distances = np.median(index.nearest(_MAX_COPIES, stride(len(index), 63))[0], axis=0)
    gaps = np.flatnonzero(distances[1:] > _CLUMP_GAP * distances[:-1])
    if not len(gaps):
        return everyone
    clumps = index.components(3 * distances[gaps[-1]])
    firsts = np.unique(clumps[position], return_index=True)[1]
    return everyone[np.sort(firsts)] if len(firsts) >= _LEAST_CLUMPS else everyone
