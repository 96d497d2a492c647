"""Telling ids and free text from quantities and categories."""

import re
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.core.distinct import Hashes, joined_hash
from statpredict.tables.encoding.categories import MANY
from statpredict.tables.encoding.feature import sample_of
from statpredict.tables.table import Samples

# Numbers of categories: fewer than FEW are never names, and under MANY the case must be plain.
FEW = 5
_BYTES_A_SENTENCE = 50

_ID_NAME = re.compile(
    r"""
    (?:.*[\W_])? (?i:(?:gu|uu)?id (?:[\W_]?(?:no|num|number|code|str))?)  # loan_id, idcode
    | .*[a-z]I[dD]  # PassengerId
    | (?i:id[\W_][a-z]+)  # id_student
    | (?i:(?:user|customer|client|patient|person|subject|participant|respondent|employee|student
        |member|household|account) [\W_]? (?:id|no|nr|number))  # userid, Patient No
    | Unnamed:\ 0 | (?i:row[\W_]?names?)  # What pandas and R call a saved index.
    """,
    re.VERBOSE,
)
_DIGITS = re.compile(r"\d+")
_MEASURE = re.compile(
    r"-?\d+(?:[.,]\d+)* ?([^\d\s.,][^\d\s]{0,9})|([A-Z]{1,2}\$ ?|[A-Z]{3} )\d+(?:[.,]\d+)+"
)


def are_measures(texts: Sequence[str]) -> bool:
    """Whether several distinct texts are numbers with one unit, such as `40.3 mm`, `R$ 9.90`."""
    units = {match and (match[1] or match[2]) for match in map(_MEASURE.fullmatch, texts[:200])}
    return len(texts) >= FEW and len(units) == 1 and None not in units


def named_like_id(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def are_serial_ids(texts: Sequence[str]) -> bool:
    """Whether distinct texts differ in their digits alone, like `INV-0041` and `INV-0042`."""
    return len({_DIGITS.sub("0", text) for text in sample_of(texts)}) == 1


def are_sentences(texts: Sequence[str]) -> bool:
    """Whether distinct texts are too long to be the names of categories."""
    some = sample_of(texts)
    # By bytes, so that scripts which say more in a character need fewer.
    return len("".join(some).encode()) >= _BYTES_A_SENTENCE * len(some)


def are_numbered_ids(name: str, values: Vector) -> bool:
    """Whether a column is named like an id, and holds whole numbers that seldom repeat.

    Used as a feature, it would give away the labels of a file that is sorted by them.
    """
    if not named_like_id(name) or (values != np.round(values)).any():
        return False
    # Twice is still seldom: the file may have been posted again.
    return len(np.unique(values)) >= max(MANY, len(values) / 2)


class Repetition:
    """Whether a table's columns repeat by themselves, or only because whole rows do."""

    def __init__(self, samples: Samples, weights: Vector, features: Sequence[int]) -> None:
        self._samples, self._weights, self._features = samples, weights, features

    def is_nearly_distinct(self, position: int, codes: Indices) -> bool:
        """Whether the column at `position`, whose rows have these category codes, seldom repeats.

        Copies of a row count once, or a file posted twice would make names look like categories.
        """
        samples, rows = self._samples, np.flatnonzero(codes >= 0)
        categories = int(codes[rows].max(initial=-1)) + 1
        total = float(self._weights[rows].sum())
        if samples.lengths is not None:
            # Words repeat whole, with their labels, and are categories all the same.
            return categories >= MANY and categories >= 0.9 * total
        if categories < FEW:
            return False
        most_rows = categories * (1.5 if categories >= MANY else 1.1)
        if total <= most_rows:
            return True
        others = (self._row_hashes - self._cell_hashes(position))[rows]
        whole = joined_hash(others, _bits(codes[rows]))
        if (distinct := _count(whole)) > most_rows:
            return False
        y = samples.targets if samples.codes is None else samples.codes
        labels_repeat = y is None or _count(joined_hash(whole, _bits(y[rows]))) <= 1.1 * distinct
        # Among a few discrete features, rows repeat many times over without being copies.
        varied = _count(others) >= min(categories, MANY)
        return labels_repeat and (varied or (categories >= MANY and 5 * distinct >= total))

    @cached_property
    def _row_hashes(self) -> Hashes:
        """Each is the sum of its cells' hashes, so that one column is quickly taken out."""
        return reduce(np.add, map(self._cell_hashes, self._features))

    def _cell_hashes(self, position: int) -> Hashes:
        cells = _bits(self._samples.x.values[:, position])
        return joined_hash(np.full_like(cells, position), cells)


def _bits(values: Vector | Indices) -> Hashes:
    """Equal where the values are, or are both missing. Adding zero makes −0.0 and 0.0 the same."""
    return (np.where(np.isnan(values), np.inf, values) + 0.0).view(np.uint64)


def _count(hashes: Hashes) -> int:
    return len(np.unique(hashes))
