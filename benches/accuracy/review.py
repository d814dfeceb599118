"""The label check, and the intervals of class shares."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

import levelvote as lv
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
    draw_labels,
    load,
    load_table,
    load_vectors,
)

SETS = SUITES | {"embeddings": EMBEDDINGS, "tables": TABLES}


def outnumbered(X: Points, y: Labels) -> np.ndarray:
    """Whether another class has more of each label's five nearest labels than its own has."""
    neighbours = NearestNeighbors(n_neighbors=5).fit(X).kneighbors(return_distance=False)
    counts = np.eye(y.max() + 1)[y[neighbours]].sum(axis=1)
    return counts[np.arange(len(y)), y] < counts.max(axis=1)


def fitted_sets(data: Path, suite: str) -> Iterator[tuple[str, lv.ClusterTreeClassifier, Labels]]:
    """Each set's name, a fit without labels of its rows that have a truth, and that truth."""
    for name in SETS[suite]:
        if suite == "embeddings":
            X, truth, metric = load_vectors(data / suite, name)
        else:
            X, truth = (
                load_table(data / suite, name) if suite == "tables" else load(data, name, ROWS)
            )
            metric = "euclidean"
        model = lv.ClusterTreeClassifier(metric=metric, unlabeled=-1)
        yield name, model.fit(X[truth >= 0]), truth[truth >= 0]


def suggested_labels(model: lv.ClusterTreeClassifier, truth: Labels, rounds: int) -> Labels:
    """The right labels after some rounds of `suggest`, with one row for each class in each."""
    y = np.full(len(truth), -1)
    for _ in range(rounds):
        rows = model.relabel(y).suggest(truth.max() + 1)
        y[rows] = truth[rows]
    return y


def label_check(data: Path, suite: str) -> Results:
    """In per cent: right labels that are listed, and the finds among 10 per class, 20% wrong."""
    for name, model, truth in fitted_sets(data, suite):
        y = suggested_labels(model, truth, 5)
        on_suggested = len(model.relabel(y).check_labels()) / np.sum(y >= 0)
        for seed in range(DRAWS):
            figures = {"suggested": on_suggested}
            for regime in ("5 per class", "200 at random"):
                y = draw_labels(truth, regime, seed)
                figures[regime] = len(model.relabel(y).check_labels()) / np.sum(y >= 0)
            y = draw_labels(truth, "10 per class, 20% wrong", seed)
            rows, sample = np.flatnonzero(y >= 0), model.model_.data.sample
            wrong = y[rows] != truth[rows]
            flags = {
                "ours": np.isin(rows, model.relabel(y).check_labels()["row"]),
                "5-NN": outnumbered(sample.index.points[sample.point_of_row[rows]], y[rows]),
            }
            for rule, flagged in flags.items():
                figures[f"{rule}: precision"] = pd.Series(wrong[flagged]).mean()
                figures[f"{rule}: recall"] = pd.Series(flagged[wrong]).mean()
            yield name, {key: 100 * value for key, value in figures.items()}


def shares(data: Path, suite: str) -> Results:
    """How often the 95% interval holds a class's true share, and its width, in per cent."""
    for name, model, truth in fitted_sets(data, suite):
        for seed in range(DRAWS):
            figures = {}
            for regime in (*REGIMES, "200 at random"):
                told = model.relabel(draw_labels(truth, regime, seed)).class_shares()
                figures[f"{regime}: held"], figures[f"{regime}: width"] = held_and_width(
                    told, truth
                )
            yield name, figures


def held_and_width(told: np.ndarray, truth: Labels) -> tuple[float, float]:
    true = np.bincount(truth)[told["class"]] / len(truth)
    held = (told["low"] <= true) & (true <= told["high"])
    return 100 * held.mean(), 100 * np.mean(told["high"] - told["low"])
