"""Classes whose densities are constant on points or boxes, and zero elsewhere."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statpredict.bayes.estimate import EPSILON
from statpredict.bayes.gaussian import all_within
from statpredict.bayes.laws.law import LARGEST, ClassLaw, pick
from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.core.packing import require
from statpredict.models.predictor import Boxes
from statpredict.tables.encoding.columns import Columns

# The log-odds against an impossible class: finite, yet past what any costs and priors outweigh.
_IMPOSSIBLE = 2000.0
_MOST_CELL_VALUES = 2**22


@dataclass(frozen=True)
class DiscreteLaw(ClassLaw, kind="discrete_classes"):
    points: Matrix
    probabilities: Matrix
    """P(point | class), (classes, points)."""

    def check(self) -> None:
        super().check()
        require(self.points.size and all_within(self.points, LARGEST), "finite points")
        require(self.probabilities.shape == (self.n_outputs, len(self.points)), "a row a class")
        require(np.all((self.probabilities >= 0) & (self.probabilities <= 1)), "probabilities")

    @property
    def n_columns(self) -> int:
        return int(self.points.shape[1])

    @property
    def row_cost(self) -> float:
        return 300.0 + 10 * (self.n_columns + self.n_outputs)

    @property
    def draw_errors(self) -> Vector:
        return np.zeros(self.n_outputs)

    def outputs(self, x: Matrix) -> Matrix:
        places = np.array([self._places.get(key, -1) for key in point_keys(x)], dtype=np.int64)
        masses = self.probabilities.T[places]
        possible = (masses > 0) & (places >= 0)[:, None]
        return _log_posteriors(self.priors, np.log(np.where(possible, masses, 1.0)), possible)

    def draw(self, unit: Matrix, shares: Vector) -> tuple[Matrix, Indices]:
        pairs = pick((shares[:, None] * self.probabilities).ravel(), unit[:, 0])
        classes, places = np.divmod(pairs, len(self.points))
        return self.points[places], classes

    def parameters(self, columns: Columns) -> dict[str, Any]:
        return {
            "columns": columns.names,
            "priors": self.priors,
            "x": self.points,
            "probabilities": self.probabilities,
        }

    @cached_property
    def _places(self) -> dict[bytes, int]:
        return {key: place for place, key in enumerate(point_keys(self.points))}


@dataclass(frozen=True)
class UniformLaw(ClassLaw, kind="uniform_classes"):
    """Class k is uniform on the box from low[k] to high[k]."""

    low: Matrix
    high: Matrix

    def check(self) -> None:
        super().check()
        require(self.low.shape == self.high.shape and len(self.low) == self.n_outputs, "a box each")
        require(all_within(np.array([self.low, self.high]), LARGEST), "finite boxes")
        require(self.low.size and np.all(self.low < self.high), "boxes with room inside")

    @property
    def n_columns(self) -> int:
        return int(self.low.shape[1])

    @property
    def row_cost(self) -> float:
        return self.n_outputs * (40.0 + self.n_columns)

    @property
    def draw_errors(self) -> Vector:
        sizes = np.maximum(-self.low, self.high)
        errors: Vector = EPSILON * (sizes / (self.high - self.low)).sum(axis=1)
        return errors

    def outputs(self, x: Matrix) -> Matrix:
        return self._outputs_within(x, x)

    def draw(self, unit: Matrix, shares: Vector) -> tuple[Matrix, Indices]:
        classes = pick(shares, unit[:, 0])
        return self.low[classes] + unit[:, 1:] * (self.high - self.low)[classes], classes

    def box_masses(self, owner: int, low: Matrix, high: Matrix) -> Vector:
        """The probability of each box, under one class."""
        start, stop = self.low[owner], self.high[owner]
        overlaps = np.clip(high, start, stop) - np.clip(low, start, stop)
        masses: Vector = (overlaps / (stop - start)).prod(axis=1)
        return masses

    def geometry(self) -> Boxes | None:
        """Cells that each lie wholly inside or outside every class's box, unless too many."""
        low, high = np.full((1, self.n_columns), -np.inf), np.full((1, self.n_columns), np.inf)
        for start, stop in zip(self.low, self.high, strict=True):
            meets = np.all((low < stop) & (high > start), axis=1)
            lows, highs = [low[~meets]], [high[~meets]]
            low, high, count = low[meets], high[meets], len(low)
            for axis in range(self.n_columns):
                # Peel off what lies below the box on this axis, and what lies above.
                below, above = low[:, axis] < start[axis], high[:, axis] > stop[axis]
                lows += [low[below], low[above]]
                highs += [high[below], high[above]]
                highs[-2][:, axis], lows[-1][:, axis] = start[axis], stop[axis]
                low[below, axis], high[above, axis] = start[axis], stop[axis]
                count += below.sum() + above.sum()
                if count * (self.n_columns + self.n_outputs) > _MOST_CELL_VALUES:
                    return None
            low, high = np.vstack([*lows, low]), np.vstack([*highs, high])
        return Boxes(low, high, self._outputs_within(low, high))

    def parameters(self, columns: Columns) -> dict[str, Any]:
        return {"columns": columns.names, "priors": self.priors, "low": self.low, "high": self.high}

    def _outputs_within(self, low: Matrix, high: Matrix) -> Matrix:
        boxes = zip(self.low, self.high, strict=True)
        inside = np.column_stack([np.all((low >= a) & (high <= b), axis=1) for a, b in boxes])
        return _log_posteriors(self.priors, -np.log(self.high - self.low).sum(axis=1), inside)


def point_keys(points: Matrix) -> list[bytes]:
    """Keys that are equal for equal points. Adding zero makes −0 into 0."""
    return [point.tobytes() for point in points + 0.0]


def _log_posteriors(priors: Vector, log_densities: Matrix, possible: NDArray[np.bool_]) -> Matrix:
    """Where no class is possible, the point says nothing and the priors stand."""
    logs = np.where(possible, log_densities + np.log(priors), -np.inf)
    logs[~possible.any(axis=1)] = np.log(priors)
    floored: Matrix = np.maximum(logs - logs.max(axis=1, keepdims=True), -_IMPOSSIBLE)
    return floored
