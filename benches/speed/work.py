"""The input of a job."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from benches.tasks import draw_labels, filaments, load

MIN_SAMPLES = 50
NEIGHBORS = 10


def embed(latent: NDArray[np.floating], width: int, seed: int) -> NDArray[np.floating]:
    """A random layer of a network, and a little noise in every column."""
    rng = np.random.default_rng(seed)
    layer = rng.normal(size=(latent.shape[1], width)) / np.sqrt(latent.shape[1])
    rows = np.tanh((latent - latent.mean(axis=0)) / latent.std() @ layer)
    return rows + 0.003 * rng.normal(size=rows.shape)


@dataclass
class Work:
    X: NDArray[np.floating]
    y: NDArray[np.int64]  # 5 labels per class, -1 elsewhere
    truth: NDArray[np.int64]
    wide: float  # 90% of the rows have MIN_SAMPLES neighbours within this radius
    narrow: float  # half of the rows have NEIGHBORS neighbours within this radius

    @classmethod
    def named(cls, name: str, seed: int, data: Path | None) -> Self:
        """`name` is ROWSxCOLUMNS or a set in the `data` folder, and may end in ":float32".

        ROWSxCOLUMNS~DIMENSIONS bends clusters of that many dimensions into the columns.
        """
        from levelvote import _core

        name, _, dtype = name.partition(":")
        if name[0].isdigit():
            n, *widths = (int(float(part)) for part in re.split("[x~]", name))
            X, truth = filaments(n, widths[-1], seed)
            X = embed(X, widths[0], seed) if len(widths) > 1 else X
        elif data is None:
            raise SystemExit(f"{name} needs --data, the folder that holds {name}.npz")
        else:
            X, truth = load(data, name)
        X = X.astype(dtype or np.float64, copy=False)
        index = _core.Index.build(X)[0]
        probes = X[np.random.default_rng(seed).choice(len(X), 500, replace=False)]
        wide = np.quantile(index.core_distances(MIN_SAMPLES, probes), 0.9)
        narrow = np.median(index.core_distances(NEIGHBORS + 1, probes))
        return cls(X, draw_labels(truth, "5 per class", seed), truth, float(wide), float(narrow))

    def sample(self) -> Self:
        """A small part, to warm up on."""
        rows = np.union1d(np.arange(1000), np.flatnonzero(self.y >= 0))
        return replace(self, X=self.X[rows], y=self.y[rows], truth=self.truth[rows])

    def new_rows(self, count: int) -> NDArray[np.floating]:
        """Rows like those of the fit, but equal to none of them."""
        rng = np.random.default_rng(0)
        rows = self.X[rng.integers(len(self.X), size=count)]
        jitter = max(self.narrow, 1e-3 * self.wide) / np.sqrt(rows.shape[1])
        return (rows + jitter * rng.normal(size=rows.shape)).astype(rows.dtype)
