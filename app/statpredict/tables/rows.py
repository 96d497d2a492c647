"""What reading needs of a batch, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from statpredict.core.arrays import Indices, Matrix
from statpredict.tables.cells import Column
from statpredict.tables.schema import LabelType, Slot
from statpredict.tables.shapes import SampleShape
from statpredict.tables.table import Label, LineWord


@dataclass(frozen=True)
class Expected:
    """What the session or the model knows of a batch before it is read."""

    shape: SampleShape
    features: Sequence[str] = ()
    label_type: LabelType | None = None
    classes: Sequence[Label] = ()
    id_column: str | None = None
    answers_each_row: bool = False
    """The rows are to be predicted, so none may be skipped for having no target."""
    takes_blanks: bool = False
    """Every feature was blank in some training rows, as a tick box is."""


@dataclass(frozen=True)
class CodedLabels:
    """A column of labels that is `labels[codes]`."""

    codes: Indices
    labels: Sequence[Any]


class Rows(ABC):
    count: int
    width: int
    names: tuple[str, ...] | None = None
    """None where rows are arrays."""
    lengths: Indices | None = None
    """The number of rows in each chain."""
    lines: Indices | None = None
    """Each row's line, where the rows come from a file."""
    line_word: LineWord = "Line"
    matrix: Matrix | None = None
    """All of the cells, where they are known to be numbers in range."""
    id_column: str | None = None
    target_column: str | None = None
    units: Mapping[str, str] = MappingProxyType({})
    """The sign, such as `%` or `$`, on the numbers of each column that has been read."""
    skipped: int = 0
    """The rows of a file that had no target."""
    unlabelled: Sequence[int] = ()
    """Those that are answered all the same. In `y`, another row's target stands in for theirs."""
    notes: list[str]
    """What was not read as it stood. Reading a column may add to them."""

    @property
    def n_samples(self) -> int:
        return self.count if self.lengths is None else len(self.lengths)

    @abstractmethod
    def column(self, position: int, slot: Slot) -> Column: ...

    @abstractmethod
    def y(self) -> object:
        """As JSON would hold it, or as a vector or `CodedLabels`."""

    @abstractmethod
    def weights(self) -> object: ...

    @abstractmethod
    def ids(self) -> object: ...

    @abstractmethod
    def place(self, row: int) -> str:
        """Where the user will find a row."""

    @abstractmethod
    def sample_place(self, sample: int) -> str: ...

    def lined_up(self, answers: Mapping[str, Any]) -> dict[str, Any]:
        """Columns of one cell a row, as a table to paste beside what was sent."""
        return dict(answers)
