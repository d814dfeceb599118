"""The rows in a plane, by class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from levelvote._data.checks import as_rows
from levelvote._data.labels import read_labels
from levelvote._data.sample import stride
from levelvote._estimators.base import VotingClassifier
from levelvote._typing import Floats, Rows
from levelvote.plot._style import axes, class_legend, palette, plain_text

_PROJECTED_ROWS = 5000  # enough to find two directions
_MANY_LABELS = 300


def points(
    model: VotingClassifier,
    X: ArrayLike | None = None,
    *,
    embedding: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each row in the colour of its class. Rejects are grey, and the given labels are ringed.

    More than two columns are projected on two principal components, after the model's scaling.
    Small classes are drawn over large ones.

    Parameters
    ----------
    model : ClusterTreeClassifier or LevelSetClassifier
        Fitted.
    X : array-like of shape (n_rows, n_features), optional
        Rows to classify and draw. By default those of the fit, with `transduction_`.
    embedding : array-like of shape (n_rows, 2), optional
        Where to draw the rows instead, such as two channels or a UMAP. With `X`, the given labels
        have no place in it and are left out.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import levelvote as lv
    >>> X, y, _ = lv.datasets.moons().sample(1000, n_labels=10, random_state=0)
    >>> ax = points(lv.ClusterTreeClassifier().fit(X, y))
    """
    data, labels = model.model_.data, model.model_.labels
    classes, labeled, given = labels.classes, labels.rows, labels.codes
    answers = model.transduction_ if X is None else model.predict(X)
    codes = classes.translate(*read_labels(answers, len(answers), classes.marker))
    if embedding is not None:
        plane, names = _checked_embedding(embedding, len(codes))
        marks = plane[labeled] if X is None else plane[:0]
    else:
        sample = data.sample
        rows = sample.rows() if X is None else data.points_of(data.read(X))
        both, names = _flatten(model, rows, sample.index.points[sample.point_of_row[labeled]])
        plane, marks = both[: len(rows)], both[len(rows) :]

    ax, colours = axes(ax), palette(len(classes.names))
    size = float(np.clip(250 / np.sqrt(len(plane)), 0.6, 4))
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    for group in sorted(groups, key=lambda group: (codes[group[0]] >= 0, -len(group))):
        colour = colours[codes[group[0]]]
        ax.plot(*plane[group].T, "o", ms=size, mew=0, color=colour, rasterized=True)
    extras = []
    if len(marks):
        area = 50 * min(_MANY_LABELS / len(marks), 1)
        x, y = marks.T
        ax.scatter(x, y, area, colours[given], edgecolors="black", linewidths=area / 40, zorder=3)
        extras.append(Line2D([], [], ls="", marker="o", c="black", mfc="none", label="given label"))
    ax.set(xlabel=names[0], ylabel=names[1])
    class_legend(ax, classes, codes, "rejected", *extras)
    return ax


def _checked_embedding(embedding: ArrayLike, n_rows: int) -> tuple[Floats, list[str]]:
    plane = as_rows(embedding, "embedding").astype(np.float64)
    if plane.shape != (n_rows, 2):
        raise ValueError(
            f"embedding has shape {plane.shape}. Give two columns for each of the {n_rows} rows."
        )
    return plane, [plain_text(name) for name in getattr(embedding, "columns", ["", ""])]


def _flatten(model: VotingClassifier, rows: Rows, labeled: Rows) -> tuple[Floats, list[str]]:
    """Two coordinates for the transformed `rows` and then the `labeled` ones, and their names."""
    both: Floats = np.concatenate([rows, labeled], dtype=np.float64)
    space = model.model_.data.space
    if space.metric == "haversine":
        x, y, z = both.T
        angles = np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        return np.degrees(angles), ["longitude", "latitude"]
    if both.shape[1] > 2:
        fitted = model.model_.data.sample.index.points
        some = fitted[stride(len(fitted), _PROJECTED_ROWS)].astype(np.float64)
        centre = some.mean(axis=0)
        directions = np.linalg.eigh((some - centre).T @ (some - centre))[1][:, :-3:-1]
        both -= centre
        return both @ directions, ["principal component 1", "principal component 2"]
    columns = getattr(model, "feature_names_in_", ["column 0", "column 1"][: both.shape[1]])
    names = [plain_text(name) for name in columns]
    if space.divisors is not None:
        both *= space.divisors
    if both.shape[1] == 1:  # on a bare line, the rows would hide each other
        return np.column_stack([both, np.random.default_rng(0).random(len(both))]), [
            *names,
            "jitter",
        ]
    return both, names
