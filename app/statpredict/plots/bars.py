"""One bar a feature."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure

from statpredict.plots.canvas import Caption, finish
from statpredict.plots.losses import BESIDE, Reference, mark, named_rows
from statpredict.plots.palette import INK, colour, tint


class Bar(NamedTuple):
    name: str
    length: float
    reach: float
    """Of its whisker, to each side."""
    stands_out: bool
    remark: str


def bars(
    caption: Caption, axis_name: str, rows: Sequence[Bar], references: Sequence[Reference] = ()
) -> Figure:
    axes = named_rows(caption, axis_name, [row.name for row in rows])
    for place, (_, length, reach, stands_out, remark) in enumerate(rows):
        fill = colour(0) if stands_out else tuple(tint(7, 0.3))
        axes.barh(place, length, 0.6, color=fill, xerr=reach or None, ecolor=INK)
        axes.annotate(remark, (max(length + reach, 0), place), (5, -3), **BESIDE)
    keys = [mark(axes, reference, upright=True) for reference in references]
    axes.margins(x=0.2)
    return finish(axes, keys)
