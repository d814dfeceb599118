"""Rows of no labeled class get a low confidence, and ordinary rows keep theirs."""

import numpy as np
import pytest
from estimators import few_labels

import levelvote as lv


def blobs(n, dim, gap, n_classes=3, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_classes, size=n)
    return rng.normal(size=(n, dim)) + gap * np.eye(dim)[0] * truth[:, None], truth


@pytest.mark.parametrize("dim", [3, 16, 64, 200])
def test_outliers_are_judged_alike_whether_fitted_or_new(dim):
    X, truth = blobs(1500, dim, gap=12)
    rng = np.random.default_rng(1)
    far = rng.normal(size=(300, dim))
    far *= np.sqrt(dim) * rng.uniform(25, 125, (300, 1)) / np.linalg.norm(far, axis=1)[:, None]
    y = np.r_[few_labels(truth, 5), [-1] * 150]
    model = lv.ClusterTreeClassifier(n_landmarks=400).fit(np.r_[X, far[:150]], y)
    assert model.explain(far).confidence.max() < 0.5
    support = model.explain(X).confidence / model.predict_proba(X).max(axis=1)
    assert np.median(support) > 0.99


def test_new_rows_of_an_unseen_class_in_many_columns():
    rng = np.random.default_rng(0)
    centres, truth = 2 * rng.normal(size=(4, 768)), rng.integers(3, size=600)
    X = centres[truth] + rng.normal(size=(600, 768))
    model = lv.ClusterTreeClassifier().fit(X[:500], few_labels(truth[:500], 5))
    assert model.explain(centres[3] + rng.normal(size=(50, 768))).confidence.max() < 0.1
    assert model.explain(X[500:]).confidence.mean() > 0.85


def test_a_sparse_class_is_no_set_of_outliers():
    X, truth = blobs(2000, 20, gap=15, n_classes=2)
    X[:100], truth[:100] = (
        6 * X[:100] + 200 * np.eye(20)[1] - 90 * np.eye(20)[0] * truth[:100, None],
        2,
    )
    model = lv.ClusterTreeClassifier().fit(X, few_labels(truth, 5))
    assert np.median(model.explain().confidence[:100]) > 0.5


def test_near_copies_do_not_make_other_rows_outliers():
    X, truth = blobs(600, 2, gap=8)
    copies = X[:300].repeat(15, axis=0) + np.random.default_rng(0).normal(size=(4500, 2)) / 1e4
    y = np.r_[few_labels(truth[:300].repeat(15), 45), [-1] * 150]
    model = lv.ClusterTreeClassifier().fit(np.r_[copies, X[300:450]], y)
    assert np.median(model.explain(X[300:]).confidence) > 0.7


@pytest.mark.parametrize(("dim", "gap"), [(2, 7), (20, 6)])
def test_a_class_with_no_label_is_flagged_without_a_wide_gap(dim, gap):
    X, truth = blobs(3000, dim, gap)
    y = few_labels(truth, 5)
    model = lv.ClusterTreeClassifier().fit(X, y)
    assert not model.model_.geometry.value.branches.apart[1:].any() or dim == 2
    assert np.mean(model.explain().reason == "unlabeled cluster") < 0.05
    why = model.relabel(np.where(y == 2, -1, y)).explain()
    flagged = why.reason == "unlabeled cluster"
    assert flagged[truth == 2].mean() > 0.8
    assert flagged[truth < 2].mean() < 0.05
    assert np.median(why.confidence[truth == 2]) < 0.3


def test_groups_without_labels_are_usual_where_classes_are_scattered():
    rng = np.random.default_rng(0)
    group = rng.integers(40, size=4000)
    X = rng.normal(size=(4000, 3)) + 40 * np.c_[group // 2 % 5, group // 10, 3 * (group % 2)]
    scattered, whole = (
        lv.ClusterTreeClassifier(scale=None).fit(X, y).explain()
        for y in (few_labels(group % 2, 6), few_labels(np.where(group < 2, group, -1), 6))
    )
    flagged = scattered.reason == "unlabeled cluster"
    assert flagged.mean() > 0.5
    assert (
        0.3 < np.median(scattered.confidence[flagged]) < scattered.confidence[flagged].max() < 0.5
    )
    assert whole.confidence[group >= 2].max() < 0.1


def test_embeddings_of_no_class_rank_last_whether_fitted_or_new():
    rng = np.random.default_rng(0)
    truth = rng.integers(20, size=2000)
    X = rng.normal(size=(20, 128))[truth] + rng.normal(size=(2000, 128)) * rng.uniform(
        0.5, 1, (2000, 1)
    )
    strays = rng.normal(size=(120, 128))
    y = np.r_[few_labels(truth, 5), [-1] * 60]
    model = lv.ClusterTreeClassifier(metric="cosine").fit(np.r_[X, strays[:60]], y)
    assert (
        model.explain(strays).confidence.max() < 0.1 < 0.8 < np.median(model.explain().confidence)
    )
