"""A session's labelled samples."""

from typing import Annotated

from fastapi import Body, Query, Request, Response
from pydantic import Field

from statpredict.api.http.replies import View, csv_reply, json_reply, wants_csv
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.http.rows import (
    GIVES_CSV,
    TAKES_CSV,
    Ids,
    RowsBody,
    Table,
    Weights,
    X,
    Y,
)
from statpredict.api.routes import examples
from statpredict.api.routes.parameters import Name, example
from statpredict.core.spec import Spec
from statpredict.errors import Invalid
from statpredict.prediction import Answers
from statpredict.service import samples
from statpredict.tables.batch import Batch
from statpredict.tables.table import SampleId
from statpredict.tables.writing import samples_as_csv, samples_as_json

router = router_for("Samples")
deletions = router_for("Deleting")


class NewSamples(RowsBody):
    x: X
    y: Y = None
    weights: Weights = None
    ids: Ids = None
    """A sample whose id exists replaces it, so a retry or a corrected label adds nothing."""


class Added(View):
    added: int
    replaced: int
    n_samples: int
    skipped: int = 0
    """For a file: the rows that had no target."""
    notes: list[str] = Field(default_factory=list)
    """For a file: what was not read as it stood, such as `?` among numbers or a new column."""


class SampleIds(Spec):
    ids: list[SampleId] = Field(min_length=1)


class Deleted(View):
    deleted: int
    n_samples: int
    models: list[str]
    """The versions that were fitted on those samples, and may still hold them."""
    studies: list[str]
    """The studies that were made from them, and are deleted too."""


class SamplePage(View):
    x: Table
    y: Answers
    weights: list[float] | None
    ids: list[SampleId | None] | None
    next: str | None
    """The `cursor` of the next page. With CSV it is in the `Link` header."""


@router.post("/sessions/{name}/samples", response_model=Added, openapi_extra=TAKES_CSV)
def add_samples(
    name: Name,
    body: Annotated[NewSamples, Body(openapi_examples=example(examples.SAMPLES))],
    service: TheService,
) -> Response:
    """Append samples, all or none."""
    return json_reply(samples.add(service, name, body.batch()))


@router.get("/sessions/{name}/samples", response_model=SamplePage, responses=GIVES_CSV)
def list_samples(
    name: Name,
    service: TheService,
    request: Request,
    cursor: Annotated[int, Query(ge=0, lt=2**62, description="The last page's `next`.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1_000_000)] = 1000,
) -> Response:
    """Samples in the order of their arrival."""
    found, schema, following = samples.page(service, name, cursor, limit)
    if wants_csv(request):
        link = {"Link": f'<?cursor={following}&limit={limit}>; rel="next"'} if following else None
        return csv_reply(b"" if found is None else samples_as_csv(found, schema), link)
    empty: dict[str, list[object]] = {name: [] for name in Batch._fields}
    page = empty if found is None else samples_as_json(found, schema)
    return json_reply({**page, "next": following})


@deletions.delete("/sessions/{name}/samples", response_model=Deleted)
def delete_samples(
    name: Name,
    service: TheService,
    ids: Annotated[list[str] | None, Query(alias="id", openapi_examples=example(["1"]))] = None,
    body: Annotated[SampleIds | None, Body(openapi_examples=example({"ids": [1]}))] = None,
) -> Response:
    """Erase samples by id, with the outcomes of jobs and the studies that were made from them.
    Send `ids` in the body, which proxies do not log, or repeat `id` in the query."""
    chosen = {*(ids or ()), *map(str, body.ids if body else ())}
    if not chosen:
        raise Invalid('An id is required: send {"ids": [...]}, or `id` in the query.')
    return json_reply(samples.delete(service, name, chosen))
