"""What answers where no cluster does."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Index
from levelvote._data.counts import LabelCounts
from levelvote._data.delegate import Delegate, seeded_clone
from levelvote._data.sample import Queries, stride
from levelvote._runtime.chunks import chunks
from levelvote._runtime.record import Record, cached
from levelvote._typing import Bools, Floats, Ids

_NEAREST_LABELS = 8
_USUAL_CLASSES = 256  # sizes the chunks of a rule that does not know how many there are
_BACKGROUND_ODDS = 3  # a background is diffuse, so as many labels cover less of it than of a class


class Posterior(NamedTuple):
    """Each row's class probabilities, and its `support`: from 0 to 1, that it is of any class."""

    proba: Floats
    support: Floats

    def confidence(self) -> Floats:
        """The probability that each row is of its likeliest class."""
        return np.asarray(self.proba.max(axis=1) * self.support)

    def with_doubt(self, doubt: Floats) -> "Posterior":
        """Allow for each row's chance of lying in the wrong place, where it may be of any class."""
        spread = (doubt / self.proba.shape[1])[:, None]
        return self._replace(proba=self.proba * (1 - doubt)[:, None] + spread)

    def with_background(self, code: int, unvoted: Bools) -> "Posterior":
        """Favour class `code` at the `unvoted` rows, and give it those that lack support."""
        kept = np.where(unvoted, np.minimum(2 * self.support, 1), 1)
        proba = self.proba.copy()
        proba[unvoted, code] *= _BACKGROUND_ODDS
        proba *= (kept / proba.sum(axis=1))[:, None]
        proba[:, code] += 1 - kept
        return Posterior(proba, self.support)


class Outside(Record, ABC):
    """A rule that has class probabilities for every row. It exists only if there are labels."""

    @abstractmethod
    def posterior(self, queries: Queries) -> Posterior:
        """Finite rows that sum to 1, each independent of the other queries."""

    @abstractmethod
    def left_out(self) -> Floats:
        """For each entry of the label counts, the probabilities at its point without that label."""

    def classify(self, queries: Queries, which: NDArray[np.intp]) -> Ids:
        """The most probable class of some of the queries."""
        codes = np.empty(len(which), dtype=np.int32)
        for chunk in chunks(len(which), _USUAL_CLASSES):
            codes[chunk] = self.posterior(queries.take(which[chunk])).proba.argmax(axis=1)
        return codes

    @property
    def expert_weights(self) -> dict[str, float]:
        """The weight of each expert, by name; empty if the rule has none."""
        return {}


class NearestLabels(Outside):
    """The cheapest rule: nearer labels count for more, and support fades beyond `radius`."""

    index: Index
    labels: LabelCounts  # their groups are points of `index`
    point_of_entry: Ids
    radius: float

    @classmethod
    def fit(cls, points: Index, labels: LabelCounts) -> Self:
        """Index the labeled ones among `points`."""
        index, own = Index.build(points.points[labels.groups])
        spaced = index if len(index) > 1 else points
        gaps = spaced.nearest(1, stride(len(spaced), 1000))[0]
        counts = LabelCounts.collect(own, labels.codes, labels.weights, labels.n_classes)
        return cls(index, counts, own, 2 * float(np.median(gaps)) if len(spaced) > 1 else 1.0)

    def posterior(self, queries: Queries) -> Posterior:
        """See `Outside`."""
        distance, nearest = self.index.nearest(min(_NEAREST_LABELS, len(self.index)), queries.rows)
        support = (self.radius / np.hypot(self.radius, distance[:, 0])) ** 2
        return Posterior(self._weigh(distance, nearest), support)

    def left_out(self) -> Floats:
        """See `Outside`."""
        if len(self.index) == 1:
            return self._shares[self.point_of_entry]
        k = min(_NEAREST_LABELS, len(self.index) - 1)
        return self._weigh(*self.index.nearest(k, self.point_of_entry))

    @cached
    def _shares(self) -> Floats:
        table = self.labels.table(len(self.index))
        return np.asarray(table / table.sum(axis=1, keepdims=True))

    def _weigh(self, distance: Floats, nearest: Ids) -> Floats:
        ratio = np.divide(distance[:, :1], distance, out=np.ones_like(distance), where=distance > 0)
        proba = np.zeros((len(nearest), self.labels.n_classes))
        for weight, point in zip(ratio.T**4, nearest.T, strict=True):
            proba += weight[:, None] * self._shares[point]
        return np.asarray(proba / proba.sum(axis=1, keepdims=True))


class Supervised(Delegate, Outside):
    """A scikit-learn classifier fitted on the labels alone; `nearest` adds what it lacks."""

    nearest: NearestLabels

    @classmethod
    def fit(cls, classifier: Any, nearest: NearestLabels) -> Self:
        """Fit a clone of `classifier` to the labels of `nearest`."""
        rule = cls(seeded_clone(classifier), nearest)
        _ = rule.fitted  # its errors belong to the fit, even if no row is outside yet
        return rule

    def posterior(self, queries: Queries) -> Posterior:
        """See `Outside`."""
        # Trees cast to float32, and many classifiers square a coordinate.
        rows = np.clip(queries.rows.astype(np.float64), -1e38, 1e38)
        if hasattr(self.fitted, "predict_proba"):
            proba = self.fitted.predict_proba(rows).astype(np.float64)
        else:
            proba = np.eye(self.nearest.labels.n_classes)[self.fitted.predict(rows)]
        return Posterior(proba, self.nearest.posterior(queries).support)

    def left_out(self) -> Floats:
        """See `Outside`. Refitting once per label would cost too much: the nearest ones answer."""
        return self.nearest.left_out()

    def _fit(self, estimator: Any) -> None:
        from sklearn.utils.validation import has_fit_parameter

        labels, options = self.nearest.labels, {}
        rows = self.nearest.index.points[labels.groups].astype(np.float64)
        if np.any(labels.weights != 1) and has_fit_parameter(estimator, "sample_weight"):
            options["sample_weight"] = labels.weights
        with warnings.catch_warnings():  # one label a class looks like regression to scikit-learn
            warnings.filterwarnings("ignore", "The number of unique classes")
            estimator.fit(rows, labels.codes, **options)


def supervised_rule(outside: Any, points: Index, labels: LabelCounts) -> Outside:
    """The classifier that is the `outside` parameter, or else the nearest labels."""
    nearest = NearestLabels.fit(points, labels)
    is_named = isinstance(outside, str)
    return nearest if is_named or labels.n_classes == 1 else Supervised.fit(outside, nearest)
