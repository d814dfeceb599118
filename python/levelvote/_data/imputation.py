"""Other values that a new row's blanks might have had, by hot-deck imputation."""

import numpy as np

from levelvote._data.sample import stride
from levelvote._typing import Bools, Rows

N_DONORS, N_TRIALS = 256, 12  # points to choose from, and those chosen for each row


def imputations(rows: Rows, blank: Bools, points: Rows) -> Rows:
    """Each row with the values of the `points` that are most like it in its other columns.

    The result has shape (n_rows, n_trials, n_columns).
    """
    # Mixed, as equally near donors are taken in order, and the points' own order is by place.
    donors = np.random.default_rng(0).permutation(points[stride(len(points), N_DONORS)])
    centre = donors.mean(axis=0, dtype=np.float64)
    centred = donors - centre
    with np.errstate(over="ignore", invalid="ignore"):
        distances = ~blank @ (centred**2).T - 2 * np.where(blank, 0, rows - centre) @ centred.T
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :N_TRIALS]
    return np.where(blank[:, None], donors[nearest], rows[:, None])
