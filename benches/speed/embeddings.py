"""Whole fits on embeddings, and their neighbour graph, against the peers' 10-NN graph alone.

    python -m benches.speed.embeddings 1e6x32 2e5x384 1e6x32~8 --patience 100

Each peer works harder until its recall is 0.95, and that run counts. One that outlasts --patience
while still short of it is not pressed further. Every time is from a single run.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

import levelvote as lv
from benches.speed.work import NEIGHBORS, Work
from levelvote._core import Index

RECALL = 0.95


class Judge:
    """Knows the true neighbours of some `rows`."""

    def __init__(self, X: NDArray[np.float32]) -> None:
        self.rows = np.random.default_rng(0).choice(len(X), 1000, replace=False)
        search = NearestNeighbors(algorithm="brute").fit(X)
        self._true = search.kneighbors(X[self.rows], NEIGHBORS + 1)[1][:, 1:]

    def recall(self, found: NDArray[np.integer]) -> float:
        return (self._true[:, :, None] == found[:, None]).any(axis=2).mean()


Attempts = Iterator[Callable[[], NDArray[np.integer]]]


def faiss_graphs(X: NDArray[np.float32], judge: Judge) -> Attempts:
    """An inverted file with about 2 sqrt(n) lists, tuned on the judge's rows beforehand."""
    import faiss

    def build() -> Any:
        index = faiss.index_factory(
            X.shape[1], f"IVF{min(2 * int(len(X) ** 0.5), len(X) // 40)},Flat"
        )
        index.cp.max_points_per_centroid = 40
        index.train(X)
        index.add(X)
        return index

    tuned = build()
    while judge.recall(tuned.search(X[judge.rows], NEIGHBORS + 1)[1]) < RECALL:
        tuned.nprobe += 1 + tuned.nprobe // 16
    options = faiss.SearchParametersIVF(nprobe=tuned.nprobe)
    yield lambda: build().search(X, NEIGHBORS + 1, params=options)[1]


def pynndescent_graphs(X: NDArray[np.float32], _: Judge) -> Attempts:
    """Its recall rises with the number of neighbours that it keeps."""
    from pynndescent import NNDescent

    def graph(rows: NDArray[np.float32], k: int) -> NDArray[np.integer]:
        return NNDescent(rows, n_neighbors=k, n_jobs=-1, random_state=0).neighbor_graph[0]

    graph(X[:2000], 15)  # compiles it
    for k in (NEIGHBORS + 1, 15, 20, 27, 36, 48, 64, 85):
        yield partial(graph, X, k)


def pipnn_graphs(X: NDArray[np.float32], _: Judge) -> Attempts:
    """Its recall rises with the edges that it keeps, and with the overlap of its partitions."""
    from pipnn import self_knn_graph

    def graph(edges: int, fanout: int, runs: int) -> NDArray[np.integer]:
        sizes = {"R": edges, "l_max": edges, "beam_L": edges, "c_min": 64, "c_max": 512}
        return self_knn_graph(X, NEIGHBORS, fanout=fanout, runs=runs, **sizes)[0]

    for effort in ((16, 1, 1), (12, 2, 1), (16, 2, 1), (32, 2, 1), (64, 2, 1), (64, 2, 3)):
        yield partial(graph, *effort)


PEERS = {"faiss": faiss_graphs, "pynndescent": pynndescent_graphs, "pipnn": pipnn_graphs}


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def press(attempts: Attempts, judge: Judge, patience: float) -> str:
    for attempt in attempts:
        seconds, graph = timed(attempt)
        recall = judge.recall(graph[judge.rows])
        if recall >= RECALL or seconds > patience:
            break
    return f"{'over ' * int(recall < RECALL)}{seconds:.3g} s ({recall:.3f})"


def own_graph(X: NDArray[np.float32]) -> NDArray[np.integer]:
    """The neighbours come with the tree of clusters, whose time counts too."""
    index, point_of_row = Index.build(X)
    neighbors = index.cluster_tree(NEIGHBORS, approximate=True)[2]
    return np.argsort(point_of_row)[neighbors[point_of_row]]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("inputs", nargs="+", help="without equal rows")
    parser.add_argument("--data", type=Path, help="a folder of .npz files with X and y")
    parser.add_argument("--peers", nargs="*", default=list(PEERS))
    parser.add_argument("--patience", type=float, default=100, help="seconds")
    args = parser.parse_args()
    columns = ["Input", "level-set", "cluster-tree", "graph and tree", *args.peers]
    print(f"| {' | '.join(columns)} |", "|---" * len(columns) + "|", sep="\n")
    for name in args.inputs:
        work = Work.named(f"{name}:float32", 0, args.data)
        X, judge = work.X, Judge(work.X)
        level, tree = (
            timed(partial(kind().fit, X, work.y))[0]
            for kind in (lv.LevelSetClassifier, lv.ClusterTreeClassifier)
        )
        cells = [name, f"{level:.3g} s", f"{tree:.3g} s"]
        cells += [press(iter([partial(own_graph, X)]), judge, args.patience)]
        cells += [press(PEERS[peer](X, judge), judge, args.patience) for peer in args.peers]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
