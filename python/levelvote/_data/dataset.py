"""The rows of a fit, from what the user passed to the points that are searched."""

from collections.abc import Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from levelvote._data.sample import Queries, Sample
from levelvote._data.space import Space
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Rows


class Dataset(Record):
    """The `sample` of the rows in their `space`, and the `names` of the columns, if any.

    `original` holds the rows as they came, unless the points are all that there is to know.
    `source` is for callers that read the rows from a file, and is saved with the model.
    """

    space: Space
    sample: Sample
    original: Rows | None
    n_features: int
    names: tuple[str, ...] | None
    source: Mapping[str, Any]

    @classmethod
    def fit(
        cls,
        rows: Rows,
        weights: Floats | None,
        names: tuple[str, ...] | None,
        metric: str,
        scale: str | bool | ArrayLike | None,
    ) -> Self:
        """Find the space of the `rows`, and merge the equal ones."""
        space = Space.fit(rows, weights, metric, scale)
        sample = Sample.build(space.transform(rows), weights)
        original = None if space.is_identity else rows.copy()  # the caller may reuse its array
        return cls(space, sample, original, rows.shape[1], names, {})

    @property
    def n_rows(self) -> int:
        """How many rows were fitted."""
        return len(self.sample.point_of_row)

    def locate(self, rows: Rows) -> Queries:
        """Checked rows, as queries."""
        return self.sample.locate(self.space.transform(rows))
