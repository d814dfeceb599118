"""The dense groups of rows that hold no label, as places to look for a new class."""

import numpy as np

from levelvote._geometry.branches import CLEAR_DIP
from levelvote._geometry.tree_geometry import TreeGeometry
from levelvote._model import FittedModel
from levelvote._vote.clusters import UNLABELED_CLUSTER, VOTE


def unlabeled_groups(model: FittedModel, at_most: int) -> list[tuple[int, float]]:
    """The densest row of each group and its size, the largest first.

    These are the unlabeled clusters, and the branches behind a clear dip that no vote answers. A
    few labels are too weak a reason to call those a new class, but they are worth a look.
    """
    clusters, geometry, sample = model.clusters, model.geometry.value, model.data.sample
    flagged = clusters.reasons[:-1] == UNLABELED_CLUSTER
    sizes = dict(zip(clusters.peaks[flagged], clusters.sizes[flagged], strict=True))
    if isinstance(geometry, TreeGeometry):
        branches, labels = geometry.branches, model.labels.counts
        dipped = (branches.gap >= CLEAR_DIP) | branches.separate
        empty = dipped & ~branches.any_below(dipped)
        empty &= branches.total(labels.groups, labels.weights) == 0
        points = geometry.graphs.landmarks.points
        points = points[np.argsort(branches.joins[points], kind="stable")]
        owners, densest = np.unique(branches.owners(empty)[branches.of_point[points]], True)
        peaks, owners = points[densest[owners >= 0]], owners[owners >= 0]
        if labels.n_classes > 1:
            known = np.isin(clusters.reasons[clusters.of_point[peaks]], (VOTE, UNLABELED_CLUSTER))
            peaks, owners = peaks[~known], owners[~known]
        elif len(peaks):  # the whole tree may be one cluster so far
            sizes = {}
        sizes.update(zip(peaks, branches.sizes[owners], strict=True))
    largest = sorted(sizes, key=lambda peak: -sizes[peak])[:at_most]
    rows = sample.first_rows(np.array(largest, dtype=np.int32)).tolist() if largest else []
    return [(row, float(sizes[peak])) for row, peak in zip(rows, largest, strict=True)]
