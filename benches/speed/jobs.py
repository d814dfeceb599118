"""Each job: levelvote's call, the peers' calls, and the speed-up to reach over the fastest.

A side takes the work, does what is not to be timed, and returns the call to time. Imports are
late, so that a process's peak memory counts only the library that it runs.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module as use
from typing import Any, NamedTuple

import numpy as np

from benches.speed.work import MIN_SAMPLES, NEIGHBORS, Work

Side = Callable[[Work], Callable[[], object]]
GAUSSIAN_RTOL = 1e-3


class Job(NamedTuple):
    goal: float
    ours: Side
    peers: dict[str, Side]
    by_default: bool = True


def whole(call: Callable[[Work], object]) -> Side:
    return lambda work: partial(call, work)


def job(goal: float, ours: Callable[[Work], object], **peers: Callable[[Work], object]) -> Job:
    return Job(goal, whole(ours), {name: whole(call) for name, call in peers.items()})


def lv() -> Any:
    return use("levelvote")


def sk(module: str) -> Any:
    return use(f"sklearn.{module}")


def kd_tree(w: Work) -> Any:
    return use("scipy.spatial").cKDTree(w.X)


def scipy_graph(w: Work) -> object:
    a, b = kd_tree(w).query_pairs(w.narrow, output_type="ndarray").T.astype(np.int32)
    lengths = np.sqrt(sum((column[a] - column[b]) ** 2 for column in w.X.T.copy()))
    half = use("scipy.sparse").csr_array((lengths, (a, b)), (len(w.X),) * 2)
    return half + half.T


def scipy_components(w: Work) -> object:
    pairs = kd_tree(w).query_pairs(w.narrow, output_type="ndarray")
    graph = use("scipy.sparse").coo_array((np.ones(len(pairs), bool), pairs.T), (len(w.X),) * 2)
    return use("scipy.sparse.csgraph").connected_components(graph, directed=False)


def mlpack_kde(w: Work, **options: object) -> object:
    return use("mlpack").kde(reference=w.X.copy(), query=w.X.copy(), **options)


def label_spreading(w: Work) -> object:
    """The quickest semi-supervised peer, stopped at its default 30 steps."""
    return sk("semi_supervised").LabelSpreading("knn", n_jobs=-1).fit(w.X, w.y)


def prediction(goal: float, estimator: str, n_rows: int, calls: int) -> Job:
    def side(fit: Callable[[Work], Any]) -> Side:
        def prepare(w: Work) -> Callable[[], object]:
            model, batches = fit(w), np.split(w.new_rows(n_rows * calls), calls)
            model.predict(batches[0][:1])
            return lambda: [model.predict(batch) for batch in batches]

        return prepare

    def nearest_ten(w: Work) -> Any:
        n_jobs = -1 if n_rows > 1 else None  # a thread pool would only slow it on one row
        return sk("neighbors").KNeighborsClassifier(NEIGHBORS, n_jobs=n_jobs).fit(w.X, w.truth)

    ours = side(lambda w: getattr(lv(), estimator)().fit(w.X, w.y))
    return Job(goal, ours, {"sklearn": side(nearest_ten)}, by_default=False)


JOBS = {
    "density": job(
        8,
        lambda w: lv().log_density(w.X, bandwidth=w.wide, kernel="epanechnikov"),
        mlpack=lambda w: mlpack_kde(w, bandwidth=w.wide, kernel="epanechnikov", rel_error=0.0),
        scipy=lambda w: kd_tree(w).query_ball_point(w.X, w.wide, workers=-1, return_length=True),
    ),
    "gaussian": job(
        2,
        lambda w: lv().log_density(
            w.X, bandwidth=w.wide / 4, kernel="gaussian", rtol=GAUSSIAN_RTOL
        ),
        mlpack=lambda w: mlpack_kde(w, bandwidth=w.wide / 4, rel_error=GAUSSIAN_RTOL),
    )._replace(by_default=False),
    "knn": job(
        3,
        lambda w: lv().kneighbors(w.X, NEIGHBORS),
        quitefastmst=lambda w: use("quitefastmst").knn_euclid(w.X, NEIGHBORS),
        pykdtree=lambda w: use("pykdtree.kdtree").KDTree(w.X).query(w.X, NEIGHBORS + 1),
        sklearn=lambda w: (
            sk("neighbors").NearestNeighbors(n_jobs=-1).fit(w.X).kneighbors(None, NEIGHBORS)
        ),
    ),
    "radius-graph": job(
        3,
        lambda w: lv().radius_graph(w.X, w.narrow),
        scipy=scipy_graph,
        sklearn=lambda w: sk("neighbors").radius_neighbors_graph(
            w.X, w.narrow, mode="distance", n_jobs=-1
        ),
    ),
    "components": job(
        5,
        lambda w: lv().connected_components(w.X, w.narrow),
        dbscan=lambda w: use("dbscan").DBSCAN(w.X, w.narrow, 1),
        scipy=scipy_components,
        sklearn=lambda w: sk("cluster").dbscan(w.X, w.narrow, min_samples=1, n_jobs=-1),
    ),
    "dbscan": job(
        3,
        lambda w: lv().dbscan(w.X, eps=w.wide, min_samples=MIN_SAMPLES),
        dbscan=lambda w: use("dbscan").DBSCAN(w.X, w.wide, MIN_SAMPLES),
        sklearn=lambda w: sk("cluster").dbscan(w.X, w.wide, min_samples=MIN_SAMPLES, n_jobs=-1),
    ),
    "tree": job(
        3,
        lambda w: lv().ClusterTree(NEIGHBORS).fit(w.X),
        quitefastmst=lambda w: use("quitefastmst").mst_euclid(w.X, M=NEIGHBORS),
        hdbscan_rs=lambda w: use("hdbscan_rs").HDBSCAN(min_cluster_size=NEIGHBORS).fit_predict(w.X),
    ),
    "level-set": job(5, lambda w: lv().LevelSetClassifier().fit(w.X, w.y), sklearn=label_spreading),
    "cluster-tree": job(
        4, lambda w: lv().ClusterTreeClassifier().fit(w.X, w.y), sklearn=label_spreading
    ),
    "predict": prediction(2, "ClusterTreeClassifier", 50_000, 1),
    "predict-one": prediction(3, "ClusterTreeClassifier", 1, 500),
    "level-predict": prediction(2, "LevelSetClassifier", 50_000, 1),
    "level-predict-one": prediction(3, "LevelSetClassifier", 1, 500),
}
