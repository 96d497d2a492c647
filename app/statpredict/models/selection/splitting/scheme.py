"""How a model was validated, as it is stored with the model."""

from dataclasses import asdict, dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Scheme:
    scheme: Literal["random", "group", "time"]
    by: str | None
    """The group or time column; None for random folds, and for the order of arrival."""
    folds: int
    group: str | None = None
    """The group column, where the folds follow time and keep groups apart as well."""

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or name != "group"}
