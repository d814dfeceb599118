"""Finding the given labels that look wrong."""

import numpy as np
from numpy.typing import NDArray

from levelvote._model import FittedModel
from levelvote._typing import Floats, Ids
from levelvote._vote.clusters import records

# Chosen to list under a tenth of the right labels on real data, and the most of the wrong ones.
_MIN_SUSPICION = 0.55  # a label that lies between two classes is no mistake
_FITTED_WEIGHT = 0.25  # of the log-odds with the label in, against those with it left out
_CLEAR_ODDS = 4.0  # from which a label counts towards the rate of mistakes
_USUAL_RATE = 0.06  # at which the odds stand as they are
_MAX_PRIOR = 3.0  # by which another rate may multiply or divide them


def suspect_labels(model: FittedModel) -> NDArray[np.void]:
    """The table of `check_labels`."""
    labels, counts, names = model.labels, model.labels.counts, model.classes.names
    voted = model.clusters.codes[model.clusters.of_point[counts.groups]]
    outvoted = (voted >= 0) & (voted != counts.codes)
    suggested, odds = _rivals(model, np.where(outvoted, voted, -1))
    testable = np.bincount(counts.codes)[counts.codes] > 1  # none speaks for a class's only label
    # Where many labels are clearly wrong, a doubtful one is likelier to be wrong too.
    rate = (np.sum(testable & (odds > _CLEAR_ODDS)) + 10 * _USUAL_RATE) / (len(odds) + 10)
    posterior = odds * np.clip(rate / _USUAL_RATE, 1 / _MAX_PRIOR, _MAX_PRIOR)
    suspicion = posterior / (1 + posterior)
    listed = np.flatnonzero((outvoted | (testable & (suspicion > _MIN_SUSPICION)))[labels.entries])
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
        # A label that the others bear out is no suspect, whatever the rate.
        odds[chunk] = (without > 1) * without ** (1 - _FITTED_WEIGHT) * within**_FITTED_WEIGHT
    return rivals, odds
