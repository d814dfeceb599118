"""Turns a file of format 1 into the tree of format 2.

Format 1 held the estimator's private attributes, with an item for each point in the index's order.
"""

from typing import Any

import numpy as np

from levelvote._core import Laplacian
from levelvote._geometry.density import Error
from levelvote._geometry.graph import Graph
from levelvote._geometry.schedule import AdaptiveSchedule, PaperSchedule
from levelvote._spreading.support import fade, path_lengths
from levelvote._storage.archive import Archive
from levelvote._storage.values import build_value

_Node = dict[str, Any]

_EXPERTS = ("fine graph", "broad graph", "forest", "kernel")
_DENSITIES = {
    "KernelDensity": "kernel density",
    "HistogramDensity": "histogram density",
    "NeighborDensity": "neighbor density",
    "ModelDensity": "estimator density",
}
# Format 1 stored every default of a scikit-learn estimator. These have changed or gone since 1.6.
_FORMER_DEFAULTS = {
    "LogisticRegression": {"penalty": "l2", "l1_ratio": None},
    "SVC": {"probability": False},
}


def migrate(archive: Archive) -> _Node:
    """The same rows, labels, parameters and answers."""
    reader, manifest = _Reader(archive), archive.manifest
    parameters, state = (reader.members(manifest[key], "") for key in ("parameters", "state"))
    parameters = {key: _as_value(value) for key, value in parameters.items()}
    points = _Points(state["_sample"])
    names, clusters = state.get("feature_names_in_"), state["_clusters"]
    names = None if names is None else {"kind": "tuple", "items": list(build_value(names))}
    is_tree, outside = "_branches" in state, state["_outside"]
    classes = build_value(state["_classes"]["names"]).tolist()
    background, rows = parameters["background"], points.by_row_with_absent()
    source = state.get("_reading", {"kind": "dict", "items": []})
    return {
        "estimator": manifest["estimator"],
        "parameters": parameters,
        "data": {
            "table": {"kind": "table", "numbers": rows, "categories": [], "columns": None},
            "encoding": None,
            "batches": None,
            "transformed": True,
            "weights": state["_sample"]["row_weights"],
            "space": {"single": False} | state["_space"] | {"kind": "space"},
            "n_features": state["n_features_in_"],
            "origin": {
                "kind": "origin",
                "mixed": is_tree,
                "names": names,
                "keys": None,
                "source": source,
            },
        },
        "labels": {
            "classes": state["_classes"] | {"kind": "classes"},
            "rows": state["_labeled_rows"],
            "codes": state["_given_codes"],
        },
        "answers": {
            "clusters": clusters
            | {
                "kind": "clusters",
                "of_point": points.by_row(clusters["of_point"]),
                "gapless": None,
                "scatter": None,
                "peaks": points.first_rows[clusters["peaks"]],
            },
            "membership": _branches(state, points)
            if is_tree
            else _level(state, points, parameters),
            "outside": outside and _outside(outside, points),
            "policy": {
                "kind": "policy",
                "reject_outside": parameters["outside"] == "reject",
                "min_confidence": parameters["min_confidence"],
                "background": classes.index(background) if background in classes else -1,
                "described": False,
                "calibrated": is_tree and isinstance(parameters["outside"], str),
            },
            "density": None,
            "point_codes": points.by_row(state["_point_codes"]),
        },
    }


class _Reader:
    """Gives each record as a dictionary of its fields and its `kind`."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._seen = archive, dict[str, Any]()

    def members(self, nodes: _Node, prefix: str) -> _Node:
        return {name: self._read(node, prefix + name) for name, node in nodes.items()}

    def _read(self, node: Any, path: str) -> Any:
        if not isinstance(node, dict):
            return node
        kind = node["type"]
        if kind == "same":
            value = self._seen[node["as"]]
        elif kind == "array":
            value = self._archive.array(f"{path}.npy")
        elif isinstance(node["of"], list):
            items = [self._read(item, f"{path}.{i}") for i, item in enumerate(node["of"])]
            value = {"kind": "objects" if kind == "ndarray" else kind, "items": items}
        else:
            value = self.members(node["of"], f"{path}.") | {"kind": kind}
        self._seen[path] = value
        return value


class _Points:
    """The fitted points in the file's order, and the rows that they stand for."""

    def __init__(self, sample: _Node) -> None:
        self._sample, self._of_row = sample, sample["point_of_row"]
        found, rows = np.unique(self._of_row, return_index=True)
        self.first_rows = rows[found >= 0]

    def by_row(self, of_points: Any) -> Any:
        return of_points[self._of_row]

    def by_row_with_absent(self) -> Any:
        rows = self.by_row(self._sample["index"]["points"])
        rows[self._of_row < 0] = self._sample["absent"]
        return rows

    def subset(self, index: _Node) -> _Node:
        fitted, own = self._sample["index"]["points"], index["points"]
        rows = self.first_rows
        if len(own) < len(fitted):
            keys, wanted = (it.view(f"V{it[0].nbytes}")[:, 0] for it in (fitted, own))
            order = np.argsort(keys)
            rows = rows[order[np.searchsorted(keys, wanted, sorter=order)]]
        return {"rows": rows, "weights": index["weights"]}


