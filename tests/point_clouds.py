"""Small seeded point sets of every awkward kind, and their distances by brute force."""

import numpy as np
from hypothesis import strategies as st


def _clumps(rng, n, d):
    centres = rng.normal(size=(4, d)) * 4
    return centres[rng.integers(4, size=n)] + rng.normal(size=(n, d)) * rng.uniform(0.1, 1, (n, 1))


SHAPES = {
    "clumps": _clumps,
    "lattice": lambda rng, n, d: rng.integers(0, 2 + 24 // d, (n, d)).astype(float),
    "rounded": lambda rng, n, d: _clumps(rng, n, d).round(1),
    "copies": lambda rng, n, d: _clumps(rng, n // 5 + 1, d)[rng.integers(n // 5 + 1, size=n)],
    "shifted": lambda rng, n, d: _clumps(rng, n, d) + 1.7e9,
    "outlier": lambda rng, n, d: np.r_[_clumps(rng, n - 1, d), np.full((1, d), 1e15)],
    "growing gaps": lambda rng, n, d: 1.5 ** rng.permutation(n)[:, None].clip(0, 400) * np.ones(d),
    "constant column": lambda rng, n, d: np.c_[np.ones(n), _clumps(rng, n, d - 1)],
    "float32": lambda rng, n, d: _clumps(rng, n, d).astype(np.float32),
}


@st.composite
def clouds(draw, min_rows=1):
    """Rows, and a generator for whatever else the test draws."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = max(rng.choice([1, 2, 8, 9, 16, 17, 33, 129, 300, 300, 700, 700]), min_rows)
    d = rng.choice([1, 2, 2, 3, 3, 4, 5, 8, 13, 21, 64])
    return SHAPES[rng.choice(list(SHAPES))](rng, n, d), rng


def distances(X, Y=None):
    """Summed column by column, as the core does, so that ties at a radius are the same ties."""
    X, Y = (np.asarray(it, dtype=float) for it in (X, X if Y is None else Y))
    return np.sqrt(sum((a[:, None] - b) ** 2 for a, b in zip(X.T, Y.T, strict=True)))


def some_radius(D, rng):
    """One of the distances, so that some pair is exactly at the radius."""
    return float(np.quantile(D, rng.choice([0.003, 0.02, 0.1, 0.9]), method="higher"))


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))
