"""What must not change a classifier's answers, on seeded data whose classes touch."""

import numpy as np
import pytest
from estimators import KINDS, assert_same_answers, touching
from scipy.stats import ortho_group
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier

from levelvote import LevelSetClassifier

MODELS = [
    *(kind() for kind in KINDS),
    *(kind(outside="reject", min_confidence=0.6, scale="standard") for kind in KINDS),
    LevelSetClassifier(outside="spread", background=0),
    LevelSetClassifier(outside=RandomForestClassifier(3), pooled=False),
    LevelSetClassifier(density="neighbors", path_points=100),
    LevelSetClassifier(density="histogram", mass=0.8),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@pytest.fixture(params=range(4))
def case(request):
    """Rows (rounded for odd seeds, which gives ties and copies), labels, queries, a generator."""
    seed = request.param
    X, y, rng = touching(seed, d=2 + seed // 2 * 3)
    X = X.round(1 if X.shape[1] == 2 else 0) if seed % 2 else X
    return X, y, np.r_[X, X[:100] + rng.normal(size=X[:100].shape) / 2], rng


@every_model
def test_row_order(model, case):
    X, y, queries, rng = case
    order = rng.permutation(len(X))
    one, other = clone(model).fit(X, y), clone(model).fit(X[order], y[order])
    np.testing.assert_array_equal(one.transduction_[order], other.transduction_)
    np.testing.assert_array_equal(one.cluster_labels_[order], other.cluster_labels_)
    np.testing.assert_array_equal(X[one.suggest(3)], X[order][other.suggest(3)])
    assert_same_answers(one, other, queries)


@every_model
def test_float32_against_the_same_values_in_float64(model):
    X, y, rng = touching(0, d=24)
    X, new = (X + 100).astype(np.float32), X[:100] + 100 + rng.normal(size=(100, 24)) / 2
    one, other = clone(model).fit(X, y), clone(model).fit(X.astype(float), y)
    # Wide rows are rounded to float32 again once they are scaled.
    assert_same_answers(one, other, np.r_[X, new], rtol=1e-5 if model.scale else 0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fitted", [np.float32, np.float64])
@pytest.mark.parametrize("space", [{"metric": "cosine"}, {"scale": "standard"}])
def test_a_fitted_row_is_known_again_in_either_precision(kind, fitted, space):
    X, y, _ = touching(0, d=24)
    X = X.astype(np.float32)
    model = kind(**space).fit(X.astype(fitted), y)
    for asked in (np.float32, np.float64):
        assert not model.model_.queries(X.astype(asked)).distance.any()


@every_model
def test_weights_against_repeats(model, case):
    X, y, queries, rng = case
    weights = rng.integers(0, 4, len(X))
    one = clone(model).fit(X, y, weights)
    other = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_array_equal(one.transduction_.repeat(weights), other.transduction_)
    np.testing.assert_array_equal(one.transduction_[weights == 0], other.predict(X[weights == 0]))
    np.testing.assert_array_equal(one.cluster_labels_, other.explain(X).cluster)
    assert_same_answers(one, other, queries)
    np.testing.assert_array_equal(one.explain().label, other.predict(X))


@every_model
def test_predict_against_fit(model, case):
    X, y, queries, _ = case
    model = clone(model).fit(X, y)
    label, proba = model.predict(queries), model.predict_proba(queries)
    why = model.explain(queries)
    np.testing.assert_array_equal(model.transduction_, np.where(y < 0, label[: len(X)], y))
    np.testing.assert_array_equal(why.label, label)
    np.testing.assert_array_equal(why.cluster[: len(X)], model.cluster_labels_)
    np.testing.assert_array_equal([model.predict([row])[0] for row in queries[::9]], label[::9])
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    np.testing.assert_array_equal(
        model.classes_[proba.argmax(axis=1)][label >= 0], label[label >= 0]
    )
    assert np.all((why.confidence >= 0) & (why.confidence <= proba.max(axis=1) + 1e-12))
    assert np.all(label[why.confidence < model.min_confidence] == -1)


@every_model
def test_relabel_against_a_fresh_fit(model, case):
    X, y, queries, rng = case
    reused = clone(model).fit(X)
    for labels in (y, np.where(rng.random(len(y)) < 0.03, 7, y), y):
        fresh = clone(model).fit(X, labels)
        np.testing.assert_array_equal(reused.relabel(labels).transduction_, fresh.transduction_)
        assert_same_answers(reused, fresh, queries)


@pytest.mark.parametrize("kind", KINDS)
def test_threads(kind):
    X, y, _ = touching(0, n=15_000, d=3)
    one, *others = (kind(n_jobs=count).fit(X, y) for count in (1, 2, 8))
    for other in others:
        np.testing.assert_array_equal(one.transduction_, other.transduction_)
        assert_same_answers(one, other, X[::20] + 0.1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_shift_scale_and_rotation(kind, seed):
    X, y, rng = touching(seed, n=600, d=2 + seed % 3)
    turn = ortho_group.rvs(X.shape[1], random_state=seed)
    if kind().outside == "spread":  # it looks along the given columns too
        turn = np.eye(X.shape[1])
    turn *= 10 ** rng.uniform(-6, 6)
    queries = np.r_[X, X + rng.normal(size=X.shape)]
    moved = (queries + 100) @ turn
    one, other = kind().fit(X, y), kind().fit(moved[: len(X)], y)
    assert_same_answers(one, other, (queries, moved), rtol=1e-4)
