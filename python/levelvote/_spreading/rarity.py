"""Keeps a rare class from claiming the unlabeled populations that the graph leads it to."""

import numpy as np
from numpy.typing import NDArray

from levelvote._spreading import settings
from levelvote._spreading.experts.base import TrainingSet
from levelvote._typing import Floats, Ids


def rare_class_penalty(labels: TrainingSet, scores: Floats) -> Floats:
    """What to add to `scores`, so that a rare class wins far from its labels only where they are
    clearly nearer than any others. That rule counts as far as it finds the class's own labels.
    """
    landmarks, penalty = labels.landmarks, np.zeros_like(scores)
    counts, classes = np.bincount(labels.codes), scores.argmax(axis=1)
    if len(labels) > settings.MANY_LABELS or counts.max() < settings.LEAST_RARE_LABELS:
        return penalty
    rows = landmarks.centring(labels.rows)
    own, other = _nearest(rows, labels.codes, rows, labels.codes, skip_self=True)
    recall = np.bincount(labels.codes, own < other) / counts
    spacing = np.array([np.median(own[labels.codes == code]) for code in range(len(counts))])
    judged = counts >= settings.LEAST_RARE_LABELS
    asked, own, other = judged[classes], np.zeros(len(classes)), np.zeros(len(classes))
    own[asked], other[asked] = _nearest(
        landmarks.centred[asked], classes[asked], rows, labels.codes, skip_self=False
    )
    # Half of a class lies as near to one of its labels as those typically lie to each other.
    near = landmarks.mass * (own <= spacing[classes] * (1 + 1e-6))
    sizes = np.bincount(classes, near, len(counts)) + landmarks.mass.min()
    rarity = np.log(counts / counts[judged].sum() * sizes[judged].sum() / sizes)
    rarity = (rarity - settings.RARITY_TOLERANCE).clip(0, settings.MOST_RARITY) * recall**4 * judged
    far = np.flatnonzero((rarity[classes] > 0) & (own > settings.RARE_REACH**2 * spacing[classes]))
    own, other, rarity = own[far], other[far], rarity[classes[far]]
    allowed = 2 * ((other - own) / (other + own) - settings.RARE_LEAD * rarity)
    second, first = np.sort(scores[far], axis=1)[:, -2:].T
    penalty[far, classes[far]] = np.minimum(rarity, 1) * np.minimum(allowed - first + second, 0)
    return penalty


def _nearest(
    rows: Floats, classes: NDArray[np.integer], labeled: Floats, codes: Ids, *, skip_self: bool
) -> tuple[Floats, Floats]:
    """Each row's squared distance to the nearest label of its class, and of any other."""
    squares = labeled @ (-2 * rows.T) + np.einsum("ij,ij->i", labeled, labeled)[:, None]
    if skip_self:
        np.fill_diagonal(squares, np.inf)
    alike, lengths = codes[:, None] == classes, np.einsum("ij,ij->i", rows, rows)
    own, other = (squares.min(axis=0, initial=np.inf, where=it) for it in (alike, ~alike))
    return (own + lengths).clip(0), (other + lengths).clip(0)
