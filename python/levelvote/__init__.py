"""Label millions of points from a handful of labels, by a vote in density level sets."""

from importlib import import_module
from types import ModuleType

from levelvote._cluster_tree import ClusterTree
from levelvote._cluster_tree_classifier import ClusterTreeClassifier
from levelvote._level_set_classifier import LevelSetClassifier
from levelvote._neighbors import (
    connected_components,
    dbscan,
    kneighbors,
    log_density,
    radius_graph,
)
from levelvote._storage import load, save
from levelvote._vote import majority_vote

__all__ = [
    "ClusterTree",
    "ClusterTreeClassifier",
    "LevelSetClassifier",
    "connected_components",
    "dbscan",
    "kneighbors",
    "load",
    "log_density",
    "majority_vote",
    "radius_graph",
    "save",
]

_SUBMODULES = ("datasets", "distributed", "metrics", "model_selection", "plot", "theory")


def __getattr__(name: str) -> ModuleType:
    # Some submodules need extras, and most programs need none of them.
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
