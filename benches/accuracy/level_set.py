"""How many rows the clusters of `LevelSetClassifier` answer, and how many of those rightly."""

from pathlib import Path

import numpy as np
import pandas as pd

import levelvote as lv
from benches.accuracy.report import Results
from benches.tasks import DRAWS, ROWS, SUITES, draw_labels, load


def coverage(data: Path) -> Results:
    """With 5 labels per class, in per cent of the scored rows."""
    for name in SUITES["real"]:
        X, truth = load(data, name, ROWS)
        model = lv.LevelSetClassifier().fit(X)
        for seed in range(DRAWS):
            y = draw_labels(truth, "5 per class", seed)
            scored = (truth >= 0) & (y < 0)
            answer = model.relabel(y).transduction_[scored]
            right = pd.Series(answer == truth[scored])[answer >= 0].mean()
            yield name, {"answered": 100 * np.mean(answer >= 0), "of those, right": 100 * right}
