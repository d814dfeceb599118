"""The rows in a plane, by class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from levelvote._data.checks import as_rows
from levelvote._data.labels import read_labels
from levelvote._data.sample import Queries
from levelvote._estimators.base import VotingClassifier
from levelvote._model import FittedModel
from levelvote._review.plane import in_plane
from levelvote._runtime.threads import threads
from levelvote._typing import Floats
from levelvote.plot._style import axes, class_legend, palette, plain_text

_AXES = {"degrees": ["longitude", "latitude"], "map": ["map 1", "map 2"]}
_MANY_LABELS = 300


def points(
    model: VotingClassifier,
    X: ArrayLike | None = None,
    *,
    batch: ArrayLike | None = None,
    embedding: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each row in the colour of its class. Rejects are grey, and the given labels are ringed.

    More than two columns are drawn on a map that keeps neighbours together, as on the page of
    `levelvote.label`. Distances between its groups mean little. Small classes are drawn over large
    ones.

    Parameters
    ----------
    model : ClusterTreeClassifier or LevelSetClassifier
        Fitted.
    X : array-like of shape (n_rows, n_features), optional
        Rows to classify and draw. By default those of the fit, with `transduction_`.
    batch : array-like of shape (n_rows,) or one name, optional
        The batches of `X`.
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
    record = model.model_
    labels = record.labels
    classes, labeled, given = labels.classes, labels.rows, labels.codes
    answers = model.transduction_ if X is None else model.predict(X, batch=batch)
    codes = classes.translate(*read_labels(answers, len(answers), classes.marker))
    if embedding is not None:
        plane, names = _checked_embedding(embedding, len(codes))
        marks = plane[labeled] if X is None else plane[:0]
    else:
        with threads(model.n_jobs):
            plane, names = _flatten(record, None if X is None else record.queries(X, batch))
            marks = (plane if X is None else _flatten(record, None)[0])[labeled]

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


def _flatten(model: FittedModel, queries: Queries | None) -> tuple[Floats, list[str]]:
    """The places of the queries or of the fitted rows, and the names of the axes."""
    plane, kind = in_plane(model, queries)
    if kind in _AXES:
        return plane, _AXES[kind]
    width = 2 if kind == "columns" else 1
    if (divisors := model.data.space.divisors) is not None:
        plane[:, :width] *= divisors
    columns = model.data.origin.names or ("column 0", "column 1")
    return plane, [*map(plain_text, columns[:width]), "jitter"]
