"""Accuracy when the labels are asked for, from none, in batches of K (the number of classes).

A suggested row that has no truth is skipped and costs nothing.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

import levelvote as lv
from benches.accuracy.peers import weight_matrix
from benches.accuracy.report import Results
from benches.tasks import EMBEDDINGS, ROWS, SUITES, Labels, Points, accuracy, load, load_vectors

Rounds = Iterator[tuple[Labels, Labels]]  # the labels so far, and the predictions from them


def levelvote(X: Points, truth: Labels, metric: str = "euclidean") -> Rounds:
    model = lv.ClusterTreeClassifier(unlabeled=-1, metric=metric).fit(X)
    y, skipped = np.full(len(X), -1), []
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


def activeml(strategy: str, most_rows: int | None, X: Points, truth: Labels, metric: str) -> Rounds:
    """A strategy of scikit-activeml, among rows with a truth, feeding levelvote's classifier."""
    from skactiveml import pool

    model, y = lv.ClusterTreeClassifier(unlabeled=-1, metric=metric).fit(X), np.full(len(X), -1)
    offered = np.random.default_rng(0).permutation(np.flatnonzero(truth >= 0))[:most_rows]
    chooser = getattr(pool, strategy)(missing_label=-1, random_state=0)
    while True:
        rows = offered[chooser.query(X[offered], y[offered], batch_size=int(truth.max()) + 1)]
        y[rows] = truth[rows]
        yield y, model.relabel(y).transduction_


ON_EMBEDDINGS = {
    "levelvote": levelvote,
    "TypiClust": partial(activeml, "TypiClust", None),
    "MaxHerding": partial(activeml, "MaxHerding", 5000),  # each pick takes quadratic time
}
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


def on_embeddings(data: Path, methods: list[str]) -> Results:
    for name in EMBEDDINGS:
        X, truth, metric = load_vectors(data / "embeddings", name)
        figures = {}
        for method in methods:
            rounds = ON_EMBEDDINGS[method](X, truth, metric)
            first, _, third = (accuracy(found, truth, y) for y, found in islice(rounds, 3))
            figures |= {f"{method} K": first, f"{method} 3K": third}
        yield name, figures
