"""The memory of all requests together, on a server whose budget is small."""

import gzip
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context

import httpx
import numpy as np
import orjson
import pytest
from prometheus_client.parser import text_string_to_metric_families

from statpredict.api.http.blocks import to_json_in_blocks
from statpredict.core import budget
from statpredict.core.budget import MIB, Budget, Claim
from statpredict.errors import Unavailable
from statpredict.service.replies import to_json
from tests.servers import Server, ok, refused, wait_until

PREDICT = "/v1/models/wordy/predict"
ROW = b'{"x": [[1]]}'
PAST_THE_BUDGET = "limit is 56 MiB"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("budget"), memory_budget_bytes=64 * MIB) as running:
        model = {"name": "wordy", "task": "classification", "coefficients": [1]}
        ok(running.http.post("/v1/models", json=model | {"classes": ["a" * 1000, "b" * 1000]}))
        yield running


def used_mib(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    gauges = {sample.name: sample.value for family in families for sample in family.samples}
    assert gauges["statpredict_memory_budget_bytes"] == 64 * MIB
    return gauges["statpredict_memory_used_bytes"] // MIB


@contextmanager
def sending(server, body, length):
    """A client that sends this much of a request, and reads nothing."""
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as connection:
        head = f"POST {PREDICT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
        connection.sendall(head.encode() + body)
        yield


def test_a_large_request_is_put_off_while_another_holds_the_memory(server, http):
    large = ROW + b" " * (20 * MIB)
    packed = {"content": gzip.compress(large, 1), "headers": {"Content-Encoding": "gzip"}}
    with sending(server, b" " * (45 * MIB), 50 * MIB):
        wait_until(lambda: used_mib(http) == 45)
        for reply in (http.post(PREDICT, content=large), http.post(PREDICT, **packed)):
            assert "Other requests hold the server's memory" in refused(reply, 503)
            assert "retry-after" in reply.headers
        ok(http.post(PREDICT, content=ROW, headers={"Connection": "close"}))
    wait_until(lambda: used_mib(http) == 0)
    ok(http.post(PREDICT, content=ROW + b" " * (17 * MIB)))


def test_a_reply_counts_until_its_client_has_read_it_or_left(server, http):
    body = orjson.dumps({"x": [[1]] * 30_000})
    with sending(server, body, len(body)):
        wait_until(lambda: 28 <= used_mib(http) <= 32, 20)  # A label of 1,000 bytes a row.
    wait_until(lambda: used_mib(http) == 0)


@pytest.mark.parametrize("accept", ["application/json", "text/csv"])
def test_long_labels_count_in_a_reply(http, accept):
    reply = http.post(PREDICT, json={"x": [[1]] * 100_000}, headers={"Accept": accept})
    assert PAST_THE_BUDGET in refused(reply, 413)


@pytest.mark.parametrize("binary", [False, True])
def test_long_labels_count_in_tensors(http, binary):
    tensor = {"name": "x", "shape": [100_000, 1], "datatype": "FP64", "data": [1] * 100_000}
    body = {"inputs": [tensor], "parameters": {"binary_data_output": binary}}
    assert PAST_THE_BUDGET in http.post("/v2/models/wordy/infer", json=body).json()["error"]


def test_objects_count_for_what_they_become(http, new_session):
    assert PAST_THE_BUDGET in refused(http.post(PREDICT, json={"x": [{"x0": 1}] * 300_000}), 413)
    sparse = {"x": [{f"f{row}": 1} for row in range(2000)], "y": [0] * 2000}
    reply = http.post(f"/v1/sessions/{new_session()}/samples", json=sparse)
    assert PAST_THE_BUDGET in refused(reply, 413)


def test_names_and_labels_have_a_longest_length(http, new_session, name):
    long, samples = "n" * 1001, f"/v1/sessions/{new_session()}/samples"
    session = {"task": "classification", "model": {"kind": "linear"}}
    model = {"name": name, "task": "classification", "coefficients": [1]}
    for url, body in [
        (samples, {"x": [{long: 1}], "y": ["a"]}),
        (samples, {"x": [[1]], "y": [long]}),
        ("/v1/sessions", session | {"features": [long]}),
        ("/v1/sessions", session | {"classes": ["a", long]}),
        ("/v1/models", model | {"features": [long]}),
        ("/v1/models", model | {"classes": ["a", long]}),
    ]:
        assert "1,001 characters; the limit is 1,000" in refused(http.post(url, json=body), 413)


def test_a_waiting_request_goes_on_when_a_core_comes_free(monkeypatch):
    shared = Budget(100 * MIB, 100 * MIB, cores=1)
    first, second, third = Claim(shared), Claim(shared), Claim(shared)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(first.add, 20 * MIB, "Work").result()
        waiting = thread.submit(second.add, 30 * MIB, "Work")
        wait_until(lambda: shared.n_waiting)
        first.keep_only(0)
        waiting.result()
        monkeypatch.setattr(budget, "_CORE_WAIT_SECONDS", 0)
        with pytest.raises(Unavailable, match="cores"):
            thread.submit(third.add, 20 * MIB, "Work").result()
    at_the_end_of_the_job = second.pass_on()
    assert (shared.used_bytes, shared.used_cores) == (30 * MIB, 0)
    at_the_end_of_the_job(None)
    assert shared.used_bytes == 0


def test_a_charge_after_the_requests_end_holds_nothing():
    shared = Budget(100 * MIB, 100 * MIB, cores=1)
    with budget.claiming(Claim(shared)):
        budget.charge(MIB, "Work")
        assert shared.used_bytes == MIB
        left_behind = copy_context()
    left_behind.run(budget.charge, MIB, "Work")
    assert shared.used_bytes == 0


def test_blocks_join_into_the_same_json():
    numbers = np.random.default_rng(0).normal(size=(30_000, 3))
    reply = {"a": numbers, "b": [{"c": numbers[:, 0], "d": []}, None], "e": ("é",) * 17, "f": {}}
    assert to_json_in_blocks(reply) == to_json(reply)
