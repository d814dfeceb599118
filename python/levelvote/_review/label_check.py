"""Finding the given labels that look wrong."""

import numpy as np
from numpy.typing import NDArray

from levelvote._model import FittedModel
from levelvote._typing import Floats, Ids
from levelvote._vote.clusters import records

# Chosen to list under a tenth of the right labels on real data, and the most of the wrong ones.
_FITTED_WEIGHT = 0.28  # of the log-odds with the label in, against those with it left out
_FEW_LABELS = 10  # of a class; beyond them the odds get sharper, and the bar rises with them


def suspect_labels(model: FittedModel) -> NDArray[np.void]:
    """The table of `check_labels`."""
    labels, counts, names = model.labels, model.labels.counts, model.classes.names
    voted = model.clusters.codes[model.clusters.of_point[counts.groups]]
    outvoted = (voted >= 0) & (voted != counts.codes)
    suggested, odds = _rivals(model, np.where(outvoted, voted, -1))
    n_labels = np.bincount(counts.codes)[counts.codes]
    doubted = odds > np.maximum(n_labels / _FEW_LABELS, 1) ** 0.25
    doubted &= n_labels > 1  # no other label can speak for the only one of its class
    suspicion = odds / (1 + odds)
    listed = np.flatnonzero((outvoted | doubted)[labels.entries])
    listed = listed[np.argsort(-suspicion[labels.entries[listed]], kind="stable")]
    entries = labels.entries[listed]
    return records(
        {
            "row": labels.rows[listed],
            "given": names[labels.codes[listed]],
            "suggested": names[suggested[entries]],
            "suspicion": suspicion[entries],
            "outvoted": outvoted[entries],
        }
    )


def _rivals(model: FittedModel, outvoted_by: Ids) -> tuple[Ids, Floats]:
    """For each entry of the label counts, the class to put in its place, and the odds on that.

    A right label that is alone in its region, as suggested ones are, fails when it is left out but
    wins that region when it is in. A wrong one loses both times, so both count.
    """
    counts, left_out = model.labels.counts, model.left_out()
    rivals, odds = outvoted_by.copy(), np.zeros(len(outvoted_by))
    queries = model.data.sample.own_queries().take(counts.groups)
    for chunk, _, fitted in model.posteriors(queries, model.locate(queries)):
        own, others = counts.codes[chunk], left_out[chunk].copy()
        rows = np.arange(len(own))
        others[rows, own] = -1
        rivals[chunk] = np.where(rivals[chunk] < 0, others.argmax(axis=1), rivals[chunk])
        without, within = (
            (proba[rows, rivals[chunk]] + 1e-12) / (proba[rows, own] + 1e-12)
            for proba in (left_out[chunk], fitted.proba)
        )
        odds[chunk] = without ** (1 - _FITTED_WEIGHT) * within**_FITTED_WEIGHT
    return rivals, odds
