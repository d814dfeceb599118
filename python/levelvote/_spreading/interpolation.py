"""Class probabilities for any row, from those at the landmarks and the experts that can see it."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import interpolate, interpolate_argmax
from levelvote._data.sample import Queries, stride
from levelvote._geometry.landmarks import Anchors, Landmarks
from levelvote._runtime.chunks import chunks
from levelvote._runtime.record import Record, cached
from levelvote._spreading import settings
from levelvote._spreading.experts.base import Classifier
from levelvote._spreading.probability import probabilities, reweighted
from levelvote._typing import Bools, Floats, Ids, Rows


class Refinement(Record):
    """Log-odds at a row itself: the `classifiers`' scores times their `coefficients`, plus the
    `offsets` of its anchors, which stand for the other experts. The `noise` is theirs too.

    The classes' `factors` bring the probabilities to known shares. Unless it applies `everywhere`,
    it is asked only where a row's anchors disagree.
    """

    classifiers: tuple[Classifier, ...]
    coefficients: Floats
    offsets: Floats
    noise: Floats
    factors: Floats
    everywhere: bool

    def proba(self, rows: Rows, anchors: Anchors) -> Floats:
        """The class probabilities of `rows`, which have these `anchors`."""
        # Steeper weights keep a class with a single landmark from being outvoted at its own rows.
        chosen = slice(None) if anchors.chosen is None else anchors.chosen
        steep = Anchors(anchors.landmarks[chosen], anchors.weights[chosen] ** 2)
        log_odds = interpolate(steep, self.offsets)
        for classifier, coefficient in zip(self.classifiers, self.coefficients, strict=True):
            log_odds += coefficient * classifier.scores(rows)
        noise = interpolate(steep, self.noise[:, None])
        return reweighted(probabilities(log_odds, noise), self.factors)


class Interpolation(Record):
    """Class probabilities `at_landmarks`, which a row takes from its anchors or a `refinement`."""

    at_landmarks: Floats
    refinement: Refinement | None

    @cached
    def codes(self) -> Ids:
        """The most probable class at each landmark."""
        return np.asarray(self.at_landmarks.argmax(axis=1), dtype=np.int32)

    def landmark_codes(self, landmarks: Landmarks) -> Ids:
        """The `codes`."""
        return self.codes

    def proba(self, landmarks: Landmarks, queries: Queries, anchors: Anchors) -> Floats:
        """The class probabilities of the `queries`, which have these `anchors`."""
        proba = interpolate(anchors, self.at_landmarks)
        proba /= np.einsum("ij->i", proba)[:, None]
        if self.refinement and len(some := self._refined(landmarks, queries, anchors)):
            proba[some] = self.refinement.proba(queries.rows[some], anchors.take(some))
        return proba

    def classify(self, landmarks: Landmarks, queries: Queries, which: NDArray[np.intp]) -> Ids:
        """The most probable class of some of the `queries`."""
        anchors = landmarks.anchors_of(queries, which)
        codes = interpolate_argmax(anchors, self.at_landmarks, self.codes)
        if self.refinement:
            refined = self._refined(landmarks, queries, anchors, which)
            for chunk in chunks(
                len(refined), max(queries.rows.shape[1], self.at_landmarks.shape[1])
            ):
                some = refined[chunk]
                proba = self.refinement.proba(queries.rows[which[some]], anchors.take(some))
                codes[some] = proba.argmax(axis=1)
        return codes

    def sparing(self, landmarks: Landmarks) -> Self:
        """The same, without refinement where the anchors agree, if a sample shows no loss in that.

        So it is where classes fill regions, and not where a few of many columns decide.
        """
        fitted = landmarks.fitted
        if not (self.refinement and self.refinement.everywhere) or len(fitted) < 2 * len(landmarks):
            return self
        points = stride(len(fitted), settings.TRIAL_ROWS)
        anchors = landmarks.anchors.take(points)
        codes = self.refinement.proba(fitted.points[points], anchors).argmax(axis=1)
        lost = ~self._disagree(anchors) & (codes != self.codes[anchors.nearest])
        if lost.mean() > settings.TOLERATED_LOSS:
            return self
        return replace(self, refinement=replace(self.refinement, everywhere=False))

    def _refined(
        self,
        landmarks: Landmarks,
        queries: Queries,
        anchors: Anchors,
        which: slice | NDArray[np.intp] = slice(None),
    ) -> NDArray[np.intp]:
        """The positions, among `which` queries, of those that are not answered by their anchors."""
        nearest, distance = queries.nearest[which], queries.distance[which]
        everywhere = self.refinement and self.refinement.everywhere
        some = np.arange(len(nearest)) if everywhere else np.flatnonzero(self._disagree(anchors))
        is_landmark = landmarks.points[anchors.take(some).nearest] == nearest[some]
        return np.asarray(some[~is_landmark | (distance[some] > 0)])

    def _disagree(self, anchors: Anchors) -> Bools:
        table = (
            anchors.landmarks
            if anchors.chosen is None
            else anchors.landmarks.take(anchors.chosen, 0)
        )
        first, *others = (self.codes.take(column) for column in table.T)
        return np.asarray(np.any([other != first for other in [first, *others]], axis=0))
