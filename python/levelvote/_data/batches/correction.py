"""Another map for a batch whose labels contradict those of the other batches."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from levelvote._core import Index
from levelvote._data.batches.matching import LEAST_POINTS, REFERENCE_POINTS
from levelvote._data.batches.mixture import Mixture, blur, covariance
from levelvote._data.batches.registration import Affine, Registration
from levelvote._data.sample import stride
from levelvote._typing import Bools, Floats, Ids

_LEAST_CONFLICTS = 7  # fewer cannot be significant
_CONFLICTING_SHARE = 0.15  # as many arise between classes that merely touch
_APART = 1.25  # where two classes lie on each other, most labels are nearer than this to both
_SIGNIFICANCE = 2.6  # of a sign test, in standard deviations; with less, wrong labels do harm


class Labeled(NamedTuple):
    """Labeled `points`, and the `codes` of their classes."""

    points: Floats
    codes: Ids


def corrections(
    labeled: dict[int, Labeled], maps: list[Affine], sample: Callable[[int], Floats]
) -> dict[int, Affine]:
    """Maps under which significantly more of a batch's labels lie next to their own class.

    Each `labeled` batch is held against those before it, so the most trusted must come first.
    """
    found: dict[int, Affine] = {}
    settled: dict[int, Labeled] = {}
    for batch, own in labeled.items():
        if settled:
            known = Labeled(*map(np.concatenate, zip(*settled.values(), strict=True)))
            is_shared = np.isin(own.codes, known.codes)
            shared = Labeled(own.points[is_shared], own.codes[is_shared])
            before = _agreement(maps[batch], own, known)
            if (~before).sum() >= max(_LEAST_CONFLICTS, _CONFLICTING_SHARE * len(before)):
                others = np.vstack([found.get(it, maps[it])(sample(it)) for it in settled])
                rivals = list(_rivals(sample(batch), others, shared, known))
                after = np.array([_agreement(rival, own, known) for rival in rivals])
                best = after.sum(axis=1).argmax()
                gain, changes = after[best].sum() - before.sum(), np.sum(after[best] != before)
                if gain >= _SIGNIFICANCE * np.sqrt(max(changes, 1)):
                    found[batch] = rivals[best]
        settled[batch] = Labeled(found.get(batch, maps[batch])(own.points), own.codes)
    return found


def _agreement(affine: Affine, own: Labeled, known: Labeled) -> Bools:
    """Whether each label's nearest `known` one is of its class.

    A label of a class that has none agrees if it lies nearer to its own batch's labels.
    """
    index, point = Index.build(known.points)
    codes = np.empty(len(index), dtype=np.int32)
    codes[point] = known.codes
    distance, nearest = index.nearest(1, points := affine(own.points))
    moved, position = Index.build(points)
    apart = distance[:, 0] > _APART * moved.nearest(1)[0][position, 0]
    is_shared = np.isin(own.codes, known.codes)
    return np.asarray(np.where(is_shared, codes[nearest[:, 0]] == own.codes, apart))


def _rivals(points: Floats, others: Floats, own: Labeled, known: Labeled) -> Iterator[Affine]:
    """From simple to free. All points refine what the labels start, or it would fit only them."""
    dim, classes = points.shape[1], np.unique(own.codes)
    yield Affine(np.eye(dim), np.zeros(dim))
    if not len(classes):
        return
    sources, targets = (
        np.array([np.median(side.points[side.codes == code], axis=0) for code in classes])
        for side in (own, known)
    )
    steps, centre = targets - sources, sources.mean(axis=0)
    yield (shift := Affine(np.eye(dim), steps.mean(axis=0)))
    if min(len(points), len(others)) < LEAST_POINTS:
        return
    fit = Registration(points, Mixture.fit(others[stride(len(others), REFERENCE_POINTS)]))
    yield (shift := fit.fit_offset(shift))
    yield fit.fit_gains(shift)
    # The ridge regression of the classes' steps on their places.
    ridge = covariance(sources) + blur(covariance(points))
    change = np.linalg.solve(ridge, (sources - centre).T @ steps / len(classes)).T
    if np.linalg.det(np.eye(dim) + change) > 0:
        yield fit.fit_matrix(Affine(np.eye(dim) + change, steps.mean(axis=0) - change @ centre))
