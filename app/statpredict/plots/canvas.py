"""What all pictures share: the style, the frame, the legend and the way to bytes."""

import io
import math
import textwrap
import threading
import warnings
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D
from matplotlib.transforms import blended_transform_factory

from statpredict.plots.palette import FAINT, INK, MUTED
from statpredict.plots.wording import label

Key = tuple[Artist, str]
"""A line of a legend."""

_MOST_KEYS = 16
_NOTE_CHARACTERS_AN_INCH = 15
# A phone shows this width at about its true size, so that text stays readable.
_NARROW_INCHES = 3.8
_NARROW_TITLE, _NARROW_LEGEND = 32, 36  # Characters in a line.
# For scripts that matplotlib's own font lacks. Only a PNG needs them: an SVG keeps text as text.
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "Arial Unicode MS")

_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "statpredict",  # Ids are random without one.
    "savefig.dpi": 150,
    "font.family": ["sans-serif", *(font for font in _FALLBACK_FONTS if font in get_font_names())],
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 7),
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.1,
}
# matplotlib's style is global, and a worker may have several threads.
_styling = threading.Lock()
_narrow = ContextVar("narrow", default=False)
_HEADING = Line2D([], [], linestyle="")


class Caption(NamedTuple):
    title: str
    notes: Sequence[str] = ()
    """Sentences that go under the picture."""
    target: str | None = None
    """What the classes or the predicted numbers are of, where that is known."""


def render(draw: Callable[[], Figure], file_format: str, narrow: bool = False) -> bytes:
    """The figure as "svg" or "png", in bytes that depend on nothing but the figure."""
    file = io.BytesIO()
    with _styling, matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")
        unsigned = {"Date": None, "Creator": None} if file_format == "svg" else {"Software": None}
        token = _narrow.set(narrow)
        try:
            draw().savefig(file, format=file_format, metadata=unsigned)
        finally:
            _narrow.reset(token)
    return file.getvalue()


def is_narrow() -> bool:
    """Whether the picture that is being drawn is for a phone."""
    return _narrow.get()


def frame(
    caption: Caption,
    width: float = 8,
    height: float = 5.2,
    fixed: Literal["width", "height"] | None = None,
) -> Axes:
    """The axes of a new figure, between its title and its notes. Sizes are in inches.

    On a phone it is smaller, but for a `fixed` size that its contents need.
    """
    title = caption.title
    if is_narrow() and fixed != "width":
        width, title = _NARROW_INCHES, textwrap.fill(title, _NARROW_TITLE)
        height = height if fixed else min(height, _NARROW_INCHES + 0.4)
    lines = textwrap.wrap(" ".join(caption.notes), int(width * _NOTE_CHARACTERS_AN_INCH))
    figure = Figure((width, height + 0.15 * len(lines)), layout="constrained")
    left = 0.15 / width
    figure.suptitle(title, x=left, ha="left", size=12, weight="bold")
    if lines:
        figure.supxlabel("\n".join(lines), x=left, ha="left", size=8.5, color=MUTED)
    return figure.add_subplot()


def class_keys(target: str | None, keys: Sequence[Key]) -> list[Key]:
    """The classes' lines of a legend, under the target's name."""
    return [*([(_HEADING, f"{label(target)}:")] if target else []), *keys]


def finish(axes: Axes, keys: Sequence[Key] = ()) -> Figure:
    """The figure, with a legend beside or above its axes. A long legend loses its last keys."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    if len(keys) > _MOST_KEYS:
        keys = [*keys[: _MOST_KEYS - 1], _words(f"and {len(keys) - _MOST_KEYS + 1:,} more")]
    if keys and figure.get_figwidth() == _NARROW_INCHES:
        _legend_above(axes, figure, keys)
    elif keys:
        handles, labels = zip(*keys, strict=True)
        axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0)
    return figure


def _legend_above(axes: Axes, figure: Figure, keys: Sequence[Key]) -> None:
    columns = 2 if 2 * max(len(name) for _, name in keys) <= _NARROW_LEGEND else 1
    handles = [handle for handle, _ in keys]
    if columns == 2 and _HEADING in handles[1:]:
        # Columns are equally long, so blanks are needed to give the classes one of their own.
        at = handles.index(_HEADING)
        keys = [*keys[:at], *[_words("")] * (len(keys) - 2 * at), *keys[at:]]
        handles = [handle for handle, _ in keys]
    labels = [textwrap.fill(name, _NARROW_LEGEND) for _, name in keys]
    # It starts at the figure's edge, since the names of rows may leave the axes little width.
    corner = blended_transform_factory(figure.transFigure, axes.transAxes)
    legend = axes.legend(handles, labels, loc="lower left", ncols=columns, borderaxespad=0)
    legend.set_bbox_to_anchor((0.03, 1.01), corner)
    lines = sum(1 + name.count("\n") for name in labels)
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(lines / columns))


def _words(text: str) -> Key:
    return Line2D([], [], linestyle=""), text
