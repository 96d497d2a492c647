"""The second step of encoding: from the features' values to the columns that a family takes.

Values are the same for every family: numbers and category codes, with NaN for a gap.
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import IndexMatrix, Matrix, Vector
from statpredict.core.kernels import kernel
from statpredict.tables.encoding.columns import Columns


class Form(IntEnum):
    NUMBER = 0
    CODE = 1
    INDICATORS = 2
    GAP_INDICATOR = 3


class Output(NamedTuple):
    """The columns that are made of one of a feature's values."""

    name: str
    source: int = 0
    """Which of the feature's values it is."""
    fill: float = 0.0
    """What stands in for a gap; NaN leaves it open."""
    form: Form = Form.NUMBER
    levels: tuple[str, ...] = ()
    """What each code means. Indicators count any higher code as the last."""

    @classmethod
    def gap_indicator(cls, name: str) -> "Output":
        return cls(name, form=Form.GAP_INDICATOR, levels=("(present)", "(missing)"))

    @property
    def has_indicators(self) -> bool:
        return self.form in (Form.INDICATORS, Form.GAP_INDICATOR)

    @property
    def column_names(self) -> list[str]:
        if not self.has_indicators:
            return [self.name]
        return [f"{self.name}={level}" for level in self.levels[len(self.levels) == 2 :]]


class Layout:
    def __init__(self, features: Sequence[tuple[str, int, Sequence[Output]]]) -> None:
        """Each feature comes as its name, the place of its first value, and its outputs."""
        placed = [(name, first, one) for name, first, outputs in features for one in outputs]
        names = [one.column_names for _, _, one in placed]
        edges = list(accumulate(map(len, names), initial=0))
        self.outputs = [one for (_, _, one), own in zip(placed, names, strict=True) for _ in own]
        """The output that each column belongs to."""
        cardinalities = tuple(len(one.levels) * (one.form == Form.CODE) for one in self.outputs)
        self.columns = Columns(
            names=tuple(name for own in names for name in own),
            features=tuple(
                name for (name, *_), own in zip(placed, names, strict=True) for _ in own
            ),
            blocks=tuple(
                (edges[at], edges[at + 1])
                for at, (*_, one) in enumerate(placed)
                if one.has_indicators
            ),
            cardinalities=cardinalities if any(cardinalities) else (),
        )
        self._fills = np.array([one.fill for _, _, one in placed], np.float64)
        self._steps = np.array(
            [
                (first + one.source, one.form, edges[at], edges[at + 1])
                for at, (_, first, one) in enumerate(placed)
            ],
            np.int64,
        )
        sources, _, starts, stops = self._steps.T
        self.keeps_values = bool(((sources == starts) & (stops == starts + 1)).all())
        """Whether values without gaps are the matrix already."""

    def matrix(self, values: Matrix) -> Matrix:
        return _lay_out(values, self._steps, self._fills)


@kernel
def _lay_out(values: Matrix, steps: IndexMatrix, fills: Vector) -> Matrix:
    matrix = np.zeros((len(values), steps[-1, 3]))
    for row in range(len(values)):
        for at in range(len(steps)):
            value, start, width = (
                values[row, steps[at, 0]],
                steps[at, 2],
                steps[at, 3] - steps[at, 2],
            )
            if steps[at, 1] == Form.GAP_INDICATOR:
                value = 1.0 if np.isnan(value) else 0.0
            elif np.isnan(value):
                value = fills[at]
            if width == 1:
                matrix[row, start] = value
            else:
                matrix[row, start + min(max(int(value), 0), width - 1)] = 1.0
    return matrix
