"""Class names as labels, and the choice of a text model."""

from pathlib import Path

import numpy as np
import pandas as pd

import levelvote as lv
from benches.accuracy.report import Results
from benches.tasks import DRAWS, accuracy, draw_labels, load_vectors


def class_names(data: Path) -> Results:
    """The sets whose embedded class names are stored, as `name_vectors`."""
    for name in ("ag_news", "banking77", "clinc150"):
        X, truth, metric = load_vectors(data / "embeddings", name)
        with np.load(data / "embeddings" / f"{name}.npz") as file:
            names = file["name_vectors"].astype(np.float32)
        model, none = lv.ClusterTreeClassifier(metric=metric).fit(X), np.full(len(X), -1)
        nearest = (X @ names.T / np.linalg.norm(names, axis=1)).argmax(axis=1)
        alone = model.set_params(class_vectors=names).relabel(none).transduction_
        figures = {"nearest": accuracy(nearest, truth, none), "names": accuracy(alone, truth, none)}
        for seed in range(3):
            for count in (1, 5):
                y = draw_labels(truth, f"{count} per class", seed)
                for method, vectors in ((f"{count}", None), (f"{count} and names", names)):
                    answers = model.set_params(class_vectors=vectors).relabel(y).transduction_
                    figures[method] = accuracy(answers, truth, y)
            yield name, dict(figures)


def models(data: Path, names: list[str]) -> Results:
    """Each of these ONNX models, on 40 messages from each of 30 classes of Banking77."""
    table = pd.read_csv(data / "texts" / "banking77.csv.gz")
    kept = np.random.default_rng(0).choice(np.unique(table["truth"]), 30, replace=False)
    table = table[table["truth"].isin(kept)].groupby("truth").sample(40, random_state=0)
    truth = pd.factorize(table["truth"])[0]
    for name in names or [lv.text.DEFAULT_MODEL]:
        X = lv.text.TextEmbedder(name).fit_transform(table["text"])
        model = lv.ClusterTreeClassifier(metric="cosine").fit(X)
        for seed in range(DRAWS):
            draws = {it: draw_labels(truth, it, seed) for it in ("1 per class", "5 per class")}
            answers = {it: model.relabel(y).transduction_ for it, y in draws.items()}
            yield name, {it: accuracy(answers[it], truth, y) for it, y in draws.items()}
