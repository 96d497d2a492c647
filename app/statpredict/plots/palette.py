"""Colours and shapes. A class's depend only on its place among the model's classes."""

import numpy as np
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike, NDArray

from statpredict.core.arrays import Indices

INK = "#1f2429"
MUTED = "#5c6670"
FAINT = "#e4e7ea"

# Okabe and Ito's colours, which stay apart in the common kinds of colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9b800", "#4d4d4d")
# One more than the colours, so that 72 classes pass before a pair repeats.
_MARKERS = "o^sDvPX<>"


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def marker(place: int) -> str:
    return _MARKERS[place % len(_MARKERS)]


def enlargement(place: int) -> float:
    """What makes a class's marker look as large as a circle."""
    return {"o": 1.0, "s": 0.9, "D": 0.85}.get(marker(place), 1.2)


def tint(places: Indices | int, strength: ArrayLike) -> NDArray[np.float64]:
    """Each class's colour as RGB, from white at strength 0 to full at 1."""
    full = to_rgba_array(COLOURS)[places % len(COLOURS), :3]
    mixed: NDArray[np.float64] = 1 - np.asarray(strength)[..., None] * (1 - full)
    return mixed
