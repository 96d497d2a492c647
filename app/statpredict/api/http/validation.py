"""Checking a document against its schema, with pydantic's findings as sentences."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from statpredict.core.packing import adapter
from statpredict.errors import Invalid

_MOST_FINDINGS = 3


def validated(body_type: Any, document: object) -> Any:
    try:
        return adapter(body_type).validate_python(document)
    except ValidationError as error:
        raise explain(error.errors(include_url=False), document) from None


def explain(findings: Sequence[Mapping[str, Any]], document: object) -> Invalid:
    """One sentence for each of the first few places that are wrong."""
    by_place: dict[str, list[Mapping[str, Any]]] = {}
    for finding in findings[:100]:
        by_place.setdefault(_place(finding, document), []).append(finding)
    sentences = [_sentence(place, found) for place, found in by_place.items()]
    return Invalid(" ".join(sentences[:_MOST_FINDINGS]))


def _place(finding: Mapping[str, Any], document: object) -> str:
    """The path to the value as the user wrote it, without pydantic's names for union members."""
    steps = finding["loc"]
    if document is None:
        return str(steps[1]) if len(steps) > 1 else "The body"
    place, value = "", document
    for index, step in enumerate(steps):
        if isinstance(value, dict) and step in value:
            place, value = f"{place}.{step}", value[step]
        elif isinstance(value, list) and isinstance(step, int):
            place, value = f"{place}[{step}]", value[step]
        elif finding["type"] == "missing" and index == len(steps) - 1:
            place = f"{place}.{step}"
    return place.removeprefix(".") or "The body"


def _sentence(place: str, findings: list[Mapping[str, Any]]) -> str:
    first = findings[0]
    context = first.get("ctx", {})
    match first["type"]:
        case "missing":
            return f"{place} is required."
        case "extra_forbidden":
            return f"{place} is not a known field or option."
        case "value_error":
            return f"{place}: {str(context['error']).rstrip('.')}."
        case "union_tag_not_found":
            return f"{place} needs a `kind`."
        case "union_tag_invalid":
            tag = reprlib.repr(context["tag"])
            return f"{place}.kind should be one of {context['expected_tags']}, not {tag}."
        case "model_type" | "model_attributes_type":
            return f"{place} should be a JSON object."
    wanted = dict.fromkeys(found["msg"].split(" should ", 1)[-1] for found in findings)
    return f"{place} should {', or '.join(wanted)}; it is {reprlib.repr(first['input'])}."
