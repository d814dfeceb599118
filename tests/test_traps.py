"""Inputs that defeat plain graph methods."""

import numpy as np
import pytest

from benches.accuracy import traps


@pytest.mark.parametrize(
    ("trap", "least"),
    [
        (traps.rounded_columns, 0.96),
        (traps.near_duplicates, 0.96),
        (lambda seed: traps.near_duplicates(seed, copies=20), 0.96),
        (traps.noise_columns, 0.93),
        (traps.one_wrong_label, 0.9999),
        (traps.rare_far_clusters, 0.9999),
        (traps.unlabeled_cluster, 0.999),
    ],
)
def test_trap(trap, least):
    assert np.mean([traps.share_right(trap(seed)) for seed in range(10)]) >= least
