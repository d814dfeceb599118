"""The calls that both classifiers share. Each checks its input and asks the fitted record."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from levelvote._data.checks import as_positions, as_weights, check_number, column_names
from levelvote._data.keys import index_keys, refuse_reordered
from levelvote._data.sample import Queries
from levelvote._estimators.texts import with_texts_embedded
from levelvote._fitting.method import Method
from levelvote._model import Explanation, FittedModel
from levelvote._review.audit import Audit, draw_audit
from levelvote._review.batch_shift import estimate_shift
from levelvote._review.batches import batch_table
from levelvote._review.label_check import suspect_labels
from levelvote._review.shares import changed_share, count_shares
from levelvote._review.suggest import suggest_new_rows, suggest_rows
from levelvote._runtime.threads import threads
from levelvote._typing import Floats


class VotingClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator whose labels vote in clusters. A subclass names the method that finds them.

    All fitted state is the immutable `model_`, which `fit` and `relabel` replace in one assignment.
    Each call reads it once, so it answers from the old model or the new, and never from a mixture.
    """

    _METHOD: ClassVar[type[Method]]
    changed_: float | None
    background: object
    unlabeled: object
    n_jobs: int | None
    verbose: bool

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        batch: ArrayLike | None = None,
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
        batch : array-like of shape (n_rows,) or one name, default=None
            Each row's sample, donor or instrument, as integers or strings. Batches that differ by
            more than their classes' shares are aligned, so that one's labels serve for all.

        Returns
        -------
        self
        """
        with self._fitting(steps=3) as advance:
            self.model_ = method_of(self).fit(X, y, sample_weight, advance, batch)
        return self

    def relabel(self, y: ArrayLike | None) -> Self:
        """Vote again with other labels. Equals a fresh `fit`, without its search for neighbours.

        Parameters of that search, such as `metric`, `scale` and `n_neighbors`, need a new `fit`.

        Parameters
        ----------
        y : array-like of shape (n_rows,)
            All labels of the fitted rows, old and new. New classes are welcome.

        Returns
        -------
        self
        """
        model = self.model_
        with self._fitting(steps=1) as advance:
            new = method_of(self).relabel(model, y)
            self.__dict__.update(model_=new, changed_=changed_share(model, new))
            advance()
        return self

    def add(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        batch: ArrayLike | None = None,
    ) -> Self:
        """Fit again, on the fitted rows and labels followed by these. A loaded model can too.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            More rows, with the columns of the fit.
        y : array-like of shape (n_rows,), default=None
            Their labels, as for `fit`. New classes are welcome.
        sample_weight : array-like of shape (n_rows,), default=None
            How many times each of them counts.
        batch : array-like of shape (n_rows,) or one name, default=None
            Their batches, if the fit had any.

        Returns
        -------
        self
        """
        model = self.model_
        with self._fitting(steps=3) as advance:
            X = self._as_fitted(model, X)
            self.model_ = method_of(self).add(model, X, y, sample_weight, advance, batch)
        return self

    def predict(self, X: ArrayLike, *, batch: ArrayLike | None = None) -> NDArray[Any]:
        """The class of each row of `X`, or `unlabeled_` for a reject; shape (n_rows,).

        `batch` is as for `explain`.
        """
        with self._reading() as model:
            return model.classes.decode(model.classify(self._queries(model, X, batch)))

    def predict_proba(self, X: ArrayLike, *, batch: ArrayLike | None = None) -> Floats:
        """Probabilities of `classes_`, given that a row is of one; shape (n_rows, n_classes).

        `batch` is as for `explain`.
        """
        with self._reading() as model:
            return model.proba(self._queries(model, X, batch))

    def explain(self, X: ArrayLike | None = None, *, batch: ArrayLike | None = None) -> Explanation:
        """The class of each row, with its confidence, its cluster and the reason.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features), default=None
            The rows to explain. None for those of the fit.
        batch : array-like of shape (n_rows,) or one name, default=None
            Each row's batch, of the fit or new. Pass all rows of a new one together.

        Returns
        -------
        Explanation
            Arrays `label`, `confidence`, `cluster` and `reason`, of shape (n_rows,).
        """
        with self._reading() as model:
            return model.explain(self._queries_or_fitted(model, X, batch))

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        batch: ArrayLike | None = None,
    ) -> float:
        """The share of the labeled rows that `predict` gets right. A reject counts as wrong."""
        predicted = self.predict(X, batch=batch)
        weights = as_weights(sample_weight, len(predicted))
        refuse_reordered(index_keys(X), y=y, sample_weight=sample_weight)
        classes, codes = method_of(self).read_more_labels(self.model_, y, len(predicted), weights)
        labeled = codes >= 0
        if not labeled.any():
            raise ValueError("y has no labeled row to score. Pass rows whose class is known.")
        if len(self.classes_) and classes.are_text != self.model_.classes.are_text:
            raise ValueError(
                "One of y and the model's classes holds text, and the other numbers, so no answer "
                "could be right. Convert y."
            )
        right = predicted[labeled].astype(object) == classes.names.astype(object)[codes[labeled]]
        return float(np.average(right, weights=None if weights is None else weights[labeled]))

    def suggest(
        self,
        n: int = 10,
        *,
        X: ArrayLike | None = None,
        batch: ArrayLike | None = None,
        exclude: ArrayLike | None = None,
    ) -> NDArray[np.intp]:
        """The rows that are most worth labelling next, as a diverse batch.

        Parameters
        ----------
        n : int, default=10
            How many rows to suggest. Fewer come back only if no more are left.
        X : array-like of shape (n_rows, n_features), default=None
            New rows to choose among, in place of the fitted ones. Give their labels to `add`.
        batch : array-like of shape (n_rows,) or one name, default=None
            The batches of `X`, as for `explain`.
        exclude : array-like, default=None
            Rows that cannot be labeled, as positions or as a mask. Their copies are left out too.

        Returns
        -------
        ndarray of shape (n,)
            Positions among the fitted rows, or in `X`, the best first. None equals a labeled row.
        """
        check_number("n", n, 0, whole=True)
        with self._reading() as model:
            exclude = [] if exclude is None else exclude
            if np.asarray(exclude).dtype == bool:
                keys = model.data.origin.keys if X is None else index_keys(X)
                refuse_reordered(keys, exclude=exclude)
            if (queries := self._queries_or_fitted(model, X, batch)) is None:
                return suggest_rows(model, n, as_positions(exclude, model.data.n_rows))
            return suggest_new_rows(model, n, as_positions(exclude, len(queries.rows)), queries)

    def audit(self, n: int = 300, *, random_state: int = 0) -> Audit:
        """Draw unlabeled rows at random, whose true classes will certify the present answers.

        Parameters
        ----------
        n : int, default=300
            How many rows to draw, or all if there are fewer. An audit cannot be topped up later.
        random_state : int, default=0

        Returns
        -------
        Audit
            Label its `rows`, and pass their classes to its `score`.

        Examples
        --------
        >>> import levelvote as lv
        >>> X, y, truth = lv.datasets.moons(clutter=0).sample(5000, n_labels=10, random_state=0)
        >>> audit = lv.ClusterTreeClassifier().fit(X, y).audit(300)
        >>> report = audit.score(truth[audit.rows], at_least=0.95)
        >>> round(report.low, 2), int(report.accepted.sum())
        (0.99, 4990)
        """
        with self._reading() as model:
            return draw_audit(model, n, random_state)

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
        with self._reading() as model:
            return model.labels.rows.copy(), model.left_out()[model.labels.entries]

    def check_labels(self) -> NDArray[np.void]:
        """The given labels that were outvoted or look wrong, the most suspect first.

        Returns
        -------
        structured ndarray
            Fields `row`, `given`, `suggested`, `suspicion` (the chance of the suggested class
            against the given one) and `outvoted` (by the row's cluster).
        """
        with self._reading() as model:
            return suspect_labels(model)

    def class_shares(
        self,
        X: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        batch: ArrayLike | None = None,
        level: float = 0.95,
    ) -> NDArray[np.void]:
        """The share of the rows that `predict` gives to each class, with an interval.

        The interval allows for the sampling of the rows, for the model's doubt, for the number of
        labels, and for labels whose own shares are not the rows'. It is calibrated on real data;
        an `audit` gives one that is guaranteed, and mostly far narrower.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features), default=None
            The rows to count. None for those of the fit, with their weights.
        groups : array-like of shape (n_rows,), default=None
            Integers or strings, such as each row's sample. Shares are then per group.
        batch : array-like of shape (n_rows,) or one name, default=None
            Each row's batch, of the fit or new. Pass all rows of a new one together.
        level : float, default=0.95
            The confidence level.

        Returns
        -------
        structured ndarray
            Fields `group` (if given), `class`, `share`, `low` and `high`. If any row is rejected,
            `unlabeled_` is listed as a class, so each group's shares sum to 1.
        """
        check_number("level", level, 0, 1, above=True)
        with self._reading() as model:
            refuse_reordered(model.data.origin.keys if X is None else index_keys(X), groups=groups)
            queries = self._queries_or_fitted(model, X, batch)
            return count_shares(model, queries, groups, level)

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
        with self._reading() as model:
            return estimate_shift(model, model.data.read(self._as_fitted(model, X)))

    classes_ = property(lambda self: self.model_.classes.names)
    unlabeled_ = property(lambda self: self.model_.classes.marker)
    scale_ = property(lambda self: self.model_.data.divisors)
    n_features_in_ = property(lambda self: self.model_.data.n_features)
    transduction_ = property(lambda self: self._cached("transduction"))
    cluster_labels_ = property(lambda self: self._cached("row_clusters"))
    clusters_ = property(lambda self: self._cached("cluster_table"))
    batches_ = property(lambda self: batch_table(self.model_))
    cluster_votes_ = property(lambda self: self.model_.clusters.votes)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if (names := self.model_.data.origin.names) is None:
            raise AttributeError("The fitted X had no column names.")
        return np.array(names, dtype=object)

    @property
    def model_(self) -> FittedModel:
        try:
            model: FittedModel = vars(self)["model_"]
        except KeyError:
            message = f"This {type(self).__name__} is not fitted yet. Call fit first."
            raise NotFittedError(message) from None
        return model

    @model_.setter
    def model_(self, model: FittedModel) -> None:
        self.__dict__.update(model_=model, changed_=None)

    @contextmanager
    def _fitting(self, steps: int) -> Iterator[Callable[[], object]]:
        with threads(self.n_jobs), ExitStack() as stack:
            if self.verbose:  # even a disabled bar would start a thread
                from tqdm.auto import tqdm

                yield stack.enter_context(tqdm(total=steps, desc=type(self).__name__)).update
            else:
                yield lambda: None

    @contextmanager
    def _reading(self) -> Iterator[FittedModel]:
        with threads(self.n_jobs):
            yield self.model_

    def _cached(self, name: str) -> Any:
        if name in vars(model := self.model_):  # users index these in loops
            return getattr(model, name)
        with threads(self.n_jobs):
            return getattr(model, name)

    def _as_fitted(self, model: FittedModel, X: ArrayLike) -> Any:
        """`X`, which must have the columns of the fit."""
        data = model.data
        rows = data.origin.narrow(X := with_texts_embedded(model, X, self.n_jobs))
        shape = getattr(rows, "shape", None) or np.array(rows, dtype=object).shape
        is_other = column_names(rows) != data.origin.names or shape[1:] != (data.n_features,)
        # scikit-learn's check costs more than a one-row prediction.
        if is_other and len(shape) == 2:
            validate_data(self, rows, reset=False, skip_check_array=True)
        return X

    def _queries(self, model: FittedModel, X: ArrayLike, batch: ArrayLike | None) -> Queries:
        return model.queries(self._as_fitted(model, X), batch)

    def _queries_or_fitted(
        self, model: FittedModel, X: ArrayLike | None, batch: ArrayLike | None
    ) -> Queries | None:
        if X is None and batch is not None:
            raise ValueError("The fitted rows keep the batches of the fit. Pass batch only with X.")
        return None if X is None else self._queries(model, X, batch)


def method_of(estimator: VotingClassifier) -> Method:
    """The estimator's method under its present parameters, which are checked."""
    return estimator._METHOD.of(vars(estimator))
