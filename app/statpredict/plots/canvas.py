"""What all pictures share: the style, the frame, the legend and the way to bytes."""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D

from statpredict.plots.palette import FAINT, INK, MUTED

Key = tuple[Artist, str]
"""A line of a legend."""

_MOST_KEYS = 16
_NOTE_CHARACTERS_AN_INCH = 15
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


class Caption(NamedTuple):
    title: str
    notes: Sequence[str] = ()
    """Sentences that go under the picture."""


def render(draw: Callable[[], Figure], file_format: str) -> bytes:
    """The figure as "svg" or "png", in bytes that depend on nothing but the figure."""
    file = io.BytesIO()
    with _styling, matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")
        unsigned = {"Date": None, "Creator": None} if file_format == "svg" else {"Software": None}
        draw().savefig(file, format=file_format, metadata=unsigned)
    return file.getvalue()


def frame(caption: Caption, width: float = 8, height: float = 5.2) -> Axes:
    """The axes of a new figure, between its title and its notes. Sizes are in inches."""
    lines = textwrap.wrap(" ".join(caption.notes), int(width * _NOTE_CHARACTERS_AN_INCH))
    figure = Figure((width, height + 0.15 * len(lines)), layout="constrained")
    left = 0.15 / width
    figure.suptitle(caption.title, x=left, ha="left", size=12, weight="bold")
    if lines:
        figure.supxlabel("\n".join(lines), x=left, ha="left", size=8.5, color=MUTED)
    return figure.add_subplot()


def finish(axes: Axes, keys: Sequence[Key] = ()) -> Figure:
    """The figure, with a legend beside its axes. A long legend loses its last keys."""
    if len(keys) > _MOST_KEYS:
        rest = Line2D([], [], linestyle=""), f"and {len(keys) - _MOST_KEYS + 1:,} more"
        keys = [*keys[: _MOST_KEYS - 1], rest]
    if keys:
        handles, labels = zip(*keys, strict=True)
        axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0)
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure
