"""How many rows the clusters of `LevelSetClassifier` answer, and how many of those rightly.

python benches/level_set.py --data DIR
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from tasks import DRAWS, ROWS, SUITES, draw_labels, load

import levelvote as lv


def measure(data: Path) -> pd.DataFrame:
    """One row for each real set and draw of 5 labels per class, in per cent of the scored rows."""
    figures = []
    for name in SUITES["real"]:
        X, truth = load(data, name, ROWS)
        model = lv.LevelSetClassifier().fit(X)
        for seed in range(DRAWS):
            y = draw_labels(truth, "5 per class", seed)
            scored = (truth >= 0) & (y < 0)
            answer = model.relabel(y).transduction_[scored]
            figures.append(
                (name, 100 * np.mean(answer >= 0), 100 * np.mean(answer == truth[scored]))
            )
    return pd.DataFrame(figures, columns=["set", "answered", "right"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the .npz files")
    draws = measure(parser.parse_args().data)
    table = draws.groupby("set").mean()
    table.loc["mean"] = table.mean()
    table["right"] *= 100 / table["answered"]
    print(table.rename(columns={"right": "of those, right"}).round(1).to_string())
    by_draw = 100 * draws["right"] / draws["answered"]
    print(f"Right, with each draw that answers counted alike: {by_draw.mean():.1f}")
