"""Finding the given labels that look wrong."""

import numpy as np
from numpy.typing import NDArray

from levelvote._model import FittedModel
from levelvote._typing import Floats, Ids
from levelvote._vote.clusters import records

_MIN_SUSPICION = 0.55  # a label that lies between two classes is no mistake


def suspect_labels(model: FittedModel) -> NDArray[np.void]:
    """The table of `check_labels`."""
    labels, counts, names = model.labels, model.labels.counts, model.classes.names
    voted = model.clusters.codes[model.clusters.of_point[counts.groups]]
    outvoted = (voted >= 0) & (voted != counts.codes)
    suggested, suspicion = _rivals(model, np.where(outvoted, voted, -1))
    # No other label can speak for the only one of its class.
    alone = np.bincount(counts.codes)[counts.codes] == 1
    listed = np.flatnonzero((outvoted | ((suspicion > _MIN_SUSPICION) & ~alone))[labels.entries])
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
    """For each entry of the label counts, the class to put in its place and its chance against it.

    A right label that is alone in its region, as suggested ones are, fails when it is left out but
    wins that region when it is in. A wrong one does neither, so the two log-odds are averaged.
    """
    counts, left_out = model.labels.counts, model.left_out()
    rivals, suspicion = outvoted_by.copy(), np.zeros(len(outvoted_by))
    queries = model.data.sample.own_queries().take(counts.groups)
    for chunk, _, fitted in model.posteriors(queries, model.locate(queries)):
        own, others = counts.codes[chunk], left_out[chunk].copy()
        rows = np.arange(len(own))
        others[rows, own] = -1
        rivals[chunk] = np.where(rivals[chunk] < 0, others.argmax(axis=1), rivals[chunk])
        against, given = (
            np.sqrt(left_out[chunk][rows, codes] * fitted.proba[rows, codes])
            for codes in (rivals[chunk], own)
        )
        suspicion[chunk] = against / np.maximum(against + given, 1e-300)
    return rivals, suspicion
