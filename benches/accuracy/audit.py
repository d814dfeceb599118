"""The audit, by simulation: how often its statements fail, and its power beside the peers'."""

import warnings
from pathlib import Path

import numpy as np
from scipy.stats import beta

import levelvote as lv
from benches.accuracy.report import Results
from benches.accuracy.review import fitted_sets, suggested_labels
from benches.tasks import Labels, Points, draw_labels

AUDITED, AT_LEAST, LEVEL = 300, 0.95, 0.95
AUDITS = 10  # of each model
WALD_AUDITS = 400  # on which ppi-python's intervals are judged to hold their level or not
PEER_CLASSES = 5


def labelings(model: lv.ClusterTreeClassifier, truth: Labels) -> dict[str, Labels]:
    """Good labels, and ones with two classes swapped, on which the model is sure and wrong."""
    even = draw_labels(truth, "5 per class", seed=0)
    swapped = np.where((even == 0) | (even == 1), 1 - even, even)
    return {"5 per class": even, "suggested": suggested_labels(model, truth, 5), "swapped": swapped}


def validity(data: Path, suite: str) -> Results:
    """The per cent of each statement that is false, and of the rows that are certified."""
    for name, model, truth in fitted_sets(data, suite):
        for regime, y in labelings(model, truth).items():
            right = model.relabel(y).transduction_ == truth
            # The report takes the given labels at their word.
            shares = np.bincount(np.where(y >= 0, y, truth))[model.classes_] / len(truth)
            for seed in range(AUDITS):
                audit = model.audit(AUDITED, random_state=seed)
                report = audit.score(truth[audit.rows], AT_LEAST, LEVEL)
                low, high = report.shares["low"] - 1e-12, report.shares["high"] + 1e-12
                figures = {
                    "accuracy": not report.low <= right[y < 0].mean() <= report.high,
                    "set": right[report.accepted].sum() < AT_LEAST * report.accepted.sum(),
                    "shares": np.mean((shares < low) | (shares > high)),
                    "certified": report.coverage,
                }
                yield name, {f"{regime}: {key}": 100 * value for key, value in figures.items()}


def peers(data: Path, suite: str) -> Results:
    """With 5 labels per class, in per cent: the rows certified, and the width of a share."""
    for name, model, truth in fitted_sets(data, suite):
        y = draw_labels(truth, "5 per class", seed=0)
        why, rng = model.relabel(y).explain(), np.random.default_rng(0)
        classes = rng.permutation(model.classes_)[:PEER_CLASSES]
        holding = [c for c in classes if _wald_holds(truth[y < 0] == c, why.label[y < 0] == c, rng)]
        for seed in range(AUDITS):
            audit = model.audit(AUDITED, random_state=seed)
            rows, report = audit.rows, audit.score(truth[audit.rows], AT_LEAST, LEVEL)
            figures = {"certified": report.coverage}
            for method in ("bonferroni_holm", "fixed_sequence"):
                least = _mapie(why.confidence[rows], (why.label == truth)[rows], method)
                figures[f"MAPIE, {method}"] = np.mean(why.confidence[y < 0] >= least)
            widths = (report.shares["high"] - report.shares["low"]) / np.mean(y < 0)
            figures["width"] = widths.mean()
            figures["counting"] = _counting_width(np.bincount(truth[rows], minlength=len(widths)))
            if holding:
                answers = why.label[rows], why.label[y < 0]
                ends = [_ppi(truth[rows] == c, *(some == c for some in answers)) for c in holding]
                figures["width, where ppi holds"] = widths[holding].mean()
                figures["ppi-python"] = np.diff(ends).mean()
            yield name, {key: 100 * value for key, value in figures.items()}


def _counting_width(hits: Labels) -> float:
    """Of Clopper and Pearson's interval, on the audited rows alone."""
    misses, tail = hits.sum() - hits, (1 - LEVEL) / 2
    low, high = beta.ppf(tail, hits, misses + 1), beta.isf(tail, hits + 1, misses)
    return float(np.mean(np.nan_to_num(high, nan=1) - np.nan_to_num(low)))


def _ppi(truth: np.ndarray, answers: np.ndarray, all_answers: np.ndarray) -> Points:
    from ppi_py import ppi_mean_ci

    with warnings.catch_warnings(action="ignore"):
        columns = (some.astype(float) for some in (truth, answers, all_answers))
        return np.ravel(ppi_mean_ci(*columns, alpha=1 - LEVEL))


def _wald_holds(truth: np.ndarray, answers: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether ppi-python's interval holds the share, within two errors of the simulation."""
    samples = (rng.choice(len(truth), min(AUDITED, len(truth)), False) for _ in range(WALD_AUDITS))
    low, high = np.transpose([_ppi(truth[rows], answers[rows], answers) for rows in samples])
    slack = 2 * (LEVEL * (1 - LEVEL) / WALD_AUDITS) ** 0.5
    return bool(np.mean((low <= truth.mean()) & (truth.mean() <= high)) >= LEVEL - slack)


def _mapie(confidence: Points, right: np.ndarray, method: str) -> float:
    """The lowest threshold at which MAPIE certifies the precision of "the answer is right"."""
    from mapie.risk_control import BinaryClassificationController

    with warnings.catch_warnings(action="ignore"):
        control = BinaryClassificationController(
            lambda said: np.column_stack([1 - said, said]),
            "precision",
            AT_LEAST,
            LEVEL,
            fwer_method=method,
        ).calibrate(confidence, right.astype(int))
    return float(np.min(control.valid_predict_params, initial=np.inf))
