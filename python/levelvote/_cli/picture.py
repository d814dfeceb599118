"""The picture that `--plot` writes."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from levelvote._cli import needs_extra
from levelvote._cli.files import check_suffix


def check_picture(path: Path | None) -> None:
    """Refuse, before any work is done, a picture that cannot be drawn."""
    check_suffix(path, (".png", ".pdf", ".svg"))
    if path is not None and find_spec("matplotlib") is None:
        raise ValueError(needs_extra("--plot", ["matplotlib"], "plot"))


def draw(model: Any, path: Path) -> None:
    """The rows by class, beside the tree of clusters with its votes."""
    from matplotlib.figure import Figure

    from levelvote import plot

    figure = Figure(figsize=(14, 5.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    plot.points(model, ax=left)
    plot.cluster_tree(model, ax=right)
    figure.savefig(path, dpi=130)
