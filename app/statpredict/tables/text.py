"""Users' text: when two spellings are one, and how it is shown in a message or a spreadsheet."""

import re
import reprlib
import unicodedata
from collections.abc import Iterable

from statpredict.errors import Invalid

# How programs write a missing value. Not every case: `Na` is sodium, and `Nan` is a name.
MISSING_TEXTS = frozenset(
    ["", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "Null", "NULL"]
)
_PLACEHOLDER = re.compile(
    r"[-–—−?./_$€£\s]*|#[A-Z/0]+[!?]?|\W*(?:n\W?[ad]|nan|nat|nil|none|null|missing|unknown|blank)\W*",
    re.IGNORECASE,
)

_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxlevel = 60, 2
# What a spreadsheet would run, behind any apostrophes. A lone sign or a number is harmless.
_FORMULA = re.compile(r"'*\s*(?![-+](?:\d+(?:\.\d+)?(?:e[-+]?\d+)?)?\Z)[-+=@＝＋－＠]")


def name_key(name: str) -> str:
    """What is left of a name without its case, its outer spaces and the encoding of accents."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def category_key(text: str) -> str:
    """As `name_key`. Full-width letters are plain ones, and the code `3.0` is also `3`."""
    key = name_key(unicodedata.normalize("NFKC", text))
    return key[:-2] if key.endswith(".0") and key[:-2].lstrip("-").isdecimal() else key


def is_placeholder(text: str) -> bool:
    """A dash or the like, a spreadsheet's error or a word for nothing: never a number's value."""
    return _PLACEHOLDER.fullmatch(text) is not None


def guard(text: str) -> str:
    """A cell that a spreadsheet shows and does not run."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def quoted(value: object) -> str:
    """A value of any size, for a message."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge integer"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return _BRIEF.repr(value)


def require_unicode(texts: Iterable[str], what: str) -> None:
    """Refuse half a surrogate pair, which JSON can spell and no file can hold."""
    try:
        "".join(texts).encode()
    except UnicodeEncodeError as error:
        raise Invalid(f"There is text in {what} that is not valid Unicode.") from error
