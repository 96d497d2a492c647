"""Class labels: strings, integers or booleans, which keep the type that was sent."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np
from pydantic import PlainValidator

from statpredict.core.arrays import Indices
from statpredict.tables.table import Label
from statpredict.tables.text import quoted


def clean_label(value: object) -> Label:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, str) and value.strip():
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, int) and abs(value) < 2**63:
        return value
    raise ValueError(f"a class label is a string, an integer or a boolean, not {quoted(value)}")


ClassLabel = Annotated[Label, PlainValidator(clean_label, json_schema_input_type=Label)]


def positions_of(labels: Iterable[Label], classes: Sequence[Label]) -> Indices:
    """Each label's place among `classes`, or -1. Unlike in Python, `True` is not `1`."""
    places = {(type(label), label): place for place, label in enumerate(classes)}
    for place, label in enumerate(classes):
        if isinstance(label, str):  # Format 1 stored classes without normalising their accents.
            places.setdefault((str, unicodedata.normalize("NFC", label)), place)
    return np.array([places.get((type(label), label), -1) for label in labels], dtype=np.int64)


def require_distinct(classes: Sequence[Label]) -> None:
    if len(set(map(type, classes))) > 1:
        raise ValueError(f"classes must have one type, unlike {listed(classes)}")
    if len(set(classes)) < len(classes):
        raise ValueError(f"classes must differ from each other, unlike {listed(classes)}")


def listed(values: Sequence[object], most: int = 8) -> str:
    """The first few values, for a message."""
    shown = ", ".join(map(quoted, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
