"""How a model was validated, as it is stored with the model."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Scheme:
    scheme: Literal["random", "group", "time"]
    by: str | None
    """The group or time column; None for random folds, and for the order of arrival."""
    folds: int
    group: str | None = None
    """The group column, where the folds follow time and keep groups apart as well."""
