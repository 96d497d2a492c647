"""The top of a tree, from left to right, so that many branches and long names have room."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from statpredict.core.arrays import Vector
from statpredict.plots.canvas import Caption, Key, class_keys, finish, frame
from statpredict.plots.palette import COLOURS, FAINT, MUTED, colour, tint
from statpredict.plots.wording import class_name, plural

# In inches, which are also the axes' units.
_BOX_HEIGHT, _ROW, _GAP, _BAR, _CHARACTER = 0.6, 0.7, 0.3, 0.06, 0.078


class Branch(NamedTuple):
    condition: str
    """What leads here from the node above."""
    answer: str
    weight: float
    choice: int | None
    """The class predicted here; None in a regression."""
    shares: Vector
    """Each class's share of the samples."""
    children: Sequence["Branch"] = ()
    hidden_leaves: int = 0

    @property
    def lines(self) -> tuple[str, str, str]:
        size = plural(self.weight, "sample")
        if self.hidden_leaves:
            size += f", {self.hidden_leaves:,} leaves"
        return self.condition, self.answer, size


class _Box(NamedTuple):
    branch: Branch
    level: int
    middle: float
    child_middles: list[float]


def tree(caption: Caption, classes: Sequence[object], root: Branch) -> Figure:
    boxes = _lay_out(root, 0, count())
    widths = np.zeros(1 + max(box.level for box in boxes))
    for box in boxes:
        widths[box.level] = max(widths[box.level], *map(_width, box.branch.lines))
    lefts = np.cumsum([0, *(widths + _GAP)])
    # Where colours repeat, they cannot stand for classes by themselves.
    keyed = classes if len(classes) <= len(COLOURS) else ()
    keys: list[Key] = [(Patch(color=colour(k)), class_name(name)) for k, name in enumerate(keyed)]
    keys = class_keys(caption.target, keys) if keys else keys
    legend_width = 0.5 + max((_width(name) for _, name in keys), default=-0.5)
    width = max(lefts[-1], 6.2 - legend_width)
    height = max(_ROW + max(box.middle for box in boxes), 0.22 * len(keys))
    axes = frame(caption, width + legend_width + 0.3, height + 0.8, fixed="width")
    axes.set(xlim=(-0.02, width), ylim=(height - _ROW / 2, -_ROW / 2))
    axes.set_axis_off()
    for box in boxes:
        _draw(axes, box, lefts[box.level], widths[box.level])
    return finish(axes, keys)


def _lay_out(branch: Branch, level: int, rows: Iterator[int]) -> list[_Box]:
    """The boxes of a branch, its own first. Ends take a row each; a parent goes midway."""
    below = [_lay_out(child, level + 1, rows) for child in branch.children]
    middles = [boxes[0].middle for boxes in below]
    middle = sum(middles) / len(middles) if middles else _ROW * next(rows)
    return [_Box(branch, level, middle, middles), *(box for boxes in below for box in boxes)]


def _width(text: str) -> float:
    wide = sum(character >= "\u2e80" or character in "MW@%" for character in text)
    return 0.2 + _CHARACTER * (len(text) + 0.6 * wide)


def _draw(axes: Axes, box: _Box, left: float, width: float) -> None:
    branch, top, right = box.branch, box.middle - _BOX_HEIGHT / 2, left + width
    fill = FAINT if branch.choice is None else tuple(tint(branch.choice, 0.16))
    axes.add_artist(Rectangle((left, top), width, _BOX_HEIGHT, facecolor=fill, linewidth=0))
    condition, answer, size = branch.lines
    axes.text(left + 0.08, top + 0.17, condition, size=8.5, weight="bold")
    axes.text(left + 0.08, top + 0.33, answer, size=8.5)
    axes.text(left + 0.08, top + 0.48, size, size=8, color=MUTED)
    start = left
    for place, share in enumerate(branch.shares if len(branch.shares) <= len(COLOURS) else ()):
        length, corner = width * share, (start, top + _BOX_HEIGHT - _BAR)
        axes.add_artist(Rectangle(corner, length, _BAR, facecolor=colour(place), linewidth=0))
        start += length
    fork = right + _GAP / 2
    for middle in box.child_middles:
        path = [right, fork, fork, right + _GAP], [box.middle, box.middle, middle, middle]
        axes.plot(*path, color=MUTED, linewidth=0.9, solid_capstyle="butt")
    if branch.hidden_leaves:
        axes.plot([right + 0.04, right + _GAP - 0.06], [box.middle] * 2, ":", color=MUTED)
