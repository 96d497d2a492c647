"""A file's column of class labels, typed as JSON would hold them."""

import re
from collections.abc import Sequence

import numpy as np

from statpredict.core.arrays import Mask, Vector
from statpredict.tables.files.spelling import BOOLEANS
from statpredict.tables.schema import LabelType
from statpredict.tables.table import Label
from statpredict.tables.text import MISSING_TEXTS

NO_LABEL = MISSING_TEXTS | {"?"}
"""What usually stands for no label, though `NA` is also North America."""

_INTEGER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
_DECIMAL = re.compile(r"[-+]?\d{0,18}(?:\.\d+|,\d\d?)(?:[eE][-+]?\d\d?)?", re.ASCII)
_ZERO_PADDED = re.compile(r"0\d")
_TWO_LETTER_CODE = re.compile(r"[A-Z]{2}")
_COMMON_SHARE = 0.05


def are_no_labels(
    texts: Sequence[str], shares: Vector, label_type: LabelType | None, classes: Sequence[Label]
) -> Mask:
    """Which of a column's distinct texts, with these shares of its rows, mean that there is none.

    Known classes decide. Without them, `NA` and the like are a class among text labels if they
    are common or, as beside `EU` and `AS`, spelled like the others.
    """
    others = {text for text in texts if text not in NO_LABEL}
    as_text = any(type(label) is str for label in type_labels(others, label_type).values())
    coded = all(map(_TWO_LETTER_CODE.fullmatch, others))

    def is_class(text: str, share: float) -> bool:
        if classes or not text:
            return text in classes
        return as_text and (share > _COMMON_SHARE or (coded and text == "NA"))

    pairs = zip(texts, shares.tolist(), strict=True)
    return np.array([text in NO_LABEL and not is_class(text, share) for text, share in pairs])


def type_labels(texts: set[str], label_type: LabelType | None) -> dict[str, Label | float]:
    """Each text as the label that JSON would hold. A wrong one is left for the shared checks."""
    typed = {text: _guess_label(text) for text in texts}
    if label_type is None:
        types = set(map(type, typed.values()))
        alike = types == {bool} or types <= {int, float}
        label_type = None if alike and not any(map(_ZERO_PADDED.match, texts)) else "string"
    return {text: text for text in texts} if label_type == "string" else typed


def _guess_label(text: str) -> Label | float:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return float(text.replace(",", "."))
    return BOOLEANS.get(text.lower(), text)
