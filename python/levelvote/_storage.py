"""Models as files that hold no code: a zip of named arrays, and a JSON manifest that joins them."""

import json
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from levelvote._core import Hierarchy, Index
from levelvote._state import State
from levelvote._typing import Ids
from levelvote._voting.base import VotingClassifierBase

FORMAT = 1

# Stored as their parameters. None of these takes a path, and each gives the same fit again.
_SAFE_ESTIMATORS = {
    "BayesianGaussianMixture": "mixture",
    "DecisionTreeClassifier": "tree",
    "ExtraTreesClassifier": "ensemble",
    "GaussianMixture": "mixture",
    "GaussianNB": "naive_bayes",
    "KNeighborsClassifier": "neighbors",
    "KernelDensity": "neighbors",
    "LinearDiscriminantAnalysis": "discriminant_analysis",
    "LinearSVC": "svm",
    "LogisticRegression": "linear_model",
    "NearestCentroid": "neighbors",
    "RandomForestClassifier": "ensemble",
    "SVC": "svm",
}


def save(model: VotingClassifierBase, path: str | os.PathLike[str]) -> None:
    """Write a fitted classifier to a file that runs no code when loaded.

    The file appears whole or not at all. It holds the distinct fitted rows and their labels.

    Parameters
    ----------
    model : ClusterTreeClassifier or LevelSetClassifier
        An estimator in `outside` or `density` must be one of scikit-learn's plain ones, such as
        nearest neighbours, a forest, an SVM or a Gaussian mixture. Any other is refused by name.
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
    if type(model) not in _own_subclasses(VotingClassifierBase).values():
        raise ValueError(f"Only levelvote's classifiers can be saved; got {type(model).__name__}.")
    model._check_fitted()
    writer = _Writer()
    state = {name: value for name, value in vars(model).items() if _is_state(name)}
    manifest = {
        "format": FORMAT,
        "estimator": type(model).__name__,
        "parameters": writer.members(model.get_params(deep=False), ""),
        "state": writer.members(state, ""),
    }
    with replacing(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(manifest, indent=1))
        for name, array in writer.arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a classifier that `save` wrote. It predicts, explains and relabels as before.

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
    with open(path, "rb") as file:
        with _blaming(path):
            archive, size = zipfile.ZipFile(file), os.fstat(file.fileno()).st_size
            if sum(entry.file_size for entry in archive.infolist()) > size:
                raise ValueError("its entries are compressed")
            manifest = json.loads(archive.read("manifest.json"))
            newer = manifest["format"] > FORMAT
        if newer:
            raise ValueError(
                f"{path} is of format {manifest['format']}, and this version of levelvote reads up "
                f"to format {FORMAT}. Upgrade levelvote to load it."
            )
        with _blaming(path):
            if entry := archive.testzip():
                raise ValueError(f"{entry} fails its checksum")
            reader = _Reader(archive, size)
            kind = _own_subclasses(VotingClassifierBase)[manifest["estimator"]]
            model = kind(**reader.members(manifest["parameters"], ""))
            vars(model).update(reader.members(manifest["state"], ""))
            model._restore()
    return model


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path`, which takes its place only once the block has succeeded."""
    suffix, path = path.suffix, path.resolve()  # a link keeps pointing at the file
    draft = path.with_name(f".{uuid.uuid4().hex}{suffix}")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # bad bytes can fail in any way, and all ways mean the same
        raise ValueError(
            f"{path} is not a levelvote model, or is damaged or cut short "
            f"({type(error).__name__}: {error}). Save the model again."
        ) from error


def _is_state(name: str) -> bool:
    return name.startswith("_") or name in ("n_features_in_", "feature_names_in_")


def _own_subclasses(base: type) -> dict[str, Any]:
    found: dict[str, Any] = {}
    kind: type
    for kind in base.__subclasses__():
        if kind.__module__.startswith("levelvote."):
            found |= {kind.__name__: kind} | _own_subclasses(kind)
    return found


def _safe_estimator(name: str) -> Any:
    return getattr(import_module(f"sklearn.{_SAFE_ESTIMATORS[name]}"), name)


class _Writer:
    """Turns values into JSON. A value is named by its path, and stored once if it is shared."""

    def __init__(self) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self._seen: dict[int, tuple[str, object]] = {}  # holding the value keeps its id its own

    def members(self, values: Mapping[str, object], prefix: str) -> dict[str, Any]:
        return {name: self.write(value, prefix + name) for name, value in values.items()}

    def write(self, value: Any, path: str) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if id(value) in self._seen:
            return {"type": "same", "as": self._seen[id(value)][0]}
        self._seen[id(value)] = path, value
        kind = type(value).__name__
        if hasattr(value, "__array__") and np.asarray(value).dtype != object:
            self.arrays[path] = np.asarray(value)
            return {"type": "array"}
        if type(value) in (tuple, list, dict, np.ndarray):
            items = value.items() if isinstance(value, dict) else value
            return {"type": kind, "of": [self.write(v, f"{path}.{i}") for i, v in enumerate(items)]}
        return {"type": kind, "of": self.members(self._fields(value, path), f"{path}.")}

    @staticmethod
    def _fields(value: Any, path: str) -> Mapping[str, object]:
        kind = type(value)
        if isinstance(value, State):
            return State.__getstate__(value)
        if isinstance(value, Index):
            return {"points": value.points, "weights": value.weights}
        if isinstance(value, Hierarchy):
            weights = value.sizes[: len(value.heights) + 1]
            return {"children": value.children, "heights": value.heights, "weights": weights}
        if kind.__name__ in _SAFE_ESTIMATORS and kind is _safe_estimator(kind.__name__):
            return dict(value.get_params(deep=False))
        raise ValueError(
            f"{path} is a {kind.__name__}, which cannot be stored without running code on loading. "
            f"Use pickle, or plain values and one of {', '.join(_SAFE_ESTIMATORS)}."
        )


class _Reader:
    """The inverse of `_Writer`. It builds only the types listed here, whatever the file says."""

    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        self._archive, self._size = archive, size
        self._seen: dict[str, object] = {}
        self._records = _own_subclasses(State) | {"Index": Index, "Hierarchy": Hierarchy}

    def members(self, nodes: Mapping[str, Any], prefix: str) -> dict[str, Any]:
        return {name: self.read(node, prefix + name) for name, node in nodes.items()}

    def read(self, node: Any, path: str) -> Any:
        if not isinstance(node, dict):
            return node
        self._seen[path] = self._build(node["type"], node, path)
        return self._seen[path]

    def _build(self, kind: str, node: dict[str, Any], path: str) -> Any:
        if kind == "same":
            return self._seen[node["as"]]
        if kind == "array":
            with self._archive.open(f"{path}.npy") as entry:
                return np.lib.format.read_array(entry, allow_pickle=False)
        if isinstance(node["of"], list):
            items = [self.read(item, f"{path}.{i}") for i, item in enumerate(node["of"])]
            if kind == "ndarray":
                return np.array(items, dtype=object)
            return {"tuple": tuple, "list": list, "dict": dict}[kind](items)
        build = self._records.get(kind) or _safe_estimator(kind)
        built = build(**self.members(node["of"], f"{path}."))
        if isinstance(built, State):
            self._check_counts(built, path)
        return built

    def _check_counts(self, record: State, path: str) -> None:
        """Tables are sized by these, so one wrong number could ask for all the memory."""
        for field in fields(record):
            is_count = field.type is Ids or field.name == "n_classes"
            if is_count and np.max(getattr(record, field.name), initial=0) > self._size:
                raise ValueError(f"{path}.{field.name} is out of range")
