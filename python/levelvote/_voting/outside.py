"""What answers where no cluster does."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from levelvote._core import Index
from levelvote._input.sample import Places, stride
from levelvote._state import Delegate, State, seeded_clone
from levelvote._typing import Bools, Floats, Ids
from levelvote._voting.vote import Ballots

_NEAREST_LABELS = 8
_BACKGROUND_ODDS = 3  # a background is diffuse, so as many labels cover less of it than of a class


class Opinion(NamedTuple):
    """Each place's class probabilities, and its `support`: from 0 to 1, that it is of any class."""

    proba: Floats
    support: Floats

    def with_background(self, code: int, unvoted: Bools) -> "Opinion":
        """Favour class `code` at the `unvoted` places, and give it those that lack support."""
        kept = np.where(unvoted, np.minimum(2 * self.support, 1), 1)
        proba = self.proba.copy()
        proba[unvoted, code] *= _BACKGROUND_ODDS
        proba *= (kept / proba.sum(axis=1))[:, None]
        proba[:, code] += 1 - kept
        return Opinion(proba, self.support)


class Outside(Protocol):
    """A rule that has an opinion on every place. It exists only if there are labels."""

    def opinion(self, places: Places) -> Opinion:
        """Finite rows that sum to 1, each independent of the other places asked about."""

    def left_out(self) -> Floats:
        """For each entry of the labels, the probabilities at its point without that label."""


@dataclass(frozen=True, eq=False)
class NearestLabels(State):
    """The cheapest opinion: nearer labels count for more, and support fades beyond `reach`."""

    index: Index
    labels: Ballots  # their places are points of `index`
    point_of_entry: Ids
    reach: float

    @classmethod
    def fit(cls, points: Index, labels: Ballots) -> Self:
        """Index the labeled ones among `points`."""
        index, own = Index.build(points.points[labels.places])
        spaced = index if len(index) > 1 else points
        gaps = spaced.nearest(1, stride(len(spaced), 1000))[0]
        ballots = Ballots.collect(own, labels.codes, labels.weights, labels.n_classes)
        return cls(index, ballots, own, 2 * float(np.median(gaps)) if len(spaced) > 1 else 1.0)

    def opinion(self, places: Places) -> Opinion:
        """See `Outside`."""
        distance, nearest = self.index.nearest(min(_NEAREST_LABELS, len(self.index)), places.rows)
        support = (self.reach / np.hypot(self.reach, distance[:, 0])) ** 2
        return Opinion(self._weigh(distance, nearest), support)

    def left_out(self) -> Floats:
        """See `Outside`."""
        if len(self.index) == 1:
            return self._shares[self.point_of_entry]
        k = min(_NEAREST_LABELS, len(self.index) - 1)
        return self._weigh(*self.index.nearest(k, self.point_of_entry))

    @cached_property
    def _shares(self) -> Floats:
        table = self.labels.table(len(self.index))
        return np.asarray(table / table.sum(axis=1, keepdims=True))

    def _weigh(self, distance: Floats, nearest: Ids) -> Floats:
        ratio = np.divide(distance[:, :1], distance, out=np.ones_like(distance), where=distance > 0)
        proba = np.zeros((len(nearest), self.labels.n_classes))
        for weight, point in zip(ratio.T**4, nearest.T, strict=True):
            proba += weight[:, None] * self._shares[point]
        return np.asarray(proba / proba.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Supervised(Delegate):
    """A scikit-learn classifier fitted on the labels alone; `nearest` adds what it lacks."""

    nearest: NearestLabels

    @classmethod
    def fit(cls, classifier: Any, nearest: NearestLabels) -> Self:
        """Fit a clone of `classifier` to the labels of `nearest`."""
        rule = cls(seeded_clone(classifier), nearest)
        _ = rule.fitted  # its errors belong to the fit, even if no row is outside yet
        return rule

    def opinion(self, places: Places) -> Opinion:
        """See `Outside`."""
        # Trees cast to float32, and many classifiers square a coordinate.
        rows = np.clip(places.rows.astype(np.float64), -1e38, 1e38)
        if hasattr(self.fitted, "predict_proba"):
            proba = self.fitted.predict_proba(rows).astype(np.float64)
        else:
            proba = np.eye(self.nearest.labels.n_classes)[self.fitted.predict(rows)]
        return Opinion(proba, self.nearest.opinion(places).support)

    def left_out(self) -> Floats:
        """See `Outside`. Refitting once per label would cost too much: the nearest ones answer."""
        return self.nearest.left_out()

    def _fit(self, estimator: Any) -> None:
        labels, options = self.nearest.labels, {}
        rows = self.nearest.index.points[labels.places].astype(np.float64)
        if np.any(labels.weights != 1) and has_fit_parameter(estimator, "sample_weight"):
            options["sample_weight"] = labels.weights
        with warnings.catch_warnings():  # one label a class looks like regression to scikit-learn
            warnings.filterwarnings("ignore", "The number of unique classes")
            estimator.fit(rows, labels.codes, **options)
