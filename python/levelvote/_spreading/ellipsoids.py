"""Each class as one heavy-tailed ellipsoid, fitted to all the landmarks that it has won."""

import numpy as np
from numpy.typing import NDArray

from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.views import FEW_COLUMNS
from levelvote._spreading import settings
from levelvote._spreading.experts.base import TrainingSet
from levelvote._spreading.probability import softmax
from levelvote._typing import Floats


def ellipsoid_bonus(
    graphs: LandmarkGraphs, labels: TrainingSet, scores: Floats, left_out: Floats
) -> Floats:
    """Let the classes' overall shapes settle the close calls, by at most a typical margin.

    They count as far as they agree with the scores, get as many labels right, and respect the gaps.
    """
    classes = scores.argmax(axis=1)
    classes[labels.nodes] = labels.codes
    whitened, centred = graphs.landmarks.whitened, graphs.landmarks.centred
    points = whitened if whitened.shape[1] <= FEW_COLUMNS else centred[:, :FEW_COLUMNS]
    proba = ellipsoid_probabilities(points, classes, labels.n_classes)
    agreement = float(np.mean(proba.argmax(axis=1) == classes))
    ours, theirs = (
        1 + np.sum((some.argmax(axis=1) != labels.codes) & labels.testable)
        for some in (left_out, proba[labels.nodes])
    )
    bonus: Floats = agreement**4 * min(ours / theirs, 1) ** 2 * proba
    before, after = (
        graphs.cut_ratio(some.argmax(axis=1), labels.n_classes) for some in (scores, scores + bonus)
    )
    return bonus * min(settings.CUT_TOLERANCE * before / after, 1) ** 2


def ellipsoid_probabilities(points: Floats, classes: NDArray[np.intp], n_classes: int) -> Floats:
    """The probability of each class at each point, given a guess of the points' `classes`."""
    dim = points.shape[1]
    points = np.clip(points, -1e3, 1e3)
    sizes = np.bincount(classes, minlength=n_classes)
    members = np.split(points[np.argsort(classes, kind="stable")], np.cumsum(sizes)[:-1])
    present = np.flatnonzero(sizes)
    means = np.array([members[code].mean(axis=0) for code in present])
    offsets = (members[code] - mean for code, mean in zip(present, means, strict=True))
    scatters = np.array([offset.T @ offset for offset in offsets])
    pooled = scatters.sum(axis=0) / len(points)
    pooled += (settings.ROUND_SHARE * pooled.trace() / dim + 1e-12) * np.eye(dim)
    own = (scatters + 2 * dim * pooled) / (sizes[present, None, None] + 2 * dim)
    whitenings = np.linalg.inv(np.linalg.cholesky(own + settings.POOLED_SHARE * (pooled - own)))
    columns = np.ascontiguousarray(points.T, dtype=np.float32)
    logs = np.full((n_classes, len(points)), -np.inf)
    for code, mean, whitening in zip(present, means, whitenings, strict=True):
        white = whitening.astype(np.float32) @ columns
        white -= (whitening @ mean).astype(np.float32)[:, None]
        logs[code] = (
            -(settings.TAIL + dim)
            / 2
            * np.log1p(np.einsum("ij,ij->j", white, white) / settings.TAIL)
        )
        logs[code] += np.log(whitening.diagonal()).sum() + settings.SIZE_POWER * np.log(sizes[code])
    return softmax(logs.T)
