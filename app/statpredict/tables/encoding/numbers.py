"""A feature of numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from statpredict.core.arrays import Mask, Matrix, Vector
from statpredict.core.packing import require
from statpredict.tables.cells import LARGEST
from statpredict.tables.encoding.columns import Style
from statpredict.tables.encoding.feature import Extent, Feature, require_finite, widened
from statpredict.tables.encoding.layout import Output
from statpredict.tables.encoding.training import Training
from statpredict.tables.schema import Slot


@dataclass(frozen=True, kw_only=True)
class NumberFeature(Feature):
    kind: Literal["number"] = "number"
    fill: float = 0.0
    """What stands in for a gap: the training mean, or 0 for a tick box."""
    marks_gaps: bool = False
    """Whether a filled gap also sets an indicator."""
    tick_box: bool = False
    """Whether training had nothing but ones and gaps."""
    extent: Extent | None = None

    def __post_init__(self) -> None:
        require(self.embedding is None, "no embedding of numbers")
        require_finite(self.fill, *(self.extent or ()))

    @classmethod
    def learn(cls, training: Training, name: str) -> Self | None:
        """None if there are no values."""
        position = training.positions[name]
        low, high = training.extents[position]
        if math.isnan(low):
            return None
        feature = cls(name=name, extent=(low, high)).relearn(training)
        if not feature.had_missing:
            return feature
        if low == high == 1:
            return replace(feature, fill=0.0, tick_box=True, extent=(0.0, 1.0))
        marked = low == high or training.often_missing(training.column(name)[0])
        return replace(feature, marks_gaps=marked)

    def relearn(self, training: Training) -> Self:
        if self.tick_box:
            return self
        if not math.isnan(mean := float(training.means[training.positions[self.name]])):
            return replace(self, fill=min(max(mean, -LARGEST), LARGEST), had_missing=False)
        cells, _ = training.column(self.name)
        if np.isnan(cells).all():
            return self
        return replace(self, fill=training.mean(cells), had_missing=True)

    @property
    def slot(self) -> Slot:
        return Slot(self.name, "numeric")

    @property
    def takes_numbers(self) -> bool:
        return True

    @property
    def usual_range(self) -> Extent:
        return widened(self.extent)

    def outputs(self, style: Style) -> list[Output]:
        if style.open_gaps and self.had_missing and not self.tick_box:
            return [Output(self.name, fill=math.nan)]
        marker = [Output.gap_indicator(self.name)] if self.marks_gaps else []
        return [Output(self.name, fill=self.fill), *marker]

    def in_words(self) -> str:
        if self.tick_box:
            return "a tick box, in which a blank is 0"
        return "numbers, and whether one is missing" if self.marks_gaps else "numbers"

    def read(self, cells: Vector, levels: Sequence[str]) -> tuple[Matrix, Mask]:
        if levels and not np.isnan(cells).all():
            return super().read(cells, levels)  # Refuses the text.
        return cells[:, None], np.zeros(len(cells), np.bool_)
