"""The HTTP protocol, with a turn-off to the fast path.

An ASGI request costs a task, two timers and two writes, which is more than a prediction does. So a
small prediction is answered in the parser's callback. Any other request, and any that the fast
path declines, goes to the application as if this class were not there.

The small replies of one turn of the event loop are written together at its end. With many
connections, predictions that run back to back are about a quarter quicker than between writes.
"""

import asyncio
import math
from collections.abc import Callable

from statpredict.api.fast_path.routes import Answer, FastPath
from statpredict.api.http.connection import Connection

_HEAD = b"HTTP/1.1 200 OK\r\n%b%%bcontent-length: %%d\r\n\r\n%%b"
# These bodies are outside the memory budget, so only a few may be arriving in parts at once.
_MOST_UNFINISHED = 32
# Held replies are outside the budget too, so a larger one is written at once.
_MOST_HELD_BYTES = 2048


class FastPathProtocol(Connection):
    _ref: str | None = None
    """The model that the request in progress asks for, while it is kept from the application."""
    _reply = b""
    """Made, and not yet written."""
    _default_headers: object = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        fast_path: FastPath = self.app_state["fast_path"]
        self._route, self._other_route = fast_path.routes
        self._unfinished = fast_path.unfinished
        self._replying = fast_path.replying
        self._chunks: list[bytes] = []

    def connection_lost(self, exc: Exception | None) -> None:
        self._unfinished.discard(self)
        super().connection_lost(exc)

    def eof_received(self) -> None:
        self.flush()

    def flush(self) -> None:
        reply, self._reply = self._reply, b""
        if reply and not self.transport.is_closing():
            self.transport.write(reply)

    def on_message_begin(self) -> None:
        """Leaves the ASGI scope to `start_request`, since the fast path needs none."""
        self.url, self.headers, self.expect_100_continue = b"", [], False
        if self._reply:
            self.flush()

    def start_request(self) -> None:
        url, headers, expects = self.url, self.headers, self.expect_100_continue
        super().on_message_begin()
        self.url, self.expect_100_continue = url, expects
        self.headers += headers
        super().start_request()

    def on_headers_complete(self) -> None:
        if not self.accept_head():
            return
        parser = self.parser
        if (
            (self.cycle is None or self.cycle.response_complete)
            and parser.get_method() == b"POST"
            and parser.should_keep_alive()
            and parser.get_http_version() == "1.1"
            and not (self.expect_100_continue or self.flow.write_paused)
            and self.deadline == math.inf
        ):
            self._ref = self._route.admit(self.url, self.headers) or self._change_routes()
        if self._ref is None:
            self.start_request()

    def on_body(self, body: bytes) -> None:
        if self._ref is None:
            super().on_body(body)
            return
        self.held_bytes = 0
        self._chunks.append(body)
        if len(self._chunks) > 1:
            self._unfinished.add(self)
            if len(self._unfinished) > _MOST_UNFINISHED:
                self._hand_over()

    def on_message_complete(self) -> None:
        if self._ref is not None:
            if answer := self._route.answer(self._ref, self.headers, b"".join(self._chunks)):
                self._send(answer)
                return
            self._hand_over()
        super().on_message_complete()

    def tick(self, seconds: float) -> None:
        if self._ref is not None:  # A body that is slow to come is timed like any other.
            self._hand_over()
        super().tick(seconds)

    def _refuse(self, status: int, detail: str) -> None:
        self.flush()
        super()._refuse(status, detail)

    def shutdown(self) -> None:
        self.flush()
        if self._ref is not None:
            self._hand_over()
        super().shutdown()

    def _change_routes(self) -> str | None:
        """A client keeps to one protocol, so the route that it last took is tried first."""
        if ref := self._other_route.admit(self.url, self.headers):
            self._route, self._other_route = self._other_route, self._route
        return ref

    def _hand_over(self) -> None:
        body = b"".join(self._chunks)
        self._ref, self._chunks = None, []
        self._unfinished.discard(self)
        self.start_request()
        super().on_body(body)

    def _send(self, answer: Answer) -> None:
        headers = self.server_state.default_headers
        if headers is not self._default_headers:  # uvicorn renews the date each second.
            self._default_headers = headers
            self._template = _HEAD % b"".join(b"%b: %b\r\n" % header for header in headers)
        self._reply = self._template % answer
        if len(self._reply) > _MOST_HELD_BYTES:
            self.flush()
        else:
            if not self._replying:
                self.loop.call_soon(_flush_all, self._replying)
            self._replying.append(self.flush)
        self._ref, self._chunks = None, []
        self.in_body, self.was_used, self.waited = False, True, 0
        if self._unfinished:
            self._unfinished.discard(self)


def _flush_all(flushes: list[Callable[[], None]]) -> None:
    due = flushes.copy()
    flushes.clear()
    for flush in due:
        flush()
