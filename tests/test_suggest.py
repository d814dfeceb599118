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


def test_the_first_batch_in_many_columns_holds_a_row_of_each_class():
    rng = np.random.default_rng(0)
    truth = rng.choice(12, 2000, p=rng.dirichlet(np.full(12, 20)))
    X = rng.normal(size=(2000, 40)) + 5 * np.eye(40)[truth]
    model = lv.ClusterTreeClassifier().fit(X)
    assert model.model_.geometry.value.embedding is not None
    assert len(set(truth[model.suggest(12)])) == 12
    assert len(set(model.suggest(1900))) == 1900


@both
def test_among_new_rows_an_unseen_group_comes_first(kind):
    X, truth = blobs()
    model = kind().fit(X[:300], few_labels(truth[:300]))
    new, new_truth = blobs(seed=1)
    assert new_truth[model.suggest(1, X=new)] == 2
    order = np.random.default_rng(0).permutation(len(new))
    np.testing.assert_array_equal(order[model.suggest(6, X=new[order])], model.suggest(6, X=new))


@pytest.mark.parametrize("labeled", [False, True])
@pytest.mark.parametrize("n", [0, 7, 500])
def test_new_rows_are_distinct_and_allowed(n, labeled):
    X, truth = blobs()
    y = few_labels(truth) if labeled else np.full(len(X), -1)
    new = np.r_[X[:10], X[:100] + 0.1, X[:100] + 0.1]
    rows = lv.ClusterTreeClassifier(n_landmarks=30).fit(X, y).suggest(n, X=new, exclude=[110])
    allowed = np.r_[np.flatnonzero(y[:10] < 0), 11:110]
    assert len(set(rows)) == len(rows) == min(n, len(allowed))
    assert np.isin(rows, allowed).all()
