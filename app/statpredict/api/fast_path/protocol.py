"""uvicorn's HTTP protocol, with a turn-off to the short way.

An ASGI request costs a task, two timers and two writes, which is more than a prediction does. So a
small prediction is answered in the parser's callback. Any other request, and any that the short
way declines, goes to uvicorn's own code as if this class were not there.
"""

import asyncio
import math

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from statpredict.api.fast_path.routes import Answer, FastPath

_HEAD = b"HTTP/1.1 200 OK\r\n%b%%bcontent-length: %%d\r\n\r\n%%b"


class FastPathProtocol(HttpToolsProtocol):
    _ref: str | None = None
    """The model that the request in progress asks for, while it is kept from uvicorn."""
    _idle_watch: asyncio.TimerHandle | None = None
    _was_used = False
    _default_headers: object = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        fast_path: FastPath = self.app_state["fast_path"]
        self._route, self._other_route = fast_path.routes
        self._chunks: list[bytes] = []

    def connection_lost(self, exc: Exception | None) -> None:
        if self._idle_watch is not None:
            self._idle_watch.cancel()
        super().connection_lost(exc)

    def on_headers_complete(self) -> None:
        parser = self.parser
        if (
            self._between_requests()
            and parser.get_method() == b"POST"
            and parser.should_keep_alive()
            and parser.get_http_version() == "1.1"
            and not (self.expect_100_continue or self.flow.write_paused or parser.should_upgrade())
            and self.deadline == math.inf
        ):
            self._ref = self._route.admit(self.url, self.headers) or self._change_routes()
        if self._ref is None:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._ref is None:
            super().on_body(body)
        else:
            self._chunks.append(body)

    def on_message_complete(self) -> None:
        if self._ref is not None:
            if answer := self._route.answer(self._ref, self.headers, b"".join(self._chunks)):
                self._send(answer)
                return
            self._hand_over()
        super().on_message_complete()

    def shutdown(self) -> None:
        if self._ref is not None:
            self._hand_over()
        super().shutdown()

    def _change_routes(self) -> str | None:
        """A client keeps to one protocol, so the lane that it last took is tried first."""
        if ref := self._other_route.admit(self.url, self.headers):
            self._route, self._other_route = self._other_route, self._route
        return ref

    def _between_requests(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _hand_over(self) -> None:
        body = b"".join(self._chunks)
        self._ref, self._chunks = None, []
        super().on_headers_complete()
        super().on_body(body)

    def _send(self, answer: Answer) -> None:
        headers = self.server_state.default_headers
        if headers is not self._default_headers:  # uvicorn renews the date each second.
            self._default_headers = headers
            self._template = _HEAD % b"".join(b"%b: %b\r\n" % header for header in headers)
        self.transport.write(self._template % answer)
        self._ref, self._chunks, self._was_used = None, [], True
        if self._idle_watch is None:
            self._watch_for_idleness()

    def _watch_for_idleness(self) -> None:
        """Stands in for uvicorn's keep-alive timer, with one timer a period, not one a request."""
        self._idle_watch = None
        if self._was_used:
            self._was_used = False
            self._idle_watch = self.loop.call_later(
                self.timeout_keep_alive, self._watch_for_idleness
            )
        elif self._ref is None and self._between_requests() and not self.timeout_keep_alive_task:
            self.transport.close()
