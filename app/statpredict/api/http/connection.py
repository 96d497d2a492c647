"""uvicorn's HTTP/1.1 protocol, with limits on what a connection may hold and for how long."""

import asyncio
from collections.abc import Sized
from enum import Enum, auto
from itertools import count
from typing import Any

import httptools
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from statpredict.api.http.errors import OUT_OF_MEMORY, refusal
from statpredict.core.capacity import available_files, available_memory

_MOST_HEAD_BYTES = 2**16
_MOST_HEADERS = 256
_MOST_PIPELINED = 1024
_MOST_CONNECTIONS = 10_000
# With this much of the machine's memory for each, full heads on all of them take an eighth.
_BYTES_A_CONNECTION = 8 * _MOST_HEAD_BYTES
_SLOWEST_BYTES_A_SECOND = 1024
_LINGER_SECONDS = 2
_HEAD_TOO_LARGE = (
    f"The address and headers are over the limit of {_MOST_HEAD_BYTES:,} bytes "
    f"or {_MOST_HEADERS} lines."
)


class Wait(Enum):
    """What a connection waits for from its client."""

    HEAD = auto()
    BODY = auto()
    READING = auto()
    NEXT_REQUEST = auto()
    HANG_UP = auto()


class Connections:
    """Times all of a process's connections with one timer, which costs a request nothing."""

    def __init__(self, client_timeout: float) -> None:
        self.open: set[Connection] = set()
        self.numbers = count()
        self.client_timeout = client_timeout
        # The other files are for the database, the job workers and modules that load late.
        files = 0.75 * available_files()
        self._most = int(min(files, available_memory() / _BYTES_A_CONNECTION, _MOST_CONNECTIONS))

    async def watch(self) -> None:
        seconds = min(self.client_timeout / 4, 1)
        while True:
            await asyncio.sleep(seconds)
            for connection in list(self.open):
                connection.tick(seconds)

    def make_room(self) -> bool:
        """Whether one more fits, if need be in place of those that are nearest to timing out."""
        if len(self.open) >= self._most:
            waiting = [one for one in self.open if one.waits_for() is not None]
            waiting.sort(key=Connection.claim_to_stay)
            # Several at once, so that a flood does not cost a sort for each connection.
            for connection in waiting[: self._most // 16 + 1]:
                self.open.remove(connection)
                connection.transport.abort()
        return len(self.open) < self._most


class _Flow(FlowControl):
    """Reads no more while pipelined requests wait. uvicorn's own reads on after each reply."""

    def __init__(self, transport: asyncio.Transport, pipeline: Sized) -> None:
        super().__init__(transport)
        self._pipeline = pipeline

    def resume_reading(self) -> None:
        if not (len(self._pipeline) or self._transport.is_closing()):
            super().resume_reading()


class Connection(HttpToolsProtocol):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._all: Connections = self.app_state["connections"]
        self._number = next(self._all.numbers)
        self.url, self.headers = b"", []
        self.held_bytes = 0
        """Received since the parser last handed on a head or part of a body."""
        self.body_bytes = 0
        """Received since the last tick."""
        self.in_body = False
        self.waited = 0.0
        self.was_used = False
        self._wait: Wait | None = Wait.HEAD
        self._unsent_bytes = 0
        self._is_deaf = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _Flow(transport, self.pipeline)
        if self._all.make_room():
            self._all.open.add(self)
        else:
            self._refuse(503, "The server has as many connections as it can hold.")
            transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._all.open.discard(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self.timeout_keep_alive_task is not None:
            self._unset_keepalive_if_required()
        while not self._is_deaf:
            self.held_bytes += len(data)
            try:
                self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                data = self._decline_upgrade() + data[upgrade.args[0] :]
                continue
            except httptools.HttpParserError as error:
                if isinstance(error.__context__, MemoryError):  # Raised in one of our callbacks.
                    self._refuse(413, OUT_OF_MEMORY)
                else:
                    self._refuse(400, "The request is not valid HTTP/1.1.")
            if self.held_bytes > _MOST_HEAD_BYTES or len(self.headers) > _MOST_HEADERS:
                self._refuse(431, _HEAD_TOO_LARGE)
            return

    def on_headers_complete(self) -> None:
        if self.accept_head():
            self.start_request()

    def on_body(self, body: bytes) -> None:
        self.held_bytes = 0
        self.body_bytes += len(body)
        if not self.in_body:
            return
        super().on_body(body)
        if self.cycle.response_complete and not self.flow.read_paused:
            # The rest of a refused body is dropped, one read a turn of the event loop and not many.
            self.flow.pause_reading()
            self.loop.call_soon(self.flow.resume_reading)

    def on_message_complete(self) -> None:
        if self.in_body:
            self.in_body, self.was_used, self.held_bytes, self.waited = False, True, 0, 0
            super().on_message_complete()

    def accept_head(self) -> bool:
        """Whether the request whose head has just been parsed is to be served."""
        if len(self.headers) > _MOST_HEADERS or (
            self.held_bytes > _MOST_HEAD_BYTES and len(self._head()) > _MOST_HEAD_BYTES
        ):
            self._refuse(431, _HEAD_TOO_LARGE)
        self.held_bytes = 0
        self.in_body = accepted = not (self._is_deaf or self.parser.should_upgrade())
        return accepted

    def start_request(self) -> None:
        """Hand the request to the application."""
        if len(self.pipeline) < _MOST_PIPELINED:
            super().on_headers_complete()
        else:  # A client sends again what a closed connection left unanswered (RFC 9112, 9.3.2).
            self.cycle.keep_alive, self.in_body, self._is_deaf = False, False, True

    def is_between_requests(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def waits_for(self) -> Wait | None:
        """None while it is the server's turn."""
        if self.transport.get_write_buffer_size():
            return Wait.READING
        if self.in_body:
            held_back = self.flow.read_paused or (
                not self.is_between_requests() and self.cycle.waiting_for_100_continue
            )
            return None if held_back else Wait.BODY
        if not self.is_between_requests():
            return None
        if self._is_deaf:
            return Wait.HANG_UP
        return Wait.HEAD if self.held_bytes or not self.was_used else Wait.NEXT_REQUEST

    def tick(self, seconds: float) -> None:
        wait, unsent = self.waits_for(), self.transport.get_write_buffer_size()
        moved = self.body_bytes + abs(self._unsent_bytes - unsent)
        # Bytes earn time back, so a slow link passes and a byte now and then does not.
        earned = moved / _SLOWEST_BYTES_A_SECOND
        self.waited = max(self.waited + seconds - earned, 0) if wait is self._wait else 0
        self._wait, self._unsent_bytes, self.body_bytes = wait, unsent, 0
        if wait is None or self.waited < (patience := self._patience()):
            return
        if wait is Wait.BODY or (wait is Wait.HEAD and self.held_bytes):
            part = wait.name.lower()
            self._refuse(408, f"The request's {part} did not arrive within {patience:g} seconds.")
        self.transport.abort()

    def claim_to_stay(self) -> tuple[float, bool, int]:
        return -self.waited / self._patience(), self.was_used, self._number

    def _patience(self) -> float:
        match self._wait:
            case Wait.NEXT_REQUEST:
                return self.timeout_keep_alive
            case Wait.HANG_UP:
                return _LINGER_SECONDS
            case Wait.HEAD:
                return self._all.client_timeout
        return 2 * self._all.client_timeout

    def _decline_upgrade(self) -> bytes:
        """The head without its offer of HTTP/2, to be parsed again: the parser skips the body of
        a request that makes one. A server may ignore the offer (RFC 9110, 7.8)."""
        if self.parser.get_method() == b"CONNECT":
            self._refuse(400, "This server is not a proxy.")
        self.headers = [header for header in self.headers if header[0] != b"upgrade"]
        head = self._head()
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn does.
        return head

    def _head(self) -> bytes:
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        lines = b"".join(b"%b: %b\r\n" % header for header in self.headers)
        return b"%b %b HTTP/%b\r\n%b\r\n" % (method, self.url, version, lines)

    def _refuse(self, status: int, detail: str) -> None:
        """Answer, and drop whatever else comes. Closing at once could lose the answer."""
        if self._is_deaf:
            return
        self._is_deaf, was_in_body, self.in_body = True, self.in_body, False
        self.logger.info("connection refused", extra={"fields": {"status": status}})
        if not self.is_between_requests():
            self.cycle.keep_alive = False
            if not was_in_body:  # An earlier request is being answered, and will be the last.
                return
            self.cycle.disconnected = True
            self.cycle.message_event.set()
        if not (was_in_body and self.cycle is not None and self.cycle.response_started):
            reply = refusal(self.url.decode("latin-1"), status, detail, {"connection": "close"})
            headers = [*self.server_state.default_headers, *reply.raw_headers]
            lines = b"".join(b"%b: %b\r\n" % header for header in headers)
            self.transport.write(b"%b%b\r\n%b" % (STATUS_LINE[status], lines, bytes(reply.body)))
        self.transport.write_eof()
        if was_in_body:
            self.transport.close()
