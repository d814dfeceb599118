"""The estimators' scaling, amended by what the columns' names say about maps."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from levelvote._cli.terminal import listed
from levelvote._data.encoding import Encoding
from levelvote._data.scaling import Scale, find_divisors
from levelvote._data.table import read_table
from levelvote._typing import Floats

_LONGITUDE, _LATITUDE = {"lon", "lng", "long", "longitude"}, {"lat", "latitude"}
_UP = {"z", "elevation", "altitude"}
_ONE_UNIT = 100  # the widest ratio between the deviations of two columns in one unit


def map_divisors(X: pa.Table) -> Scale:
    """The automatic scale, but with one divisor for all axes of a map."""
    names = [field.name if pa.types.is_floating(field.type) else "" for field in X.schema]
    globes = _maps(names, _LONGITUDE, _LATITUDE)
    surveys = _maps(names, {"east", "easting"}, {"north", "northing"}, _UP)
    guesses = _maps(names, {"x", "e"}, {"y", "n"}, _UP)
    if any(len(axes) == len(names) for axes in globes + surveys):
        return None
    if not globes + surveys + guesses:
        # The estimators take a narrow third column for a height.
        return "standard" if len(names) == 3 and all(names) and _uneven(X) else "auto"
    encoding = Encoding.fit(table := read_table(X, None), None, "euclidean")
    rows, layout = encoding.transform(table), encoding.layout
    found = find_divisors(rows, None, "euclidean", "auto", layout)
    if found is None and globes:  # they cannot know degrees for a unit
        found = find_divisors(rows, None, "euclidean", "standard", layout)
    if found is None:
        return "auto"
    divisors: Floats = found[layout.firsts]
    for axes in globes + surveys + guesses:
        narrow, wide = sorted(divisors[axes[:2]])
        if axes not in guesses or wide < _ONE_UNIT * narrow:  # any plot has an x and a y
            divisors[axes] = wide
    return divisors


def latitude_first(names: Sequence[str]) -> list[str]:
    """The two columns in the order of the haversine metric."""
    if len(names) != 2:
        raise ValueError(
            f"--metric haversine takes latitude and longitude, not {listed(names)}. "
            "Name the two with --features."
        )
    first, second = map(_words, names)
    swapped = first & (_LONGITUDE | {"x", "e", "east"}) or second & _LATITUDE
    return list(names[::-1] if swapped else names)


def _maps(names: Sequence[str], *axes: set[str]) -> list[list[int]]:
    """Each set of columns that run east, north and perhaps up, and are otherwise named alike."""
    words = [_words(name) for name in names]
    east, *others = (
        {own - axis: column for column, own in enumerate(words) if own & axis} for axis in axes
    )
    return [
        [column, *(axis[rest] for axis in others if rest in axis)]
        for rest, column in east.items()
        if rest in others[0]
    ]


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _uneven(X: pa.Table) -> bool:
    varying = [deviation for deviation in map(np.nanstd, X.columns) if deviation > 0] or [
        np.float64(1)
    ]
    return bool(max(varying) > _ONE_UNIT * min(varying))
