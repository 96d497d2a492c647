"""Looking at a file before any session has it."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from statpredict.api.http.bodies import charset_of, format_of
from statpredict.api.http.replies import View, json_reply
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.http.rows import FILES
from statpredict.api.routes import examples
from statpredict.api.routes.parameters import example
from statpredict.core.limits import Limits
from statpredict.tables.batch import TableFile
from statpredict.tables.schema import Kind
from statpredict.tables.shapes import TaskName
from statpredict.tables.table import Label

router = router_for("Tables")

_FILE = FILES | {"text/csv": {"schema": {"type": "string"}, "examples": example(examples.CSV)}}


class ColumnView(View):
    name: str
    type: Kind | None
    """How a new session would read it; null if all of its cells are missing."""
    n_distinct: int
    """The number of different spellings, missing cells aside."""
    n_missing: int
    examples: list[str]
    """Its first few distinct cells."""
    task: TaskName
    """The likeliest task, were this column the target."""


class TableView(View):
    n_rows: int
    columns: list[ColumnView]
    classes: list[Label] | None
    """With `target`, its labels as a loss must spell them."""
    notes: list[str]
    """What was passed over, such as a workbook's other sheets."""


@router.post(
    "/tables/describe",
    response_model=TableView,
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
async def describe_table(
    request: Request,
    service: TheService,
    target: Annotated[str | None, Query(description="A column whose classes to list.")] = None,
    sheet: Annotated[str | None, Query(description="A workbook's sheet, if not the first.")] = None,
    header: Annotated[bool, Query(description="Whether the file has one.")] = True,
) -> Response:
    """Find a file's header, and summarise its columns. Nothing is stored."""
    content_type = request.headers.get("content-type", "")
    file = TableFile(
        await request.body(),
        target,
        charset=charset_of(content_type),
        format=format_of(content_type) or "csv",
        sheet=sheet,
        header=header,
    )
    return await run_in_threadpool(_described, file, service.limits)


def _described(file: TableFile, limits: Limits) -> Response:
    from statpredict.tables.describing import describe  # pyarrow is slow to import

    return json_reply(describe(file, limits))
