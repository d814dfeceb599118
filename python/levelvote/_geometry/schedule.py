"""The thresholds of the three steps: the paper's constants, or ones taken from the data."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from levelvote._core import Index
from levelvote._data.sample import stride
from levelvote._geometry.density import Error, log_ball_volume
from levelvote._runtime.record import Record
from levelvote._typing import Floats, Ids

# Rounding must not part equal densities, nor decide a measure that equals its bound.
TIE = 1e-9

_PROBES = 384
_SMALL_TABLE = 2**14  # cells; up to here every point is a probe
_WINDOW = 1 / 16  # the share of the probes, just above a level, that gives its spacing
_CLIP_NEIGHBORS = 3  # times those within the linking radius
_CLIP_MEASURE = 2 / 3  # of a linking ball: more than a single file of points, less than a corner
_MAX_DENSITY_RATIO = 4


class Rates(NamedTuple):
    """The constants of Rigollet (2007) on the unit cube, for m points."""

    bandwidth: float  # h
    offset: float  # l, equation 18
    min_measure: float  # m^-alpha
    clip_radius: float  # 1 / log m


def paper_rates(m: float, d: int, smoothness: float = 2.0, level_exponent: float = 1.0) -> Rates:
    """The constants for a density of Hoelder `smoothness` beta and `level_exponent` gamma."""
    a = 2 * smoothness / (2 * smoothness + d)
    return Rates(
        bandwidth=m ** (-1 / (2 * smoothness + d)),
        offset=m ** (-a / 2) * math.log(m),
        min_measure=m ** (-level_exponent * a / 2),
        clip_radius=1 / math.log(m),
    )


class Spacing(Record):
    """The `distances` from some of the present `points` to their nearest distinct neighbours."""

    points: Ids
    distances: Floats
    n_linked: int

    @classmethod
    def measure(cls, index: Index, n_neighbors: int = 0) -> Self:
        """Search far enough for the clipping, and for `n_neighbors`."""
        present = np.flatnonzero(index.weights > 0).astype(np.int32)
        small = len(present) * index.points.shape[1] <= _SMALL_TABLE
        points = present if small else present[stride(len(present), _PROBES)]
        # A random geometric graph becomes connected at about log n neighbours a point.
        n_linked = math.ceil(math.log(len(present)))
        if index.points.shape[1] == 1:  # on a line, one wide gap is enough to cut a cluster
            n_linked = max(n_linked, min(3 * n_linked, len(present) // 16))
        k = min(max(_CLIP_NEIGHBORS * n_linked, n_neighbors), len(present) - 1)
        return cls(points, index.nearest(k, points)[0] if k else np.ones((1, 1)), n_linked)

    def radii(self, n_neighbors: int) -> Floats:
        """The radius around each of the points that holds that many others, or all there are."""
        return self.distances[:, min(n_neighbors, self.distances.shape[1]) - 1]


class Rules(Record):
    """How to turn a level set into clusters.

    Measures are in units of one row at density `exp(log_unit)`, so they stay finite in any
    dimension. One row's measure is kept between `min_row_measure` and 1.
    """

    link_radius: float
    clip_radius: float
    min_local_measure: float
    min_measure: float
    min_weight: float
    log_unit: float
    min_row_measure: float


class Schedule(Record, ABC):
    """What the user set. Lengths are Euclidean; the factors multiply the schedule's values."""

    separation: float | None
    link_radius: float | None
    offset: float
    clipping: float
    min_measure: float

    def log_threshold(self, error: Error, log_level: float) -> float:
        """The level plus its offset, for a density estimate of this standard `error`."""
        if self.offset == 0:
            return log_level
        log_factor, power = self._offset(error)
        log_offset = math.log(self.offset) + log_factor + (power * log_level if power else 0)
        return float(np.logaddexp(log_level, log_offset))

    def log_level(self, error: Error, log_threshold: float) -> float:
        """The inverse of `log_threshold`; -inf for a threshold that is all offset."""
        log_factor, power = self._offset(error)
        # The level's share x of the threshold solves x + c x^power = 1.
        c = self.offset * math.exp(min(log_factor + (power - 1) * log_threshold, 300))
        share = {0: 1 - c, 0.5: (2 / (c + math.hypot(c, 2))) ** 2, 1: 1 / (1 + c)}[power]
        return log_threshold + math.log(share) if share > 1e-12 else -math.inf

    @abstractmethod
    def rules(
        self, index: Index, spacing: Spacing, log_density: Floats, log_lowest: float
    ) -> Rules:
        """The rules for the points whose density is at least `exp(log_lowest)`."""

    @abstractmethod
    def _offset(self, error: Error) -> Error:
        """The schedule's own offset."""

    def _link_radius(self, margin: float) -> float:
        """s_m: the separation s_0, which is at least the `margin`, plus that margin."""
        if self.link_radius is not None:
            return self.link_radius
        return max(self.separation or 0, margin) + margin


