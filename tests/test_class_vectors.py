"""Vectors that describe the classes stand in for labels, and give way to them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.svm import SVC

import levelvote as lv

NAMES = np.array(["art", "law", "sport", "travel"])


def draw(noise=1.0, seed=0):
    """Rows, their classes, and vectors that lie far from all rows, as names do from sentences."""
    rng = np.random.default_rng(seed)
    kind, topics = rng.choice(4, 800, p=[0.4, 0.3, 0.2, 0.1]), rng.normal(size=(4, 48))
    vectors = topics + 1.5 * rng.normal(size=(4, 48)) + 2 * rng.normal(size=48)
    X = topics[kind] + noise * rng.normal(size=(800, 48))
    return X, NAMES[kind], dict(zip(NAMES.tolist(), vectors, strict=True))


def first(truth, count):
    labels = pd.Series(truth)
    return labels.where(labels.groupby(labels).cumcount() < count)


def classifier(vectors, **parameters):
    return lv.ClusterTreeClassifier(metric="cosine", class_vectors=vectors, **parameters)


def test_vectors_alone_classify_better_than_the_nearest_of_them():
    X, truth, vectors = draw(noise=2)
    table = np.array(list(vectors.values()))
    nearest = NAMES[(X @ table.T / np.linalg.norm(table, axis=1)).argmax(axis=1)]
    model = classifier(vectors).fit(X)
    accuracy, shares = np.mean(model.transduction_ == truth), [0.4, 0.3, 0.2, 0.1]
    assert accuracy > np.mean(nearest == truth) + 0.1
    assert classifier(vectors, class_prior=shares).fit(X).score(X, truth) > accuracy
    assert model.expert_weights_ == {"class vectors": 1}
    np.testing.assert_array_equal(
        NAMES[classifier(table).fit(X).transduction_], model.transduction_
    )


def test_every_call_works_with_no_label():
    X, truth, vectors = draw()
    model = classifier(vectors).fit(X)
    assert np.median(model.explain().confidence) > 0.8
    assert "vote" not in model.explain().reason
    assert model.score(X + 0.01, truth) > 0.99
    shares, true = model.class_shares(), np.unique(truth, return_counts=True)[1] / len(X)
    assert ((shares["low"] <= true) & (true <= shares["high"])).all()
    assert len(set(model.suggest(8))) == 8
    assert len(model.check_labels()) == 0
    audit = model.audit(100)
    assert audit.score(truth[audit.rows]).accuracy > 0.95


@pytest.mark.parametrize("labeled", [["art"], ["art", "law"], NAMES])
def test_some_classes_may_have_labels_and_others_only_a_vector(labeled):
    X, truth, vectors = draw()
    y = first(truth, 3).where(np.isin(truth, labeled))
    del vectors["art"]
    model = classifier(vectors).fit(X, y)
    assert model.classes_.tolist() == NAMES.tolist()
    assert np.mean(model.transduction_ == truth) > 0.99


def test_vectors_help_a_few_labels_and_wrong_ones_do_no_harm():
    def gain(seed, count, names):
        X, truth, vectors = draw(noise=3, seed=seed)
        vectors = dict(zip(names.tolist(), vectors.values(), strict=True))
        models = (classifier(given).fit(X, first(truth, count)) for given in (vectors, None))
        named, plain = (np.mean(model.transduction_ == truth) for model in models)
        return named - plain

    assert np.mean([gain(seed, 1, NAMES) for seed in range(8)]) > 0.03
    assert min(gain(seed, 5, np.roll(NAMES, 1)) for seed in range(8)) > -0.01


def test_relabel_add_and_load_keep_the_vectors(tmp_path):
    X, truth, vectors = draw()
    y, model = first(truth, 1).where(truth != "law"), classifier(vectors)
    expected = clone(model).fit(X, y).predict_proba(X)
    lv.save(clone(model).fit(X), tmp_path / "model.lv")
    loaded = lv.load(tmp_path / "model.lv")
    assert loaded.score(X + 0.01, truth) > 0.99
    for other in (loaded.relabel(y), model.fit(X[:400], y[:400]).add(X[400:])):
        np.testing.assert_array_equal(other.predict_proba(X), expected)


def test_a_column_of_vectors_takes_class_vectors():
    X, truth, vectors = draw()
    model = classifier(vectors).fit(pd.DataFrame({"embedding": list(X)}))
    assert np.mean(model.transduction_ == truth) > 0.99


def test_bad_vectors_are_named():
    X, _, vectors = draw()
    for message, model, rows, y in [
        (r"class 'law' has shape \(3,\)", classifier(vectors | {"law": [1, 2, 3]}), X, None),
        ("two or more classes", classifier({"art": X[0]}), X, None),
        ("is a DataFrame", classifier(pd.DataFrame(vectors)), X, None),
        ("Use the same names", classifier(vectors), X, np.arange(800) % 3),
        ("numbers alone", classifier(vectors), pd.DataFrame(X).assign(site="a"), None),
        ("steers the spreading", classifier(vectors, outside=SVC()), X, None),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(rows, y)


def test_a_series_names_its_classes_by_its_index():
    X = np.repeat(np.eye(3), 30, axis=0) + np.random.default_rng(0).normal(0, 0.05, (90, 3))
    model = lv.ClusterTreeClassifier(class_vectors=pd.Series(list(np.eye(3)), [2, 0, 1])).fit(X)
    assert model.predict(np.eye(3)).tolist() == [2, 0, 1]
