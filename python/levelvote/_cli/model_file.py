"""Saved models that remember how their table was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from levelvote import load
from levelvote._cli.columns import choose_features
from levelvote._cli.features import Features
from levelvote._cli.settings import Columns
from levelvote._cli.table import Table
from levelvote._cli.terminal import listed
from levelvote._voting.base import VotingClassifierBase


def attach_reading(model: VotingClassifierBase, features: Features) -> None:
    """Add what `save` should keep of the table. The model then expects named columns."""
    table = features.table
    if not table.is_anonymous:
        model.feature_names_in_ = np.array(features.names, dtype=object)
    model._reading = {
        "encoding": table.dialect.encoding.removesuffix("-sig"),
        "decimal_comma": table.dialect.decimal_comma,
        "skip_bad_rows": features.skip_bad_rows,
    }


@dataclass(frozen=True)
class SavedModel:
    """A `model` that takes plain arrays, with the `names` and the reading rules of its fit."""

    model: VotingClassifierBase
    names: Sequence[str]
    encoding: str = "utf-8"
    decimal_comma: bool = False
    skip_bad_rows: bool = False

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a model that the command or `levelvote.save` wrote."""
        if not path.is_file():
            raise ValueError(f"There is no model {path}. Make one with classify --save.")
        model = load(path)
        if not len(model.classes_):
            raise ValueError(f"{path} was fitted without labels. Label some rows and fit again.")
        state = vars(model)
        return cls(model, list(state.pop("feature_names_in_", ())), **state.pop("_reading", {}))

    def features(self, table: Table, first: pa.RecordBatch, wishes: Columns) -> Features:
        """The columns of the fit: by name if both sides have names, or else in order."""
        if self.names and not table.is_anonymous and not wishes.features:
            way_out = f"The model needs {listed(self.names)}: name their match with --features."
            names = [table.column(name, way_out) for name in self.names]
        else:
            names = choose_features(table, pa.Table.from_batches([first]), wishes, None)[0]
            if sorted(names) == sorted(self.names):
                names = list(self.names)
        if len(names) != self.model.n_features_in_:
            raise ValueError(
                f"The model takes {self.model.n_features_in_} columns, but {table.path} gives "
                f"{len(names)}: {listed(names)}. Name them in order with --features."
            )
        return Features(table, names, self.model.metric, wishes.skip_bad_rows)
