"""Accuracy and macro-F1 on a suite of data sets, by set and by way of drawing the labels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from benches.accuracy.peers import METHODS, PEERS, SUPERVISED, Classify, Method
from benches.tasks import (
    DRAWS,
    PLENTY,
    REGIMES,
    ROWS,
    SET_ASIDE,
    SUITES,
    Labels,
    accuracy,
    draw_labels,
    load,
    macro_f1,
)

Scores = dict[str, dict[str, list[float]]]  # data set -> regime -> [accuracy, macro-F1]

PEERS_OF = {"full": list(SUPERVISED), "plenty": ["1-NN", "forest", "svm", "wnll"]}


def score(classify: Classify, truth: Labels, regime: str, seed: int) -> tuple[float, float]:
    y = draw_labels(truth, regime, seed)
    single_class = len(np.unique(y[y >= 0])) == 1  # some peers refuse it
    predicted = np.full_like(y, y.max()) if single_class else classify(y)
    return accuracy(predicted, truth, y), macro_f1(predicted, truth, y)


def measure(method: Method, data: Path, suite: str) -> Scores:
    scores: Scores = {}
    draws, regimes = (2, PLENTY) if suite == "plenty" else (DRAWS, REGIMES)
    for name in SUITES[suite]:
        X, truth = load(data, name, None if suite == "full" else ROWS)
        classify = method(X)
        scores[name] = {
            regime: np.mean([score(classify, truth, regime, s) for s in range(draws)], 0).tolist()
            for regime in regimes
        }
    return scores


def show(results: dict[str, Scores]) -> None:
    pairs = pd.concat({m: pd.DataFrame(scores).stack() for m, scores in results.items()}, axis=1)
    for position, title in enumerate(("Accuracy", "Macro-F1")):
        table = pairs.map(lambda pair, position=position: pair[position])
        by_set, by_regime = table.groupby(level=1).mean(), table.groupby(level=0).mean()
        aside = by_set[by_set.index.isin(SET_ASIDE)]
        means = pd.DataFrame({"mean, set aside": aside.mean(), "mean": by_set.mean()}).T.dropna()
        print(title, pd.concat([by_set, by_regime, means]).round(1).to_string(), "", sep="\n")


def compare(suite: str, data: Path, methods: list[str] | None, store: Path | None) -> None:
    """Measure `methods`, by default levelvote and the peers that are not yet in `store`."""
    stored = json.loads(store.read_text()) if store and store.exists() else {}
    results = stored.setdefault(suite, {})
    missing = [peer for peer in PEERS_OF.get(suite, PEERS) if peer not in results]
    for name in methods or [*missing, "levelvote"]:
        results[name] = measure(METHODS[name], data, suite)
        if store:
            store.write_text(json.dumps(stored) + "\n")
    show(results)
