"""The classifier that the theorems cover, and its vote on many label sets at once."""

import numpy as np

import levelvote as lv

# Theorem 5.1 leaves the bandwidth's constant free. At 1 it is wider than the gaps between rings.
NARROW = 0.15


def fixed_level(population, n_unlabeled, bandwidth_factor=NARROW, **options):
    """The three steps at the population's level, with clusters from the unlabeled rows alone."""
    rates = lv.theory.level_set_rates(n_unlabeled, population.n_features)
    settings = {
        "schedule": "paper",
        "bandwidth": bandwidth_factor * rates.bandwidth,
        "separation": population.separation,
    }
    return lv.LevelSetClassifier(log_level=population.log_level, pooled=False, **settings | options)


def vote_risks(population, X, y, found, label_counts):
    """The vote's mean cluster excess risk in the clusters `found`, for each number of labels.

    The labeled rows are cut into many label sets, which vote side by side. All rows together
    stand in for the integral over the population.
    """
    # Rows that share an answer and its cost need to be scored only once.
    regression, inside = population.regression(X), population.clusters(X) >= 0
    kinds = 4 * found + 2 * inside + (regression > 0.5)
    _, cells, weights = np.unique(kinds, return_index=True, return_counts=True)
    sets = np.arange(len(X)).reshape(-1, max(label_counts))
    scored = np.tile(cells, (len(sets), 1))
    risks = []
    for n in label_counts:
        rows = np.hstack([sets[:, :n], scored])
        clusters = np.where(found[rows] < 0, -1, found[rows] * len(sets) + np.c_[: len(sets)])
        labels = np.where(np.arange(rows.shape[1]) < n, y[rows], -1)
        answers = lv.majority_vote(clusters.ravel(), labels.ravel(), unlabeled=-1)
        risks.append(
            lv.metrics.cluster_excess_risk(
                answers.reshape(rows.shape)[:, n:].ravel(),
                regression[scored.ravel()],
                inside[scored.ravel()],
                sample_weight=np.tile(weights, len(sets)),
            )
        )
    return risks
