"""The steps of a fit that both methods share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from levelvote._data.checks import as_rows, as_weights, check_number, column_names
from levelvote._data.counts import Labels
from levelvote._data.dataset import Dataset
from levelvote._data.labels import Classes, read_labels
from levelvote._model import FittedModel, Geometry, Policy
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Ids


class Method(Record, ABC):
    """An estimator's parameters, which are checked on construction and documented there."""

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
    ) -> FittedModel:
        """`advance` is called after each of the three stages."""
        rows = as_rows(X)
        weights = as_weights(sample_weight, len(rows))
        if type(y) is np.ndarray and y.dtype.kind == "f" and np.isnan(y).all():
            raise ValueError("y holds only NaN. To start without labels, call fit(X).")
        classes, codes = self.read_labels(y, len(rows), weights)
        data = Dataset.fit(rows, weights, column_names(X), self.metric, self.scale)
        labels = Labels.from_codes(data.sample, classes, codes)
        advance()
        geometry = self.fit_geometry(data, labels)
        advance()
        model = self.vote(data, labels, geometry)
        advance()
        return model

    def relabel(self, model: FittedModel, y: ArrayLike | None) -> FittedModel:
        """The `model` under other labels."""
        data, sample = model.data, model.data.sample
        labels = Labels.from_codes(sample, *self.read_labels(y, data.n_rows, sample.row_weights))
        return self.vote(data, labels, self._geometry_for(model, labels))

    def read_labels(
        self, y: ArrayLike | None, n_rows: int, weights: Floats | None = None
    ) -> tuple[Classes, Ids]:
        """The classes that a fit would find in `y`, and each row's code."""
        counted = None if weights is None else weights > 0
        return read_labels(y, n_rows, self.unlabeled, background=self.background, counted=counted)

    @abstractmethod
    def fit_geometry(self, data: Dataset, labels: Labels) -> Geometry:
        """Do the work that needs no classes."""

    @abstractmethod
    def vote(self, data: Dataset, labels: Labels, geometry: Any) -> FittedModel:
        """Choose the clusters, hold the vote and fit the outside rule. There may be no labels."""

    def _geometry_for(self, model: FittedModel, labels: Labels) -> Geometry:
        return model.geometry.value

    def _policy(self, labels: Labels, *, calibrated: bool) -> Policy:
        background = -1 if self.background is None else labels.classes.code_of(self.background)
        return Policy(self.outside == "reject", self.min_confidence, background, calibrated)
