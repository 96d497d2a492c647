"""The examples of the API page, which do the main job when run from top to bottom."""

from typing import Any

NAME = "fruit"
COPY = "fruit-copy"

SESSION = {
    "name": NAME,
    "task": "classification",
    "model": {"kind": "generative"},
    "target": "fruit",
    "features": ["width", "height"],
}

_LEMONS = [[6.0, 8.4], [5.8, 7.6], [6.5, 8.9], [6.2, 7.9], [6.9, 8.6], [5.6, 8.1], [6.6, 7.7]]
_ORANGES = [[7.2, 7.4], [6.7, 7.1], [7.8, 8.0], [7.0, 7.9], [7.5, 7.2], [6.4, 7.5], [7.4, 8.3]]
SAMPLES = {
    "x": _LEMONS + _ORANGES,
    "y": ["lemon"] * len(_LEMONS) + ["orange"] * len(_ORANGES),
    "ids": list(range(1, len(_LEMONS + _ORANGES) + 1)),
}

QUERY: dict[str, Any] = {"x": [[6.8, 7.8]], "y": ["orange"]}

DISTRIBUTION = {
    "kind": "gaussian",
    "classes": [
        {"label": "lemon", "prior": 0.5, "mean": [6.2, 8.2], "covariance": 0.25},
        {"label": "orange", "prior": 0.5, "mean": [7.1, 7.6], "covariance": 0.25},
    ],
}

CSV = "width,height,fruit\n6.0,8.4,lemon\n5.8,7.6,lemon\n7.2,7.4,orange\n"
