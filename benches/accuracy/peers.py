"""The methods that are compared. Each sees X once, and then each draw of labels."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors, kneighbors_graph
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC

import levelvote as lv
from benches.tasks import Labels, Points

Classify = Callable[[Labels], Labels]
Method = Callable[[Points], Classify]


def supervised(model: BaseEstimator, X: Points) -> Classify:
    X = X / X.std()
    return lambda y: model.fit(X[y >= 0], y[y >= 0]).predict(X)


def self_training(X: Points) -> Classify:
    X = X / X.std()
    return lambda y: SelfTrainingClassifier(LogisticRegression(max_iter=200)).fit(X, y).predict(X)


def spreading_default(X: Points) -> Classify:
    graph = kneighbors_graph(X, 7, include_self=True)  # what kernel="knn" builds, built once
    return lambda y: LabelSpreading(kernel=lambda *_: graph.copy()).fit(X, y).transduction_


def weight_matrix(X: Points):
    """GraphLearning's 10-NN graph, on exact neighbours."""
    import graphlearning as gl

    distances, neighbours = NearestNeighbors(n_neighbors=10).fit(X).kneighbors()
    distances[:, -1] = np.maximum(distances[:, -1], 1e-9)  # duplicates would give 0 / 0
    with_self = np.c_[np.arange(len(X)), neighbours], np.c_[np.zeros(len(X)), distances]
    return gl.weightmatrix.knn(X, 10, knn_data=with_self)


def on_graph(learner: str, X: Points, **options: str | float) -> Classify:
    import graphlearning as gl

    graph = weight_matrix(X)

    def classify(y: Labels) -> Labels:
        if learner == "spreading":
            model = LabelSpreading(kernel=lambda *_: graph.copy(), **options)
            return model.fit(X, y).transduction_
        classes, labels = np.unique(y[y >= 0], return_inverse=True)
        model = getattr(gl.ssl, learner)(graph, **options)
        return classes[model.fit_predict(np.flatnonzero(y >= 0), labels)]

    return classify


def cluster_tree(X: Points) -> Classify:
    model = lv.ClusterTreeClassifier().fit(X)
    return lambda y: model.relabel(y).transduction_


def level_set(X: Points) -> Classify:
    model = lv.LevelSetClassifier(outside=KNeighborsClassifier(1)).fit(X)
    return lambda y: model.relabel(y).transduction_


def spreading_alone(X: Points) -> Classify:
    """The same model, asked as if no row were in a cluster."""
    model = lv.ClusterTreeClassifier().fit(X)
    queries, position = model.model_.queries_by_row(None)

    def classify(y: Labels) -> Labels:
        codes = model.relabel(y).model_.outside.posterior(queries).proba.argmax(axis=1)
        return model.classes_[codes[position]]

    return classify


SUPERVISED: dict[str, Method] = {
    "1-NN": partial(supervised, KNeighborsClassifier(1)),
    "logistic": partial(supervised, LogisticRegression(max_iter=200)),
    "forest": partial(supervised, RandomForestClassifier(random_state=0)),
    "svm": partial(supervised, SVC(C=10)),
}
PEERS: dict[str, Method] = SUPERVISED | {
    "self-training": self_training,
    "spreading": spreading_default,
    "spreading-tuned": partial(on_graph, "spreading", alpha=0.99, max_iter=300),
    "poisson": partial(on_graph, "poisson", solver="gradient_descent"),
    "wnll": partial(on_graph, "laplace", reweighting="wnll", tol=1e-3),
    "laplace-shifted": partial(on_graph, "laplace", mean_shift=True, tol=1e-3),
    "laplace-poisson": partial(on_graph, "laplace", reweighting="poisson", tol=1e-3),
    "p-eikonal": partial(on_graph, "peikonal"),
}
METHODS = PEERS | {"levelvote": cluster_tree, "level-set": level_set, "no-vote": spreading_alone}
