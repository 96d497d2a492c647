"""A prediction as the client returns it."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, Literal, cast

from statpredict.prediction import Prediction, columns


class PredictionReply(dict[str, Any]):
    """The fields of a `Prediction`, as lists."""

    def __init__(self, fields: Mapping[str, Any], index: Any = None) -> None:
        super().__init__(fields)
        self._index = index

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """A data frame with one line a row, and the columns that a CSV reply has.

        If the rows were a pandas frame it has their index, by which pandas would join the two.
        """
        frame = import_module(library).DataFrame(columns(cast(Prediction, self)))
        if library == "pandas" and self._index is not None and len(self._index) == len(frame):
            frame.index = self._index
        return frame
