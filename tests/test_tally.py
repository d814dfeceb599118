"""Sums over the tree's branches, against dense tables."""

import numpy as np
import pytest

from levelvote._core import Index
from levelvote._data.counts import LabelCounts
from levelvote._geometry.branches import Branches
from levelvote._vote.tally import majority_class, total_of_class


@pytest.mark.parametrize("seed", range(8))
def test_against_a_table_of_branches_and_classes(seed):
    rng, n_classes = np.random.default_rng(seed), 1 + seed**2
    index = Index.build(rng.standard_cauchy((400, 2)))[0]
    branches = Branches.measure(index.cluster_tree(2)[0], 4)
    points, codes = np.int32([rng.integers(400, size=90), rng.zipf(2, 90) % n_classes])
    labels = LabelCounts.collect(points, codes, rng.uniform(0.1, 3, 90), n_classes)
    below = np.eye(len(branches.parents), dtype=bool)
    for branch in range(1, len(below)):
        below[:, branch] |= below[:, branches.parents[branch]]
    inside = np.c_[below, np.zeros(len(below))][:, branches.of_point[labels.groups]]
    table = inside @ (np.eye(n_classes)[labels.codes] * labels.weights[:, None])

    np.testing.assert_allclose(branches.total(labels.groups, labels.weights), table.sum(axis=1))
    wanted = rng.integers(min(n_classes, 3), size=len(table), dtype=np.int32)
    found = total_of_class(branches, wanted, labels.groups, labels.codes, labels.weights)
    np.testing.assert_allclose(found, table[np.arange(len(table)), wanted])
    led = 2 * table.max(axis=1) > table.sum(axis=1)
    np.testing.assert_array_equal(majority_class(branches, labels)[led], table.argmax(axis=1)[led])
    marked = rng.random(len(table)) < 0.1
    np.testing.assert_array_equal(branches.any_below(marked), (below & marked).sum(axis=1) > marked)
