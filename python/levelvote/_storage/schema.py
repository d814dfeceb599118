"""Format 2: what a saved model holds. docs/file-format.md describes it for readers.

The names in `SECTIONS` are the file's. To rename a field in the code, give its section a `build`
that takes the old name. To change what is stored, raise the format and add a migration.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from levelvote._data.batches.alignment import Alignment
from levelvote._data.batches.batches import Batches, Grouping
from levelvote._data.counts import Labels
from levelvote._data.dataset import Dataset, Origin
from levelvote._data.encoding import Encoding
from levelvote._data.labels import Classes
from levelvote._data.projection import SparseProjection
from levelvote._data.sample import Sample
from levelvote._data.space import Space
from levelvote._data.table import Categories, Column, Table
from levelvote._fitting.method import Method
from levelvote._geometry.core_distances import CoreDistances
from levelvote._geometry.density import (
    HistogramDensity,
    KernelDensity,
    ModelDensity,
    NeighborDensity,
)
from levelvote._geometry.landmarks import Landmarks
from levelvote._geometry.level_sets import LevelSet
from levelvote._geometry.schedule import Rules
from levelvote._geometry.views import View
from levelvote._model import FittedModel, Policy
from levelvote._runtime.record import Lazy
from levelvote._spreading.experts.base import Shifted
from levelvote._spreading.experts.forest import Forest
from levelvote._spreading.experts.linear import Linear
from levelvote._spreading.experts.neighbors import Neighbors
from levelvote._spreading.interpolation import Interpolation, Refinement
from levelvote._spreading.outside import NearestLabels, Supervised
from levelvote._spreading.prototypes import Prototypes
from levelvote._spreading.rule import Spreading
from levelvote._spreading.support import DensitySupport
from levelvote._storage.codecs import (
    BY_POINT,
    BY_SUBSET,
    CODES,
    FITTED_INDEX,
    IDS_BY_POINT,
    LABEL_COUNTS,
    LAZY,
    LEFT_OUT,
    MATRIX,
    N_CLASSES,
    POINTS,
    SUBSET,
    VALUE,
    Codec,
    Context,
    as_ids,
)
from levelvote._typing import Floats
from levelvote._vote.branches import BranchMembership
from levelvote._vote.clusters import Clusters
from levelvote._vote.levels import LevelMembership, LevelPath


class Section(NamedTuple):
    """A `record`, with its plain `values` and its other `fields`, and what to `build` it by."""

    record: type
    values: str
    fields: dict[str, Codec] = {}  # noqa: RUF012
    build: Callable[..., Any] | None = None

    def codecs(self) -> dict[str, Codec]:
        """How each field is stored, in order."""
        return dict.fromkeys(self.values.split(), VALUE) | self.fields


def _write(record: Any, context: Any) -> Any:
    if record is None or type(record) is tuple:
        return None if record is None else [_write(item, context) for item in record]
    kind = next(kind for kind, section in SECTIONS.items() if section.record is type(record))
    return {"kind": kind} | _write_fields(record, SECTIONS[kind].codecs(), context)


def _write_fields(record: Any, codecs: dict[str, Codec], context: Any) -> dict[str, Any]:
    return {key: it.write(getattr(record, key), context) for key, it in codecs.items() if it.write}


def _read(node: Any, context: Any) -> Any:
    if node is None or isinstance(node, list | tuple):
        return None if node is None else tuple(_read(item, context) for item in node)
    section = SECTIONS[node["kind"]]
    return (section.build or section.record)(**_read_fields(node, section.codecs(), context))


def _read_fields(node: Any, codecs: dict[str, Codec], context: Any) -> dict[str, Any]:
    return {key: it.read(it.write and node[key], context) for key, it in codecs.items()}


def _build_grouping(names: Any, codes: Any) -> Grouping:
    return Grouping(names, as_ids(codes, len(names)))


# Another section, a tuple of them, or None.
SECTION = Codec(_write, _read)

SECTIONS = {
    "origin": Section(Origin, "mixed names keys source"),
    "table": Section(Table, "", {"numbers": MATRIX, "categories": SECTION, "columns": SECTION}),
    "column": Section(Column, "holds width"),
    "categories": Section(Categories, "levels codes"),
    "encoding": Section(
        Encoding, "fills flagged levels", {"columns": SECTION, "projection": SECTION}
    ),
    "projection": Section(SparseProjection, "kept axes"),
    "space": Section(Space, "metric divisors single"),
    "batches": Section(
        Batches, "", dict.fromkeys(("grouping", "alignment", "uncorrected"), SECTION)
    ),
    "grouping": Section(Grouping, "names codes", {}, _build_grouping),
    "alignment": Section(Alignment, "centre unit axes changes offsets risks"),
    "classes": Section(Classes, "names marker"),
    "policy": Section(Policy, "reject_outside min_confidence background calibrated described"),
    "clusters": Section(
        Clusters,
        "sizes n_candidates gapless scatter",
        {"winner": CODES, "of_point": IDS_BY_POINT, "peaks": POINTS, "labels": LABEL_COUNTS},
    ),
    # How a new row joins a cluster.
    "branches": Section(BranchMembership, "radius", {"branch_of_point": IDS_BY_POINT}),
    "level": Section(
        LevelMembership,
        "bandwidth chosen_by_labels sampled",
        {"fitted": FITTED_INDEX, "density": SECTION, "level": SECTION, "path": SECTION},
    ),
    "level set": Section(
        LevelSet,
        "log_threshold",
        {"rules": SECTION, "index": SUBSET, "measure": BY_SUBSET, "cluster": BY_SUBSET},
    ),
    "level rules": Section(
        Rules,
        "link_radius clip_radius min_local_measure min_measure min_weight log_unit min_row_measure",
    ),
    "level path": Section(LevelPath, "mass log_level coverage clusters purity score"),
    "kernel density": Section(KernelDensity, "bandwidth kernel log_quantum", {"index": SUBSET}),
    "histogram density": Section(
        HistogramDensity, "width", {"index": SUBSET}, HistogramDensity.fit
    ),
    "neighbor density": Section(
        NeighborDensity, "n_features count share min_radius", {"index": SUBSET}
    ),
    "estimator density": Section(ModelDensity, "estimator n_neighbors", {"index": SUBSET}),
    # What answers outside the clusters.
    "nearest labels": Section(
        NearestLabels, "", {"points": FITTED_INDEX, "labels": LABEL_COUNTS}, NearestLabels.fit
    ),
    "classifier": Section(Supervised, "estimator", {"nearest": SECTION}),
    "spreading": Section(
        Spreading,
        "outlier_radius weights",
        {"landmarks": SECTION, "rule": SECTION, "support": LAZY, "label_proba": LEFT_OUT},
    ),
    "interpolation": Section(Interpolation, "at_landmarks", {"refinement": SECTION}),
    "refinement": Section(
        Refinement, "coefficients offsets noise factors everywhere", {"classifiers": SECTION}
    ),
    "shifted": Section(Shifted, "factors", {"classifier": SECTION}),
    "forest": Section(Forest, "roots nodes thresholds", {"n_classes": N_CLASSES}),
    "linear": Section(Linear, "intercepts", {"view": SECTION}),
    "neighbors": Section(
        Neighbors,
        "",
        {"fitted": FITTED_INDEX, "labels": LABEL_COUNTS, "centring": SECTION, "whitening": SECTION},
    ),
    "prototypes": Section(
        Prototypes, "means factors mean_weight sharpness floor noise", {"neighbors": SECTION}
    ),
    "density support": Section(
        DensitySupport, "usual least", {"fitted": FITTED_INDEX, "cores": SECTION}
    ),
    "core distances": Section(
        CoreDistances, "n_neighbors typical deviation", {"distances": BY_POINT}
    ),
    "landmarks": Section(
        Landmarks,
        "residual",
        {"fitted": FITTED_INDEX, "points": POINTS, "centring": SECTION, "whitening": SECTION},
    ),
    "view": Section(View, "centre scale compress axes"),
}

_DATA = {"n_features": VALUE} | dict.fromkeys(("origin", "encoding", "space", "batches"), SECTION)
_ANSWERS = dict.fromkeys(("clusters", "membership", "outside", "policy", "density"), SECTION) | {
    "point_codes": IDS_BY_POINT
}


def describe_model(model: FittedModel) -> dict[str, Any]:
    """The model as a tree of plain values and arrays."""
    labels = model.labels
    context = Context(model.data.sample, labels)
    return {
        "data": _describe_data(model.data),
        "labels": {
            "classes": _write(labels.classes, None),
            "rows": labels.rows,
            "codes": labels.codes,
        },
        "answers": _write_fields(model, _ANSWERS, context),
    }


def build_model(tree: dict[str, Any], method: Method) -> FittedModel:
    """The inverse of `describe_model`. The `method` finds what the file leaves out, when asked."""
    data, stored = _build_data(tree["data"]), tree["labels"]
    classes = _read(stored["classes"], None)
    rows, codes = as_ids(stored["rows"], data.n_rows), as_ids(stored["codes"], len(classes.names))
    labels = Labels(data.sample, classes, rows.astype(int), codes)
    geometry = Lazy(method.fit_geometry, data, labels)
    context = Context(data.sample, labels, Lazy(_left_out, method, data, labels, geometry))
    return FittedModel(data, labels, geometry, **_read_fields(tree["answers"], _ANSWERS, context))


def _describe_data(data: Dataset) -> dict[str, Any]:
    table = data.original or Table(data.sample.rows())
    stored = {"table": _write(table, None), "transformed": data.original is None}
    return stored | {"weights": data.sample.row_weights} | _write_fields(data, _DATA, None)


def _build_data(node: dict[str, Any]) -> Dataset:
    fields, table = _read_fields(node, _DATA, None), _read(node["table"], None)
    original, encoding = None if node["transformed"] else table, fields["encoding"]
    points = encoding.transform(table) if encoding else table.numbers
    points = fields["space"].transform(points) if original else points
    if batches := fields["batches"]:
        points = batches.align(points, fields["space"])
    return Dataset(original=original, sample=Sample.build(points, node["weights"]), **fields)


def _left_out(method: Method, data: Dataset, labels: Labels, geometry: Lazy[Any]) -> Floats:
    outside = method.vote(data, labels, geometry.value).outside
    assert outside is not None  # there are labels
    return outside.left_out()
