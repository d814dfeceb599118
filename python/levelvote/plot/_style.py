"""What the pictures share: axes, the colour of each class, and the legend."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from levelvote._data.labels import Classes
from levelvote._typing import Floats, Ids

_GREY = (0.72, 0.72, 0.72, 1.0)
_LEGEND_CLASSES = 18
_NAME_LENGTH = 24


def axes(ax: Axes | None) -> Axes:
    """The user's axes, or new ones."""
    if ax is None:
        ax = plt.figure(layout="constrained").add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def palette(n_classes: int) -> Floats:
    """A colour for each class, and then grey, which code -1 picks."""
    tones = np.delete(np.arange(20).reshape(10, 2), 7, axis=0).T.ravel()  # without its greys
    if n_classes <= len(tones):
        colours = colormaps["tab20"](tones[:n_classes])
    else:  # golden steps keep neighbouring codes far apart in hue
        colours = colormaps["turbo"](np.arange(n_classes) * 0.618034 % 1)
    return np.vstack([colours, _GREY])


def plain_text(name: object) -> str:
    """A user's name for something, cut to a readable length and safe from the maths parser."""
    text = str(name)
    short = text if len(text) <= _NAME_LENGTH else text[: _NAME_LENGTH - 1] + "…"
    return short.replace("$", r"\$")


def class_legend(ax: Axes, classes: Classes, codes: Ids, grey: str, *extras: Line2D) -> None:
    """Name the commonest of the `codes` beside the axes; `grey` says what -1 stands for."""
    colours = palette(len(classes.names))
    counts = np.bincount(codes[codes >= 0], minlength=len(classes.names))
    commonest = np.sort(np.argsort(-counts, kind="stable")[:_LEGEND_CLASSES])
    names = {code: plain_text(classes.names[code]) for code in commonest if counts[code]}
    hidden = np.count_nonzero(counts) - len(names)
    if (codes < 0).any():
        names[-1] = grey
    handles = [Line2D([], [], marker="s", linestyle="", color=colours[code]) for code in names]
    if handles or extras:
        ax.legend(
            [*handles, *extras],
            [*names.values(), *(str(extra.get_label()) for extra in extras)],
            title=f"{hidden} classes not listed" if hidden else None,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize="small",
        )
