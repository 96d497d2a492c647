"""How surely a classifier is right or wrong about each sample."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from statpredict.core.arrays import Indices, Mask, Vector
from statpredict.plots.canvas import Caption, Key, class_keys, finish, frame
from statpredict.plots.palette import COLOURS, INK, MUTED, colour
from statpredict.plots.scale import Scale
from statpredict.plots.wording import class_name, percent

_HATCHES = ("", "////", "....", "\\\\\\\\", "xxx", "---", "|||", "++")


def margins(
    caption: Caption,
    classes: Sequence[object],
    values: Vector,
    truth: Indices,
    wrong: Mask,
    weights: Vector,
) -> Figure:
    """A histogram, stacked by true class where each can have a colour of its own."""
    values = np.where(wrong & (values == 0), -1e-12, values)  # A tie that was lost goes left.
    edges = _edges(values)
    if values.min() < edges[0] or values.max() > edges[-1]:
        notes = [*caption.notes, "The outermost bars include the margins beyond them."]
        caption = caption._replace(notes=notes)
    axes = frame(caption, height=4.6)
    values = np.clip(values, edges[0], edges[-1])
    keys: list[Key] = []
    if len(classes) > len(COLOURS):
        axes.stairs(np.histogram(values, edges, weights=weights)[0], edges, fill=True, color=MUTED)
    else:
        below = np.zeros(len(edges) - 1)
        for place, name in enumerate(classes):
            if not (own := weights * (truth == place)).any():
                continue
            above = below + np.histogram(values, edges, weights=own)[0]
            layer = axes.stairs(above, edges, baseline=below, fill=True, linewidth=0)
            layer.set(facecolor=colour(place), hatch=_HATCHES[place], hatchcolor=("white", 0.45))
            # A rare class's bars can be too low to see.
            keys.append(
                (layer, f"{class_name(name, 20)}: {percent(own[wrong].sum() / own.sum())} wrong")
            )
            below = above
    axes.axvline(0, color=INK, linewidth=1.1)
    top = axes.get_xaxis_transform()
    axes.annotate("wrong", (0, 1), (-5, -10), top, "offset points", ha="right")
    axes.annotate("right", (0, 1), (5, -10), top, "offset points")
    axes.set(xlabel="margin (log-odds)", ylabel="samples", xlim=(edges[0], edges[-1]))
    axes.set_ylim(0, 1.06 * axes.get_ylim()[1])
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    axes.grid(axis="y")
    return finish(axes, class_keys(caption.target, keys) if keys else keys)


def _edges(values: Vector) -> Vector:
    """Equal bins with an edge at zero, so that no bar mixes right answers with wrong ones."""
    bulk = Scale.around("margin", values)
    reach = max(-bulk.low, bulk.high, 1.0)
    low, high = min(bulk.low, -0.15 * reach), max(bulk.high, 0.15 * reach)
    step = (high - low) / np.clip(2 * math.sqrt(len(values)), 12, 60)
    edges: Vector = step * np.arange(math.floor(low / step), math.ceil(high / step) + 1)
    return edges
