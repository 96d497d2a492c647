"""A classifier's probabilities along one feature."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from statpredict.core.arrays import Matrix, Vector
from statpredict.plots.canvas import Caption, Key, class_keys, finish, frame
from statpredict.plots.palette import MUTED, colour
from statpredict.plots.scale import Scale
from statpredict.plots.wording import class_name

_DASHES = ("-", "--", ":")
_COLOURS = 8


def effect(
    caption: Caption, x: Scale, classes: Sequence[object], probabilities: Matrix, values: Vector
) -> Figure:
    """`probabilities` has a row for each of `x.centres`, and `values` are the samples'."""
    axes = frame(caption)
    across = x.place(x.centres(len(probabilities)))
    if x.categories:  # Nothing lies between two categories, so the curves break there.
        across = np.where(np.abs(across - across.round()) < 0.4, across, np.nan)
    keys: list[Key] = []
    # Of two classes, the first one's curve would only mirror the second's.
    for place in range(len(classes) == 2, len(classes)):
        dashes = _DASHES[place // _COLOURS % len(_DASHES)]
        (line,) = axes.plot(across, probabilities[:, place], dashes, color=colour(place), lw=2.2)
        keys.append((line, class_name(classes[place])))
    ticks = x.scatter(values, np.random.default_rng(0))
    (rug,) = axes.plot(ticks, np.full(len(ticks), -0.03), "|", color=MUTED, alpha=0.3)
    x.along_x(axes)
    axes.set(ylabel="mean probability", ylim=(-0.06, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
    return finish(axes, [(rug, "samples"), *class_keys(caption.target, keys)])