def _as_value(node: Any) -> Any:
    if not isinstance(node, dict) or "items" in node:
        return node
    former: Any = _FORMER_DEFAULTS.get(node["kind"], {})
    parameters = {
        key: _as_value(value)
        for key, value in node.items()
        if key != "kind" and repr(value) not in ("'deprecated'", repr(former.get(key, ...)))
    }
    return {"kind": "scikit-learn", "name": node["kind"], "parameters": parameters}


def _branches(state: _Node, points: _Points) -> _Node:
    of_point, radius = state["_branches"]["of_point"], state["_branches"]["reach"]
    return {"kind": "branches", "branch_of_point": points.by_row(of_point), "radius": radius}


def _level(state: _Node, points: _Points, parameters: _Node) -> _Node:
    density, levels = state["_density"], state["_levels"]["items"]
    level = levels[state["_chosen"]]
    thresholds = np.array([one["log_threshold"] for one in levels])
    return {
        "kind": "level",
        "bandwidth": state["_bandwidth"],
        "chosen_by_labels": all(
            parameters[k] is None for k in ("log_level", "mass", "min_samples")
        ),
        "sampled": state["_sampled"],
        "density": density
        | {
            "kind": _DENSITIES[density["kind"]],
            "index": points.subset(density["index"]),
            "estimator": _as_value(density.get("estimator")),
        },
        "level": level
        | {
            "kind": "level set",
            "index": points.subset(level["index"]),
            "rules": level["rules"] | {"kind": "level rules"},
        },
        "path": state["_path"]
        | {
            "kind": "level path",
            "clusters": np.array([one["cluster"].max() + 1 for one in levels], dtype=np.int64),
            "log_level": np.array([_log_level(state, density, it) for it in thresholds]),
        },
    }


def _log_level(state: _Node, density: _Node, log_threshold: float) -> float:
    """Format 1 kept each level's threshold, and the schedule that says how much was offset."""
    schedule = {key: value for key, value in state["_sets"]["schedule"].items() if key != "kind"}
    if "log_quantum" in density:
        error = Error(density["log_quantum"] / 2, 0.5)
    else:
        error = Error(-np.log(density.get("count") or density["n_neighbors"]) / 2, 1)
    kind = PaperSchedule if "side" in schedule else AdaptiveSchedule
    return kind(**schedule).log_level(error, log_threshold)


def _support(graph: Graph, labeled: Any) -> Any:
    """Format 1 also counted the chance that a random walk leaks away before it meets a label."""
    leaks: Any = 1e-4 * np.bincount(graph.ends.ravel(), np.repeat(graph.weights, 2))
    sinks = leaks.copy()
    sinks[labeled] *= 1e4
    misses = Laplacian(graph.ends, graph.weights, sinks).solve(leaks)
    return fade(np.sqrt(path_lengths(graph, labeled) * misses / (np.median(misses) + 0.01)) / 2.5)


def _outside(rule: _Node, points: _Points) -> _Node:
    nearest = {"kind": "nearest labels"}
    if rule["kind"] == "NearestLabels":
        return nearest
    if rule["kind"] == "Supervised":
        return {"kind": "classifier", "estimator": _as_value(rule["estimator"]), "nearest": nearest}
    terrain, labels, voters = rule["terrain"], rule["labels"], ~rule["taught"]
    landmarks, proba = terrain["landmarks"], rule["belief"]
    plain, even, nodes = landmarks["plain_view"], landmarks["even_view"], landmarks["anchors"]
    nodes, width = nodes[labels["places"], 0], len(even["whitening"])
    if voters.any():
        proba = rule["firmness"] * proba
        np.add.at(proba, (nodes[voters], labels["codes"][voters]), labels["weights"][voters])
        proba /= proba.sum(axis=1, keepdims=True)
    graph = Graph(*(terrain["broad"][key] for key in ("neighbors", "radius", "ends", "weights")))
    if not 0 <= graph.ends.min() <= graph.ends.max() < len(proba):
        raise ValueError("a number is out of range")
    weights = [
        {"kind": "tuple", "items": pair}
        for pair in zip(_EXPERTS, rule["say"].tolist(), strict=False)
    ]
    return {
        "kind": "spreading",
        "rule": {"kind": "interpolation", "at_landmarks": proba, "refinement": None},
        "support": _support(graph, nodes),
        "outlier_radius": terrain["reach"],
        "weights": {"kind": "dict", "items": weights},
        "landmarks": {
            "kind": "landmarks",
            "points": points.first_rows[landmarks["points"]],
            "residual": plain["unseen"],
            "centring": {
                "kind": "view",
                "centre": plain["centre"],
                "scale": np.full(len(plain["centre"]), plain["unit"]),
                "compress": False,
                "axes": plain["axes"],
            },
            "whitening": {
                "kind": "view",
                "centre": np.zeros(width),
                "scale": np.ones(width) if even["widths"] is None else even["widths"],
                "compress": even["widths"] is not None,
                "axes": even["whitening"],
            },
        },
    }
