"""Which rows `suggest` asks for."""

import numpy as np
import pytest
from estimators import blobs, both, few_labels

import levelvote as lv


@both
def test_without_labels_each_cluster_is_asked_about_the_largest_first(kind):
    X, truth = blobs(size=300)
    rows = np.r_[0:100, 300:600, 600:800]
    assert truth[rows][kind().fit(X[rows]).suggest(3)].tolist() == [1, 2, 0]


@both
def test_the_unlabeled_cluster_comes_first(kind):
    X, truth = blobs()
    y = np.where(truth == 1, -1, few_labels(truth))
    assert truth[kind().fit(X, y).suggest(1)] == 1


def test_a_batch_is_spread_out():
    strips = np.random.default_rng(0).uniform(size=(9, 3000, 2)) * [10, 0.5]
    along = np.sort([X[lv.ClusterTreeClassifier().fit(X).suggest(5), 0] for X in strips])
    assert np.median(np.diff(along).min(axis=1)) > 0.65  # twice that of random rows


def test_later_questions_go_to_the_border():
    X = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    model = lv.ClusterTreeClassifier().fit(X, few_labels((X[:, 0] > 0).astype(int), 20))
    assert np.median(np.abs(X[model.suggest(10), 0])) < 0.25


@pytest.mark.parametrize("n", [5, 100, 1000])
def test_any_number_is_distinct_and_allowed(n):
    X, truth = blobs()
    y = few_labels(truth)
    rows = lv.ClusterTreeClassifier(n_landmarks=80).fit(X, y).suggest(n, exclude=range(100))
    allowed = np.flatnonzero(y[100:] < 0) + 100
    assert len(set(rows)) == len(rows) == min(n, len(allowed))
    assert np.isin(rows, allowed).all()


def test_asking_beats_drawing():
    rng = np.random.default_rng(0)
    truth = rng.choice(10, 3000, p=rng.dirichlet(np.full(10, 2)))
    X = 2 * rng.normal(size=(10, 5))[truth] + rng.normal(size=(3000, 5))
    model, y = lv.ClusterTreeClassifier().fit(X), np.full(3000, -1)
    for _ in range(2):
        rows = model.suggest(10)
        y[rows] = truth[rows]
        asked = model.relabel(y).score(X, truth)
    draws = [np.where(rng.permutation(3000) < 20, truth, -1) for _ in range(5)]
    assert asked > np.mean([model.relabel(y).score(X, truth) for y in draws]) + 0.03
