"""Replies: JSON written straight from arrays, CSV on request, and work that may answer later."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict

from statpredict.api.http.blocks import to_json_in_blocks
from statpredict.api.http.bodies import is_csv
from statpredict.api.http.errors import Problem
from statpredict.api.http.routing import TheService
from statpredict.core.budget import current_claim
from statpredict.service.jobs.job import Work
from statpredict.service.jobs.queue import InServer
from statpredict.service.replies import Reply
from statpredict.store.jobs import Status

Item = TypeVar("Item")


class View(BaseModel):
    """The schema of a reply. It describes the reply, which is written without it."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class Page(View, Generic[Item]):
    items: list[Item]
    next: str | None
    """The `cursor` of the next page, if there is one."""


class JobView(View):
    id: str
    status: Status
    progress: float
    """From 0 to 1."""
    result: dict[str, Any] | None
    """What the request would have answered, once the job has succeeded."""
    error: Problem | None


MAY_ANSWER_LATER: dict[int | str, dict[str, Any]] = {
    202: {"model": JobView, "description": "With `Prefer: respond-async`: the job at `Location`."}
}


def json_reply(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(to_json_in_blocks(value), status, headers, "application/json")


def csv_reply(content: bytes, headers: Mapping[str, str] | None = None) -> Response:
    return Response(content, headers=headers, media_type="text/csv")


def wants_csv(request: Request) -> bool:
    return is_csv(request.headers.get("accept", ""))


class LongWork:
    """Runs work as a job, and answers when it is done or, if the client prefers, at once."""

    def __init__(self, service: TheService, prefer: str) -> None:
        self._jobs = service.jobs
        self._later = "respond-async" in prefer.lower()

    async def reply(self, prepare: Callable[[], Work], status: int = 200) -> Response:
        started = await run_in_threadpool(self._start, prepare, status)
        if isinstance(started, Response):
            return started
        result = await asyncio.wrap_future(started)
        return await run_in_threadpool(json_reply, result, status)

    def _start(self, prepare: Callable[[], Work], status: int) -> Response | Future[Reply]:
        work = prepare()
        if work.is_brief and not self._later:
            return json_reply(work.run(InServer()), status)
        job = self._jobs.submit(work, recorded=self._later)
        if claim := current_claim.get():
            job.future.add_done_callback(claim.pass_on())
        if not self._later:
            return job.future
        headers = {"Location": f"/v1/jobs/{job.id}", "Preference-Applied": "respond-async"}
        return json_reply(self._jobs.describe(job.id), 202, headers)


async def _long_work(
    service: TheService,
    prefer: Annotated[str, Header(description="`respond-async` answers at once with a job.")] = "",
) -> LongWork:
    return LongWork(service, prefer)


AsJob = Annotated[LongWork, Depends(_long_work)]
