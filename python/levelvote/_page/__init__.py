"""Labelling in a browser or a notebook.

A `session` joins the `table`, the label file (`row_file`), the `voter` and the `audit`. The front
end in `static` calls it through the `server` or the `widget`.
"""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from levelvote._page.widget import LabelWidget

_PACKAGES = ("anywidget", "filelock", "PIL", "pyarrow", "starlette", "uvicorn")


def missing_packages() -> list[str]:
    """Those of the extra "page" that are not installed."""
    return [name for name in _PACKAGES if find_spec(name) is None]


def label(model: Any, table: Any, path: str | os.PathLike[str] = "labels.csv") -> "LabelWidget":
    """Label rows by key in a notebook, and watch the others follow. Needs the extra "page".

    Parameters
    ----------
    model : ClusterTreeClassifier or LevelSetClassifier
        Fitted, with labels or without. It is left as it is.
    table : data frame, array or list
        What to show of each fitted row, in their order: values, texts or names of image files.
    path : str or path, default="labels.csv"
        Each label is written here at once, and a later call resumes from it.

    Returns
    -------
    widget
        Shows the page as a cell's last value. Its `model` has all the labels so far, its `labels`
        holds one or None for each row, and its `report` is the audit's, or None.

    Examples
    --------
    >>> import levelvote as lv
    >>> X, _, _ = lv.datasets.moons().sample(500, n_labels=2, random_state=0)
    >>> page = lv.label(lv.ClusterTreeClassifier().fit(X), X, "moon-labels.csv")
    >>> len(page.model.classes_)
    0
    """
    if missing := missing_packages():
        raise ImportError(
            f"levelvote.label needs {', '.join(missing)}. "
            'In the folder of levelvote\'s source, run: pip install ".[page]"'
        )
    from levelvote._page.notebook import open_widget

    return open_widget(model, table, Path(path))
