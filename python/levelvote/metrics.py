"""Scores for classifiers that may reject a row, and the paper's excess risks."""

import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from levelvote._data.checks import as_weights, check_number, refuse_rows
from levelvote._data.keys import index_keys, refuse_reordered
from levelvote._data.labels import Classes, read_labels
from levelvote._estimators.base import VotingClassifier
from levelvote._review.shares import clopper_pearson
from levelvote._typing import Bools, Floats, Ids
from levelvote.model_selection import LabeledKFold

__all__ = [
    "AccuracyEstimate",
    "RiskCoverage",
    "answered_accuracy",
    "cluster_excess_risk",
    "coverage",
    "estimate_accuracy",
    "excess_risk",
    "risk_coverage_curve",
]


class RiskCoverage(NamedTuple):
    """What `risk_coverage_curve` returns: arrays with one entry per distinct confidence.

    Attributes
    ----------
    coverage : ndarray of float
        The share of the rows that are answered with at least that confidence; rising.
    risk : ndarray of float
        The share of those answers that are wrong.
    threshold : ndarray of float
        The confidence; falling.
    """

    coverage: Floats
    risk: Floats
    threshold: Floats


class AccuracyEstimate(NamedTuple):
    """What `estimate_accuracy` returns.

    Attributes
    ----------
    accuracy : float
        The share of the hidden labels that were predicted. A reject counts as wrong.
    low, high : float
        An approximate interval: Clopper and Pearson's, for half as many labels.
    coverage : float
        The share of the hidden labels that got an answer.
    n_labels : int
    """

    accuracy: float
    low: float
    high: float
    coverage: float
    n_labels: int


def coverage(
    y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None, unlabeled: object = "auto"
) -> float:
    """The share of the rows that got an answer.

    Parameters
    ----------
    y_pred : array-like of shape (n_rows,)
    sample_weight : array-like of shape (n_rows,), default=None
    unlabeled : object, default="auto"
        What marks a reject, beside missing values: the model's `unlabeled_`. "auto" is -1.

    Examples
    --------
    >>> coverage([0, 1, -1, 1])
    0.75
    """
    codes = _read("y_pred", y_pred, unlabeled)[1]
    return float(np.average(codes >= 0, weights=as_weights(sample_weight, len(codes))))


def answered_accuracy(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    unlabeled: object = "auto",
) -> float:
    """The share of the answers that are right, or NaN if there are none. Read it with `coverage`.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        Unlabeled rows are left out.
    y_pred : array-like of shape (n_rows,)
    sample_weight : array-like of shape (n_rows,), default=None
    unlabeled : object, default="auto"
        What marks an unlabeled row and a reject, beside missing values. "auto" is -1.

    Examples
    --------
    >>> answered_accuracy(["a", "b", "b", None], ["a", "a", "-1", "b"])
    0.5
    """
    weights, answered, right = _compare(y_true, y_pred, sample_weight, unlabeled)
    total = weights[answered].sum()
    return float(weights[right].sum() / total) if total else np.nan


def risk_coverage_curve(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    confidence: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    unlabeled: object = "auto",
) -> RiskCoverage:
    """The error among the most confident answers, as more of them are accepted.

    Parameters
    ----------
    y_true, y_pred, sample_weight, unlabeled
        As for `answered_accuracy`. A reject is never accepted, so coverage may stop short of 1.
    confidence : array-like of shape (n_rows,)
        Any score that is higher for surer answers. Equal scores are accepted together.

    Returns
    -------
    RiskCoverage

    Examples
    --------
    >>> curve = risk_coverage_curve([0, 1, 1, 0], [0, 1, 0, -1], [0.9, 0.9, 0.6, 0.1])
    >>> curve.coverage.tolist(), curve.risk.round(2).tolist()
    ([0.5, 0.75], [0.0, 0.33])
    """
    weights, answered, right = _compare(y_true, y_pred, sample_weight, unlabeled)
    scores = np.asarray(confidence, dtype=np.float64)
    _check_shape("confidence", scores.shape, len(weights))
    answered &= weights > 0
    refuse_rows(answered & np.isnan(scores), "confidence is NaN", "Give each answer a number.")
    doubts, step = np.unique(-scores[answered], return_inverse=True)
    accepted = np.bincount(step, weights[answered]).cumsum()
    wrong = np.bincount(step, (weights * ~right)[answered]).cumsum()
    return RiskCoverage(accepted / weights.sum(), wrong / accepted, -doubts)


