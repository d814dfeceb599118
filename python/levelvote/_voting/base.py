"""What a user can ask of either fitted estimator."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import validate_data

from levelvote._core import Index
from levelvote._input.checks import as_positions, as_rows, as_weights, check_number
from levelvote._input.sample import Places, stride, thin
from levelvote._review.batch_shift import MAX_POINTS, estimate_shift
from levelvote._review.label_check import doubt
from levelvote._review.shares import ShareCounter
from levelvote._review.suggest import choose_points
from levelvote._runtime.threads import threads
from levelvote._typing import Floats, Ids, Rows
from levelvote._voting.clusters import REASONS, records
from levelvote._voting.voter import Voter


class Explanation(NamedTuple):
    """What `explain` returns: four arrays of shape (n_rows,).

    Attributes
    ----------
    label : ndarray
        What `predict` gives.
    confidence : ndarray of float
        The largest class probability times the support for any known class, from 0 to 1.
    cluster : ndarray of int
        The position of the row's cluster in `clusters_`, or -1.
    reason : ndarray of str
        Why the clusters did or did not answer: "vote", "low density", "unlabeled cluster" or
        "conflict".
    """

    label: NDArray[Any]
    confidence: Floats
    cluster: Ids
    reason: NDArray[np.object_]


class VotingClassifierBase(ClassifierMixin, Voter):  # type: ignore[misc]
    """The calls that `ClusterTreeClassifier` and `LevelSetClassifier` share."""

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row of `X`, or `unlabeled_` for a reject; shape (n_rows,)."""
        with threads(self.n_jobs):
            codes = self._codes_at(self._places(X))
            return self._classes.decode(codes)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Probabilities of `classes_`, given that a row is of one; shape (n_rows, n_classes)."""
        with threads(self.n_jobs):
            places = self._places(X)
            proba = np.empty((len(places.rows), len(self.classes_)))
            for batch, opinion in self._opinions(places, self._locate(places)):
                proba[batch] = opinion.proba
        return proba

    def explain(self, X: ArrayLike | None = None) -> Explanation:
        """The class of each row, with its confidence, its cluster and the reason.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features), default=None
            The rows to explain. None for those of the fit.

        Returns
        -------
        Explanation
            Arrays `label`, `confidence`, `cluster` and `reason`, of shape (n_rows,).
        """
        with threads(self.n_jobs):
            places, place_of_row = self._places_by_row(X)
            cluster = self._locate(places)
            codes, confidence = self._judge(places, cluster)
        codes = np.where(places.distance > 0, codes, self._point_codes[places.nearest])
        cluster = cluster[place_of_row]
        reason = REASONS[self._clusters.reasons[cluster]]
        label = self._classes.decode(codes[place_of_row])
        return Explanation(label, confidence[place_of_row], cluster, reason)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the labeled rows that `predict` gets right. A reject counts as wrong."""
        predicted = self.predict(X)
        weights = as_weights(sample_weight, len(predicted))
        classes, codes = self._read(y, len(predicted), weights, self._scored_marker())
        labeled = codes >= 0
        if not labeled.any():
            raise ValueError("y has no labeled row to score. Pass rows whose class is known.")
        right = predicted[labeled].astype(object) == classes.names.astype(object)[codes[labeled]]
        return float(np.average(right, weights=None if weights is None else weights[labeled]))

    def suggest(self, n: int = 10, *, exclude: ArrayLike | None = None) -> NDArray[np.intp]:
        """The fitted rows that are most worth labelling next, as a diverse batch.

        Parameters
        ----------
        n : int, default=10
            How many rows to suggest. Fewer come back only if no more are left.
        exclude : array-like, default=None
            Rows that cannot be labeled, as positions or as a mask. Their copies are left out too.

        Returns
        -------
        ndarray of shape (n,)
            Positions in the fitted `X`, the best first. None equals a labeled row.
        """
        self._check_fitted()
        check_number("n", n, 0, whole=True)
        sample = self._sample
        allowed = np.ones(len(sample.index) + 1, dtype=bool)  # the last is for absent rows
        allowed[self._labels.places] = False
        if exclude is not None:
            allowed[sample.point_of_row[as_positions(exclude, len(sample.point_of_row))]] = False
        n = min(n, int(allowed[:-1].sum()))
        if n == 0:
            return np.empty(0, dtype=np.intp)
        with threads(self.n_jobs):
            points = choose_points(
                n,
                allowed[:-1],
                sample=sample,
                terrain=self._surveyed(),
                labels=self._labels,
                clusters=self._clusters,
                outside=self._outside,
            )
            return sample.first_rows(points)

    def left_out_proba(self) -> tuple[NDArray[np.intp], Floats]:
        """What the other labels say about each labeled row.

        The clusters stay as they are, so these probabilities are somewhat optimistic.

        Returns
        -------
        rows : ndarray of shape (n_labeled,)
            The positions of the labeled rows.
        proba : ndarray of shape (n_labeled, n_classes)
            The probabilities of `classes_` without the row's label, or equal labels on its copies.
        """
        self._check_fitted()
        return self._labeled_rows.copy(), self._left_out()[self._entries()]

    def check_labels(self) -> NDArray[np.void]:
        """The given labels that were outvoted or look wrong, the most suspect first.

        Returns
        -------
        structured ndarray
            Fields `row`, `given`, `suggested`, `suspicion` (the chance of the suggested class
            against the given one, by the other labels) and `outvoted` (by the row's cluster).
        """
        self._check_fitted()
        labels, clusters, entries = self._labels, self._clusters, self._entries()
        voted = clusters.codes[clusters.of_point[labels.places]]
        suggested, suspicion, outvoted, wrong = doubt(labels, self._left_out(), voted)
        listed = np.flatnonzero(wrong[entries])
        listed = listed[np.argsort(-suspicion[entries[listed]], kind="stable")]
        return records(
            {
                "row": self._labeled_rows[listed],
                "given": self.classes_[self._given_codes[listed]],
                "suggested": self.classes_[suggested[entries[listed]]],
                "suspicion": suspicion[entries[listed]],
                "outvoted": outvoted[entries[listed]],
            }
        )

    def class_shares(
        self, X: ArrayLike | None = None, groups: ArrayLike | None = None, *, level: float = 0.95
    ) -> NDArray[np.void]:
        """The share of the rows that `predict` gives to each class, with an interval.

        The interval allows for the sampling of the rows, and for all the errors that the model
        expects of itself falling one way. That part is an estimate, not a guarantee, and cannot
        allow for a shift between `X` and the fit.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features), default=None
            The rows to count. None for those of the fit, with their weights.
        groups : array-like of shape (n_rows,), default=None
            Integers or strings, such as each row's sample. Shares are then per group.
        level : float, default=0.95
            The confidence level of the sampling part.

        Returns
        -------
        structured ndarray
            Fields `group` (if given), `class`, `share`, `low` and `high`. If any row is rejected,
            `unlabeled_` is listed as a class, so each group's shares sum to 1.
        """
        check_number("level", level, 0, 1, above=True)
        with threads(self.n_jobs):
            places, place_of_row = self._places_by_row(X)
            if self._outside is None:
                raise ValueError("There are no classes to count yet. Give labels to relabel.")
            weights = self._sample.row_weights if X is None else None
            counter = ShareCounter(groups, place_of_row, weights, len(self.classes_))
            cluster = self._locate(places)
            for batch, opinion in self._opinions(places, cluster):
                counter.add(batch, self._decide(opinion, cluster[batch])[0], opinion)
        return records(counter.columns(self._classes, level))

    def batch_shift(self, X: ArrayLike) -> Floats:
        """How far a new sample lies from the fitted rows in each column, as from a batch effect.

        Subtract it before asking about the sample: ``model.predict(X - model.batch_shift(X))``.
        Each class is compared with itself, so their shares may differ; the background is left out.
        It finds shifts of less than half the distance between classes.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            One whole sample. The metric must be Euclidean.

        Returns
        -------
        ndarray of shape (n_features,)
        """
        self._check_fitted()
        if self._space.metric != "euclidean":
            raise ValueError(f"A shift has no meaning under metric={self._space.metric!r}.")
        with threads(self.n_jobs):
            new = thin(Index.build(self._transformed(X))[0], MAX_POINTS)[0].points
            background = self._background_code()

            def classify(points: Floats) -> Ids:
                codes = self._codes_at(self._sample.locate(points))
                return np.where(codes == background, np.int32(-1), codes)

            index = self._sample.index
            fitted = index.points[stride(len(index), MAX_POINTS)]
            shift = estimate_shift(fitted.astype(np.float64), new.astype(np.float64), classify)
        return shift if self.scale_ is None else shift * self.scale_

    def _scored_marker(self) -> object:
        # The fit has settled what -1 means, so a fold with only class 1 is not ambiguous.
        return -1 if self.unlabeled == "auto" and self.unlabeled_ == -1 else self.unlabeled

    def _codes_at(self, places: Places) -> Ids:
        new = places.distance > 0
        if new.all():
            return self._answer(places, self._clusters_at(places))
        codes = self._point_codes[places.nearest]
        if new.any():
            codes[new] = self._codes_at(places.take(new))
        return codes

    def _places(self, X: ArrayLike) -> Places:
        rows = self._transformed(X)  # first, as it names an unfitted model
        return self._sample.locate(rows)

    def _transformed(self, X: ArrayLike) -> Rows:
        self._check_fitted()
        rows = as_rows(X)
        plain = type(X) is np.ndarray and not hasattr(self, "feature_names_in_")
        if not plain or rows.shape[1] != self.n_features_in_:
            validate_data(self, X, reset=False, skip_check_array=True)
        return self._space.transform(rows)

    def _places_by_row(self, X: ArrayLike | None) -> tuple[Places, Ids]:
        """The places of `X`, or of the fitted rows, and the place of each row."""
        if X is not None:
            places = self._places(X)
            return places, np.arange(len(places.rows), dtype=np.int32)
        self._check_fitted()
        return self._sample.row_places()

    def _left_out(self) -> Floats:
        if self._outside is None:
            return np.empty((0, 0))
        with threads(self.n_jobs):
            return self._clusters.left_out(self._outside.left_out(), self._labels)

    def _entries(self) -> NDArray[np.intp]:
        """The entry of `self._labels` that holds each labeled row."""
        return self._labels.find(self._sample.point_of_row[self._labeled_rows], self._given_codes)
