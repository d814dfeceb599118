"""Labels carried from one batch to the others, under real and under made-up batch effects."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

import levelvote as lv
from benches.accuracy.report import Results
from benches.tasks import Labels, Points, accuracy, draw_labels, load, load_vectors, macro_f1

# No constant of the alignment was chosen on these.
SHIFTED = "banknote cyto_gvhd letter segment shuttle usps".split()
EFFECTS = ("none", "offset", "far offset", "gains", "offset for each class")


def draws(truth: Labels, batch: Labels, count: int) -> Iterator[tuple[Labels, Labels]]:
    """Five labels of each class in one batch, and the truth of the other batches."""
    for number, one in enumerate(np.unique(batch)[:count]):
        rng, y = np.random.default_rng(number), np.full(len(truth), -1)
        for code in range(truth.max() + 1):
            if len(rows := np.flatnonzero((truth == code) & (batch == one))) >= 5:
                y[rng.choice(rows, 5, replace=False)] = code
        yield y, np.where(batch == one, -1, truth)


def real(data: Path) -> Results:
    for name in ("cytof_16", "pancreas_aligned", "pancreas_shifted"):
        X, truth, _ = load_vectors(data / "batches", name)
        with np.load(data / "batches" / f"{name}.npz") as file:
            batch = file["batch"]
        pooled, aligned = (lv.ClusterTreeClassifier().fit(X, batch=it) for it in (None, batch))
        for y, scored in draws(truth, batch, 6):
            figures = {}
            for method, model in (("pooled", pooled), ("aligned", aligned)):
                answers = model.relabel(y).transduction_
                figures[method] = accuracy(answers, scored, y)
                figures[f"{method}: macro-F1"] = macro_f1(answers, scored, y)
            yield name, figures


def made_up(data: Path) -> Results:
    """Each set in four batches with uneven shares, a seventh of whose classes are absent."""
    for seed, name in enumerate(SHIFTED):
        X, truth = load(data, name, 4000)
        rng = np.random.default_rng(seed)
        shares = rng.dirichlet(np.full(4, 1.5), truth.max() + 2)
        shares[rng.random(shares.shape) < 1 / 7] = 1e-9
        bounds = (shares / shares.sum(axis=1, keepdims=True)).cumsum(axis=1)[:, :3]
        batch = (rng.random((len(X), 1)) > bounds[truth]).sum(axis=1)
        clean = lv.ClusterTreeClassifier(unlabeled=-1).fit(X)
        for effect in EFFECTS:
            rows = _with_effect(X, truth, batch, effect, rng)
            models = {
                "pooled": lv.ClusterTreeClassifier(unlabeled=-1).fit(rows),
                "aligned": lv.ClusterTreeClassifier(unlabeled=-1).fit(rows, batch=batch),
                "without the effect": clean,
            }
            for y, scored in draws(truth, batch, 3):
                answers = {method: it.relabel(y).transduction_ for method, it in models.items()}
                yield effect, {method: accuracy(it, scored, y) for method, it in answers.items()}


def _with_effect(
    X: Points, truth: Labels, batch: Labels, effect: str, rng: np.random.Generator
) -> Points:
    def noise(count: int) -> Points:
        return rng.normal(size=(count, X.shape[1]))

    deviations = X.std(axis=0)
    if effect == "gains":
        X = X * np.exp(0.25 * noise(4))[batch]
    if effect == "offset for each class":
        X = X + 0.2 * deviations * noise(4 * (truth.max() + 2))[4 * truth + batch]
    return X + {"none": 0, "far offset": 3}.get(effect, 0.5) * deviations * noise(4)[batch]


def carry_over(data: Path) -> Results:
    """Fit each sample in turn, with 10 labels per class, background included; predict the rest.

    A row gives the mean over the other samples, in per cent, and the worst of them. Every tenth
    cell of those is predicted.
    """
    X, truth, batch = _samples(data)
    samples = {name: (X[batch == name], truth[batch == name]) for name in np.unique(batch)}
    for source, (rows, known) in samples.items():
        y = draw_labels(known, "10 per class", seed=source)
        model = lv.ClusterTreeClassifier(background=truth.max()).fit(rows, y)
        methods = {
            "as they are": model.predict,
            "as a batch": lambda new, model=model: model.predict(new, batch="new"),
            "less the shift": lambda new, model=model: model.predict(new - model.batch_shift(new)),
            "forest": RandomForestClassifier(random_state=0).fit(rows[y >= 0], y[y >= 0]).predict,
        }
        others = [
            (new[::10], true[::10]) for name, (new, true) in samples.items() if name != source
        ]
        figures = {}
        for name, predict in methods.items():
            summary = _summary([judge(predict(new), true) for new, true in others])
            figures |= {f"{name}: {measure}": value for measure, value in summary.items()}
        yield f"from sample {source}", figures


def together(data: Path) -> Results:
    """Like `carry_over`, but from one fit of all the samples as batches."""
    X, truth, batch = _samples(data)
    model = lv.ClusterTreeClassifier(background=truth.max()).fit(X, batch=batch)
    for source in np.unique(batch):
        y = draw_labels(np.where(batch == source, truth, -1), "10 per class", seed=source)
        answers = model.relabel(y).transduction_
        others = (batch == name for name in np.unique(batch) if name != source)
        yield f"from sample {source}", _summary([judge(answers[it], truth[it]) for it in others])


def _samples(data: Path) -> tuple[Points, Labels, Labels]:
    """The cells, their gates with the ungated as a last class, and their samples."""
    X, gates = load(data, "cyto_cytof_all")
    with np.load(data / "cyto_cytof_all.npz") as file:
        return X, np.where(gates < 0, gates.max() + 1, gates), file["batch"]


def _summary(scores: list[tuple[float, float, float]]) -> dict[str, float]:
    gated, every, error = np.array(scores).T
    figures = {"macro-F1": gated.mean(), "worst": gated.min()}
    return figures | {"with background": every.mean(), "share error": error.mean()}


def judge(answer: Labels, truth: Labels) -> tuple[float, float, float]:
    """On all cells: the mean F1 of the gates, that of all classes, and the shares' mean error."""
    f1 = 100 * f1_score(truth, answer, average=None)
    errors = np.bincount(answer, minlength=truth.max() + 1) - np.bincount(truth)
    return f1[:-1].mean(), f1.mean(), 100 * np.abs(errors).mean() / len(truth)
