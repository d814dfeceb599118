"""The estimators' scaling, amended by what the columns' names say about maps."""

import re
from collections.abc import Sequence

from levelvote._cli.features import Features
from levelvote._cli.terminal import listed
from levelvote._data.space import Space
from levelvote._typing import Floats

_LONGITUDE, _LATITUDE = {"lon", "lng", "long", "longitude"}, {"lat", "latitude"}
_UP = {"z", "elevation", "altitude"}
_ONE_UNIT = 100  # the widest ratio between the deviations of two columns in one unit


def divisors(features: Features, X: Floats, scale: str) -> Floats | None:
    """What to divide each column by. Under "auto", the axes of a map get the same."""
    found = Space.fit(X, None, features.metric, None if scale == "none" else scale).divisors
    if scale != "auto" or features.metric != "euclidean" or features.table.is_anonymous:
        return found
    names = features.names
    globes = _maps(names, _LONGITUDE, _LATITUDE)
    surveys = _maps(names, {"east", "easting"}, {"north", "northing"}, _UP)
    guesses = _maps(names, {"x", "e"}, {"y", "n"}, _UP)
    if any(len(axes) == len(names) for axes in globes + surveys):
        return None
    # The estimators take a narrow third column for a height, and cannot know degrees for a unit.
    if found is None and (globes or (len(names) == 3 and not surveys + guesses and _uneven(X))):
        found = Space.fit(X, None, "euclidean", "standard").divisors
    if found is not None:
        for axes in globes + surveys + guesses:
            narrow, wide = sorted(found[axes[:2]])
            if axes not in guesses or wide < _ONE_UNIT * narrow:  # any plot has an x and a y
                found[axes] = wide
    return found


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


def _uneven(X: Floats) -> bool:
    varying = [deviation for deviation in X.std(axis=0) if deviation] or [1]
    return bool(max(varying) > _ONE_UNIT * min(varying))
