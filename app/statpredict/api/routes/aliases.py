"""Aliases: names such as `production` that point at a version, and their history."""

from typing import Annotated, Literal

from fastapi import Body, Path, Query, Response
from pydantic import Field

from statpredict.api.http.replies import Page, View, json_reply
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.routes.parameters import NAME, Name, PageSize, example
from statpredict.core.spec import Spec
from statpredict.service import aliases
from statpredict.store.aliases import ANYWHERE, Expected

router = router_for("Models")
rollbacks = router_for("Rolling back")
deletions = router_for("Deleting")

Alias = Annotated[str, Path(pattern=NAME, openapi_examples=example("production"))]
VersionNumber = Annotated[int, Field(ge=1, lt=2**62)]


class AliasCondition(Spec):
    if_version: VersionNumber | None = None
    """Refuse with a 409 unless the alias points at this version or, for null, is unset. Leave it
    out to go ahead wherever the alias points."""

    @property
    def expected(self) -> Expected:
        return self.if_version if "if_version" in self.model_fields_set else ANYWHERE


class AliasTarget(AliasCondition):
    version: VersionNumber | Literal["latest"]
    """`latest` is the newest version now; the alias does not follow later ones."""


class AliasView(View):
    name: str
    alias: str
    version: int
    previous: int | None
    """Where the alias pointed before."""


class AliasMove(View):
    serial: int
    """Counts the alias's moves, from 1."""
    version: int | None
    """Null where the alias was deleted."""
    previous: int | None
    undoes: int | None
    """For a rollback, the `serial` of the move that it undid."""
    moved_at: str


@router.put("/models/{name}/aliases/{alias}", response_model=AliasView)
def set_alias(
    name: Name,
    alias: Alias,
    body: Annotated[AliasTarget, Body(openapi_examples=example({"version": "latest"}))],
    service: TheService,
) -> Response:
    """Promote a version. Once `production` is set, the plain name means that version."""
    return json_reply(aliases.point(service, name, alias, body.version, body.expected))


@rollbacks.get("/models/{name}/aliases/{alias}/history", response_model=Page[AliasMove])
def alias_history(
    name: Name,
    alias: Alias,
    service: TheService,
    cursor: Annotated[int | None, Query(ge=1, lt=2**62, description="A page's `next`.")] = None,
    limit: PageSize = 100,
) -> Response:
    """The alias's moves, the newest first."""
    return json_reply(aliases.history(service, name, alias, cursor, limit))


@rollbacks.post("/models/{name}/aliases/{alias}/rollback", response_model=AliasView)
def roll_back(
    name: Name,
    alias: Alias,
    service: TheService,
    body: Annotated[AliasCondition | None, Body(openapi_examples=example({}))] = None,
) -> Response:
    """Undo the alias's last move or its deletion; each further rollback goes one move further back.
    To try it, promote a second version first."""
    return json_reply(aliases.roll_back(service, name, alias, body.expected if body else ANYWHERE))


@deletions.delete("/models/{name}/aliases/{alias}", status_code=204, response_class=Response)
def delete_alias(
    name: Name,
    alias: Alias,
    service: TheService,
    if_version: Annotated[
        int | None, Query(ge=1, lt=2**62, description="Refuse unless it points at this version.")
    ] = None,
) -> None:
    aliases.delete(service, name, alias, if_version or ANYWHERE)
