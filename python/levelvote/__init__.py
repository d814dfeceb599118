"""Label millions of points from a handful of labels, by a vote in density level sets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from levelvote._estimators.cluster_tree import ClusterTree
    from levelvote._estimators.level_set import LevelSetClassifier
    from levelvote._estimators.saving import load, save
    from levelvote._estimators.tree import ClusterTreeClassifier
    from levelvote._neighbors import (
        connected_components,
        dbscan,
        kneighbors,
        log_density,
        radius_graph,
    )
    from levelvote._page import label
    from levelvote._review.audit import Audit, AuditReport
    from levelvote._vote.vote import majority_vote

__all__ = [
    "Audit",
    "AuditReport",
    "ClusterTree",
    "ClusterTreeClassifier",
    "LevelSetClassifier",
    "connected_components",
    "dbscan",
    "kneighbors",
    "label",
    "load",
    "log_density",
    "majority_vote",
    "radius_graph",
    "save",
]

_SUBMODULES = ("datasets", "distributed", "metrics", "model_selection", "plot", "text", "theory")
_HOMES = {
    "Audit": "_review.audit",
    "AuditReport": "_review.audit",
    "ClusterTree": "_estimators.cluster_tree",
    "ClusterTreeClassifier": "_estimators.tree",
    "LevelSetClassifier": "_estimators.level_set",
    "label": "_page",
    "load": "_estimators.saving",
    "majority_vote": "_vote.vote",
    "save": "_estimators.saving",
}


def __getattr__(name: str) -> Any:
    # Some submodules need extras, and `levelvote --help` should not wait for scikit-learn.
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES.get(name, '_neighbors')}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
