"""The server's messages in the words of the command line."""

from typing import Any

from statpredict.mentions import Mention, respelled

# The API's names for what the command line calls otherwise.
_PARAMETERS = {"charset": "encoding", "ids": "id", "weights": "weight", "y": "target", "x": "file"}

_commands: list[Any] = []


def speak_as(running: Any, *others: Any) -> None:
    """From now on, spell options as the first of these Click commands that has them does."""
    _commands[:] = [running, *others]


def in_own_words(message: str) -> str:
    return respelled(message, _spell)


def _spell(mention: Mention) -> str | None:
    name, _, inner = mention.name.partition(".")
    if name == "Authorization":
        return "the key in STATPREDICT_API_KEY"
    if name == "model" and inner not in ("", "kind"):
        return f"--option {inner}"
    name, value = _PARAMETERS.get(name, name), mention.value
    if value in ("null", "false"):
        name, value = f"no_{name}", None
    for wanted in (inner, name):
        flag = "--" + wanted.replace("_", "-")
        for command in _commands:
            for parameter in command.params:
                if parameter.opts == [wanted]:  # An argument.
                    return str(parameter.metavar).strip("[]")
                if flag in parameter.opts + parameter.secondary_opts:
                    # A lone mark would be lost in the sentence's own punctuation.
                    typed = f"'{value}'" if value and not value[0].isalnum() else value
                    words = f"{flag} {typed}" if typed else flag
                    return words if command is _commands[0] else f"`{command.name} {words}`"
    return None
