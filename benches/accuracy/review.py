"""The label check, the intervals of class shares, and gates carried between cytometry samples."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.neighbors import NearestNeighbors

import levelvote as lv
from benches.accuracy.report import Results
from benches.tasks import DRAWS, REGIMES, ROWS, SUITES, Labels, Points, draw_labels, load

RARE = 0.05  # of a set's rows


def outnumbered(X: Points, y: Labels) -> np.ndarray:
    """Whether another class has more of each label's five nearest labels than its own has."""
    neighbours = NearestNeighbors(n_neighbors=5).fit(X).kneighbors(return_distance=False)
    counts = np.eye(y.max() + 1)[y[neighbours]].sum(axis=1)
    return counts[np.arange(len(y)), y] < counts.max(axis=1)


def label_check(data: Path) -> Results:
    """With 10 labels per class, 20% of them wrong. False alarms are on right labels."""
    for name in SUITES["real"]:
        X, truth = load(data, name, ROWS)
        model = lv.ClusterTreeClassifier().fit(X)
        rare = np.bincount(truth[truth >= 0]) < RARE * len(truth)
        for seed in range(DRAWS):
            y = draw_labels(truth, "10 per class, 20% wrong", seed)
            rows = np.flatnonzero(y >= 0)
            wrong = y[rows] != truth[rows]
            flags = {
                "ours": np.isin(rows, model.relabel(y).check_labels()["row"]),
                "5-NN": outnumbered(X[rows], y[rows]),
            }
            figures = {}
            for rule, flagged in flags.items():
                figures[f"{rule}: precision"] = pd.Series(wrong[flagged]).mean()
                figures[f"{rule}: recall"] = pd.Series(flagged[wrong]).mean()
                figures[f"{rule}: rare alarms"] = pd.Series(
                    flagged[~wrong & rare[truth[rows]]]
                ).mean()
            yield name, figures


def shares(data: Path) -> Results:
    """How often the 95% interval holds a class's true share, and its width, in per cent."""
    for name in SUITES["real"]:
        X, truth = load(data, name, ROWS)
        X, truth = X[truth >= 0], truth[truth >= 0]
        model = lv.ClusterTreeClassifier().fit(X)
        for seed in range(DRAWS):
            figures = {}
            for regime in REGIMES[:3]:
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
