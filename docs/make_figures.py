"""Draw the pictures of the README and of docs/evaluating.md: python docs/make_figures.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import levelvote as lv

FIGURES = Path(__file__).with_name("figures")
NAMES = np.array(["ring", "core", "upper moon", "lower moon", "far blob", None])


def example():
    """A few labels in; classes and rejects out. Nobody has labeled the far blob."""
    X, codes, _ = lv.datasets.shapes().sample(20_000, labels_per_class=3, random_state=0)
    y = NAMES[np.where(codes == 4, -1, codes)]
    model = lv.LevelSetClassifier().fit(X, y)

    figure, (before, after) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
    lv.plot.points(model, ax=after)
    labels = after.collections[0]
    before.plot(*X.T, "o", markersize=1.8, markeredgewidth=0, color="0.72", zorder=0)
    before.scatter(*labels.get_offsets().T, 50, labels.get_facecolors(), edgecolors="black")
    before.set_title(f"In: {len(X):,} rows, {len(labels.get_offsets())} labels")
    after.set_title("Out: a class for each row, or a reject")
    for ax in (before, after):
        ax.set(xticks=[], yticks=[], xlabel="", ylabel="", aspect="equal")
    return figure


def gallery():
    """The other four pictures, on noisy labels."""
    population = lv.datasets.shapes(noise=0.1, clutter=0.3)
    X, codes, truth = population.sample(5000, n_labels=50, random_state=0)
    tree = lv.ClusterTreeClassifier().fit(X, NAMES[codes])
    level = lv.LevelSetClassifier().fit(X, NAMES[codes])

    figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
    lv.plot.cluster_tree(tree, ax=axes[0, 0])
    lv.plot.reachability(tree, ax=axes[0, 1])
    lv.plot.level_path(level, ax=axes[1, 0])
    for model in (tree, level):
        why, name = model.explain(), type(model).__name__
        lv.plot.risk_coverage(NAMES[truth], why.label, why.confidence, label=name, ax=axes[1, 1])
    return figure


if __name__ == "__main__":
    for draw in (example, gallery):
        draw().savefig(FIGURES / f"{draw.__name__}.png", dpi=80, bbox_inches="tight")
