"""Accuracy when the labels are asked for, from none, in batches of K (the number of classes).

A suggested row that has no truth is skipped and costs nothing.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import levelvote as lv
from benches.accuracy.peers import weight_matrix
from benches.accuracy.report import Results
from benches.tasks import ROWS, SUITES, Labels, Points, accuracy, load

Rounds = Iterator[tuple[Labels, Labels]]  # the labels so far, and the predictions from them


def levelvote(X: Points, truth: Labels) -> Rounds:
    model, y, skipped = lv.ClusterTreeClassifier(unlabeled=-1).fit(X), np.full(len(X), -1), []
    while True:
        rows = model.suggest(truth.max() + 1, exclude=skipped)
        while (truth[rows] < 0).any():
            skipped.extend(rows[truth[rows] < 0])
            rows = model.suggest(truth.max() + 1, exclude=skipped)
        y[rows] = truth[rows]
        yield y, model.relabel(y).transduction_


def graphlearning(criterion: str, X: Points, truth: Labels) -> Rounds:
    """WNLL with one of GraphLearning's criteria, on the spectral covariance of its examples.

    The criterion is updated after each pick, and is never offered a row without truth. Until two
    classes are known, variance decides.
    """
    import graphlearning as gl

    graph, y = weight_matrix(X), np.full(len(X), -1)
    values, vectors = gl.graph(graph).eigen_decomp(normalization="normalized", k=50)
    first, later = (
        getattr(gl.active_learning, name)(C=np.diag(1 / (values + 1e-11)), V=vectors.copy())
        for name in ("var_opt", criterion)
    )
    scores = None
    while True:
        for _ in range(truth.max() + 1):
            candidates = np.flatnonzero((truth >= 0) & (y < 0))
            gains = (first if scores is None else later).compute(scores, candidates)
            row = candidates[[gains.argmax()]]
            y[row] = truth[row]
            first.update(row, y[row])
            later.update(row, y[row])
        classes, labels = np.unique(y[y >= 0], return_inverse=True)
        if len(classes) > 1:
            learner = gl.ssl.laplace(graph, reweighting="wnll", tol=1e-3)
            scores = learner.fit(np.flatnonzero(y >= 0), labels)
        yield y, np.full_like(y, classes[0]) if scores is None else classes[scores.argmax(axis=1)]


METHODS = {"levelvote": levelvote} | {
    name: partial(graphlearning, name) for name in ("var_opt", "model_change_var_opt")
}


def measure(data: Path, methods: list[str]) -> Results:
    for name in SUITES["real"]:
        X, truth = load(data, name, ROWS)
        figures = {}
        for method in methods:
            for batches, (y, predicted) in zip(
                range(1, 6), METHODS[method](X, truth), strict=False
            ):
                if batches in (3, 5):
                    figures[f"{method} {batches}K"] = accuracy(predicted, truth, y)
        yield name, figures
