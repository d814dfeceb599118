"""The bounded set of points on which votes spread, and how all others hang from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index
from levelvote._sample import Places, stride
from levelvote._spread.views import EvenView, PlainView
from levelvote._state import State
from levelvote._typing import Floats, Ids

_ANCHORS = 3
_LONELY_SHARE = 8  # one landmark in this many is chosen for standing alone
_MAX_COPIES = 64
_CLUMP_GAP = 8.0  # from the farthest copy to the nearest other point
_LEAST_CLUMPS = 64  # fewer are clusters, whose insides may matter


@dataclass(frozen=True, eq=False)
class Landmarks(State):
    """Landmark i is fitted point `points[i]`, and point i of `index`, which is in the even view.

    Each fitted point has its nearest landmarks as `anchors`, with `pulls` that sum to 1. A
    landmark's `mass` is the weight of the points to which it is nearest.
    """

    plain_view: PlainView
    even_view: EvenView
    index: Index
    points: Ids
    plain: Floats
    anchors: Ids
    pulls: NDArray[np.float32]
    mass: Floats

    @classmethod
    def choose(cls, fitted: Index, budget: int) -> Self:
        """Take all of the `fitted` points, or at most `budget` of them."""
        plain_view = PlainView.fit(fitted.points)
        plain = plain_view(fitted.points)
        chosen = _representatives(plain, budget)
        chosen = chosen[_without_near_copies(plain[chosen])]
        even_view = EvenView.fit(plain[chosen], projected=plain_view.axes is not None)
        even = even_view(plain)
        index, landmark_of_chosen = Index.build(even[chosen])
        points = chosen[np.unique(landmark_of_chosen, return_index=True)[1]]
        if len(chosen) == len(fitted):
            anchors, pulls = landmark_of_chosen[:, None], np.ones((len(fitted), 1), np.float32)
        else:
            anchors, pulls = _hang(index, even)
        mass = np.bincount(anchors[:, 0], fitted.weights, len(index)).astype(np.float64)
        return cls(plain_view, even_view, index, points, plain[points], anchors, pulls, mass)

    def __len__(self) -> int:
        return len(self.points)

    def hang(self, places: Places) -> tuple[Ids, NDArray[np.float32]]:
        """The anchors and pulls of any places."""
        new = places.distance > 0
        if not new.any():
            return self.anchors.take(places.nearest, 0), self.pulls.take(places.nearest, 0)
        anchors, pulls = _hang(self.index, self.even_view(self.plain_view(places.rows)))
        if not new.all():
            own, stored = places.nearest[~new], self.anchors.shape[1]
            anchors[~new], pulls[~new] = self.anchors[own], 0
            pulls[~new, :stored] = self.pulls[own]
        return anchors, pulls


def _representatives(points: Floats, budget: int) -> Ids:
    """An even sample, and the points farthest from the one before them in the index's order.

    That order keeps neighbours together, so a small, distant group is entered by a long step.
    """
    if len(points) <= budget:
        return stride(len(points), budget)
    n_lonely = budget // _LONELY_SHARE
    steps = np.diff(points, axis=0, prepend=points[-1:])
    lonely = np.argpartition(-np.einsum("ij,ij->i", steps, steps), n_lonely)[:n_lonely]
    return np.union1d(stride(len(points), budget - n_lonely), lonely).astype(np.int32)


def _without_near_copies(points: Floats) -> Ids:
    """One point of each clump, if most lie in one: their copies would be all their neighbours."""
    everyone = stride(len(points), len(points))
    if len(points) < 2 * _LEAST_CLUMPS:
        return everyone
    index, place = Index.build(points)
    distances = np.median(index.nearest(_MAX_COPIES, stride(len(index), 63))[0], axis=0)
    gaps = np.flatnonzero(distances[1:] > _CLUMP_GAP * distances[:-1])
    if not len(gaps):
        return everyone
    clumps = index.components(3 * distances[gaps[-1]])
    firsts = np.unique(clumps[place], return_index=True)[1]
    return everyone[np.sort(firsts)] if len(firsts) >= _LEAST_CLUMPS else everyone


def _hang(index: Index, even: Floats) -> tuple[Ids, NDArray[np.float32]]:
    distances, anchors = index.nearest(min(_ANCHORS, len(index)), even)
    distances += np.finfo(np.float64).tiny
    pulls = (distances[:, :1] / distances).astype(np.float32) ** 2
    pulls /= np.einsum("ij->i", pulls)[:, None]
    return anchors, pulls