class AdaptiveSchedule(Schedule):
    """The offset is one standard error; radii and measures follow the spacing at the level."""

    def rules(
        self, index: Index, spacing: Spacing, log_density: Floats, log_lowest: float
    ) -> Rules:
        """See `Schedule`."""
        probed = log_density[spacing.points]
        rising = np.sort(probed)
        start = min(int(np.searchsorted(rising, log_lowest)), len(rising) - 1)
        lowest = rising[start : start + math.ceil(_WINDOW * len(rising))]
        window = (probed >= lowest[0]) & (probed <= lowest[-1] + TIE)
        link, clip, row_weight, log_unit = np.sort(
            [
                spacing.radii(spacing.n_linked)[window],
                spacing.radii(_CLIP_NEIGHBORS * spacing.n_linked)[window],
                index.weights[spacing.points[window]],
                probed[window],
            ]
        )[:, window.sum() // 2].tolist()
        ball = spacing.n_linked * row_weight
        return Rules(
            link_radius=self._link_radius(link / 2),
            clip_radius=clip,
            min_local_measure=self.clipping * _CLIP_MEASURE * ball,
            min_measure=self.min_measure * ball,
            # Noise leaves specks along a cluster's rim, and the largest grow with the sample.
            min_weight=self.min_measure
            * row_weight
            * math.sqrt(np.count_nonzero(index.weights))
            / 4,
            log_unit=max(log_unit, log_lowest),
            # Or a cluster far tighter than the rest would be too small to count.
            min_row_measure=1 / _MAX_DENSITY_RATIO,
        )

    def _offset(self, error: Error) -> Error:
        return error


class PaperSchedule(Schedule):
    """The constants as written, for `n_rows` points in a cube of this `side`."""

    n_rows: float
    n_features: int
    side: float
    smoothness: float
    level_exponent: float

    def __post_init__(self) -> None:
        if self.n_rows < 2:
            raise self.refusal("the constants need at least 2 rows (1 sample is too few)")
        needed = self.clipping * self.rates.min_measure
        if needed and math.log(needed) >= log_ball_volume(self.n_features):
            raise self.refusal("clipping asks for more than the whole ball around each point")

    @property
    def rates(self) -> Rates:
        """The constants on the unit cube."""
        return paper_rates(self.n_rows, self.n_features, self.smoothness, self.level_exponent)

    def refusal(self, cause: str) -> ValueError:
        """The error for data on which nothing can pass the constants."""
        return ValueError(
            f'Nothing can pass schedule="paper" with {self.n_rows:g} rows in {self.n_features} '
            f'dimensions: {cause}. Its constants are asymptotic; use schedule="adaptive".'
        )

    def rules(
        self, index: Index, spacing: Spacing, log_density: Floats, log_lowest: float
    ) -> Rules:
        """See `Schedule`."""
        rates, d = self.rates, self.n_features
        log_rows = math.log(rates.min_measure * self.n_rows) + log_lowest + d * math.log(self.side)
        local, whole = np.exp(
            np.minimum([log_rows + d * math.log(rates.clip_radius), log_rows], 700)
        )
        return Rules(
            link_radius=self._link_radius(self.side * rates.clip_radius / 3),
            clip_radius=self.side * rates.clip_radius,
            min_local_measure=self.clipping * float(local),
            min_measure=self.min_measure * float(whole),
            min_weight=0.0,
            log_unit=log_lowest,
            min_row_measure=0.0,
        )

    def _offset(self, error: Error) -> Error:
        return Error(math.log(self.rates.offset) - self.n_features * math.log(self.side), 0)
