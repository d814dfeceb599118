"""The core's stages as plain functions: densities, neighbours and components."""

import psutil
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from levelvote import _core
from levelvote._data.checks import as_rows, as_weights, check_choice, check_number
from levelvote._data.keys import index_keys, refuse_reordered
from levelvote._runtime.threads import threads
from levelvote._typing import Floats, Ids

_ENTRY_BYTES = 12  # a distance and an index


def log_density(
    X: ArrayLike,
    queries: ArrayLike | None = None,
    *,
    bandwidth: float,
    kernel: str = "epanechnikov",
    sample_weight: ArrayLike | None = None,
    rtol: float = 1e-6,
    n_jobs: int | None = None,
) -> Floats:
    """The logarithm of a kernel estimate of the density, which integrates to 1.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    queries : array-like of shape (n_queries, n_columns), optional
        Where to evaluate the estimate. By default the rows of `X`, each of which counts itself.
    bandwidth : float
        The radius of a compact kernel, or the scale of a Gaussian or exponential one.
    kernel : str, default="epanechnikov"
        "ball" (or "tophat"), "epanechnikov", "biweight", "triweight", "linear" and "cosine" are
        compact and summed exactly. "gaussian" and "exponential" are summed within `rtol`.
    sample_weight : array-like of shape (n_rows,), optional
        How many times each row counts.
    rtol : float, default=1e-6
        The largest share of the density that may be lost by leaving out far rows.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Returns
    -------
    ndarray of shape (n_queries,)
        Minus infinity where a compact kernel reaches no row.

    Examples
    --------
    >>> import numpy as np
    >>> np.exp(log_density([[0.0], [0.5], [4.0], [9.0]], bandwidth=1, kernel="ball"))
    array([0.25 , 0.25 , 0.125, 0.125])
    """
    check_number("bandwidth", bandwidth, 0, above=True)
    check_number("rtol", rtol, 0, 1)
    check_choice("kernel", kernel, _core.KERNELS)
    places = None if queries is None else as_rows(queries, "queries")
    with threads(n_jobs):
        index, point_of_row = _index(X, sample_weight)
        values = index.log_density(bandwidth, kernel, places, rtol)
    return values.take(point_of_row) if places is None else values


def kneighbors(X: ArrayLike, k: int, *, n_jobs: int | None = None) -> tuple[Floats, Ids]:
    """The exact `k` nearest other rows of each row.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    k : int
        At least 1, and less than the number of rows.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Returns
    -------
    distances : ndarray of shape (n_rows, k)
        Ascending in each row. A row's copies are its neighbours at distance 0.
    indices : int32 ndarray of shape (n_rows, k)

    Examples
    --------
    >>> distances, indices = kneighbors([[0.0], [1.0], [3.0]], 1)
    >>> distances.ravel().tolist(), indices.ravel().tolist()
    ([1.0, 1.0, 2.0], [1, 0, 1])
    """
    rows = as_rows(X)
    check_number("k", k, 1, whole=True)
    if k >= len(rows):
        raise ValueError(f"k={k} neighbours need more than {k} rows, but X has {len(rows)}.")
    _refuse_past_memory(len(rows) * int(k))
    with threads(n_jobs):
        return _core.kneighbors(rows, k)


def radius_graph(X: ArrayLike, radius: float, *, n_jobs: int | None = None) -> csr_array:
    """The distances of all pairs of rows that are at most `radius` apart.

    An entry takes 12 bytes. They are counted first, and a graph that would not fit in the free
    memory, or has 2**31 entries or more, is refused.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    radius : float
    n_jobs : int, optional
        The number of threads; all cores by default.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_rows, n_rows)
        Symmetric, without the diagonal. Copies of a row are joined by stored zeros.

    Examples
    --------
    >>> radius_graph([[0.0], [1.0], [3.0]], 1).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
    """
    check_number("radius", radius, 0)
    rows = as_rows(X)
    with threads(n_jobs):
        parts = _core.radius_graph(rows, radius, _entries_that_fit())
    graph = csr_array(parts, shape=(len(rows), len(rows)))
    graph.has_canonical_format = True
    return graph


def connected_components(X: ArrayLike, radius: float, *, n_jobs: int | None = None) -> Ids:
    """The groups of rows that steps of at most `radius` connect. No edge is stored.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    radius : float
    n_jobs : int, optional
        The number of threads; all cores by default.

    Returns
    -------
    int32 ndarray of shape (n_rows,)
        Numbered from 0, in a way that does not depend on the order of the rows.

    Examples
    --------
    >>> connected_components([[0.0], [1.0], [2.0], [5.0]], 1).tolist()
    [0, 0, 0, 1]
    """
    check_number("radius", radius, 0)
    with threads(n_jobs):
        index, point_of_row = _index(X, None)
        return index.components(radius).take(point_of_row)


def dbscan(
    X: ArrayLike,
    *,
    eps: float,
    min_samples: int,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Ids:
    """DBSCAN, with scikit-learn's core points and their partition.

    A border row takes the cluster of its nearest core row, so row order does not matter.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    eps : float
        The radius of a neighbourhood.
    min_samples : int
        The rows within `eps` of a core row, itself included.
    sample_weight : array-like of shape (n_rows,), optional
        How many times each row counts. A row of weight 0 is never a core row.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Returns
    -------
    int32 ndarray of shape (n_rows,)
        Each row's cluster, or -1 for noise.

    Examples
    --------
    >>> dbscan([[0.0], [1.0], [2.0], [9.0]], eps=1, min_samples=3).tolist()
    [0, 0, 0, -1]
    """
    check_number("eps", eps, 0)
    check_number("min_samples", min_samples, 1, whole=True)
    with threads(n_jobs):
        index, point_of_row = _index(X, sample_weight)
        return index.dbscan(eps, min_samples).take(point_of_row)


def _index(X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[_core.Index, Ids]:
    refuse_reordered(index_keys(X), sample_weight=sample_weight)
    rows = as_rows(X)
    return _core.Index.build(rows, as_weights(sample_weight, len(rows)))


def _entries_that_fit() -> int:
    return int(psutil.virtual_memory().available) // _ENTRY_BYTES


def _refuse_past_memory(entries: int) -> None:
    if entries > (limit := _entries_that_fit()):
        raise ValueError(f"The result would have {entries} entries, but {limit} fit. Lower k.")
