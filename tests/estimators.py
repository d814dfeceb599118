"""The estimators that the shared tests run on, and small data for them."""

import numpy as np
import pytest

import levelvote as lv

KINDS = [lv.LevelSetClassifier, lv.ClusterTreeClassifier]

both = pytest.mark.parametrize("kind", KINDS)

CENTRES = np.array([[0, 0], [14, 0], [7, 30]])


def blobs(n_blobs=3, size=150, seed=0):
    """Distant round blobs. The first rows of each are its most central ones."""
    rng = np.random.default_rng(seed)
    offsets = rng.normal(size=(n_blobs, size, 2))
    order = np.argsort(np.linalg.norm(offsets, axis=2), axis=1)
    offsets = np.take_along_axis(offsets, order[..., None], axis=1)
    return (CENTRES[:n_blobs, None] + offsets).reshape(-1, 2), np.repeat(np.arange(n_blobs), size)


def few_labels(truth, each=3):
    """The first rows of each class labeled, and -1 elsewhere."""
    y = np.full(len(truth), -1)
    for name in np.unique(truth):
        y[np.flatnonzero(truth == name)[:each]] = name
    return y


def touching(seed, n=300, d=2, n_classes=3):
    """Classes of uneven spread that overlap, with a few labels, some of them wrong."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_classes, size=n)
    spreads = rng.uniform(0.3, 1.2, (n_classes, 1))
    X = 3 * rng.normal(size=(n_classes, d))[truth] + rng.normal(size=(n, d)) * spreads[truth]
    y = few_labels(truth, 5)
    y[rng.choice(np.flatnonzero(y >= 0))] = 0
    return X, y, rng


def assert_same_answers(a, b, rows, *, rtol=0.0):
    """Two models, or one model on two tables, give the same for these rows."""
    rows_a, rows_b = rows if isinstance(rows, tuple) else (rows, rows)
    one, other = a.explain(rows_a), b.explain(rows_b)
    np.testing.assert_array_equal(one.label, other.label)
    np.testing.assert_array_equal(one.reason, other.reason)
    np.testing.assert_allclose(one.confidence, other.confidence, rtol=rtol, atol=rtol)
    np.testing.assert_array_equal(a.predict(rows_a), b.predict(rows_b))
    proba = a.predict_proba(rows_a), b.predict_proba(rows_b)
    np.testing.assert_allclose(*proba, rtol=rtol, atol=rtol)
