"""Label millions of points from a handful of labels, by a vote in density level sets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from levelvote._level_set.classifier import LevelSetClassifier
    from levelvote._neighbors import (
        connected_components,
        dbscan,
        kneighbors,
        log_density,
        radius_graph,
    )
    from levelvote._storage import load, save
    from levelvote._tree.classifier import ClusterTreeClassifier
    from levelvote._tree.cluster_tree import ClusterTree
    from levelvote._voting.vote import majority_vote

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

_SUBMODULES = ("datasets", "distributed", "metrics", "model_selection", "plot", "text", "theory")
_HOMES = (
    "_level_set.classifier",
    "_neighbors",
    "_storage",
    "_tree.classifier",
    "_tree.cluster_tree",
    "_voting.vote",
)


def __getattr__(name: str) -> Any:
    # Some submodules need extras, and `levelvote --help` should not wait for scikit-learn.
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    for home in _HOMES:  # all at once, as `load` builds only the classes that are imported
        members = vars(import_module(f"{__name__}.{home}"))
        globals().update({public: members[public] for public in __all__ if public in members})
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
