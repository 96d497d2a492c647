"""Which classes a classifier takes for which."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from statpredict.core.arrays import Matrix
from statpredict.plots.canvas import Caption, finish, frame, is_narrow
from statpredict.plots.palette import INK
from statpredict.plots.scale import Scale
from statpredict.plots.wording import number

_DIGITS_ACROSS = 66
_MOST_SHARP_CELLS = 400


def confusion(caption: Caption, classes: Sequence[object], counts: Matrix) -> Figure:
    """`counts` has the truth in rows. Shades go by row, so that a rare class's errors show."""
    axes = frame(caption, *((6.4, 4.8) if len(classes) <= 6 else (8, 6.6)))
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1)
    # Cells smaller than a pixel must be averaged, or some would vanish.
    smoothing = "none" if len(classes) <= _MOST_SHARP_CELLS else "auto"
    image = axes.imshow(shares, cmap="Blues", vmin=0, aspect="auto", interpolation=smoothing)
    if len(classes) <= _DIGITS_ACROSS / 2:
        image.set_clim(0, 1)
    widest = len(number(counts.max(), 3))
    if len(classes) * (widest + 1) <= _DIGITS_ACROSS / (1 + is_narrow()):
        size = 12 if len(classes) <= 4 else 8.5
        for (row, column), count in np.ndenumerate(counts):
            if count or len(classes) <= 6:
                ink = "white" if shares[row, column] > 0.6 else INK
                axes.text(column, row, number(count, 3), ha="center", va="center", c=ink, size=size)
    Scale.of_categories(f"predicted {caption.target or 'class'}", classes).along_x(axes)
    Scale.of_categories(f"true {caption.target or 'class'}", classes).along_y(axes)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    figure = finish(axes)
    bar = figure.colorbar(image, format=PercentFormatter(1), label="share of the true class")
    bar.ax.spines[:].set_visible(False)
    return figure
