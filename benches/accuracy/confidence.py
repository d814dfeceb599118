"""Calibration, confidence, unseen classes, rare classes and approximate search."""

from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors

import levelvote as lv
from benches.accuracy.peers import SUPERVISED
from benches.accuracy.report import Results
from benches.tasks import DRAWS, ROWS, SUITES, Labels, accuracy, draw_labels, filaments, load


def calibration_error(probability: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error, over 15 bins of equal width."""
    bins = np.minimum(15 * probability, 14).astype(int)
    return float(np.abs(np.bincount(bins, probability - right)).sum() / len(right))


def calibration(data: Path) -> Results:
    for name in SUITES["real"]:
        X, truth = load(data, name, ROWS)
        model = lv.ClusterTreeClassifier().fit(X)
        for seed in range(DRAWS):
            y = draw_labels(truth, "5 per class", seed)
            scored = (truth >= 0) & (y < 0)
            why, proba = model.relabel(y).explain(X[scored]), model.predict_proba(X[scored])
            right, voted = why.label == truth[scored], why.reason == "vote"
            surest = np.argsort(-why.confidence, kind="stable")[: int(0.7 * len(right))]
            figures = {
                "calibration error": calibration_error(proba.max(axis=1), right),
                "that of confidence": calibration_error(why.confidence, right),
                "right on surest 70%": right[surest].mean(),
                "voted": voted.mean(),
                "voted and right": (voted & right).mean(),
            }
            yield name, figures


def unseen(data: Path) -> Results:
    """The AUROC for telling the rows of a class without labels, each class in turn."""
    for name in SUITES["real"]:
        X, truth = load(data, name, ROWS)
        model = lv.ClusterTreeClassifier(unlabeled=-1).fit(X)
        for withheld in range(truth.max() + 1):
            y = draw_labels(truth, "5 per class", withheld)
            y[y == withheld] = -1
            scored = (truth >= 0) & (y < 0)
            confidence = model.relabel(y).explain().confidence[scored]
            distance = NearestNeighbors(n_neighbors=1).fit(X[y >= 0]).kneighbors(X[scored])[0]
            signs = {"confidence": -confidence, "1-NN distance": distance[:, 0]}
            yield name, {k: roc_auc_score(truth[scored] == withheld, v) for k, v in signs.items()}


def thinned(truth: Labels, rare: int, share: float, seed: int) -> np.ndarray:
    """The rows that are left when class `rare` is cut down to `share` of them."""
    others, members = np.flatnonzero(truth != rare), np.flatnonzero(truth == rare)
    size = round(len(others) * share / (1 - share))
    return np.union1d(others, np.random.default_rng(seed).choice(members, size, replace=False))


def rare(data: Path) -> Results:
    """The F1 of each class of cyto_cytof_all in turn, thinned, from 5 labels per class."""
    X, classes = load(data, "cyto_cytof_all")
    for share in (0.01, 0.001):
        for code in range(classes.max() + 1):
            rows = thinned(classes, code, share, seed=code)
            truth, model = classes[rows], lv.ClusterTreeClassifier().fit(X[rows])
            methods = {name: method(X[rows]) for name, method in SUPERVISED.items()}
            methods["levelvote"] = lambda y, model=model: model.relabel(y).transduction_
            for seed in range(3):
                y = draw_labels(truth, "5 per class", seed)
                scored = (truth >= 0) & (y < 0)
                found = {name: classify(y)[scored] == code for name, classify in methods.items()}
                f1 = {name: f1_score(truth[scored] == code, hits) for name, hits in found.items()}
                yield f"class {code} at {share:.1%}", f1


def approximate(data: Path) -> Results:
    """Accuracy with each `algorithm`, on inputs that are large enough for them to differ."""
    digits, names = load(data, "usps")
    images = digits.reshape(-1, 16, 16)
    shifted = np.vstack([np.roll(images, step, axis=2).reshape(-1, 256) for step in (-1, 0, 1)])
    inputs = {"usps, 3 shifts": (shifted, np.tile(names, 3)), "5e4x32": filaments(50_000, 32)}
    for name, (X, truth) in inputs.items():
        models = {way: lv.ClusterTreeClassifier(algorithm=way).fit(X) for way in ("auto", "exact")}
        for seed in range(DRAWS):
            y = draw_labels(truth, "5 per class", seed)
            answers = {way: model.relabel(y).transduction_ for way, model in models.items()}
            yield name, {way: accuracy(answer, truth, y) / 100 for way, answer in answers.items()}
