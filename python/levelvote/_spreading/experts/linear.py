"""Straight borders, along the columns that the labels single out."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from levelvote._geometry.column_profile import ColumnProfile
from levelvote._geometry.landmark_graphs import LandmarkGraphs
from levelvote._geometry.views import View
from levelvote._spreading import settings
from levelvote._spreading.experts.base import (
    Classifier,
    Expert,
    Scores,
    TrainingSet,
    even_sample,
    ranks_in_class,
)
from levelvote._spreading.probability import softmax
from levelvote._typing import Floats, Rows


class Linear(Classifier):
    """Log-odds that are a row's coordinates in the `view`, plus the `intercepts`."""

    view: View
    intercepts: Floats

    def scores(self, rows: Rows) -> Floats:
        """See `Classifier`."""
        return softmax(self.view(rows) + self.intercepts)


class LinearDiscriminant(Expert):
    """Linear discriminant analysis, shrunk in each column by how little it parts the classes.

    It is the mean of several models, each of which leaves a fold of the labels out. So a column
    that looks relevant by chance does not flatter the labels that are left out.
    """

    def score(self, graphs: LandmarkGraphs, labels: TrainingSet) -> list[Scores]:
        """See `Expert`."""
        columns = graphs.columns
        if columns.directions and len(labels) < len(columns.importance):
            return []
        which = even_sample(labels.codes, settings.SAMPLED_VALUES // len(columns.importance))
        seen = labels.take(which)
        rows, folds = columns.view(seen.rows), _deal(seen)
        left_out = np.zeros((len(seen), seen.n_classes))
        fits = []
        for fold in np.unique(folds[folds >= 0]) if seen.testable.any() else [0]:
            held, rest = folds == fold, np.flatnonzero(folds != fold)
            fits.append(_discriminant(rows[rest], seen.take(rest), columns))
            left_out[held] = softmax(rows[held] @ fits[-1][0] + fits[-1][1])
        slopes, intercepts = (np.mean(parts, axis=0) for parts in zip(*fits, strict=True))
        classifier = Linear(replace(columns.view, axes=slopes), intercepts)
        return [Scores.of_classifier(labels, classifier, which, left_out)]


def _deal(labels: TrainingSet) -> NDArray[np.intp]:
    """Each label's fold, or -1 if it is its class's only one. The classes' names do not matter."""
    firsts = np.unique(labels.codes, return_index=True)[1]
    folds = (firsts[labels.codes] + ranks_in_class(labels.codes)) % settings.LINEAR_FOLDS
    return np.where(labels.testable, folds, -1)


def _discriminant(
    rows: Floats, labels: TrainingSet, columns: ColumnProfile
) -> tuple[Floats, Floats]:
    """The slopes and intercepts of the log-odds."""
    weights = labels.weights
    sizes = weights @ labels.targets
    centre = weights @ rows / sizes.sum()
    means = (labels.targets.T * weights) @ rows / sizes[:, None] - centre
    within = (rows - centre - means[labels.codes]) * np.sqrt(weights)[:, None]
    # A column's relevance is the variance that the classes explain over that which they leave.
    variances = columns.variances + 1e-12
    between = sizes**2 / (sizes + 1) @ means**2
    total = np.einsum("ij,ij->j", within, within) + sizes @ means**2 + 2 * variances
    relevance = (between / (total - between) + 1e-9) / np.where(columns.flags, 1, variances)
    relevance *= columns.variances > 0
    stretch = np.sqrt(relevance / (settings.LINEAR_RIDGE * (relevance @ variances) + 1e-300))
    slopes = stretch[:, None] * _solve_ridge(within * stretch, (means * stretch).T)
    slopes *= sizes.sum() + 2
    intercepts = np.log(sizes) - np.einsum("kj,jk->k", means / 2 + centre, slopes)
    return settings.LINEAR_SHARPNESS * slopes, settings.LINEAR_SHARPNESS * intercepts


def _solve_ridge(rows: Floats, values: Floats) -> Floats:
    """`inverse(I + rows.T @ rows) @ values`, by the smaller of the two systems that give it."""
    if len(rows) >= rows.shape[1]:
        return np.asarray(np.linalg.solve(np.eye(rows.shape[1]) + rows.T @ rows, values))
    dual = np.linalg.solve(np.eye(len(rows)) + rows @ rows.T, rows @ values)
    return np.asarray(values - rows.T @ dual)
