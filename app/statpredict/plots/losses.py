"""Losses side by side: as dots, as curves against the number of samples, or divided into parts."""

import textwrap
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from statpredict.core.arrays import Vector
from statpredict.plots.canvas import Caption, Key, finish, frame, is_narrow
from statpredict.plots.palette import FAINT, INK, MUTED, colour, marker, tint
from statpredict.plots.wording import number

STANDARD_ERRORS = 2
"""How far a band reaches to each side."""

# Losses that differ by more than this factor get a logarithmic axis, or bars that are shrunk.
_WIDE_RATIO = 30
_ROW_INCHES = 0.38
_NARROW_NAME = 17  # Characters in a line.
_MOST_SIZE_TICKS = 9
BESIDE: dict[str, Any] = {"textcoords": "offset points", "size": 8.5}
_INSIDE: dict[str, Any] = BESIDE | {"ha": "right", "bbox": {"color": "white", "pad": 1}}


class Reference(NamedTuple):
    """A loss to judge others by, or a range that holds one."""

    name: str
    low: float
    high: float
    style: Literal["--", "-."] = "--"


class Dot(NamedTuple):
    name: str
    loss: float
    interval: tuple[float, float]
    stands_out: bool


class Curve(NamedTuple):
    name: str
    sizes: Vector
    expected: Vector
    error: Vector
    empirical: Vector


class Parts(NamedTuple):
    name: str
    noise: float
    bias: float
    variance_effect: float


def dots(
    caption: Caption, loss_name: str, rows: Sequence[Dot], references: Sequence[Reference]
) -> Figure:
    axes = named_rows(caption, loss_name, [row.name for row in rows])
    for place, (_, loss, (low, high), stands_out) in enumerate(rows):
        ink, fill = (colour(0), colour(0)) if stands_out else (MUTED, "white")
        axes.errorbar(loss, place, xerr=[[loss - low], [high - loss]], fmt="o", color=ink, mfc=fill)
        axes.annotate(number(loss, 3), (loss, place), (0, 6), ha="center", **BESIDE)
    keys = [mark(axes, reference, upright=True) for reference in references]
    losses = np.array([row.loss for row in rows] + [each.high for each in references])
    axes.margins(x=0.08)
    if _is_wide(losses):
        axes.set_xscale("log")
        axes.set_xlim(losses.min() / 2, losses.max() * 2)
        axes.xaxis.set_major_formatter(_plain_numbers())
    elif losses.min() >= 0:
        axes.set_xlim(left=max(axes.get_xlim()[0], -0.03 * losses.max()))
    return finish(axes, keys)


def curves(
    caption: Caption, loss_name: str, lines: Sequence[Curve], references: Sequence[Reference]
) -> Figure:
    axes = frame(caption, width=9)
    keys = [mark(axes, reference, upright=False) for reference in references]
    keys.append((Line2D([], [], color=MUTED), "on new samples"))
    keys.append((Line2D([], [], color=MUTED, linestyle=":"), "on its training samples"))
    for place, (name, sizes, expected, error, empirical) in enumerate(lines):
        ink, reach = colour(place), STANDARD_ERRORS * error
        axes.fill_between(sizes, expected - reach, expected + reach, color=ink, alpha=0.14, lw=0)
        axes.plot(sizes, empirical, ":", color=ink, marker=marker(place), ms=4, mfc="white")
        keys.append((axes.plot(sizes, expected, color=ink, marker=marker(place), lw=2)[0], name))
    axes.set(xscale="log", xlabel="training samples", ylabel=loss_name)
    sizes = np.unique(np.concatenate([line.sizes for line in lines]))
    if len(sizes) <= _MOST_SIZE_TICKS:
        axes.set_xticks(sizes)
    else:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(_plain_numbers())
    axes.xaxis.set_minor_locator(NullLocator())
    losses = np.concatenate([*(line.expected for line in lines), [r.high for r in references]])
    if _is_wide(losses):
        # A wild start runs off the top, so that the curves' ends can be told apart.
        top = min(2 * losses.max(), _WIDE_RATIO * max(line.expected[-1] for line in lines))
        axes.set(yscale="log", ylim=(losses.min() / 3, top))
        axes.yaxis.set_major_formatter(_plain_numbers())
    elif losses.min() >= 0:
        axes.set_ylim(bottom=max(axes.get_ylim()[0], -0.03 * losses.max()))
    axes.grid(axis="y")
    return finish(axes, keys)


