"""The label check, the intervals of class shares, and gates carried between cytometry samples."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.neighbors import NearestNeighbors

import levelvote as lv
from benches.accuracy.report import Results
from benches.tasks import DRAWS, REGIMES, ROWS, SUITES, Labels, Points, draw_labels, load


def outnumbered(X: Points, y: Labels) -> np.ndarray:
    """Whether another class has more of each label's five nearest labels than its own has."""
    neighbours = NearestNeighbors(n_neighbors=5).fit(X).kneighbors(return_distance=False)
    counts = np.eye(y.max() + 1)[y[neighbours]].sum(axis=1)
    return counts[np.arange(len(y)), y] < counts.max(axis=1)


def fitted_sets(data: Path, suite: str) -> Iterator[tuple[str, lv.ClusterTreeClassifier, Labels]]:
    """Each set's name, a fit without labels of its rows that have a truth, and that truth."""
    for name in SUITES[suite]:
        X, truth = load(data, name, ROWS)
        metric = "cosine" if suite == "embeddings" and X.shape[1] > 100 else "euclidean"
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
            y = draw_labels(truth, "5 per class", seed)
            figures = {"listed": len(model.relabel(y).check_labels()) / np.sum(y >= 0)}
            figures["listed, of suggested"] = on_suggested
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
            for regime in REGIMES:
                told = model.relabel(draw_labels(truth, regime, seed)).class_shares()
                figures[f"{regime}: held"], figures[f"{regime}: width"] = held_and_width(
                    told, truth
                )
            yield name, figures


def held_and_width(told: np.ndarray, truth: Labels) -> tuple[float, float]:
    true = np.bincount(truth)[told["class"]] / len(truth)
    held = (told["low"] <= true) & (true <= told["high"])
    return 100 * held.mean(), 100 * np.mean(told["high"] - told["low"])


def carry_over(data: Path) -> Results:
    """Fit each sample in turn, with 10 labels per class, background included; predict the rest.

    A row gives the mean over the other samples, in per cent, and the worst of them.
    """
    X, gates = load(data, "cyto_cytof_all")
    with np.load(data / "cyto_cytof_all.npz") as file:
        batch = file["batch"]
    background = gates.max() + 1
    truth = np.where(gates < 0, background, gates)
    samples = {name: (X[batch == name], truth[batch == name]) for name in np.unique(batch)}
    for source, (rows, known) in samples.items():
        y = draw_labels(known, "10 per class", seed=source)
        model = lv.ClusterTreeClassifier(background=background).fit(rows, y)
        methods = {
            "ours": model.predict,
            "less the shift": lambda new, model=model: model.predict(new - model.batch_shift(new)),
            "forest": RandomForestClassifier(random_state=0).fit(rows[y >= 0], y[y >= 0]).predict,
        }
        others = [sample for name, sample in samples.items() if name != source]
        figures = {}
        for name, predict in methods.items():
            gated, every, error = np.array([judge(predict(new), true) for new, true in others]).T
            figures[f"{name}: macro-F1"], figures[f"{name}: worst"] = gated.mean(), gated.min()
            figures[f"{name}: with background"] = every.mean()
            figures[f"{name}: share error"] = error.mean()
        yield f"from sample {source}", figures


def judge(answer: Labels, truth: Labels) -> tuple[float, float, float]:
    """On all cells: the mean F1 of the gates, that of all classes, and the shares' mean error."""
    f1 = 100 * f1_score(truth, answer, average=None)
    errors = np.bincount(answer, minlength=truth.max() + 1) - np.bincount(truth)
    return f1[:-1].mean(), f1.mean(), 100 * np.abs(errors).mean() / len(truth)
