"""Completes FastAPI's OpenAPI document, in forms from which generators make working clients."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute

from statpredict.api.http.errors import Problem

Node = dict[str, Any]


def complete_document(app: FastAPI, routers: Sequence[APIRouter], needs_key: bool) -> None:
    generate = app.openapi

    def openapi() -> Node:
        document = generate()
        _order_like(routers, document)
        if needs_key:
            document["components"]["securitySchemes"] = {
                "key": {"type": "http", "scheme": "bearer"}
            }
            document["security"] = [{"key": []}]
        schemas = document["components"]["schemas"]
        schemas[Problem.__name__] = Problem.model_json_schema()
        for named in schemas.values():
            for schema in _within(named):
                _spell_choices_as_enums(schema)
                _settle_defaults(schema)
        for path in document["paths"].values():
            for operation in path.values():
                for response in operation["responses"].values():
                    _keep_to_json(response)
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _order_like(routers: Sequence[APIRouter], document: Node) -> None:
    tags = dict.fromkeys(router.tags[0] for router in routers)
    document["tags"] = [{"name": tag} for tag in tags]
    # Within a section the page goes by path, so each path takes the place of its last route.
    routes = [one for router in routers for one in router.routes if isinstance(one, APIRoute)]
    places = {route.path_format: place for place, route in enumerate(routes)}
    paths = document["paths"]
    document["paths"] = {path: paths[path] for path in sorted(paths, key=places.__getitem__)}


def _within(schema: Node) -> Iterator[Node]:
    """The schema, and those that it spells out in place."""
    yield schema
    parts = [*schema.get("properties", {}).values()]
    parts += [part for key in ("anyOf", "oneOf", "prefixItems") for part in schema.get(key, ())]
    parts += [schema.get(key) for key in ("items", "additionalProperties")]
    for part in parts:
        if isinstance(part, dict):
            yield from _within(part)


def _spell_choices_as_enums(schema: Node) -> None:
    """openapi-python-client fails on the first `const` of a union that a value does not match."""
    for choice in schema.get("anyOf", ()):
        if "const" in choice:
            choice["enum"] = [choice.pop("const")]


def _settle_defaults(schema: Node) -> None:
    """openapi-typescript takes a field with a `default` for required, so the default moves into
    the description. A `kind` really is required, since it picks a union's member."""
    for name, field in schema.get("properties", {}).items():
        if name == "kind":
            schema["required"] = list(dict.fromkeys([*schema.get("required", ()), name]))
        elif "default" in field:
            _add_sentence(field, f"Default: `{json.dumps(field.pop('default'))}`.")


def _keep_to_json(response: Node) -> None:
    """A client sends no `Accept`, and so gets JSON: its type must not be a union with text."""
    content = response.get("content", {})
    if content.get("application/json", {}).get("schema") and len(content) > 1:
        response["content"] = {"application/json": content.pop("application/json")}
        others = " or ".join(f"`{media_type}`" for media_type in content)
        _add_sentence(response, f"On request, it comes as {others}.")


def _add_sentence(node: Node, sentence: str) -> None:
    node["description"] = f"{node.get('description', '')}\n\n{sentence}".lstrip()