def excess_risk(
    y_pred: ArrayLike, regression: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """How much more often these answers err than the Bayes classifier's, on these rows.

    For two classes, this is the mean of |2 eta - 1| times whether the answer is not Bayes'.

    Parameters
    ----------
    y_pred : array-like of shape (n_rows,)
        Classes numbered from 0. A reject, -1, costs as much as the worst class.
    regression : array-like of shape (n_rows,) or (n_rows, n_classes)
        The true chance eta of class 1 at each row, or that of each class.
    sample_weight : array-like of shape (n_rows,), default=None

    Examples
    --------
    >>> excess_risk([1, 1, -1, 0], [0.75, 0.25, 0.75, 0.25])
    0.25
    """
    regrets = _regrets(y_pred, regression)
    return float(np.average(regrets, weights=as_weights(sample_weight, len(regrets))))


def cluster_excess_risk(
    y_pred: ArrayLike,
    regression: ArrayLike,
    clusters: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The part of `excess_risk` that arises inside the clusters (Rigollet 2007, equation 4).

    Rows outside them cost nothing, but count in the mean. Average the result over training
    samples to get the expectation that the theorems bound.

    Parameters
    ----------
    y_pred, regression, sample_weight
        As for `excess_risk`. A reject inside a cluster is an error.
    clusters : array-like of shape (n_rows,)
        Each row's true cluster, or -1 for none; or a mask of the rows inside.

    Examples
    --------
    >>> cluster_excess_risk([1, 1, -1, 0], [0.75, 0.25, 0.75, 0.25], [0, -1, 0, 1])
    0.125
    """
    regrets, inside = _regrets(y_pred, regression), np.asarray(clusters)
    _check_shape("clusters", inside.shape, len(regrets))
    if inside.dtype != bool:
        inside = read_labels(clusters, len(regrets), unlabeled=-1)[1] >= 0
    return float(np.average(regrets * inside, weights=as_weights(sample_weight, len(regrets))))


def estimate_accuracy(
    model: VotingClassifier | Pipeline, *, n_splits: int = 10, level: float = 0.95
) -> AccuracyEstimate:
    """Estimate a fitted model's accuracy on its own rows, with no further labels.

    Each fold of the labels is hidden in turn, and a copy of the model votes again without it.

    The estimate is of agreement with labels like those given, so wrong labels lower it, and it
    speaks for all rows only if the labeled ones were **drawn at random**. Equal numbers per class
    give about the mean recall instead. Rows from `suggest` are the hardest and the least
    redundant, so they give too low a figure, often by far, and the interval does not apply: use the
    model's `audit`. A class with one label always counts as missed, and each labeled
    row counts once, whatever its weight.

    Parameters
    ----------
    model : ClusterTreeClassifier, LevelSetClassifier, or a Pipeline that ends in one
        Fitted with at least two labels. It is not changed. No earlier step may learn from them.
    n_splits : int, default=10
        How many times to `relabel`; once per label if there are fewer.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    AccuracyEstimate

    Examples
    --------
    >>> import levelvote as lv
    >>> X, y, _ = lv.datasets.moons(clutter=0).sample(1000, n_labels=30, random_state=0)
    >>> estimate = estimate_accuracy(lv.ClusterTreeClassifier().fit(X, y))
    >>> estimate.accuracy, round(estimate.low, 2)
    (1.0, 0.78)
    """
    model = _classifier_of(model)
    labels = model.model_.labels
    check_number("n_splits", n_splits, 2, whole=True)
    check_number("level", level, 0, 1, above=True)
    rows, given, classes = labels.rows, labels.codes, labels.classes
    if len(rows) < 2:
        raise ValueError(f"The model has {len(rows)} of the 2 labels needed. Label more rows.")
    trial = copy.copy(model)  # fitted state is replaced, never changed, so it can be shared
    trial.unlabeled, trial.verbose = classes.marker, False
    predicted = np.empty(len(rows), dtype=np.int32)
    for kept, hidden in LabeledKFold(min(n_splits, len(rows))).split(rows, given):
        codes = np.full(len(model.transduction_), -1, dtype=np.int32)
        codes[rows[kept]] = given[kept]
        trial.relabel(classes.decode(codes))
        answers = trial.model_.point_codes[labels.sample.point_of_row[rows[hidden]]]
        predicted[hidden] = classes.translate(trial.model_.classes, answers)
    accuracy, answered = float(np.mean(predicted == given)), float(np.mean(predicted >= 0))
    # Each label is both tested and trained on, so errors come in pairs: about twice the variance.
    low, high = map(float, clopper_pearson(accuracy, accuracy, len(rows) / 2, level))
    return AccuracyEstimate(accuracy, low, high, answered, len(rows))


def _classifier_of(model: Any) -> VotingClassifier:
    if isinstance(model, VotingClassifier):
        return model
    if not isinstance(model, Pipeline):
        raise ValueError(
            "model must be one of levelvote's classifiers, or a Pipeline that ends in one; got "
            f"{type(model).__name__}. Of a search, pass best_estimator_."
        )
    for name, step in model[:-1].get_params().items():
        supervised = isinstance(step, BaseEstimator) and get_tags(step).target_tags.required
        if supervised or hasattr(step, "score_func"):  # the tags of SelectKBest do not say so
            raise ValueError(
                f'Step "{name}" has learnt from the labels, so none can be hidden from it now. Use '
                "cross_val_score with LabeledKFold, or an audit."
            )
    return _classifier_of(model[-1])


def _check_shape(name: str, shape: tuple[int, ...], n_rows: int) -> None:
    if shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {shape}, but there are {n_rows} rows. Give one per row."
        )


def _read(name: str, labels: ArrayLike, unlabeled: object) -> tuple[Classes, Ids]:
    shape = np.shape(labels)
    if not shape or not shape[0]:
        raise ValueError(f"{name} has no rows. Give one class per row.")
    return read_labels(labels, shape[0], unlabeled)


def _compare(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None, unlabeled: object
) -> tuple[Floats, Bools, Bools]:
    """Each row's weight (0 if it has no truth), whether it was answered, and whether rightly."""
    refuse_reordered(index_keys(y_true), "y_true", y_pred=y_pred, sample_weight=sample_weight)
    classes, truth = _read("y_true", y_true, unlabeled)
    # y_true has settled what -1 means, so answers of only 1 and -1 are not ambiguous.
    given, answers = _read("y_pred", y_pred, classes.marker)
    _check_shape("y_pred", answers.shape, len(truth))
    weights = as_weights(sample_weight, len(truth))
    weights = (truth >= 0) * (np.ones(len(truth)) if weights is None else weights)
    if not weights.any():
        raise ValueError("y_true has no labeled row to score. Pass rows whose class is known.")
    if len({isinstance(name, str) for name in (*classes.names[:1], *given.names[:1])}) > 1:
        raise ValueError("One of y_true and y_pred holds text and the other numbers. Convert one.")
    return weights, answers >= 0, (classes.translate(given, answers) == truth) & (truth >= 0)


def _regrets(y_pred: ArrayLike, regression: ArrayLike) -> Floats:
    """How much less probable each answer is than the best class."""
    chances, answers = np.asarray(regression, dtype=np.float64), np.asarray(y_pred)
    if chances.ndim == 1:
        chances = np.column_stack([1 - chances, chances])
    if chances.ndim != 2 or not len(chances) or chances.shape[1] < 2:
        raise ValueError(
            f"regression has shape {np.shape(regression)}. Give each row's chance of class 1, or "
            "a column for each of at least two classes."
        )
    _check_shape("y_pred", answers.shape, len(chances))
    refuse_rows(
        ~np.all((chances >= 0) & (chances <= 1), axis=1),
        "regression is not between 0 and 1",
        "Give probabilities.",
    )
    refuse_rows(
        ~np.isin(answers, np.arange(-1, chances.shape[1])),
        f"y_pred is not a class from 0 to {chances.shape[1] - 1}, or -1,",
        "Number the classes like the columns of regression.",
    )
    options = np.column_stack([chances, chances.min(axis=1)])
    chosen = options[np.arange(len(answers)), answers.astype(np.intp)]
    return np.asarray(chances.max(axis=1) - chosen)
