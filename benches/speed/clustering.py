"""A whole fit on real embeddings, stacked, against EVoC's clustering alone.

python -m benches.speed.clustering --data DIR
"""

import argparse
from pathlib import Path

import numpy as np
from evoc import EVoC

import levelvote as lv
from benches.speed.embeddings import timed
from benches.tasks import EMBEDDINGS, draw_labels, load_vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds the folder `embeddings`")
    parser.add_argument("--rows", type=int, help="a sample of the stack")
    args = parser.parse_args()
    parts, truths, n_classes = [], [], 0
    for name in EMBEDDINGS:
        X, truth, metric = load_vectors(args.data / "embeddings", name)
        if metric == "cosine":
            parts.append(X)
            truths.append(np.where(truth < 0, -1, truth + n_classes))
            n_classes += truth.max() + 1
    X, y = np.concatenate(parts), draw_labels(np.concatenate(truths), "5 per class", 0)
    order = np.random.default_rng(0).permutation(len(X))[: args.rows]
    X, y = X[order], y[order]

    def ours(rows: int) -> object:
        return lv.ClusterTreeClassifier(metric="cosine").fit(X[:rows], y[:rows]).transduction_

    ours(2000), EVoC().fit_predict(X[:2000])  # imports, and Numba's compilation
    own, peer = timed(lambda: ours(len(X)))[0], timed(lambda: EVoC().fit_predict(X))[0]
    print(f"{X.shape}, {n_classes} classes: {own:.2f} s, EVoC {peer:.2f} s, {peer / own:.1f}x")


if __name__ == "__main__":
    main()
