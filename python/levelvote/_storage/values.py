"""What users may pass as a parameter or a class name, as data and back."""

import inspect
import warnings
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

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


def describe_value(value: Any, place: str) -> Any:
    """The value as plain data. `place` names it in an error."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping) or (hasattr(value, "items") and _has_own_keys(value)):
        return {"kind": "dict", "items": [describe_value(pair, place) for pair in value.items()]}
    if hasattr(value, "__array__") and (value := np.asarray(value)).dtype != object:
        return value
    if type(value) in (tuple, list, np.ndarray):
        kind = "objects" if type(value) is np.ndarray else type(value).__name__
        return {"kind": kind, "items": [describe_value(item, place) for item in value]}
    name = type(value).__name__
    if name not in _SAFE_ESTIMATORS or type(value) is not _estimator_class(name):
        raise ValueError(
            f"{place} is a {name}, which cannot be stored without running code on loading. "
            f"Use pickle, or plain values and one of {', '.join(_SAFE_ESTIMATORS)}."
        )
    # The defaults differ between versions of scikit-learn, and some vanish.
    defaults = inspect.signature(type(value)).parameters
    parameters = {
        key: describe_value(own, f"{place}.{key}")
        for key, own in value.get_params(deep=False).items()
        if repr(own) != repr(defaults[key].default)
    }
    return {"kind": "scikit-learn", "name": name, "parameters": parameters}


def build_value(node: Any) -> Any:
    """The inverse of `describe_value`. It builds only the types named here."""
    if not isinstance(node, dict):
        return node
    if node["kind"] == "scikit-learn":
        kind = _estimator_class(node["name"])
        known = inspect.signature(kind).parameters
        if gone := [key for key in node["parameters"] if key not in known]:
            message = f"This scikit-learn's {node['name']} has no {', '.join(gone)}: left out."
            warnings.warn(message, stacklevel=2)
        return kind(**{k: build_value(v) for k, v in node["parameters"].items() if k in known})
    items = list(map(build_value, node["items"]))
    if node["kind"] == "objects":
        return np.array(items, dtype=object)
    return {"tuple": tuple, "list": list, "dict": dict}[node["kind"]](items)


def _has_own_keys(series: Any) -> bool:
    """Whether a pandas Series is looked up by name, as the classes' shares are."""
    return [key for key, _ in series.items()] != list(range(len(series)))


def _estimator_class(name: str) -> Any:
    return getattr(import_module(f"sklearn.{_SAFE_ESTIMATORS[name]}"), name)
