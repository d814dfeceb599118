"""The steps of a fit that both methods share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from levelvote._data.batches.batches import Grouping
from levelvote._data.checks import as_weights, check_number
from levelvote._data.counts import Labels
from levelvote._data.dataset import Dataset, Origin
from levelvote._data.keys import append_keys, index_keys, refuse_reordered
from levelvote._data.label_checks import (
    refuse_measurements,
    refuse_placeholders,
    warn_of_misspellings,
)
from levelvote._data.labels import Classes, join_classes, read_labels
from levelvote._data.table import Table
from levelvote._model import FittedModel, Geometry, Policy
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Ids

_FEW_ROWS = 20  # so few may well all be of a new class that is called "unknown"


class Method(Record, ABC):
    """An estimator's parameters, which are checked on construction and documented there."""

    TAKES_ANY_COLUMNS: ClassVar[bool] = False

    outside: Any
    min_confidence: float
    background: object
    unlabeled: object
    metric: str
    scale: str | bool | ArrayLike | None

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        """Take the method's own from an estimator's `parameters`."""
        names = {field.name for field in fields(cls)}
        return cls(**{name: value for name, value in parameters.items() if name in names})

    def __post_init__(self) -> None:
        check_number("min_confidence", self.min_confidence, 0, 1)
        if isinstance(rule := self.outside, str) and rule in ("reject", "spread"):
            return
        from sklearn.base import BaseEstimator, is_classifier  # slow, and no default needs it

        if not (isinstance(rule, BaseEstimator) and is_classifier(rule)):
            raise ValueError(
                f'outside must be "reject", "spread" or a scikit-learn classifier; got {rule!r}.'
            )

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        advance: Callable[[], object] = lambda: None,
        batch: Any = None,
    ) -> FittedModel:
        """`advance` is called after each of the three stages."""
        origin = Origin.of(X, mixed=self.TAKES_ANY_COLUMNS)
        refuse_reordered(origin.keys, y=y, sample_weight=sample_weight, batch=batch)
        table = origin.read(X)
        weights = as_weights(sample_weight, table.shape[0])
        if type(y) is np.ndarray and y.dtype.kind == "f" and np.isnan(y).all():
            raise ValueError("y holds only NaN. To start without labels, call fit(X).")
        classes, codes = self.read_labels(y, table.shape[0], weights)
        grouping = None if batch is None else Grouping.read(batch, table.shape[0])
        return self._fit(origin, table, weights, grouping, classes, codes, advance)

    def add(
        self,
        model: FittedModel,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        advance: Callable[[], object] = lambda: None,
        batch: Any = None,
    ) -> FittedModel:
        """The model of the `model`'s rows and labels, followed by these."""
        refuse_reordered(keys := index_keys(X), y=y, sample_weight=sample_weight, batch=batch)
        data, more = model.data, model.data.read(X)
        sizes, grouping = (data.n_rows, more.shape[0]), None
        if (batch is None) != (data.batches is None):
            raise ValueError(
                "Either the fitted rows or the added ones have no batch. Pass batch= to both fit "
                "and add; one name serves for all rows."
            )
        if data.batches is not None:
            grouping = data.batches.grouping.append(Grouping.read(batch, sizes[1]))
        added = as_weights(sample_weight, sizes[1], may_be_zero=True)
        parts, weights = (data.sample.row_weights, added), None
        if any(part is not None for part in parts):
            filled = (np.ones(n) if it is None else it for it, n in zip(parts, sizes, strict=True))
            weights = np.concatenate(list(filled))
        new, codes = self.read_more_labels(model, y, sizes[1], added)
        if sizes[1] > _FEW_ROWS:  # among all rows, a wrong column of these would be a minority
            known = model.classes.translate(new, codes) >= 0
            self._refuse_placeholders(new, np.where(known, -1, codes))
        classes = join_classes(model.classes, new, self.unlabeled)
        old = classes.translate(model.classes, model.labels.of_rows())
        codes = np.concatenate([old, classes.translate(new, codes)])
        self._check_labels(classes, codes)
        origin = replace(data.origin, keys=append_keys(data.origin.keys, sizes[0], keys))
        table = data.table().append(more)
        return self._fit(origin, table, weights, grouping, classes, codes, advance)

    def relabel(self, model: FittedModel, y: ArrayLike | None) -> FittedModel:
        """The `model` under other labels."""
        refuse_reordered(model.data.origin.keys, y=y)
        classes, codes = self.read_labels(y, model.data.n_rows, model.data.sample.row_weights)
        data = model.data.under(codes)
        labels = Labels.from_codes(data.sample, classes, codes)
        if data is not model.data:
            return self.vote(data, labels, self.fit_geometry(data, labels))
        return self.vote(data, labels, self._geometry_for(model, labels))

    def read_labels(
        self, y: ArrayLike | None, n_rows: int, weights: Floats | None = None
    ) -> tuple[Classes, Ids]:
        """The classes that a fit would find in `y`, and each row's code."""
        counted = None if weights is None else weights > 0
        found = read_labels(y, n_rows, self.unlabeled, background=self.background, counted=counted)
        self._check_labels(*found)
        return found

    def read_more_labels(
        self, model: FittedModel, y: ArrayLike | None, n_rows: int, weights: Floats | None
    ) -> tuple[Classes, Ids]:
        """The same for the labels of other rows than the `model`'s."""
        # The fit has settled what -1 means, so a part with only class 1 is not ambiguous.
        settled = self.unlabeled == "auto" and model.classes.marker == -1
        counted = None if weights is None else weights > 0
        marker = -1 if settled and len(model.classes.names) else self.unlabeled
        return read_labels(y, n_rows, marker, background=self.background, counted=counted)

    @abstractmethod
    def fit_geometry(self, data: Dataset, labels: Labels) -> Geometry:
        """Do the work that needs no classes."""

    @abstractmethod
    def vote(self, data: Dataset, labels: Labels, geometry: Any) -> FittedModel:
        """Choose the clusters, hold the vote and fit the outside rule. There may be no labels."""

    def _fit(
        self,
        origin: Origin,
        table: Table,
        weights: Floats | None,
        grouping: Grouping | None,
        classes: Classes,
        codes: Ids,
        advance: Callable[[], object],
    ) -> FittedModel:
        data = Dataset.fit(origin, table, weights, self.metric, self.scale, grouping).under(codes)
        labels = Labels.from_codes(data.sample, classes, codes)
        advance()
        geometry = self.fit_geometry(data, labels)
        advance()
        model = self.vote(data, labels, geometry)
        advance()
        return model

    def _check_labels(self, classes: Classes, codes: Ids) -> None:
        self._refuse_placeholders(classes, codes)
        counts = classes.count(codes)
        refuse_measurements(classes.names, counts, len(codes))
        warn_of_misspellings(classes.names, counts)

    def _refuse_placeholders(self, classes: Classes, codes: Ids) -> None:
        if isinstance(self.unlabeled, str) and self.unlabeled == "auto":
            refuse_placeholders(classes.names, classes.count(codes), len(codes), self.background)

    def _geometry_for(self, model: FittedModel, labels: Labels) -> Geometry:
        return model.geometry.value

    def _policy(self, labels: Labels, *, calibrated: bool) -> Policy:
        background = -1 if self.background is None else labels.classes.code_of(self.background)
        return Policy(self.outside == "reject", self.min_confidence, background, calibrated)
