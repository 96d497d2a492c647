"""One direction of a picture: a range of numbers, or a row of categories."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from statpredict.core.arrays import Mask, Vector
from statpredict.plots.canvas import is_narrow
from statpredict.plots.wording import label, number

_MOST_TICKS = 26
_CHARACTERS_ACROSS = 56
_JITTER = 0.3
# A range this much narrower than its distance from zero is drawn from an origin of its own.
_NARROW = 1e-4


@dataclass(frozen=True)
class Scale:
    name: str
    low: float
    high: float
    categories: Sequence[object] = ()
    """Those at the range's whole numbers."""

    @classmethod
    def of_categories(cls, name: str, categories: Sequence[object], first: int = 0) -> "Scale":
        return cls(name, first - 0.5, first + len(categories) - 0.5, categories)

    @classmethod
    def around(cls, name: str, *groups: Vector) -> "Scale":
        """A range that holds each group, short of outliers that would hide the rest."""
        values = np.concatenate([_without_outliers(group) for group in groups])
        low, high = float(values.min()), float(values.max())
        padding = 0.05 * (high - low) or 0.05 * abs(low) or 1.0
        padding = max(padding, 4 * math.ulp(low), 1e-200)
        return cls(name, low - padding, high + padding)

    @property
    def origin(self) -> float:
        """What is taken off each value, so that ticks such as Unix times stay short and exact."""
        width = self.high - self.low
        if self.categories or width > _NARROW * abs(self.low):
            return 0.0
        step = 10.0 ** math.ceil(math.log10(width))
        return round(self.low / step) * step

    @property
    def limits(self) -> tuple[float, float]:
        return self.low - self.origin, self.high - self.origin

    def centres(self, count: int) -> Vector:
        """The middles of `count` equal steps across the range."""
        return self.low + (self.high - self.low) * (np.arange(count) + 0.5) / count

    def holds(self, values: Vector) -> Mask:
        return (values >= self.low) & (values <= self.high)

    def place(self, values: Vector) -> Vector:
        return values - self.origin

    def scatter(self, values: Vector, random: np.random.Generator) -> Vector:
        """Where samples go: those of a category are spread across it, or they would be one dot."""
        spread = _JITTER if self.categories else 0.0
        return self.place(values) + random.uniform(-spread, spread, len(values))

    def along_x(self, axes: Axes) -> None:
        axes.set_xlim(self.limits)
        ticks = self._mark(axes.xaxis)
        if len(ticks) * max(map(len, ticks), default=0) > _CHARACTERS_ACROSS / (1 + is_narrow()):
            axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick")

    def along_y(self, axes: Axes) -> None:
        axes.set_ylim(self.limits)
        self._mark(axes.yaxis)

    def _mark(self, axis: Axis) -> list[str]:
        name, origin = label(self.name, 44), self.origin
        if origin:
            name += f" {'−' if origin > 0 else '+'} {number(abs(origin), 15)}"
        axis.set_label_text(name)
        if not self.categories:
            axis.set_major_locator(MaxNLocator(5 if is_narrow() else 7, steps=[1, 2, 5, 10]))
            return []
        places = range(0, len(self.categories), math.ceil(len(self.categories) / _MOST_TICKS))
        ticks = [label(self.categories[place], 20) for place in places]
        axis.set_ticks(self.low + 0.5 + np.array(places), ticks)
        return ticks


def _without_outliers(values: Vector) -> Vector:
    first, last = np.quantile(values, [0.01, 0.99], method="nearest").tolist()
    reach = 2 * (last - first) or math.inf
    return values.compress((values >= first - reach) & (values <= last + reach))
