"""The options that a message names, so that each interface can spell them in its own way.

Errors and notes are written once, in the words of the HTTP API, and name an option in one of these
forms. Users' own text is in single quotes, and is never taken for one.

    `ignore`       the session's `time` to null    "unknown": "impute"
    `?decimal=,`   `Authorization: Bearer KEY`     `Content-Type: text/csv; charset=utf-16`

A finding of the schema check opens with the option's path instead: model.k should be at least 1.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

_MENTION = re.compile(
    r"""(?<!\w)'(?:[^'\\]|\\.)*'(?!\w)
    | (?:the\ session's\ )?`(?:[^`;]*;\ )?\??(?P<name>[\w/.+-]+)
      (?:(?P<sign>=|:\ )(?P<value>[^`]*))?`(?:\ to\ (?P<setting>null))?
    | "(?P<field>\w+)":\ "?(?P<literal>\w+)"?
    | (?:^|(?<=\.\ ))(?P<path>[a-z_]+(?:\.\w+)*)(?=\ should\ |\ is\ (?:required|not\ a\ known)|:\ )
    """,
    re.VERBOSE,
)
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")


class Mention(NamedTuple):
    name: str
    value: str | None = None


def respelled(message: str, spell: Callable[[Mention], str | None]) -> str:
    """The message with each option as `spell` writes it, or as it was where that gives None.

    Advice to send a header that the interface has no word for is left out.
    """

    def replace(found: re.Match[str]) -> str:
        name = found["name"] or found["field"] or found["path"]
        value = found["value"] or found["literal"] or found["setting"]
        return (name and spell(Mention(name, value))) or found[0]

    cause, *advice = _SENTENCE_END.split(_MENTION.sub(replace, message))
    return " ".join([cause, *(sentence for sentence in advice if not _names_a_header(sentence))])


def _names_a_header(sentence: str) -> bool:
    return any(found["sign"] == ": " for found in _MENTION.finditer(sentence))
