"""The one place where a value of an older format becomes one of the current format.

A step edits the JSON fields of one packed type in place, from one format to the next. A new field
with a default needs no step; a field that is renamed, moved or removed does.
"""

from collections.abc import Callable
from typing import Any

import orjson

FORMAT = 2

Fields = dict[str, Any]


def _give_features_kinds(model: Fields) -> None:
    """Format 1 had one type of feature, whose categories were null if it held numbers."""
    for feature in model["blueprint"]["features"]:
        feature["kind"] = "number" if feature["categories"] is None else "category"
        if feature["categories"] is None:
            del feature["categories"], feature["pool"], feature["declared"]


_STEPS: dict[tuple[str, int], Callable[[Fields], None]] = {("Model", 1): _give_features_kinds}
"""By the name of the packed type, and the format that the step starts from."""


def upgrade(fields: bytes, type_name: str, version: int) -> bytes:
    steps = [
        _STEPS[key] for older in range(version, FORMAT) if (key := (type_name, older)) in _STEPS
    ]
    if not steps:
        return fields
    document = orjson.loads(fields)
    for step in steps:
        step(document)
    return orjson.dumps(document)
