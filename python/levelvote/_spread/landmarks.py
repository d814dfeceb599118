"""The bounded set of points on which votes spread, and how all others hang from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index
from levelvote._input.sample import Places, stride
from levelvote._runtime.parallel import batches, each, each_batch
from levelvote._spread.numeric import median
from levelvote._spread.views import EvenView, PlainView
from levelvote._state import State
from levelvote._typing import Floats, Ids, Rows

_LEAST_ANCHORS, _MOST_ANCHORS = 3, 8  # in more dimensions, more landmarks surround a point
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
        chosen = _representatives(fitted.points, budget)
        plain = plain_view(fitted.points[chosen])
        kept = _without_near_copies(plain)
        chosen, plain = chosen[kept], plain[kept]
        even_view = EvenView.fit(plain, projected=plain_view.axes is not None)
        index, landmark_of_chosen = Index.build(even_view(plain))
        firsts = np.unique(landmark_of_chosen, return_index=True)[1]
        if len(chosen) == len(fitted):
            anchors, pulls = landmark_of_chosen[:, None], np.ones((len(fitted), 1), np.float32)
        else:
            anchors, pulls = _hang(index, plain_view, even_view, fitted.points)

        def weigh(batch: slice) -> Floats:
            return np.asarray(np.bincount(anchors[batch, 0], fitted.weights[batch], len(index)))

        mass = np.sum(each(weigh, batches(len(fitted), 1)), axis=0)
        return cls(
            plain_view, even_view, index, chosen[firsts], plain[firsts], anchors, pulls, mass
        )

    @property
    def even(self) -> Floats:
        """Their coordinates in the even view."""
        return np.asarray(self.index.points, dtype=np.float64)

    def __len__(self) -> int:
        return len(self.points)

    def hang(
        self, places: Places, which: slice | NDArray[np.intp] = slice(None)
    ) -> tuple[Ids, NDArray[np.float32]]:
        """The anchors and pulls of any places."""
        nearest, new = places.nearest[which], places.distance[which] > 0
        if not new.any():
            return self.anchors.take(nearest, 0), self.pulls.take(nearest, 0)
        anchors, pulls = _hang(self.index, self.plain_view, self.even_view, places.rows[which])
        if not new.all():
            own, stored = nearest[~new], self.anchors.shape[1]
            anchors[~new], pulls[~new] = self.anchors[own], 0
            pulls[~new, :stored] = self.pulls[own]
        return anchors, pulls


def _representatives(points: Rows, budget: int) -> Ids:
    """An even sample, and the points farthest from the one before them in the index's order.

    That order keeps neighbours together, so a small, distant group is entered by a long step.
    """
    if len(points) <= budget:
        return stride(len(points), budget)
    n_lonely = budget // _LONELY_SHARE

    def longest_steps(batch: slice) -> tuple[Floats, NDArray[np.intp]]:
        start = max(batch.start, 1)
        steps = np.diff(np.asarray(points[start - 1 : batch.stop], dtype=np.float64), axis=0)
        lengths = np.einsum("ij,ij->i", steps, steps)
        longest = _largest(lengths, n_lonely)
        return lengths[longest], start + longest

    lengths, ends = map(np.concatenate, zip(*each_batch(longest_steps, *points.shape), strict=True))
    lonely = ends[_largest(lengths, n_lonely)]
    return np.union1d(stride(len(points), budget - n_lonely), lonely).astype(np.int32)


def _largest(values: Floats, count: int) -> NDArray[np.intp]:
    return np.argpartition(-values, min(count, len(values) - 1))[:count]


def _without_near_copies(points: Floats) -> Ids:
    """One point of each clump, if most lie in one: their copies would be all their neighbours."""
    everyone = stride(len(points), len(points))
    if len(points) < 2 * _LEAST_CLUMPS:
        return everyone
    index, place = Index.build(points)
    distances = median(index.nearest(_MAX_COPIES, stride(len(index), 63))[0])
    gaps = np.flatnonzero(distances[1:] > _CLUMP_GAP * distances[:-1])
    if not len(gaps):
        return everyone
    clumps = index.components(3 * distances[gaps[-1]])
    firsts = np.unique(clumps[place], return_index=True)[1]
    return everyone[np.sort(firsts)] if len(firsts) >= _LEAST_CLUMPS else everyone


def _hang(
    index: Index, plain_view: PlainView, even_view: EvenView, rows: Rows
) -> tuple[Ids, NDArray[np.float32]]:
    """Each row's nearest landmarks, which pull by the inverse square of their distance."""
    count = min(max(rows.shape[1], _LEAST_ANCHORS), _MOST_ANCHORS, len(index))
    anchors = np.empty((len(rows), count), dtype=np.int32)
    pulls = np.empty(anchors.shape, dtype=np.float32)

    def hang_batch(batch: slice) -> None:
        even = even_view(plain_view(rows[batch]))
        distances, anchors[batch] = index.nearest(anchors.shape[1], even)
        distances = np.add(distances.T, np.finfo(np.float64).tiny, order="C")
        strengths = (distances[0] / distances) ** 2
        pulls[batch] = (strengths / strengths.sum(axis=0)).T

    each_batch(hang_batch, *rows.shape)
    return anchors, pulls
