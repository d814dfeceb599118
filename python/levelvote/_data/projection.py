"""A wide sparse matrix on its leading singular vectors, as in latent semantic analysis."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from levelvote._runtime.chunks import chunks
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Ids

_AXES = 255
_MAX_COLUMNS = 2**16  # bounds the size of the axes
_ITERATIONS = 3
_TRACE = 1e-6
_ROUNDING = 1e-13


class SparseProjection(Record):
    """The `axes` have a row for each of the `kept` columns, which are the heaviest."""

    kept: Ids
    axes: NDArray[np.float32]

    @classmethod
    def fit(cls, matrix: Any, weights: Floats | None, *, unit: bool) -> Self:
        """By subspace iteration (Halko et al., 2011), on rows of length 1 if `unit`."""
        factors = np.ones(matrix.shape[0]) if weights is None else np.sqrt(weights)
        if unit:
            factors /= np.maximum(_lengths(matrix), np.finfo(np.float64).tiny ** 0.5)
        values = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
        matrix = sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
        # In an order of their own, the rows' sums round alike however they came.
        keys = values * np.sin(matrix.indices + 1.0), matrix.indices, matrix.indptr
        matrix = matrix[np.argsort(sparse.csr_array(keys, shape=matrix.shape).sum(axis=1))]
        used, position = np.unique(matrix.indices, return_inverse=True)
        energy = np.bincount(position, matrix.data**2, len(used))
        heaviest = np.argsort(-energy, kind="stable")[: min(np.count_nonzero(energy), _MAX_COLUMNS)]
        kept = np.sort(used[heaviest]).astype(np.int32)
        if not len(kept):
            return cls(kept, np.empty((0, 0), dtype=np.float32))
        matrix = _select(matrix, kept) / np.sqrt(energy.max())
        parts = [matrix[chunk] for chunk in chunks(matrix.shape[0], _AXES // 16)]
        axes = np.random.default_rng(0).normal(size=(len(kept), min(_AXES, len(kept))))
        for _ in range(_ITERATIONS):
            product = sum(part.T @ (part @ axes) for part in parts)
            axes, triangle = linalg.qr(product, mode="economic", overwrite_a=True)
            # Beyond the matrix's rank, an axis is made of rounding errors.
            lengths = np.abs(np.diag(triangle))
            axes = axes[:, lengths > _ROUNDING * lengths.max()]
        return cls(kept, np.ascontiguousarray(axes, dtype=np.float32))

    @property
    def width(self) -> int:
        """How many columns the result has."""
        return int(self.axes.shape[1]) + 1

    def transform(self, matrix: Any) -> NDArray[np.float32]:
        """A last column holds a trace of the row's length, so that every row keeps a direction."""
        rows = np.empty((matrix.shape[0], self.width), dtype=np.float32)
        rows[:, :-1] = _select(matrix, self.kept).astype(np.float32) @ self.axes
        rows[:, -1] = _TRACE * _lengths(matrix)
        return rows


def _lengths(matrix: Any) -> Floats:
    return np.asarray(np.sqrt(matrix.astype(np.float64).power(2).sum(axis=1)))


def _select(matrix: Any, columns: Ids) -> Any:
    """`matrix[:, columns]`, with no array as long as a row, which hashed features make huge."""
    position = np.searchsorted(columns, matrix.indices)
    found = np.append(columns, -1)[position] == matrix.indices
    starts = np.append(0, np.cumsum(found))[matrix.indptr]
    entries = matrix.data[found], position[found], starts
    return sparse.csr_array(entries, shape=(matrix.shape[0], len(columns)))
