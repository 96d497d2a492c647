"""When two spellings are one name or one category, and how a user's value is quoted."""

import reprlib
import unicodedata
from collections.abc import Iterable

from app.errors import Invalid

_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxlevel = 60, 2


def name_key(name: str) -> str:
    """What is left of a name without its case, its outer spaces and the encoding of accents."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def category_key(text: str) -> str:
    """As `name_key`. The code `3.0`, as a column with gaps is often saved, is also `3`."""
    key = name_key(text)
    return key[:-2] if key.endswith(".0") and key[:-2].lstrip("-").isdecimal() else key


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
