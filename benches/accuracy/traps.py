"""Inputs that defeat plain graph methods.

Each gives X, truth and y (-1: unlabeled), and its docstring the right result, as a mean over seeds.
"""

from collections.abc import Callable

import numpy as np

import levelvote as lv
from benches.accuracy.report import Results
from benches.tasks import Labels, Points

Case = tuple[Points, Labels, Labels]


def _two_blobs(rng: np.random.Generator, n: int, d: int, gap: float) -> tuple[Points, Labels]:
    truth = rng.integers(0, 2, n)
    X = rng.normal(size=(n, d))
    X[:, 0] += gap * truth
    return X, truth


def _draw(rng: np.random.Generator, truth: Labels, each: int) -> Labels:
    y = np.full(len(truth), -1)
    for c in np.unique(truth):
        y[rng.choice(np.flatnonzero(truth == c), each, replace=False)] = c
    return y


def rounded_columns(seed: int) -> Case:
    """Column 0 alone decides (about 97%); the sheets made by two integer columns mean nothing."""
    rng = np.random.default_rng(seed)
    X, truth = _two_blobs(rng, 5000, 3, 4)
    X[:, 1:] = X[:, 1:].round()
    return X, truth, _draw(rng, truth, 5)


def near_duplicates(seed: int, copies: int = 5) -> Case:
    """Jittered copies of each row score as exact copies do (about 96%)."""
    rng = np.random.default_rng(seed)
    X, truth = _two_blobs(rng, 6000 // copies, 2, 4)
    X, truth = np.repeat(X, copies, axis=0), np.repeat(truth, copies)
    return X + rng.normal(scale=1e-3, size=X.shape), truth, _draw(rng, truth, 5)


def noise_columns(seed: int) -> Case:
    """Despite 50 noise columns, each class gets about half of the rows, and 1-NN is matched."""
    rng = np.random.default_rng(seed)
    X, truth = _two_blobs(rng, 2000, 52, 4)
    return X, truth, _draw(rng, truth, 5)


def one_wrong_label(seed: int) -> Case:
    """In a blob 12 deviations from the other, four right labels outvote a wrong one: 100%."""
    rng = np.random.default_rng(seed)
    X, truth = _two_blobs(rng, 5000, 2, 12)
    y = _draw(rng, truth, 5)
    y[rng.choice(np.flatnonzero(y == 0))] = 1
    return X, truth, y


def rare_far_clusters(seed: int) -> Case:
    """Three far, labelled clusters of 8 rows among 100,000 each keep their class: 100% balanced."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(4), [100_000, 8, 8, 8])
    centres = np.array([[0, 0], [20, 0], [30, 0], [40, 0]])
    X = centres[truth] + rng.normal(size=(len(truth), 2)) * np.where(truth > 0, 0.3, 1)[:, None]
    return X, truth, _draw(rng, truth, 3)


def unlabeled_cluster(seed: int) -> Case:
    """The far third blob (truth 2, no label) is flagged, never silently given class 0 or 1."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(3), 1000)
    X = np.array([[0, 0], [12, 0], [6, 30]])[truth] + rng.normal(size=(len(truth), 2))
    y = _draw(rng, truth, 5)
    return X, truth, np.where(y == 2, -1, y)


def share_right(case: Case) -> float:
    """The mean over the classes of the share of rows that get their class, or else their flag."""
    X, truth, y = case
    why = lv.ClusterTreeClassifier().fit(X, y).explain()
    flagged = (why.reason == "unlabeled cluster") & (why.confidence < 0.5)
    right = np.where(np.isin(truth, y), why.label == truth, flagged)
    return float(np.mean([right[(truth == c) & (y < 0)].mean() for c in np.unique(truth)]))


TRAPS: list[Callable[[int], Case]] = [
    rounded_columns,
    near_duplicates,
    noise_columns,
    one_wrong_label,
    rare_far_clusters,
    unlabeled_cluster,
]


def measure() -> Results:
    for trap in TRAPS:
        scores = 100 * np.array([share_right(trap(seed)) for seed in range(10)])
        yield trap.__name__, {"mean": scores.mean(), "worst seed": scores.min()}
