"""Finding the given labels that look wrong."""

import numpy as np
from numpy.typing import NDArray

from levelvote._data.counts import LabelCounts
from levelvote._model import FittedModel
from levelvote._typing import Bools, Floats, Ids
from levelvote._vote.clusters import records

_MIN_SUSPICION = 0.55  # a label that lies between two classes is no mistake


def suspect_labels(model: FittedModel) -> NDArray[np.void]:
    """The table of `check_labels`."""
    labels, clusters, names = model.labels, model.clusters, model.classes.names
    voted = clusters.codes[clusters.of_point[labels.counts.groups]]
    fitted = model.proba(model.data.sample.own_queries().take(labels.counts.groups))
    opinions = model.left_out(), fitted
    suggested, suspicion, outvoted, wrong = _suspicions(labels.counts, *opinions, voted)
    listed = np.flatnonzero(wrong[labels.entries])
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


def _suspicions(
    labels: LabelCounts, left_out: Floats, fitted: Floats, voted: Ids
) -> tuple[Ids, Floats, Bools, Bools]:
    """For each entry of `labels`: the class to put in its place, the suspicion from 0 to 1, whether
    its cluster outvoted it, and whether it looks wrong.

    `left_out` holds the probabilities without each label, `fitted` those with it, and `voted` its
    cluster's class or -1. A label that is the only one in its region, as suggested ones are, fails
    when left out but then wins that region. A wrong one does neither, so the odds are averaged.
    """
    entries = np.arange(len(labels.codes))
    others = np.column_stack([left_out, np.full(len(entries), -2)])  # so argmax works on no labels
    others[entries, labels.codes] = -1
    outvoted = (voted >= 0) & (voted != labels.codes)
    suggested = np.where(outvoted, voted, others.argmax(axis=1)).astype(np.int32)
    rival, own = (
        np.sqrt(left_out[entries, codes] * fitted[entries, codes])
        for codes in (suggested, labels.codes)
    )
    suspicion = rival / np.maximum(rival + own, 1e-300)
    # No other label can speak for the only one of its class.
    alone = np.bincount(labels.codes)[labels.codes] == 1
    return suggested, suspicion, outvoted, outvoted | ((suspicion > _MIN_SUSPICION) & ~alone)
