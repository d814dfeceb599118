"""The synthetic input of the speed benchmarks."""

import numpy as np
from numpy.typing import NDArray


def filaments(
    n: int, d: int, seed: int = 0, clusters: int = 12
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Curved clusters of uneven size and width, with 5% uniform background (class -1)."""
    rng = np.random.default_rng(seed)
    background = n // 20
    sizes = rng.multinomial(n - background, rng.dirichlet(np.full(clusters, 3.0)))
    axes = min(d, 3)
    side = int(np.ceil(clusters ** (1 / axes)))
    cells = np.unravel_index(rng.permutation(side**axes)[:clusters], (side,) * axes)
    centres = rng.uniform(0, 3 * side, (clusters, d))
    centres[:, :axes] = 10 * (np.stack(cells, axis=1) + 0.5)
    parts = []
    for centre, size in zip(centres, sizes, strict=True):
        angle = rng.uniform(-2, 2, (size, 1))
        u, v = np.linalg.qr(rng.normal(size=(d, 2)))[0].T
        curve = 3 * np.sin(angle) * u + 2 * (np.cos(angle) - 0.3) * v
        parts.append(centre + curve + rng.normal(size=(size, d)) * rng.uniform(0.15, 0.45))
    X = np.vstack(parts)
    X = np.vstack([X, rng.uniform(X.min(axis=0), X.max(axis=0), (background, d))])
    truth = np.r_[np.repeat(np.arange(clusters), sizes), np.full(background, -1)]
    order = rng.permutation(n)
    return X[order], truth[order]
