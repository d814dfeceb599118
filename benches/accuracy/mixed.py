"""Accuracy and calibration on embeddings, and on tables with their columns as they come."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import levelvote as lv
from benches.accuracy.peers import Classify, on_graph
from benches.accuracy.report import Results
from benches.tasks import (
    DRAWS,
    EMBEDDINGS,
    REGIMES,
    ROWS,
    SUITES,
    TABLES,
    Labels,
    Points,
    accuracy,
    draw_labels,
    load,
    load_table,
    load_vectors,
    macro_f1,
)

Table = Points | pd.DataFrame

REGIMES_OF = {"embeddings": REGIMES, "tables": (*REGIMES[1:], "200 at random")}


def sets(data: Path, suite: str) -> Iterator[tuple[str, Table, Labels, str]]:
    """Each set's name, rows, classes and metric."""
    if suite == "embeddings":
        yield from ((name, *load_vectors(data / suite, name)) for name in EMBEDDINGS)
    elif suite == "tables":
        yield from ((name, *load_table(data / suite, name), "euclidean") for name in TABLES)
    else:
        yield from ((name, *load(data, name, ROWS), "euclidean") for name in SUITES[suite])


def encode(X: Table) -> Points:
    """What a careful user does by hand: standardise, fill and flag blanks, one-hot the rest."""
    if not isinstance(X, pd.DataFrame):
        return (X - X.mean(axis=0)) / X.std(axis=0).mean() / (X.shape[1] / 10) ** 0.5
    numbers = X.select_dtypes("number").dropna(axis=1, how="all")
    filled = numbers.fillna(numbers.median())
    words = X.drop(columns=numbers.columns).astype("string").fillna("")
    words = words.apply(lambda c: c.where(c.map(c.value_counts()) >= len(c) / 100, "rare"))
    parts = [((filled - filled.mean()) / filled.std()).fillna(0), numbers.isna()]
    return pd.concat(parts + [pd.get_dummies(words[c]) for c in words], axis=1).to_numpy(float)


def supervised(model: BaseEstimator, X: Points) -> Classify:
    return lambda y: model.fit(X[y >= 0], y[y >= 0]).predict(X)


def seeded_kmeans(X: Points) -> Classify:
    rows = X / np.linalg.norm(X, axis=1, keepdims=True)

    def classify(y: Labels) -> Labels:
        guess = y
        for _ in range(11):
            means = (guess == np.arange(y.max() + 1)[:, None]) @ rows
            means /= np.linalg.norm(means, axis=1, keepdims=True) + 1e-12
            guess = np.where(y >= 0, y, (rows @ means.T).argmax(axis=1))
        return guess

    return classify


PEERS: dict[str, Callable[[Points], Classify]] = {
    "logistic": partial(supervised, LogisticRegression(max_iter=300)),
    "svm": partial(supervised, SVC(C=10)),
    "forest": partial(supervised, RandomForestClassifier(random_state=0)),
    "boosting": partial(
        supervised, HistGradientBoostingClassifier(min_samples_leaf=3, max_iter=40)
    ),
    "seeded-kmeans": seeded_kmeans,
    "poisson": partial(on_graph, "poisson", solver="gradient_descent"),
    "laplace-shifted": partial(on_graph, "laplace", mean_shift=True, tol=1e-3),
}


def compare(data: Path, suite: str, peers: list[str]) -> Results:
    """Two draws of each regime where there are 30 classes or more, and five elsewhere."""
    for name, X, truth, metric in sets(data, suite):
        model = lv.ClusterTreeClassifier(metric=metric).fit(X)
        others = {peer: PEERS[peer](encode(X)) for peer in peers}
        for regime in REGIMES_OF[suite]:
            draws, opinions = [], []
            for seed in range(DRAWS if truth.max() < 30 else 2):
                y = draw_labels(truth, regime, seed)
                why = model.relabel(y).explain()
                opinions.append(np.c_[why.confidence, why.label == truth][(truth >= 0) & (y < 0)])
                own = {
                    "accuracy": accuracy(why.label, truth, y),
                    "F1": macro_f1(why.label, truth, y),
                }
                for peer, classify in others.items():
                    guess = classify(y) if len(model.classes_) > 1 else why.label
                    own[peer] = accuracy(guess, truth, y)
                    own[f"{peer} F1"] = macro_f1(guess, truth, y)
                draws.append(own)
            said, right = np.concatenate(opinions).T
            gaps = np.bincount(np.minimum(10 * said, 9).astype(int), said - right)
            honesty = {
                "calibration": 100 * np.abs(gaps).sum() / len(said),
                "sure": 100 * np.mean(said >= 0.95),
                "sure and right": 100 * np.mean((said >= 0.95) * right),
            }
            yield name, pd.DataFrame(draws).mean().to_dict() | honesty


def banking77(data: Path) -> Results:
    """The published splits: accuracy on the test rows, which are among the unlabeled ones."""
    X, truth, metric = load_vectors(data / "embeddings", "banking77")
    splits = pd.read_csv(data / "texts" / "banking77.csv.gz")
    model, test = lv.ClusterTreeClassifier(metric=metric).fit(X), splits["split"] == "test"
    for shots in ("shot_5", "shot_10"):
        guess = model.relabel(np.where(splits[shots], truth, -1)).transduction_
        yield shots, {"accuracy": 100 * np.mean((guess == truth)[test])}


def random_categories(data: Path) -> Results:
    """Accuracy on `real` with five more columns, of 2 to 20 levels drawn at random."""
    for name, X, truth, _ in sets(data, "real"):
        rng = np.random.default_rng(0)
        noise = {f"c{n}": pd.Categorical(rng.integers(n, size=len(X))) for n in (2, 3, 5, 10, 20)}
        tables = {"without": X, "with": pd.DataFrame(X).add_prefix("x").assign(**noise)}
        models = {key: lv.ClusterTreeClassifier().fit(table) for key, table in tables.items()}
        for regime in REGIMES:
            for y in (draw_labels(truth, regime, seed) for seed in range(2)):
                guesses = {key: model.relabel(y).transduction_ for key, model in models.items()}
                yield name, {key: accuracy(guess, truth, y) for key, guess in guesses.items()}
