"""The form of fitted state, which pickling and `save` share."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True, eq=False)
class State:
    """A frozen record of arrays, scalars, core objects, other records, and tuples of them.

    Only its fields are stored. What can be rebuilt from them belongs in a `cached_property`.
    """

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
