"""Requests, with retries where those are safe, refusals as errors, and jobs followed to the end."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from itertools import count
from time import sleep
from typing import Any, Self

import httpx

from statpredict.client.encoding import to_json
from statpredict.errors import Conflict, Invalid, StatpredictError, Unavailable

Reply = dict[str, Any]
Progress = Callable[[float], object]
"""Is told the share of the work that is done, from 0 to 1."""

_ERRORS = {
    error.status: error
    for error in StatpredictError.__subclasses__()
    if error.__module__ == StatpredictError.__module__
}
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
_CUT_OFF = (httpx.NetworkError, httpx.RemoteProtocolError)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]*")
_CONNECT_SECONDS = 5
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 60
_SLOWEST_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Payload:
    content: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def json(cls, *, nullable: Any = (), **fields: object) -> Self:
        """None leaves a field to the server's default, unless it is one of the `nullable`."""
        nulls = {name: fields[name] for name in nullable if name in fields}
        return cls(to_json(nulls | without_none(fields)), {"Content-Type": "application/json"})

    def with_header(self, name: str, value: str) -> Self:
        return type(self)(self.content, {**self.headers, name: value}, self.query)


_NOTHING = Payload()


def without_none(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def path(*steps: str) -> str:
    """A name such as `..` must not lead to another route."""
    for step in steps:
        if not _NAME.fullmatch(step):
            raise Invalid(f"{step!r} is not a name: use letters, digits, '.', '_' and '-'.")
    return "/v1/" + "/".join(steps)


class Connection:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        key = {b"Authorization": f"Bearer {api_key.strip()}".encode()} if api_key else {}
        timeouts = httpx.Timeout(timeout, connect=_CONNECT_SECONDS)
        try:
            self._http = httpx.Client(base_url=url, headers=key, timeout=timeouts)
        except httpx.InvalidURL as error:
            raise Invalid(f"The server's URL is not valid: {error}.") from None
        self._shown_url = self._http.base_url.copy_with(username=None, password=None)
        self._retries = retries

    def close(self) -> None:
        self._http.close()

    def send(
        self, method: str, url: str, payload: Payload = _NOTHING, repeatable: bool = False
    ) -> httpx.Response:
        """A request that may have been carried out is sent again only if it is `repeatable`."""
        repeatable = repeatable or method == "GET"
        for attempt in count():
            pause, last = _FIRST_PAUSE_SECONDS * 2**attempt, attempt >= self._retries
            try:
                response = self._http.request(
                    method,
                    url,
                    # Given bytes, httpx would copy all that is left after each partial write.
                    content=payload.content and BytesIO(payload.content),
                    headers=httpx.Headers(payload.headers, encoding="utf-8"),
                    params=without_none(payload.query),
                )
            except httpx.RequestError as error:
                if last or not isinstance(error, _CUT_OFF if repeatable else _NEVER_SENT):
                    raise self._no_answer(error, repeatable) from error
            else:
                if response.is_success:
                    break
                asked = response.headers.get("retry-after", "")
                pause = int(asked) if asked.isdecimal() else pause
                if last or pause > _LONGEST_PAUSE_SECONDS or not _may_pass(response, repeatable):
                    raise _refusal(response)
            sleep(pause)
        return response

    def ask(
        self, method: str, url: str, payload: Payload = _NOTHING, repeatable: bool = False
    ) -> Reply:
        response = self.send(method, url, payload, repeatable)
        try:
            reply: Reply = response.json()
        except ValueError:
            raise StatpredictError(f"{self._shown_url} does not answer like statpredict.") from None
        return reply

    def items(self, url: str, **query: object) -> list[Reply]:
        return [item for page in self.pages(url, **query) for item in page["items"]]

    def pages(self, url: str, **query: object) -> Iterator[Reply]:
        while True:
            page = self.ask("GET", url, Payload(query=query))
            query["cursor"] = page.pop("next")
            yield page
            if query["cursor"] is None:
                return

    def run_job(self, url: str, payload: Payload, progress: Progress | None = None) -> Reply:
        """Whatever interrupts the wait, such as Ctrl-C, cancels the job."""
        job = self.ask("POST", url, payload.with_header("Prefer", "respond-async"))
        job_url, pause = path("jobs", job["id"]), 0.005
        try:
            while job["status"] in ("queued", "running"):
                if progress:
                    progress(job["progress"])
                sleep(pause)
                pause = min(1.5 * pause, _SLOWEST_POLL_SECONDS)
                job = self.ask("GET", job_url)
        except BaseException:
            with suppress(StatpredictError):
                self.send("DELETE", job_url, repeatable=True)
            raise
        if job["status"] == "cancelled":
            raise Conflict("The job was cancelled.")
        if job["error"]:
            raise _error(job["error"]["status"], job["error"]["detail"])
        if progress:
            progress(1.0)
        result: Reply = job["result"]
        return result

    def _no_answer(self, error: httpx.RequestError, repeatable: bool) -> StatpredictError:
        if isinstance(error, httpx.UnsupportedProtocol):
            return Invalid("The server's URL must start with http:// or https://.")
        cause = str(error).rstrip(".") or type(error).__name__
        if isinstance(error, _NEVER_SENT):
            return Unavailable(
                f"No server answers at {self._shown_url} ({cause}). "
                "Start one with `statpredict serve`, or set STATPREDICT_URL."
            )
        doubt = "" if repeatable else " The request may have been carried out."
        return Unavailable(f"No reply came from {self._shown_url} ({cause}).{doubt}")


def _is_ours(response: httpx.Response) -> bool:
    return bool(response.headers.get("content-type") == "application/problem+json")


def _may_pass(response: httpx.Response, repeatable: bool) -> bool:
    """The service's own refusals change nothing, but a proxy's may hide work that was done."""
    if response.status_code == 429 or (response.status_code == 503 and _is_ours(response)):
        return True
    return repeatable and response.status_code in (502, 503, 504)


def _refusal(response: httpx.Response) -> StatpredictError:
    status = response.status_code
    if _is_ours(response):
        with suppress(ValueError, KeyError):
            return _error(status, response.json()["detail"])
    return _error(status, f"{response.url.path} answered {status} {response.reason_phrase}.")


def _error(status: int, detail: str) -> StatpredictError:
    return _ERRORS.get(status, StatpredictError)(detail)
