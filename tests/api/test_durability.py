"""What was acknowledged stays, whole, and every worker sees it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import Server, ok, refused, wait_until

SESSION = {"name": "s", "task": "regression", "model": {"kind": "linear"}}
BATCH = 30_000  # Several chunks.


def line(slope, n=2):
    return {"x": [[i] for i in range(n)], "y": [slope * i for i in range(n)]}


def test_kill_9_in_mid_write_loses_nothing_acknowledged_and_tears_nothing(tmp_path):
    acknowledged = []

    def keep_appending(server):
        with suppress(httpx.TransportError):
            for _ in range(200):
                reply = server.http.post("/v1/sessions/s/samples", json=line(2, BATCH))
                acknowledged.append(ok(reply))

    with Server(tmp_path / "data") as server, ThreadPoolExecutor(4) as threads:
        ok(server.http.post("/v1/sessions", json=SESSION))
        ok(server.http.post("/v1/sessions/s/samples", json=line(2, BATCH)))
        model = ok(server.http.post("/v1/sessions/s/fit"))
        writers = [threads.submit(keep_appending, server) for _ in range(4)]
        wait_until(lambda: len(acknowledged) >= 6)
        server.kill()
        assert [writer.result() for writer in writers] == [None] * 4
    with Server(tmp_path / "data") as server:
        assert ok(server.http.get("/v1/models/s")) == model
        stored = ok(server.http.get("/v1/sessions/s"))["n_samples"]
        assert stored % BATCH == 0
        assert stored >= max(reply["n_samples"] for reply in acknowledged)
        assert ok(server.http.post("/v1/models/s/evaluate"))["n_samples"] == stored


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux's process limits")
def test_a_full_disk_refuses_writes_and_goes_on_predicting(tmp_path):
    with Server(tmp_path / "data") as server:
        ok(server.http.post("/v1/sessions", json=SESSION))
        ok(server.http.post("/v1/sessions/s/samples", json=line(2)))
        ok(server.http.post("/v1/sessions/s/fit"))
        process, unlimited = psutil.Process(server.process.pid), psutil.RLIM_INFINITY
        process.rlimit(psutil.RLIMIT_FSIZE, (2**20, unlimited))
        reply = server.http.post("/v1/sessions/s/samples", json=line(2, 100_000))
        refused(reply, 503)
        assert "retry-after" in reply.headers
        prediction = ok(server.http.post("/v1/models/s/predict", json={"x": [[4]]}))["prediction"]
        assert prediction == pytest.approx([8])
        process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
        assert ok(server.http.post("/v1/sessions/s/samples", json=line(2)))["n_samples"] == 4


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    """Connections to a server of two workers, enough of them to reach both."""
    with Server(tmp_path_factory.mktemp("workers"), workers=2, model_cache_bytes=50_000) as server:
        wait_until(lambda: server.log.count("startup complete") == 2)
        clients = [
            httpx.Client(base_url=server.url, timeout=300, trust_env=False) for _ in range(8)
        ]
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda client: client.get("/openapi.json"), clients))
        yield clients
        for client in clients:
            client.close()


def test_every_worker_sees_a_promotion_at_once_though_versions_are_evicted(workers):
    for slope in range(1, 6):
        given = {"name": "given", "task": "regression", "coefficients": [slope]}
        ok(workers[slope].post("/v1/models", json=given))
    for turn in range(30):
        version = turn * 3 % 5 + 1
        ok(workers[turn % 8].put("/v1/models/given/aliases/production", json={"version": version}))
        for client in workers:
            reply = ok(client.post("/v1/models/given/predict", json={"x": [[1]]}))
            assert reply["prediction"] == [version]

    def predictions_counted():
        families = text_string_to_metric_families(workers[0].get("/metrics").text)
        return [
            sample.value
            for family in families
            for sample in family.samples
            if sample.labels.get("route") == "/v1/models/{ref}/predict"
            and sample.name.endswith(("_total", "_count"))
        ]

    wait_until(lambda: predictions_counted() == [240, 240], 5)


def test_concurrent_appends_and_fits_lose_nothing(workers):
    def append_and_fit(client):
        for _ in range(10):
            ok(client.post("/v1/sessions/s/samples", json=line(2)))
        return ok(client.post("/v1/sessions/s/fit"))["version"]

    ok(workers[0].post("/v1/sessions", json=SESSION))
    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(append_and_fit, workers)) == list(range(1, 9))
    assert len(ok(workers[0].get("/v1/sessions/s/samples"))["y"]) == 160
