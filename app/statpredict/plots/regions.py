"""Where a classifier predicts each class, with the samples on top."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle

from statpredict.core.arrays import IndexMatrix, Indices, Matrix, Vector
from statpredict.plots.canvas import Caption, Key, class_keys, finish, frame, is_narrow
from statpredict.plots.palette import INK, MUTED, colour, enlargement, marker, tint
from statpredict.plots.scale import Scale
from statpredict.plots.wording import class_name

# Past this share of cells on a boundary, lines would hide the regions that they enclose.
_MOST_ON_A_BOUNDARY = 0.08


class Territory(NamedTuple):
    """A rule's answers on a grid of `Scale.centres`: a row for each y, a column for each x."""

    choice: IndexMatrix
    confidence: Matrix


class Points(NamedTuple):
    x: Vector
    y: Vector
    truth: Indices


def regions(
    caption: Caption,
    x: Scale,
    y: Scale,
    classes: Sequence[object],
    model: Territory,
    bayes: Territory | None,
    points: Points,
) -> Figure:
    axes = frame(caption)
    shades = tint(model.choice, 0.1 + 0.17 * np.tanh(model.confidence / 3))
    extent = (*x.limits, *y.limits)
    axes.imshow(shades, extent=extent, origin="lower", aspect="auto", interpolation="none")
    keys: list[Key] = []
    if _outline(axes, x, y, model, MUTED, 1.1, "solid"):
        keys.append((Line2D([], [], color=MUTED, linewidth=1.1), "model's boundary"))
    if bayes is not None and _outline(axes, x, y, bayes, INK, 1.6, "dashed"):
        keys.append((Line2D([], [], color=INK, linewidth=1.6, linestyle="--"), "Bayes boundary"))
    _scatter(axes, x, y, points)
    dots: list[Key] = [
        (Line2D([], [], linestyle="", marker=marker(place), color=colour(place)), class_name(name))
        for place, name in enumerate(classes)
    ]
    x.along_x(axes)
    y.along_y(axes)
    return finish(axes, [*keys, *class_keys(caption.target, dots)])


def _outline(
    axes: Axes, x: Scale, y: Scale, territory: Territory, ink: str, width: float, style: str
) -> bool:
    """Draw the boundaries, and tell whether there were any to draw."""
    choice = territory.choice
    crossings = sum(np.count_nonzero(np.diff(choice, axis=axis)) for axis in (0, 1))
    if not 0 < crossings < _MOST_ON_A_BOUNDARY * choice.size:
        return False
    across, up = x.place(x.centres(choice.shape[1])), y.place(y.centres(choice.shape[0]))
    # Confidence falls to zero at a boundary, and so places it between two cells of the grid.
    height = np.clip(territory.confidence, 1e-9, 1e3)
    for place in np.unique(choice)[:-1]:
        # Earlier classes have drawn their side already, and two dashed lines make a solid one.
        signed = np.ma.array(np.where(choice == place, height, -height), mask=choice < place)
        axes.contour(across, up, signed, [0], colors=ink, linewidths=width, linestyles=style)
    return True


def _scatter(axes: Axes, x: Scale, y: Scale, points: Points) -> None:
    random = np.random.default_rng(0)
    across, up = x.scatter(points.x, random), y.scatter(points.y, random)
    size = float(np.clip(24 / len(across) ** 0.25, 3.6, 7)) if len(across) else 0
    size *= 0.75 if is_narrow() else 1
    # In random order, each class is on top in a crowded place as often as it occurs there.
    order = random.permutation(len(across))
    truth = points.truth[order].tolist()
    shapes = {place: MarkerStyle(marker(place)) for place in set(truth)}
    paths = {
        place: one.get_path().transformed(one.get_transform()) for place, one in shapes.items()
    }
    dots = axes.scatter(
        across[order],
        up[order],
        [(size * enlargement(place)) ** 2 for place in truth],
        list(map(colour, truth)),
        edgecolors="white",
        linewidths=size / 14,
        zorder=1.5,
    )
    dots.set_paths([paths[place] for place in truth])
