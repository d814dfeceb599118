"""A bump of density along an arc, whose integrals are known exactly in any dimension."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from levelvote._geometry.density import log_ball_volume
from levelvote._typing import Floats


@dataclass(frozen=True)
class Ridge:
    """The profile (1 - u^2)^2, where u is the distance to an arc in units of `width`.

    The arc lies in the first two coordinates, with the others at 1/2. It spans `sweep` radians on
    each side of the direction `facing`: 0 for a round blob, pi for a ring. A tube that does not
    meet itself has the volume of a straight one (Hotelling), which is a cylinder and a ball.
    """

    centre: tuple[float, float]
    width: float
    radius: float = 0.0
    facing: float = 0.0
    sweep: float = 0.0

    def distance(self, rows: Floats) -> Floats:
        """u, for each row."""
        east, north = (rows[:, :2] - self.centre).T
        turn = (np.arctan2(north, east) - self.facing + math.pi) % (2 * math.pi) - math.pi
        angle = self.facing + np.clip(turn, -self.sweep, self.sweep)
        flat = np.hypot(east - self.radius * np.cos(angle), north - self.radius * np.sin(angle))
        return np.asarray(np.hypot(flat, np.linalg.norm(rows[:, 2:] - 0.5, axis=1)) / self.width)

    def integral(self, n_features: int, reach: float = 1.0) -> float:
        """The integral of the profile over u <= `reach`."""
        return sum(self._integrals(n_features, reach))

    def volume(self, n_features: int, reach: float) -> float:
        """The Lebesgue measure of u <= `reach`."""
        return sum(self._volumes(n_features, reach))

    def sample(self, n_rows: int, n_features: int, rng: np.random.Generator) -> Floats:
        """Rows whose density is proportional to the profile."""
        body, ends = self._integrals(n_features, 1.0)
        at_end = rng.random(n_rows) * (body + ends) < ends
        # The first two columns are offsets along the arc and away from its centre.
        offset = np.zeros((n_rows, n_features))
        offset[at_end] = self.width * _in_ball(int(at_end.sum()), n_features, rng)
        offset[~at_end, 1:] = self.width * _in_ball(int((~at_end).sum()), n_features - 1, rng)
        along, away = offset[:, :2].T
        # A bend has more room on its outer side.
        outer = rng.uniform(-self.radius, self.radius, n_rows) < np.abs(away)
        away = np.where(at_end, away, np.where(outer, 1, -1) * np.abs(away))
        position = np.where(at_end, np.sign(along), rng.uniform(-1, 1, n_rows))
        plane = (self.radius + away + 1j * along) * np.exp(
            1j * (self.facing + self.sweep * position)
        )
        rows = offset + 0.5
        rows[:, :2] = np.column_stack([plane.real, plane.imag]) + self.centre
        return rows

    def _volumes(self, n_features: int, reach: float) -> tuple[float, float]:
        """Of the tube's body, and of its two round ends."""
        section, ball = (
            math.exp(log_ball_volume(k)) * (reach * self.width) ** k
            for k in (n_features - 1, n_features)
        )
        return 2 * self.sweep * self.radius * section, ball * (self.sweep < math.pi)

    def _integrals(self, n_features: int, reach: float) -> list[float]:
        """Over the same two parts."""
        return [
            volume * 8 / ((k + 2) * (k + 4)) * float(betainc(k / 2, 3, reach**2))
            for k, volume in enumerate(self._volumes(n_features, 1.0), start=n_features - 1)
        ]


def _in_ball(n_rows: int, n_features: int, rng: np.random.Generator) -> Floats:
    """Rows with the profile's density in the unit ball: u^2 follows a beta law."""
    directions = rng.standard_normal((n_rows, n_features))
    lengths = np.sqrt(rng.beta(n_features / 2, 3, (n_rows, 1)))
    return np.asarray(directions * lengths / np.linalg.norm(directions, axis=1, keepdims=True))
