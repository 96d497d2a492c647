"""What clients do to connections: offer HTTP/2, send too much, stall, or open too many."""

import json
import socket
import time
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse

import httpx
import pytest

from tests.servers import COMMAND, Server, ok, refused, wait_until

PAGE = "https://app.example"
PREDICT = "/v1/models/line/predict"
ROW = b'{"x": [[3]]}'
H2C = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQCAAAA\r\n"
FILES = 128


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Impatient, short of files, under a path, and open to one web page."""
    command = ["sh", "-c", f'ulimit -n {FILES} && exec "$0" serve', COMMAND]
    settings = {"client_timeout_seconds": 1, "root_path": "ml/", "allowed_origins": f"{PAGE}:443/"}
    with Server(tmp_path_factory.mktemp("impatient"), command, **settings) as running:
        line = {"name": "line", "task": "regression", "coefficients": [2]}
        ok(running.http.post("/v1/models", json=line))
        ok(running.http.post(PREDICT, content=ROW))
        yield running


@contextmanager
def connect(server):
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=30) as opened:
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield opened


def head(path, length, more=""):
    framing = "Transfer-Encoding: chunked" if length is None else f"Content-Length: {length}"
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{framing}\r\n{more}\r\n".encode()


def reply_on(connection):
    with HTTPResponse(connection) as reply:
        reply.begin()
        return reply.status, json.loads(reply.read())


@pytest.mark.parametrize("piece", [5, 1000])
def test_an_offer_of_http2_is_ignored_and_the_body_read(server, piece):
    chunked = b"%x\r\n%b\r\n0\r\n\r\n" % (len(ROW), ROW)
    with connect(server) as connection:
        for request in [head(PREDICT, len(ROW), H2C) + ROW, head(PREDICT, None, H2C) + chunked] * 2:
            for start in range(0, len(request), piece):
                connection.sendall(request[start : start + piece])
            status, reply = reply_on(connection)
            assert (status, reply["prediction"]) == (200, [6])


@pytest.mark.parametrize("path", [PREDICT, "/v1/sessions"])
@pytest.mark.parametrize(
    "lines", ["A: " + "a" * 70_000 + "\r\n", "A: a\r\n" * 300], ids=["long", "many"]
)
@pytest.mark.parametrize("cut", [None, -4], ids=["whole", "unfinished"])
def test_a_large_head_is_refused(server, path, lines, cut):
    with connect(server) as connection:
        connection.sendall(head(path, len(ROW), lines)[:cut])
        status, reply = reply_on(connection)
    assert status == 431
    assert "65,536" in reply["detail"]


def test_endless_trailers_are_refused(server):
    with connect(server) as connection:
        connection.sendall(head("/v1/sessions", None) + b"1\r\n{\r\n0\r\n" + b"A: a\r\n" * 300)
        connection.sendall(b"A")
        assert reply_on(connection)[0] == 431


def test_a_refusal_before_a_body_that_was_held_back_ends_the_connection(server):
    with connect(server) as connection:
        connection.sendall(head(PREDICT, 2**30, "Expect: 100-continue\r\n"))
        with HTTPResponse(connection) as reply:
            reply.begin()
            assert (reply.status, reply.getheader("connection")) == (413, "close")


def test_a_head_within_the_limit_passes_before_a_large_body(server):
    body = ROW + b" " * 200_000
    with connect(server) as connection:
        connection.sendall(head(PREDICT, len(body), "A: " + "a" * 60_000 + "\r\n") + body)
        assert reply_on(connection)[0] == 200


def test_clients_that_stall_are_timed_out_but_not_one_that_rests_between_requests(server):
    whole = head(PREDICT, len(ROW)) + ROW
    halves = [whole[:30], whole[:-3], head("/v1/sessions", 100) + b"{", head(PREDICT, None)]
    with ExitStack() as stack:
        resting, silent, *stalled = (stack.enter_context(connect(server)) for _ in range(6))
        resting.sendall(whole)
        assert reply_on(resting)[0] == 200
        for connection, half in zip(stalled, halves, strict=True):
            connection.sendall(half)
        assert [reply_on(connection)[0] for connection in stalled] == [408] * 4
        assert silent.recv(1) == b""
        resting.sendall(whole)
        assert reply_on(resting)[0] == 200


def test_a_slow_but_steady_body_passes(server):
    def slowly():
        for _ in range(30):
            time.sleep(0.1)
            yield b" " * 1000
        yield ROW

    assert ok(server.http.post(PREDICT, content=slowly()))["prediction"] == [6]


def test_a_long_pipeline_is_answered_in_full(server):
    request = f"GET /health HTTP/1.1\r\nHost: localhost\r\nA: {'a' * 5000}\r\n\r\n".encode()
    last = head(PREDICT, len(ROW), "Connection: close\r\n") + ROW
    with connect(server) as connection, connection.makefile("rb") as replies:
        connection.sendall(request * 200 + last)
        assert replies.read().count(b"HTTP/1.1 200 OK") == 201


def test_a_client_that_reads_no_reply_is_dropped(server):
    def memory_used():
        return float(
            server.http.get("/metrics").text.split("\nstatpredict_memory_used_bytes ")[1].split()[0]
        )

    body = json.dumps({"x": [[1 / 3]] * 500_000}).encode()
    with connect(server) as connection:
        connection.sendall(head(PREDICT, len(body)) + body)
        connection.recv(1)
        assert memory_used() > len(body)
        wait_until(lambda: memory_used() == 0, 30)


def test_silent_connections_give_way_to_a_request(server):
    with ExitStack() as stack:
        for _ in range(2 * FILES):
            stack.enter_context(connect(server))
        assert ok(httpx.get(f"{server.url}/health", trust_env=False)) == {"status": "ok"}


def test_a_listed_page_may_call_and_read_replies(http):
    asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "prefer"}
    preflight = http.options(PREDICT, headers={"Origin": PAGE, **asks})
    assert preflight.headers["access-control-allow-headers"] == "prefer"
    replies = [http.post(PREDICT, content=body, headers={"Origin": PAGE}) for body in (ROW, b"{")]
    assert [reply.status_code for reply in replies] == [200, 400]
    for reply in (preflight, *replies):
        assert reply.headers["access-control-allow-origin"] == PAGE


def test_any_other_page_may_not(http):
    reply = http.post(PREDICT, content=ROW, headers={"Origin": f"{PAGE}.net"})
    assert "STATPREDICT_ALLOWED_ORIGINS" in refused(reply, 403)
    assert "access-control-allow-origin" not in reply.headers


@pytest.mark.parametrize("root", ["", "/ml"], ids=["stripped by the proxy", "kept"])
def test_addresses_in_replies_hold_the_root_path(http, name, root):
    session = {"name": name, "task": "regression", "model": {"kind": "linear"}}
    created = http.post(f"{root}/v1/sessions", json=session)
    assert created.headers["location"] == f"/ml/v1/sessions/{name}"
    assert ok(http.get(f"{root}/openapi.json"))["servers"] == [{"url": "/ml"}]
    assert "/ml/openapi.json" in http.get(f"{root}/docs").text
    assert http.get(f"{root}/static/docs/swagger-ui.css").is_success
    assert http.get(f"{root}/static/workbench/main.js").is_success
    assert '="/' not in http.get(f"{root}/").text
    assert ok(http.post(root + PREDICT, content=ROW))["prediction"] == [6]
    assert "error" in http.get(f"{root}/v2/models/nothing").json()
