"""Replies: JSON written straight from arrays, CSV on request, and work that may answer later."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict
from starlette.requests import ClientDisconnect

from statpredict.api.http.blocks import to_json_in_blocks
from statpredict.api.http.bodies import is_csv
from statpredict.api.http.errors import Problem
from statpredict.api.http.proxy import route_path
from statpredict.api.http.routing import TheService
from statpredict.core.budget import current_claim
from statpredict.service.jobs.job import Job, Work
from statpredict.service.replies import Reply
from statpredict.service.service import Service
from statpredict.store.jobs import Status

Item = TypeVar("Item")


class View(BaseModel):
    """The schema of a reply. It describes the reply, which is written without it."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class Page(View, Generic[Item]):
    items: list[Item]
    next: str | None
    """The `cursor` of the next page, if there is one."""


class JobSummary(View):
    id: str
    request: str | None
    """Such as `POST /v1/sessions/loans/fit`. Null, as is `created_at`, for a job of format 1."""
    created_at: str | None
    status: Status
    progress: float
    """From 0 to 1."""


class JobView(JobSummary):
    result: dict[str, Any] | None
    """What the request would have answered, once the job has succeeded."""
    error: Problem | None
    """Why the job failed, or that an erasure has removed its outcome."""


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

    def __init__(self, service: Service, request: Request, prefer: str = "") -> None:
        self._jobs, self._request = service.jobs, request
        self._later = "respond-async" in prefer.lower()

    async def reply(self, prepare: Callable[[], Work], status: int = 200) -> Response:
        if self._later:
            return await run_in_threadpool(self._accept, prepare)
        return await run_in_threadpool(json_reply, await self.result(prepare), status)

    async def result(self, prepare: Callable[[], Work]) -> Reply:
        """Wait for the work, and cancel it if the client leaves first."""
        job = await run_in_threadpool(self._submit, prepare, None)
        ended = asyncio.wrap_future(job.future)
        left: asyncio.Future[Any] = asyncio.create_task(self._client_left())
        try:
            await asyncio.wait([ended, left], return_when=asyncio.FIRST_COMPLETED)
            if not ended.done():
                left.result()
                raise ClientDisconnect
            return ended.result()
        finally:
            left.cancel()
            if ended.cancel():
                self._jobs.abandon(job)

    def _accept(self, prepare: Callable[[], Work]) -> Response:
        job = self._submit(prepare, f"{self._request.method} {route_path(self._request.scope)}")
        headers = {"Location": f"/v1/jobs/{job.id}", "Preference-Applied": "respond-async"}
        return json_reply(self._jobs.describe(job.id), 202, headers)

    def _submit(self, prepare: Callable[[], Work], request: str | None) -> Job:
        job = self._jobs.submit(prepare, request)
        if (claim := current_claim.get()) and not job.future.done():
            job.future.add_done_callback(claim.pass_on())
        return job

    async def _client_left(self) -> None:
        while (await self._request.receive())["type"] != "http.disconnect":
            pass


async def _long_work(
    service: TheService,
    request: Request,
    prefer: Annotated[str, Header(description="`respond-async` answers at once with a job.")] = "",
) -> LongWork:
    return LongWork(service, request, prefer)


AsJob = Annotated[LongWork, Depends(_long_work)]
