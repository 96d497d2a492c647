"""A text as a few numbers: scores that predict the target, and topics that describe the text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statpredict.core.arrays import Indices, Matrix, freeze
from statpredict.core.packing import require
from statpredict.tables.encoding.embeddings.terms import (
    HASH_BITS,
    LONGEST,
    Integers,
    SingleMatrix,
    Singles,
    code_points,
    count_terms,
    project,
    weigh_terms,
)
from statpredict.tables.encoding.layout import Output
from statpredict.tables.text import category_key

# Finding terms takes about 50 bytes a character, so texts go in blocks of this many characters.
_BLOCK = 2**20


@dataclass(frozen=True, eq=False)
class Vocabulary:
    terms: Integers
    """The commonest first."""
    rarities: Singles
    """Each term's inverse document frequency, and then that of an unknown term."""
    runs: bool = True
    """Whether runs of characters are terms too. A great deal of text is read by words alone."""

    def __post_init__(self) -> None:
        require(len(self.rarities) == len(self.terms) + 1, "a rarity for each term")
        require((self.terms >= 0).all(), "hashes of terms")
        require(((self.rarities > 1e-3) & (self.rarities < 1e3)).all(), "moderate rarities")
        freeze(self)

    def weigh(self, texts: Sequence[str]) -> tuple[Indices, Integers, Singles]:
        """The TF-IDF matrix of texts in `normal_form`, by sparse rows."""
        starts, places, weights = count_terms(*code_points(texts), self.runs)
        end = weigh_terms(starts, places, weights, *self._index, self.rarities)
        return starts, places[:end], weights[:end]

    @cached_property
    def _index(self) -> tuple[Integers, Integers]:
        order, n_buckets = self.terms.argsort(), 2 * len(self.terms) + 1
        buckets = (self.terms[order].astype(np.int64) * n_buckets) >> HASH_BITS
        directory = np.searchsorted(buckets, np.arange(n_buckets + 1))
        entries = np.column_stack([self.terms[order], order]).ravel()
        return directory.astype(np.int32), entries.astype(np.int32)


@dataclass(frozen=True, eq=False)
class Embedding:
    vocabulary: Vocabulary
    scores: SingleMatrix
    """(terms, scores): ridge regressions of the target on the terms."""
    score_names: tuple[str, ...]
    penalty: float
    topics: SingleMatrix
    """(the commonest terms, topics): the leading singular vectors of the TF-IDF matrix."""

    def __post_init__(self) -> None:
        shape = len(self.vocabulary.terms), len(self.score_names)
        require(self.scores.shape == shape and self.score_names, "a score for each term and name")
        require(np.isfinite(self.scores).all() and np.isfinite(self.topics).all(), "finite weights")
        freeze(self)

    @property
    def width(self) -> int:
        return len(self.score_names) + int(self.topics.shape[1])

    def outputs(self, feature: str, first: int) -> list[Output]:
        topics = (f"topic {number + 1}" for number in range(self.topics.shape[1]))
        named = enumerate((*self.score_names, *topics), first)
        return [Output(f"{feature} ({name})", source) for source, name in named]

    def values(self, texts: Sequence[str]) -> Matrix:
        normal = list(map(normal_form, texts))
        if len(normal) == 1:
            return self._project(normal)
        return np.concatenate(list(map(self._project, in_blocks(normal))))

    def _project(self, texts: Sequence[str]) -> Matrix:
        return project(*self.vocabulary.weigh(texts), self.scores, self.topics)


def normal_form(text: str) -> str:
    text = text[:LONGEST]
    return " ".join((text.lower() if text.isascii() else category_key(text)).split())


def in_blocks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for at, text in enumerate(texts):
        if size > _BLOCK:
            yield texts[start:at]
            start, size = at, 0
        size += len(text) + 2
    yield texts[start:]
