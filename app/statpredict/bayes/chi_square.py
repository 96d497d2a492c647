"""The chance that a quadratic in standard normal variables is positive.

With cumulant function K, P(Q > 0) is the integral of exp(K(s))/(2πi·s) up any contour that passes
between 0 and K's first singularity. Through the saddle point the integrand is as small as the
answer, so far tails keep their digits, and tilting the contour's arms makes it die out quickly.
"""

import math
from bisect import bisect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statpredict.bayes.estimate import EPSILON
from statpredict.core.arrays import Vector

# Halfway to 45°, past which the normal part of Q would make the integrand grow.
_TILT = math.tan(math.pi / 8)
_STEP = 1 / 32
_BLOCK = 128
_MOST_BLOCKS = 24
_DIED_OUT = 1e-18
_BLOWN_UP = 1e12
_LOG_SMALLEST = -740


@dataclass(frozen=True)
class ChiSquare:
    """Q = Σᵢ (squares[i]·zᵢ² + slopes[i]·zᵢ) + constant, with a variance of about 1."""

    squares: Vector
    slopes: Vector
    constant: float

    def signs(self, slack: float) -> tuple[Vector, float]:
        """P(Q < 0) and P(Q > 0), and their error, given that Q may be off by `slack`."""
        if self.squares.sum() + self.constant > 0:
            opposite = ChiSquare(-self.squares, -self.slopes, -self.constant)
            chances, error = opposite.signs(slack)
            return chances[::-1], error
        tail, error = self._upper_tail(slack)
        return np.array([1 - tail, tail]), error

    def _upper_tail(self, slack: float) -> tuple[float, float]:
        saddle, height = self._saddle()
        if height < _LOG_SMALLEST or saddle * slack > 0.1:
            # The tail underflows, or Q tops out within its slack of zero. Chernoff's bound holds.
            _, height = replace(self, constant=self.constant + 2 * slack)._saddle()
            return 0.0, math.exp(min(height, 0.0))
        tail, error = 0.5, 0.5
        # Which side dies out depends on the terms that matter at each distance, so try both.
        for tilt in (_TILT, -_TILT):
            found, doubt = self._contour_integral(saddle, height, tilt, slack)
            if doubt < error:
                tail, error = min(max(found, 0.0), 1.0), doubt
            if error < 1e-12 * tail:
                break
        return tail, error

    def _saddle(self) -> tuple[float, float]:
        """Where exp(K(s))/s is least on the real axis, to a few digits, and K there."""
        singular = 2 * max(float(self.squares.max()), 0.0) * (1 + 1e-9)

        def point(step: int) -> float:
            return 1 / (singular + math.exp(10 - step * 1e-4))

        def slope(step: int) -> float:
            # A complex step differentiates K as it is computed, with the same cancellations.
            s = point(step) * (1 + 1e-20j)
            return float(self._cumulant(np.array([s]))[0].imag / s.imag - 1 / s.real)

        saddle = point(bisect(range(2**20), 0.0, key=slope))
        return saddle, float(self._cumulant(np.array([saddle]))[0])

    def _cumulant(self, s: NDArray[Any]) -> NDArray[Any]:
        s = s[:, None]
        bend = 2 * self.squares * s
        # Far out, a term is nearly linear in s. Those parts cancel best before s multiplies them.
        far = np.abs(bend) > 1
        vertices = np.divide(self.slopes**2, 4 * self.squares, out=np.zeros(far.shape), where=far)
        rest = np.where(far, vertices, self.slopes**2 * s / 2) / (1 - bend)
        rate = self.constant - vertices.sum(axis=1) + rest.sum(axis=1)
        cumulant: NDArray[Any] = rate * s[:, 0] - np.log(1 - bend).sum(axis=1) / 2
        return cumulant

    def _contour_integral(
        self, saddle: float, height: float, tilt: float, slack: float
    ) -> tuple[float, float]:
        """The trapezoid rule along a hyperbola, and its error, judged by doubling the step."""
        room = 1 - 2 * self.squares * saddle
        bends = 2 * (self.squares / room) ** 2 + self.slopes**2 / room**3
        width = 1 / math.sqrt(bends.sum() + saddle**-2)
        fine = coarse = doubt = 0.0
        for block in range(_MOST_BLOCKS):
            u = _STEP * np.arange(block * _BLOCK, (block + 1) * _BLOCK)
            s = saddle + width * (tilt * (np.cosh(u) - 1) + 1j * np.sinh(u))
            velocity = saddle / s * (tilt * np.sinh(u) + 1j * np.cosh(u))
            with np.errstate(over="ignore", invalid="ignore"):
                values = np.exp(self._cumulant(s) - height) * velocity
            (dead,) = np.nonzero(np.abs(values) < _DIED_OUT)
            values = values[: dead[0] + 1] if len(dead) else values
            if not np.all(np.abs(values) < _BLOWN_UP):
                break
            values[0] /= 2 if block == 0 else 1
            fine += values.imag.sum()
            coarse += 2 * values.imag[::2].sum()
            rounding = EPSILON * (16 + len(room) + abs(height)) + np.abs(s[: len(values)]) * slack
            doubt += np.abs(values) @ np.minimum(rounding, 2)
            if len(dead):
                scale = math.exp(height) * _STEP * width / (math.pi * saddle)
                return scale * fine, scale * (abs(fine - coarse) + doubt)
        return math.nan, math.inf
