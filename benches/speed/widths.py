"""What ten times the rows cost a fit, at each width. The goal is at most 16 times the time.

    python -m benches.speed.widths --rows 40000 --columns 2 8 14 32

The input is three Gaussians that fill every column, which is the worst case for a search.
"""

import argparse
import timeit
from functools import partial

import numpy as np

import levelvote as lv
from benches.tasks import draw_labels

GOAL = 16
ESTIMATORS = (lv.LevelSetClassifier, lv.ClusterTreeClassifier)


def seconds(estimator: type, n_rows: int, width: int, repeats: int) -> float:
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=n_rows)
    X = rng.normal(size=(n_rows, width))
    X[:, 0] += 12 * truth
    fit = partial(estimator().fit, X, draw_labels(truth, "5 per class", 0))
    return min(timeit.repeat(fit, number=1, repeat=repeats))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=40_000)
    parser.add_argument("--columns", nargs="+", type=int, default=[2, 4, 6, 8, 10, 14, 19, 24, 32])
    args = parser.parse_args()
    print("| Columns | level-set | cluster-tree |", "|---" * 3 + "|", sep="\n")
    worst = 0.0
    for width in args.columns:
        cells = []
        for estimator in ESTIMATORS:
            few = seconds(estimator, args.rows, width, 3)
            many = seconds(estimator, 10 * args.rows, width, 1)
            cells.append(f"{few:.2f} s to {many:.2f} s, {many / few:.1f}x")
            worst = max(worst, many / few)
        print(f"| {width} | {' | '.join(cells)} |", flush=True)
    raise SystemExit(worst > GOAL)


if __name__ == "__main__":
    main()
