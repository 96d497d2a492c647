"""A feature of free text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from statpredict.core.arrays import Matrix
from statpredict.tables.encoding.columns import Style
from statpredict.tables.encoding.embeddings.embedding import Embedding
from statpredict.tables.encoding.feature import Feature
from statpredict.tables.encoding.layout import Output
from statpredict.tables.encoding.training import Training
from statpredict.tables.schema import Slot


@dataclass(frozen=True, kw_only=True)
class TextFeature(Feature):
    """A gap is the empty text."""

    kind: Literal["text"] = "text"
    embedding: Embedding = field()

    @classmethod
    def of(cls, training: Training, name: str, embedding: Embedding) -> Self:
        had_missing = bool(np.isnan(training.column(name)[0]).any())
        return cls(name=name, had_missing=had_missing, embedding=embedding)

    def relearn(self, training: Training) -> Self:
        return self

    @property
    def width(self) -> int:
        return self.embedding.width

    @property
    def slot(self) -> Slot:
        return Slot(self.name, "categorical", verbatim=True)

    def outputs(self, style: Style) -> list[Output]:
        return self.embedding.outputs(self.name, 0)

    def in_words(self) -> str:
        return "free text"

    def read_texts(self, texts: Sequence[str]) -> tuple[Matrix, list[bool]]:
        return self.embedding.values(texts), [False] * len(texts)
