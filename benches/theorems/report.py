"""Error bars, slopes, tables and panels. Axis 0 of `runs` is always independent repetitions."""

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binomtest, sem


def panels(count):
    """A figure with a row of axes."""
    figure = Figure(figsize=(3.7 * count, 3.6), layout="constrained")
    axes = figure.subplots(1, count, squeeze=False)[0]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def draw_means(ax, x, runs, **style):
    """Means with bars of two standard errors. Zeros have no place on a logarithmic axis."""
    means = np.where(runs.any(axis=0), runs.mean(axis=0), np.nan)
    ax.errorbar(x, means, 2 * sem(runs), marker="o", markersize=3, **style)


def draw_chances(ax, x, runs, **style):
    """The shares of true outcomes, with 95% Clopper-Pearson intervals."""
    shares = runs.mean(axis=0)
    low, high = np.array([binomtest(k, len(runs)).proportion_ci() for k in runs.sum(axis=0)]).T
    ax.errorbar(x, shares, [shares - low, high - shares], marker="o", markersize=3, **style)


def mean(runs):
    """A mean and its standard error, as text."""
    error = sem(runs)
    decimals = int(np.ceil(-np.log10(error / 2))) if error else 0
    return f"{np.mean(runs):.{decimals}f} ± {error:.{decimals}f}"


def slope(x, runs):
    """The slope of the logarithm of the mean against `x`, with a jackknife standard error.

    Queries where fewer than two repetitions are above zero are left out.
    """
    seen = np.count_nonzero(runs, axis=0) > 1
    if seen.sum() < 2:
        return "zero"
    x, runs, count = np.asarray(x)[seen], runs[:, seen], len(runs)
    total = runs.sum(axis=0)
    whole, *left_out = np.polyfit(x, np.log([total, *(total - runs)]).T, 1)[0]
    return f"{whole:.3f} ± {np.std(left_out) * np.sqrt(count - 1):.3f}"


def print_table(header, rows):
    """Print Markdown."""
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
