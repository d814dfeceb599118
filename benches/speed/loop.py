"""The time of each call of the labelling loop, beside the fit's: python -m benches.speed.loop"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import levelvote as lv
from benches.tasks import filaments

N_ROWS, N_COLUMNS = 10**6, 3


def seconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def one_round(X: np.ndarray, truth: np.ndarray, n_labels: int, seed: int) -> dict[str, float]:
    """`relabel` gets labels that the fit has not seen, so nothing of that vote can be reused."""
    rng, known = np.random.default_rng(seed), np.flatnonzero(truth >= 0)
    first, second = np.full((2, len(X)), -1)
    for y in (first, second):
        rows = rng.choice(known, n_labels, replace=False)
        y[rows] = truth[rows]
    model = lv.ClusterTreeClassifier()
    with tempfile.TemporaryDirectory() as folder:
        return {
            "fit": seconds(model.fit, X, first),
            "relabel": seconds(model.relabel, second),
            "suggest": seconds(model.suggest, 10),
            "explain": seconds(model.explain),
            "check_labels": seconds(model.check_labels),
            "class_shares": seconds(model.class_shares),
            "save": seconds(lv.save, model, Path(folder, "model.lv")),
            "load": seconds(lv.load, Path(folder, "model.lv")),
        }


if __name__ == "__main__":
    X, truth = filaments(N_ROWS, N_COLUMNS)
    for n_labels in (20, 100, 300, 1000):
        rounds = [one_round(X, truth, n_labels, seed) for seed in range(3)]
        best = (f"{call} {min(times[call] for times in rounds):.3f}" for call in rounds[0])
        print(f"{n_labels} labels:", *best, sep="  ")
