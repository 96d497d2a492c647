"""How each task's samples are laid out. Readers and writers go by this, not by the task's name."""

from dataclasses import dataclass
from typing import Literal

TaskName = Literal["regression", "classification", "ranking", "sequence"]


@dataclass(frozen=True)
class SampleShape:
    """By default a sample is one row, and its y is one class."""

    numeric: bool = False
    """y is a number."""
    ranked: bool = False
    """y is an ordering of all the objects."""
    chained: bool = False
    """A sample is a chain of rows, with a class for each."""

    @property
    def is_structured(self) -> bool:
        """Whether an answer has several parts."""
        return self.ranked or self.chained


SHAPES: dict[TaskName, SampleShape] = {
    "regression": SampleShape(numeric=True),
    "classification": SampleShape(),
    "ranking": SampleShape(ranked=True),
    "sequence": SampleShape(chained=True),
}
