"""What every kind of feature supplies. Each kind is learned and applied in a file of its own."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.core.packing import require
from statpredict.errors import Invalid
from statpredict.tables.cells import LARGEST
from statpredict.tables.encoding.columns import Style
from statpredict.tables.encoding.embeddings.embedding import Embedding
from statpredict.tables.encoding.layout import Output
from statpredict.tables.encoding.training import Training
from statpredict.tables.schema import Slot
from statpredict.tables.text import quoted

Extent = tuple[float, float]
"""The least and the greatest value in training."""


@dataclass(frozen=True, kw_only=True)
class Feature(ABC):
    """Reads a column's cells as values: `width` numbers a row, which `outputs` lays out."""

    name: str
    had_missing: bool = False
    embedding: Embedding | None = None
    """What gives the last of its values, if it is text or a category of many spellings."""

    @property
    def width(self) -> int:
        return 1 + (self.embedding.width if self.embedding else 0)

    @property
    @abstractmethod
    def slot(self) -> Slot: ...

    @property
    def takes_numbers(self) -> bool:
        return False

    @property
    def usual_range(self) -> Extent:
        """A first value outside it is listed as unusual."""
        return -LARGEST, LARGEST

    @property
    def takes_unknown_cells(self) -> bool:
        """Whether a cell that it does not know has values all the same."""
        return False

    @abstractmethod
    def outputs(self, style: Style) -> list[Output]: ...

    @abstractmethod
    def in_words(self) -> str:
        """How the column was read, for the model's description."""

    @abstractmethod
    def relearn(self, training: Training) -> Self:
        """The same feature with the fills and categories of other rows, if they have any."""

    def read(self, cells: Vector, levels: Sequence[str]) -> tuple[Matrix, Mask]:
        """The values of a table's column, and the rows whose cells it does not know."""
        if not levels and not np.isnan(cells).all():
            raise Invalid(f"The model takes text for feature {quoted(self.name)}.")
        texts, places = used_texts(cells, levels)
        values, unknown = self.read_texts(texts)
        return values[places], np.array(unknown)[places]

    def read_texts(self, texts: Sequence[str]) -> tuple[Matrix, list[bool]]:
        """The same for cells as text, in which a gap is the empty text."""
        raise Invalid(f"The model takes numbers for feature {quoted(self.name)}.")

    def unknown_cell(self, text: str) -> str:
        """What is wrong with a cell that it does not know, to follow "Row 3 has"."""
        return f"{quoted(text)} for feature {quoted(self.name)}"


def used_texts(cells: Vector, levels: Sequence[str]) -> tuple[list[str], Indices]:
    """The empty text and then the levels that occur, and each cell's place among these."""
    codes = np.where(np.isnan(cells), 0, cells + 1).astype(np.int64)
    used = np.bincount(codes, minlength=1) > 0
    used[0] = True
    texts = [levels[level] for level in np.flatnonzero(used[1:]).tolist()]
    return ["", *texts], (np.cumsum(used) - 1)[codes]


def sample_of(texts: Sequence[str]) -> Sequence[str]:
    """At most 200, evenly spaced, which is enough to tell what kind of text a column holds."""
    return texts[:: len(texts) // 200 + 1]


def widened(extent: Extent | None) -> Extent:
    """A number is unusual where it lies further outside the extent than that is wide."""
    if extent is None:
        return -LARGEST, LARGEST
    low, high = extent
    return max(low - (high - low), -LARGEST), min(high + (high - low), LARGEST)


def require_finite(*numbers: float) -> None:
    require(all(abs(number) <= LARGEST for number in numbers), "finite fills and extents")
