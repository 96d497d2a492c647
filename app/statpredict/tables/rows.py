"""What reading needs of a batch, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from statpredict.core.arrays import Indices, Matrix
from statpredict.tables.cells import Column
from statpredict.tables.schema import LabelType, Slot
from statpredict.tables.table import Label


class Rows(ABC):
    count: int
    width: int
    names: tuple[str, ...] | None = None
    """None where rows are arrays."""
    lengths: Indices | None = None
    """The number of rows in each chain."""
    lines: Indices | None = None
    """Each row's line, where the rows come from a file."""
    matrix: Matrix | None = None
    """All of the cells, where they are known to be numbers in range."""

    @property
    def n_samples(self) -> int:
        return self.count if self.lengths is None else len(self.lengths)

    @abstractmethod
    def column(self, position: int, slot: Slot) -> Column: ...

    @abstractmethod
    def y(self, label_type: LabelType | None, classes: Sequence[Label]) -> object:
        """As JSON would hold it. Text is typed like the labels that are known."""

    @abstractmethod
    def weights(self) -> object: ...

    @abstractmethod
    def ids(self) -> object: ...

    @abstractmethod
    def place(self, row: int) -> str:
        """Where the user will find a row."""

    @abstractmethod
    def sample_place(self, sample: int) -> str: ...
