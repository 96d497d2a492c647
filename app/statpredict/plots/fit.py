"""A regression's prediction along one feature."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from statpredict.core.arrays import Vector
from statpredict.plots.canvas import Caption, Key, finish, frame
from statpredict.plots.palette import INK, MUTED, colour, tint
from statpredict.plots.scale import Scale
from statpredict.plots.wording import number


class Band(NamedTuple):
    level: float
    low: Vector
    high: Vector


def fit(
    caption: Caption,
    x: Scale,
    y: Scale,
    prediction: Vector,
    band: Band | None,
    true_mean: Vector | None,
    points: tuple[Vector, Vector],
) -> Figure:
    """The curves have a value for each of `x.centres`."""
    axes = frame(caption)
    across, curve = x.place(x.centres(len(prediction))), y.place(prediction)
    if x.categories:  # Nothing lies between two categories, so the curves break there.
        across = np.where(np.abs(across - across.round()) < 0.4, across, np.nan)
    (line,) = axes.plot(across, curve, color=colour(0), linewidth=2.2, zorder=3)
    keys: list[Key] = [(line, "prediction")]
    if band is not None:
        low, high = y.place(band.low), y.place(band.high)
        area = axes.fill_between(across, low, high, color=tint(0, 0.17), linewidth=0)
        keys.append((area, f"{number(100 * band.level, 10)}% interval"))
    if true_mean is not None:
        (line,) = axes.plot(across, y.place(true_mean), "--", color=INK, linewidth=1.6, zorder=4)
        keys.append((line, "true mean"))
    dots = x.scatter(points[0], np.random.default_rng(0)), y.place(points[1])
    size = 5 if len(points[0]) < 500 else 3.2
    (line,) = axes.plot(*dots, "o", color=MUTED, markersize=size, alpha=0.6, markeredgewidth=0)
    x.along_x(axes)
    y.along_y(axes)
    return finish(axes, [*keys, (line, "samples")])
