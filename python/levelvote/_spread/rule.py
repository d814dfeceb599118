"""The rule behind `outside="spread"`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from levelvote._input.sample import Places, stride
from levelvote._runtime.parallel import each_batch
from levelvote._spread.committee import deliberate
from levelvote._spread.experts import EXPERTS, Lessons
from levelvote._spread.numeric import median, softmax
from levelvote._spread.probability import balancing_offsets, fit_slope
from levelvote._spread.support import fade, landmark_support
from levelvote._spread.terrain import Terrain
from levelvote._state import State
from levelvote._typing import Bools, Floats, Ids, Rows
from levelvote._voting.outside import Opinion
from levelvote._voting.vote import Ballots

_MAX_LESSONS = 2048  # the experts' cost is cubic in this number
_FIRMNESSES = (2.0, 0.5, 8.0, 32.0)


@dataclass(frozen=True, eq=False)
class Spread(State):
    """Class probabilities at the landmarks, which any place takes from its anchors.

    The experts are `taught` a bounded part of the `labels`, and form a `belief`. The other labels
    vote at their nearest landmark, where that belief counts as `firmness` labels.
    """

    terrain: Terrain
    labels: Ballots
    taught: Bools
    belief: Floats
    taught_left_out: Floats
    say: Floats
    firmness: float

    @classmethod
    def fit(cls, terrain: Terrain, points: Rows, labels: Ballots, shares: Floats | None) -> Self:
        """Spread `labels`, whose places are among `points`, towards the class `shares` if given."""
        landmarks, taught = terrain.landmarks, _syllabus(labels)
        if labels.n_classes == 1:
            sure = np.ones((len(landmarks), 1)), np.ones((taught.sum(), 1))
            return cls(terrain, labels, taught, *sure, np.empty(0), _FIRMNESSES[0])
        places, weights = labels.places[taught], labels.weights[taught]
        lessons = Lessons(
            landmarks.anchors[places, 0],
            labels.codes[taught],
            weights / median(weights),
            labels.n_classes,
            landmarks.plain_view(points[places]),
        )
        scores, left_out, say = deliberate(terrain, lessons)
        slope = fit_slope(left_out[lessons.testable], lessons.codes[lessons.testable])
        offsets = 0 if shares is None else balancing_offsets(slope * scores, landmarks.mass, shares)
        belief, left_out = (softmax(slope * some + offsets, axis=1) for some in (scores, left_out))
        options = [cls(terrain, labels, taught, belief, left_out, say, f) for f in _FIRMNESSES]
        return options[0] if taught.all() else max(options, key=cls._fit_of_voters)

    @property
    def expert_weights(self) -> dict[str, float]:
        """Each expert's `say`, by name; empty if there was nothing to decide."""
        return dict(zip(EXPERTS, self.say.tolist(), strict=False))

    @cached_property
    def proba(self) -> Floats:
        """The class probabilities at the landmarks."""
        if self.taught.all():
            return self.belief
        return np.asarray(self._tally / self._tally.sum(axis=1, keepdims=True))

    @cached_property
    def codes(self) -> Ids:
        """The most probable class at each landmark."""
        return np.asarray(self.proba.argmax(axis=1), dtype=np.int32)

    @cached_property
    def support(self) -> Floats:
        """The support for any known class at each landmark."""
        return landmark_support(self.terrain.broad, self._nodes)

    def opinion(self, places: Places) -> Opinion:
        """See `Outside`."""
        anchors, pulls = self.terrain.landmarks.hang(places)
        nearness = fade(places.distance / self.terrain.reach[anchors[:, 0]])
        support = np.minimum(np.einsum("ij,ij->i", pulls, self.support[anchors]), 1)
        return Opinion(self._interpolate(anchors, pulls), support * nearness)

    def complete(self, codes: Ids, places: Places) -> None:
        """Replace each -1 among the places' `codes` by the most probable class of `opinion`."""
        at_landmarks = self.codes

        def complete_batch(batch: slice) -> None:
            missing = batch.start + np.flatnonzero(codes[batch] < 0)
            if not len(missing):
                return
            anchors, pulls = self.terrain.landmarks.hang(places, missing)
            found = at_landmarks.take(anchors.T)
            # Probabilities are needed only where the anchors disagree.
            if len(split := np.flatnonzero((found != found[0]).any(axis=0))):
                found[0, split] = self._interpolate(anchors[split], pulls[split]).argmax(axis=1)
            codes[missing] = found[0]

        each_batch(complete_batch, len(codes), self.labels.n_classes)

    def left_out(self) -> Floats:
        """See `Outside`."""
        labels, voters = self.labels, np.flatnonzero(~self.taught)
        proba = self._tally[self._nodes]
        proba[voters, labels.codes[voters]] -= labels.weights[voters]
        proba[self.taught] = self.taught_left_out
        return np.asarray(proba.clip(0) / proba.clip(0).sum(axis=1, keepdims=True))

    @cached_property
    def _nodes(self) -> Ids:
        return np.asarray(self.terrain.landmarks.anchors[self.labels.places, 0])

    @cached_property
    def _tally(self) -> Floats:
        labels, voters = self.labels, ~self.taught
        tally = self.firmness * self.belief
        np.add.at(tally, (self._nodes[voters], labels.codes[voters]), labels.weights[voters])
        return tally

    def _fit_of_voters(self) -> float:
        """The log-likelihood of the labels that were not taught, each without its own vote."""
        voters = ~self.taught
        nodes, own = self._nodes[voters], self.labels.weights[voters]
        agreeing = (self._tally[nodes, self.labels.codes[voters]] - own).clip(0)
        right = agreeing / np.maximum(self._tally.sum(axis=1)[nodes] - own, self.firmness)
        return round(float(np.log(right + 1e-3).mean()), 6)

    def _interpolate(self, anchors: Ids, pulls: NDArray[np.float32]) -> Floats:
        proba = np.einsum("ij,ijk->ik", pulls.astype(np.float64), self.proba.take(anchors, axis=0))
        return np.asarray(proba / np.einsum("ik->i", proba)[:, None])


def _syllabus(labels: Ballots) -> Bools:
    """An even sample of each class's labels, in which rare classes keep all of theirs."""
    if len(labels.codes) <= _MAX_LESSONS:
        return np.ones(len(labels.codes), dtype=bool)
    taught = np.zeros(len(labels.codes), dtype=bool)
    fair = min(_MAX_LESSONS // (4 * labels.n_classes), 20) + 1
    for code in range(labels.n_classes):
        own = np.flatnonzero(labels.codes == code)
        taught[own[stride(len(own), max(fair, _MAX_LESSONS * len(own) // len(taught)))]] = True
    return taught
