"""Pictures of a fitted model. They need matplotlib: ``pip install ".[plot]"``.

Each function draws into `ax`, or into a new figure, and returns the axes.
"""

from levelvote.plot._curves import level_path, risk_coverage
from levelvote.plot._points import points
from levelvote.plot._tree import cluster_tree, reachability

__all__ = ["cluster_tree", "level_path", "points", "reachability", "risk_coverage"]
