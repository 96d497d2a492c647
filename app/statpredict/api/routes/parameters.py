"""Names and other values that several routes take."""

from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import Field

from statpredict.api.routes import examples

NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"


def example(value: object) -> dict[str, Any]:
    """What "Try it out" starts from."""
    return {"example": {"summary": "Example", "value": value}}


NewName = Annotated[str, Field(pattern=NAME)]
Name = Annotated[str, Path(pattern=NAME, openapi_examples=example(examples.NAME))]
Ref = Annotated[
    str,
    Path(
        description="`name@3`, `name@latest`, `name@alias`, or plain `name`, which is the "
        "`production` alias where that is set and otherwise the latest version.",
        openapi_examples=example(examples.NAME),
    ),
]
Cursor = Annotated[str, Query(description="The `next` of the page before.")]
PageSize = Annotated[int, Query(ge=1, le=1000)]
Seed = Annotated[int, Field(ge=0, lt=2**63, description="The same seed gives the same result.")]
Tolerance = Annotated[
    float, Field(gt=0, description="The error that sampling aims at, within a bounded budget.")
]
