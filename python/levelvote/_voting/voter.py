"""How both estimators fit, and how their votes become answers."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data
from tqdm.auto import tqdm

from levelvote._input.checks import as_rows, as_weights, check_number
from levelvote._input.labels import Classes, read_labels
from levelvote._input.sample import Places, Sample, stride
from levelvote._input.space import Space
from levelvote._runtime.parallel import batches, gather
from levelvote._runtime.threads import threads
from levelvote._spread.landmarks import Landmarks
from levelvote._spread.rule import Spread
from levelvote._spread.terrain import N_LANDMARKS, Terrain
from levelvote._typing import Floats, Ids
from levelvote._voting.clusters import Clusters
from levelvote._voting.outside import NearestLabels, Opinion, Outside, Supervised
from levelvote._voting.vote import Ballots


class Voter(BaseEstimator, metaclass=ABCMeta):  # type: ignore[misc]
    """An estimator whose labels vote in clusters. A subclass says how to find them.

    Private attributes hold the fitted state, and are replaced, never changed in place.
    `_publish` derives the public ones from them.
    """

    outside: Any
    min_confidence: float
    background: object
    unlabeled: object
    metric: str
    scale: str | bool | ArrayLike | None
    n_jobs: int | None
    verbose: bool
    _terrain: Terrain | None

    @abstractmethod
    def _fit_geometry(self) -> None:
        """Do the work on `self._sample.index` that needs no labels, once per fit."""

    @abstractmethod
    def _find_clusters(self, labels: Ballots) -> Clusters:
        """Choose the clusters and hold the vote. `self._outside` is ready; labels may be none."""

    @abstractmethod
    def _clusters_at(self, places: Places) -> Ids:
        """The cluster of each place that is not a fitted point, or -1."""

    def _fit_outside(self, labels: Ballots) -> Outside:
        """The rule whose opinion counts where no cluster answers. There is at least one label."""
        if isinstance(self.outside, str) and self.outside == "spread":
            return self._spread(labels)
        nearest = NearestLabels.fit(self._sample.index, labels)
        if isinstance(self.outside, str) or labels.n_classes == 1:
            return nearest
        return Supervised.fit(self.outside, nearest)

    def _blend(self, outside: Opinion, cluster: Ids) -> Opinion:
        """The final opinion. Where a cluster answers, its class must be the most probable."""
        return self._clusters.blend(outside, cluster)

    def _spread(self, labels: Ballots, shares: Floats | None = None) -> Spread:
        return Spread.fit(self._surveyed(), self._sample.index.points, labels, shares)

    def _surveyed(self) -> Terrain:
        """The landmarks and their graphs, built when first needed."""
        if self._terrain is None:
            self._terrain = Terrain.survey(Landmarks.choose(self._sample.index, N_LANDMARKS))
        return self._terrain

    def _check_parameters(self) -> None:
        """Refuse bad parameters before any work is done."""
        rule = self.outside
        named = isinstance(rule, str) and rule in ("reject", "spread")
        if not named and not (isinstance(rule, BaseEstimator) and is_classifier(rule)):
            raise ValueError(
                f'outside must be "reject", "spread" or a scikit-learn classifier; got {rule!r}.'
            )
        check_number("min_confidence", self.min_confidence, 0, 1)

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Find the clusters of `X` and let the labels vote in them.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            All rows, labeled or not.
        y : array-like of shape (n_rows,), default=None
            Integers or strings, with -1 or a missing value on unlabeled rows. None for no labels.
        sample_weight : array-like of shape (n_rows,), default=None
            How many times each row counts, in the density and in the vote.

        Returns
        -------
        self
        """
        with self._changing(steps=4) as advance:
            rows = as_rows(X)
            validate_data(self, X, skip_check_array=True)
            weights = as_weights(sample_weight, len(rows))
            if type(y) is np.ndarray and y.dtype.kind == "f" and np.isnan(y).all():
                raise ValueError("y holds only NaN. To start without labels, call fit(X).")
            labels = self._read(y, len(rows), weights, self.unlabeled)
            self._space = Space.fit(rows, weights, self.metric, self.scale)
            self._sample = Sample.build(self._space.transform(rows), weights)
            advance()
            self._terrain = None
            self._fit_geometry()
            advance()
            self._vote(*labels, advance)
        return self

    def relabel(self, y: ArrayLike | None) -> Self:
        """Vote again with other labels. Equals a fresh `fit`, without its search for neighbours.

        Parameters
        ----------
        y : array-like of shape (n_rows,)
            All labels of the fitted rows, old and new. New classes are welcome.

        Returns
        -------
        self
        """
        self._check_fitted()
        with self._changing(steps=2) as advance:
            sample = self._sample
            labels = self._read(y, len(sample.point_of_row), sample.row_weights, self.unlabeled)
            self._vote(*labels, advance)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_point_codes")

    def _check_fitted(self) -> None:
        # scikit-learn's check builds the estimator's tags, which one-row predictions would feel.
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    @contextmanager
    def _changing(self, steps: int) -> Iterator[Callable[[], object]]:
        """Run a fit or a relabel. An error or Ctrl-C leaves the model as it was."""
        self._check_parameters()
        before = vars(self).copy()
        try:
            with threads(self.n_jobs), ExitStack() as stack:
                if self.verbose:  # even a disabled bar would start a thread
                    yield stack.enter_context(tqdm(total=steps, desc=type(self).__name__)).update
                else:
                    yield lambda: None
        except BaseException:
            self.__dict__ = before
            raise

    def _read(
        self, y: ArrayLike | None, n_rows: int, weights: Floats | None, unlabeled: object
    ) -> tuple[Classes, Ids]:
        counted = None if weights is None else weights > 0
        return read_labels(y, n_rows, unlabeled, background=self.background, counted=counted)

    def _vote(self, classes: Classes, codes: Ids, advance: Callable[[], object]) -> None:
        sample = self._sample
        self._classes = classes
        self._labeled_rows = np.flatnonzero(codes >= 0)
        self._given_codes = codes[self._labeled_rows]
        labels = Ballots.collect(sample.point_of_row, codes, sample.row_weights, len(classes.names))
        self._labels = labels
        self._outside = self._fit_outside(labels) if labels.n_classes else None
        self._clusters = self._find_clusters(labels)
        advance()
        if self._needs_opinions():
            self._point_codes = self._answer(sample.own_places(), self._clusters.of_point)
        else:
            self._point_codes = gather(self._clusters.codes, self._clusters.of_point)
        self._publish()
        advance()

    def _publish(self) -> None:
        """Derive the public fitted attributes from the private state."""
        sample, classes = self._sample, self._classes
        absent = sample.locate(sample.absent)
        absent_cluster = self._locate(absent)
        codes = sample.by_row(self._point_codes, self._answer(absent, absent_cluster))
        codes[self._labeled_rows] = self._given_codes
        self.classes_ = classes.names
        self.unlabeled_ = classes.marker
        self.scale_ = self._space.divisors
        self.transduction_ = classes.decode(codes)
        self.cluster_labels_ = sample.by_row(self._clusters.of_point, absent_cluster)
        self.clusters_ = self._clusters.table(sample, classes)
        self.cluster_votes_ = self._clusters.votes

    def _restore(self) -> None:
        """Finish loading. Answering a few rows now exposes state that does not fit together."""
        self._check_parameters()
        with threads(self.n_jobs):
            self._publish()
            points = self._sample.index.points[stride(len(self._sample.index), 8)]
            places = self._sample.locate(points)
            self._judge(places, self._clusters_at(places))

    def _locate(self, places: Places) -> Ids:
        cluster = self._clusters.of_point[places.nearest]
        new = places.distance > 0
        if new.any():
            cluster[new] = self._clusters_at(places.take(new))
        return cluster

    def _background_code(self) -> int:
        return -1 if self.background is None else self._classes.code_of(self.background)

    def _rejects_outside(self) -> bool:
        return isinstance(self.outside, str) and self.outside == "reject"

    def _needs_opinions(self) -> bool:
        return self.min_confidence > 0 or not self._rejects_outside()

    def _answer(self, places: Places, cluster: Ids) -> Ids:
        """The codes of `_judge`, with no opinion asked where the vote settles the matter."""
        codes = gather(self._clusters.codes, cluster)
        plain = self.min_confidence == 0 and self.background is None and not self._rejects_outside()
        if plain and isinstance(self._outside, Spread):
            self._outside.complete(codes, places)
        elif self._needs_opinions():
            unsettled = (codes < 0) | (self.min_confidence > 0)
            codes[unsettled] = self._judge(places.take(unsettled), cluster[unsettled])[0]
        return codes

    def _judge(self, places: Places, cluster: Ids) -> tuple[Ids, Floats]:
        """Each place's code and confidence."""
        codes, confidence = self._clusters.codes[cluster], np.zeros(len(cluster))
        for batch, opinion in self._opinions(places, cluster):
            codes[batch], confidence[batch] = self._decide(opinion, cluster[batch])
        return codes, confidence

    def _decide(self, opinion: Opinion, cluster: Ids) -> tuple[Ids, Floats]:
        codes, confidence = (
            self._clusters.codes[cluster],
            opinion.proba.max(axis=1) * opinion.support,
        )
        if not self._rejects_outside():
            codes[codes < 0] = opinion.proba[codes < 0].argmax(axis=1)
        codes[confidence < self.min_confidence] = -1
        return codes, confidence

    def _opinions(self, places: Places, cluster: Ids) -> Iterator[tuple[slice, Opinion]]:
        """The final opinions, in batches of bounded memory; none if there are no labels."""
        if self._outside is None:
            return
        background = self._background_code()
        for batch in batches(len(cluster), self._labels.n_classes):
            opinion = self._blend(self._outside.opinion(places.take(batch)), cluster[batch])
            if background >= 0:
                opinion = opinion.with_background(
                    background, self._clusters.codes[cluster[batch]] < 0
                )
            yield batch, opinion
