"""How much the vote answers in many dimensions, and whether rows of no labeled class show."""

from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import levelvote as lv
from benches.accuracy.report import Results
from benches.tasks import EMBEDDINGS, draw_labels, load_vectors

DRAWS = 3
REGIME = "5 per class"


def coverage(data: Path) -> Results:
    for name in EMBEDDINGS:
        X, truth, metric = load_vectors(data / "embeddings", name)
        model = lv.ClusterTreeClassifier(metric=metric).fit(X)
        for seed in range(DRAWS):
            y = draw_labels(truth, REGIME, seed)
            why, scored = model.relabel(y).explain(), (truth >= 0) & (y < 0)
            voted, right = why.reason[scored] == "vote", (why.label == truth)[scored]
            yield name, {"answered": 100 * voted.mean(), "rightly": 100 * right[voted].mean()}


def new_class(data: Path) -> Results:
    """Each type of over 200 cells goes without labels in turn."""
    X, truth, _ = load_vectors(data / "batches", "pancreas_aligned")
    model = lv.ClusterTreeClassifier().fit(X)
    for code in np.flatnonzero(np.bincount(truth[truth >= 0]) > 200):
        for seed in range(DRAWS):
            y = draw_labels(truth, REGIME, DRAWS * code + seed)
            why = model.relabel(np.where(y == code, -1, y)).explain()
            flagged, new = why.reason == "unlabeled cluster", truth == code
            figures = {
                "median confidence": np.median(why.confidence[new]),
                "flagged": 100 * flagged[new].mean(),
                "others flagged": 100 * flagged[~new & (truth >= 0)].mean(),
            }
            yield f"type {code}", figures


def out_of_scope(data: Path) -> Results:
    """The AUROC of a low confidence, for messages of no intent that are fitted or new."""
    X, truth, metric = load_vectors(data / "embeddings", "clinc150")
    for kind, fitted in (
        ("fitted", truth >= -1),
        ("new", (truth >= 0) & (np.arange(len(X)) % 5 > 0)),
    ):
        model = lv.ClusterTreeClassifier(metric=metric).fit(X[fitted])
        for seed in range(DRAWS):
            y = np.full(len(X), -1)
            y[fitted] = draw_labels(truth[fitted], REGIME, seed)
            asked = y < 0 if fitted.all() else ~fitted
            confidence = model.relabel(y[fitted]).explain(X[asked]).confidence
            yield kind, {"AUROC": roc_auc_score(truth[asked] < 0, -confidence)}
