"""The peers' approximate 10-NN graphs, each with the least effort that gives a recall of 0.95."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benches.speed.work import NEIGHBORS, Work

RECALL = 0.95


def _judge(X: NDArray[np.floating]) -> tuple[NDArray[np.intp], Callable[[Any], float]]:
    """Some rows, and the recall of neighbours found for them."""
    from sklearn.neighbors import NearestNeighbors

    rows = np.random.default_rng(0).choice(len(X), 1000, replace=False)
    true = NearestNeighbors(algorithm="brute").fit(X).kneighbors(X[rows], NEIGHBORS + 1)[1][:, 1:]
    return rows, lambda found: (true[:, :, None] == found[:, None]).any(axis=2).mean()


def faiss_graph(work: Work) -> Callable[[], object]:
    """An inverted file with about 2 sqrt(n) lists."""
    import faiss

    X = work.X.astype(np.float32)
    n_lists = min(2 * int(np.sqrt(len(X))), len(X) // 40)

    def build() -> Any:
        index = faiss.index_factory(X.shape[1], f"IVF{n_lists},Flat")
        index.cp.max_points_per_centroid = 40
        index.train(X)
        index.add(X)
        return index

    (rows, recall), tuned = _judge(X), build()
    while recall(tuned.search(X[rows], NEIGHBORS + 1)[1]) < RECALL:
        tuned.nprobe += 1 + tuned.nprobe // 16
    options = faiss.SearchParametersIVF(nprobe=tuned.nprobe)
    return lambda: build().search(X, NEIGHBORS + 1, params=options)


def pynndescent_graph(work: Work) -> Callable[[], object]:
    """Its recall rises with the number of neighbours that it keeps."""
    from pynndescent import NNDescent

    X = work.X.astype(np.float32)
    (rows, recall), k = _judge(X), 15

    def build() -> Any:
        return NNDescent(X, n_neighbors=k, n_jobs=-1, random_state=0).neighbor_graph[0]

    while recall(build()[rows]) < RECALL:
        k += k // 3
    return build