def stacks(
    caption: Caption, loss_name: str, rows: Sequence[Parts], floor: Reference | None
) -> Figure:
    """Each part starts where the last one ends, so one that is negative runs backward."""
    axes = named_rows(caption, loss_name, [row.name for row in rows])
    parts = np.array([row[1:] for row in rows], dtype=np.float64)
    totals, shrinking = np.abs(parts).sum(axis=1), np.ones(len(rows))
    if _is_wide(totals):  # One wild model must not flatten the others.
        shrinking = np.minimum(_WIDE_RATIO / 3 * totals.min() / totals, 1)
    parts[:, 1:] *= shrinking[:, None]
    ends, places = parts.cumsum(axis=1), np.arange(len(rows))
    looks = [
        ("noise", FAINT, ""),
        ("bias" if floor else "bias and noise", colour(0), ""),
        ("variance effect", tuple(tint(1, 0.9)), "////"),
    ]
    keys: list[Key] = []
    for (name, fill, hatch), lengths, stops in zip(looks, parts.T, ends.T, strict=True):
        if floor or name != "noise":
            heights = np.where(lengths < 0, 0.3, 0.6)
            bars = axes.barh(places, lengths, heights, stops - lengths, color=fill, linewidth=0)
            for bar in bars:
                bar.set(hatch=hatch, hatchcolor=("white", 0.5))
            keys.append((bars[0], name))
    for place, row in enumerate(rows):
        total, end = number(sum(row[1:]), 3), (ends[place].max(), place)
        if shrinking[place] < 1:  # Beside the bar, this long a label would reach the legend.
            axes.annotate(f"{total} (not to scale)", end, (-5, -3), **_INSIDE)
        else:
            axes.annotate(total, end, (4, -3), **BESIDE)
    axes.use_sticky_edges = False
    axes.margins(x=0.1)
    axes.set_xlim(left=min(ends.min(), 0))
    return finish(axes, [*keys, mark(axes, floor, upright=True)] if floor else keys)


def named_rows(caption: Caption, loss_name: str, names: Sequence[str]) -> Axes:
    width = 7.4 + 0.05 * max(map(len, names))
    if is_narrow():
        names = [textwrap.fill(name, _NARROW_NAME) for name in names]
    row = _ROW_INCHES + 0.14 * max(name.count("\n") for name in names)
    axes = frame(caption, width, 1.7 + row * max(len(names), 3), fixed="height")
    axes.set_yticks(range(len(names)), names, color=INK)
    axes.set(
        xlabel=textwrap.fill(loss_name, 28) if is_narrow() else loss_name,
        ylim=(len(names) - 0.5, -0.7),
    )
    axes.tick_params("y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return axes


def mark(axes: Axes, reference: Reference, upright: bool) -> Key:
    name, low, high, style = reference
    if low == high:
        line = axes.axvline if upright else axes.axhline
        return line(low, color=INK, linestyle=style, linewidth=1.2), f"{name}: {number(low, 3)}"
    span = axes.axvspan if upright else axes.axhspan
    band = span(low, high, color=MUTED, alpha=0.16, linewidth=0, zorder=0)
    return band, f"{name}:\n{number(low, 3)} to {number(high, 3)}"


def _is_wide(losses: Vector) -> bool:
    return bool(0 < _WIDE_RATIO * losses.min() < losses.max())


def _plain_numbers() -> FuncFormatter:
    """A logarithmic axis would otherwise write its ticks as mathtext, which is turned off."""
    return FuncFormatter(lambda value, _: number(value) if value < 1e9 else f"{value:g}")
