"""The second step of encoding: from the features' values to the columns that a family takes.

Values are the same for every family: numbers and category codes, with NaN for a gap.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from statpredict.core.arrays import IndexMatrix, Matrix, Vector
from statpredict.core.kernels import kernel
from statpredict.tables.encoding.columns import Columns, Style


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


class Source(Protocol):
    """What a layout needs of a feature."""

    @property
    def name(self) -> str: ...

    @property
    def width(self) -> int: ...

    def outputs(self, style: Style) -> list[Output]: ...


class Layout:
    def __init__(self, features: Sequence[Source], style: Style) -> None:
        self.outputs: list[Output] = []
        """The output that each column belongs to."""
        names: list[str] = []
        owners, blocks, steps, fills, n_values = [], [], [], [], 0
        for feature in features:
            for output in feature.outputs(style):
                own = output.column_names
                span = len(names), len(names) + len(own)
                names += own
                owners += [feature.name] * len(own)
                self.outputs += [output] * len(own)
                blocks += [span] * output.has_indicators
                steps.append((n_values + output.source, output.form, *span))
                fills.append(output.fill)
            n_values += feature.width
        sizes = tuple(len(one.levels) * (one.form == Form.CODE) for one in self.outputs)
        self.columns = Columns(
            tuple(names), tuple(owners), tuple(blocks), sizes if any(sizes) else ()
        )
        self._steps, self._fills = np.array(steps, np.int64), np.array(fills, np.float64)
        sources = [source for source, *_ in steps]
        self.keeps_values = len(names) == n_values and sources == list(range(n_values))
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
