"""The form of all fitted state: frozen records, with some parts computed on first use."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Generic, Self, TypeVar, dataclass_transform

_Value = TypeVar("_Value")


@dataclass_transform(eq_default=False, frozen_default=True)
class Record:
    """A frozen dataclass. Only its fields are pickled; what follows from them is `cached`."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def with_cached(self, **values: object) -> Self:
        """Fill the cache with values that were found on the way to the fields."""
        vars(self).update(values)
        return self


class cached(Generic[_Value]):
    """`functools.cached_property` without the lock that all instances share before Python 3.12."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, record: object, kind: type | None = None) -> _Value:
        if record is None:
            return self  # type: ignore[return-value]
        value: _Value = vars(record).setdefault(self._compute.__name__, self._compute(record))
        return value


class Lazy(Generic[_Value]):
    """A field that is dear and seldom needed: a fit leaves it to `compute`, and a file holds it."""

    def __init__(self, compute: Callable[..., _Value], *arguments: object) -> None:
        self._state: tuple[Callable[..., _Value] | None, Any] = compute, arguments

    @classmethod
    def of(cls, value: _Value) -> Self:
        """A value that is known already."""
        lazy = cls.__new__(cls)
        lazy._state = None, value
        return lazy

    @property
    def value(self) -> _Value:
        """Computed on first use. Threads that race for it each get an equal one."""
        compute, held = self._state
        value: _Value = held if compute is None else compute(*held)
        self._state = None, value
        return value
