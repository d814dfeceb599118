"""The level path, and risk against coverage."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from levelvote._estimators.level_set import LevelSetClassifier
from levelvote.metrics import risk_coverage_curve
from levelvote.plot._style import axes


def level_path(model: LevelSetClassifier, *, ax: Axes | None = None) -> Axes:
    """Coverage, purity and the number of clusters at each level tried, and the level chosen.

    Parameters
    ----------
    model : LevelSetClassifier
        Fitted. If its level was given, the path has one point.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import levelvote as lv
    >>> X, y, _ = lv.datasets.moons().sample(1000, n_labels=10, random_state=0)
    >>> ax = level_path(lv.LevelSetClassifier().fit(X, y))
    """
    if not isinstance(model, LevelSetClassifier):
        raise ValueError(
            f"A {type(model).__name__} has no level path. Pass a LevelSetClassifier, or draw "
            "every level with plot.cluster_tree."
        )
    path, ax = model.level_path_, axes(ax)
    mass = path["mass"]
    counts = ax.twinx()
    lines = [
        *ax.plot(mass, path["coverage"], "o-", markersize=4, label="rows answered"),
        *ax.plot(mass, path["purity"], "s-", markersize=4, label="purity of the votes"),
        *counts.plot(mass, path["clusters"], ".:", color="grey", label="clusters"),
        ax.axvline(mass[path["chosen"]][0], color="black", linestyle="--", label="chosen level"),
    ]
    ax.set(xlabel="rows above the level", xlim=(1.03, 0), ylim=(0, 1.05))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    counts.set(ylabel="clusters", ylim=(0, 1.2 * path["clusters"].max() + 1))
    counts.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(handles=lines, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def risk_coverage(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    confidence: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    unlabeled: object = "auto",
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The error among the most confident answers, against their share of the rows.

    Parameters
    ----------
    y_true, y_pred, confidence, sample_weight, unlabeled
        As for `metrics.risk_coverage_curve`.
    label : str, optional
        The curve's name in the legend, for several models in one `ax`.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> ax = risk_coverage([0, 1, 1, 0], [0, 1, 0, 0], [0.9, 0.8, 0.6, 0.7])
    """
    curve = risk_coverage_curve(
        y_true, y_pred, confidence, sample_weight=sample_weight, unlabeled=unlabeled
    )
    ax = axes(ax)
    # The most confident answers may be many, and tied: their risk holds from coverage 0 on.
    coverage, risk = (
        np.r_[curve.coverage[:1] * 0, curve.coverage],
        np.r_[curve.risk[:1], curve.risk],
    )
    ax.plot(coverage, risk, marker="o", markevery=slice(-1, None), label=label, clip_on=False)
    ax.set(xlabel="rows answered, the most confident first", ylabel="answers wrong", xlim=(0, 1))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    if label is not None:
        ax.legend(loc="upper left", frameon=False)
    return ax
