"""The fast path must be indistinguishable from the ordinary route."""

import json
import socket
import subprocess
import sys

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from statpredict.models.families import FAMILIES
from tests.servers import ok

ORDINARY = {"Connection": "close"}
COLOURS = ["red", "green", "blue"]
ROWS = [[i % 7, COLOURS[i % 3], f"note {i}", i % 2 == 0] for i in range(60)]
FEATURES = ["size", "colour", "note", "flag"]

cells = st.sampled_from([0, 1.5, -3, True, None, 1e200, "red", "Red ", "blue", "pink", "1", [1]])
arrays = st.tuples(cells | st.just(2), cells | st.just("red"), cells | st.just(1)).map(list)
objects = arrays.map(lambda row: dict(zip(["size", "colour", "flag"], row, strict=True)))
extras = st.dictionaries(st.sampled_from(["note", "SIZE", "other"]), cells, max_size=1)
rows = arrays | st.lists(cells, max_size=5) | st.builds(dict.__or__, objects, extras)


@pytest.fixture(scope="module")
def url(server):
    session = {"task": "classification", "model": {"kind": "linear"}, "features": FEATURES}
    name = ok(server.http.post("/v1/sessions", json=session))["name"]
    samples = {"x": ROWS, "y": [row[0] > 3 for row in ROWS]}
    ok(server.http.post(f"/v1/sessions/{name}/samples", json=samples))
    ok(server.http.post(f"/v1/sessions/{name}/fit"))
    return f"/v1/models/{name}/predict"


@settings(
    derandomize=True, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck)
)
@given(x=st.lists(rows, max_size=2))
def test_both_ways_give_the_same_reply(server, url, x):
    # Ids make the ordinary route read the rows in full, without the quick reader.
    ids = list(range(len(x)))
    short = server.http.post(url, json={"x": x})
    ordinary = server.http.post(url, json={"x": x, "ids": ids}, headers=ORDINARY)
    assert short.status_code == ordinary.status_code
    assert short.json() | ({"ids": ids} if short.is_success else {}) == ordinary.json()


@pytest.mark.parametrize(("then", "statuses"), [("", [b"200"]), ("\0", [b"200", b"400"])])
def test_a_reply_is_written_though_the_client_ends_or_errs_at_once(server, url, then, statuses):
    body, address = json.dumps({"x": [[1, "red", True]]}), httpx.URL(server.url)
    head = f"POST {url} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    for _ in range(20):
        with socket.create_connection((address.host, address.port), timeout=30) as connection:
            connection.sendall(f"{head}{body}{then}".encode())
            connection.shutdown(socket.SHUT_WR)
            with connection.makefile("rb") as replies:
                assert [one[:3] for one in replies.read().split(b"HTTP/1.1 ")[1:]] == statuses


def test_pipelined_and_split_requests_are_answered_in_order(server, url):
    def request(body):
        return (
            f"POST {url} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        )

    good, bad = request(json.dumps({"x": [[1, "red", True]]})), request('{"x": [[1]]}')
    last = "GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    stream = (good + good + bad + good + bad + last).encode()
    address = httpx.URL(server.url)
    for piece in (len(stream), 7):
        with socket.create_connection((address.host, address.port), timeout=30) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for start in range(0, len(stream), piece):
                connection.sendall(stream[start : start + piece])
            with connection.makefile("rb") as replies:
                statuses = [reply[:3] for reply in replies.read().split(b"HTTP/1.1 ")[1:]]
        assert statuses == [b"200", b"200", b"422", b"200", b"422", b"200"]


def test_serving_needs_none_of_the_libraries_that_fit_draw_or_migrate():
    script = "import sys, statpredict.api.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    heavy = {"sklearn", "matplotlib", "pyarrow", "alembic", "scipy.stats", "scipy.optimize"}
    heavy |= {module for family in FAMILIES.values() for module in family.fitting_modules}
    assert heavy.isdisjoint(loaded.decode().split())
