"""A prediction as the client returns it."""

from importlib import import_module
from typing import Any, Literal, cast

from statpredict.prediction import Prediction, columns


class PredictionReply(dict[str, Any]):
    """The fields of a `Prediction`, as lists."""

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """A data frame with one line a row, and the columns that a CSV reply has."""
        return import_module(library).DataFrame(columns(cast(Prediction, self)))
