"""Saving and loading the classifiers."""

import os
from typing import Any

from levelvote._estimators.level_set import LevelSetClassifier
from levelvote._estimators.texts import with_text_model
from levelvote._estimators.tree import ClusterTreeClassifier
from levelvote._storage.model_file import ModelFile, blaming

_CLASSIFIERS = {kind.__name__: kind for kind in (ClusterTreeClassifier, LevelSetClassifier)}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted classifier to a file that runs no code when loaded.

    The file appears whole or not at all. It holds the fitted rows and their labels.

    Parameters
    ----------
    model : ClusterTreeClassifier or LevelSetClassifier
        An estimator in `outside` or `density` must be one of scikit-learn's plain ones, such as
        nearest neighbours, a forest, an SVM or a Gaussian mixture. Any other is refused by name.
        A pipeline of a `TextEmbedder` and a classifier is saved with its text model's name, and
        loads as a classifier that takes texts.
    path : str or path
        Where to write. An existing file is replaced.

    Examples
    --------
    >>> import tempfile
    >>> import levelvote as lv
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> model = lv.LevelSetClassifier().fit(X, ["a", None, None, "b", None, None])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     lv.save(model, f"{folder}/model.lv")
    ...     lv.load(f"{folder}/model.lv").predict([[0.5], [11.5]])
    array(['a', 'b'], dtype=object)
    """
    steps = [step for _, step in getattr(model, "steps", ())]
    if embeds := len(steps) == 2 and type(steps[0]).__name__ == "TextEmbedder":
        model = steps[1]
    if type(model) not in _CLASSIFIERS.values():
        raise ValueError(f"Only levelvote's classifiers can be saved; got {type(model).__name__}.")
    fitted = with_text_model(model.model_, steps[0]) if embeds else model.model_
    ModelFile(type(model).__name__, model.get_params(deep=False), fitted).write(path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a classifier that `save` wrote. It predicts, explains and relabels as before.

    The file leaves out the neighbour graphs, so the first call that needs them, such as `relabel`,
    takes as long as a fit.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    ClusterTreeClassifier or LevelSetClassifier

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or is of a newer format.
    """
    name, parameters, model = ModelFile.read(path)
    with blaming(path):
        estimator = _CLASSIFIERS[name](**parameters)
    estimator.model_ = model
    return estimator
