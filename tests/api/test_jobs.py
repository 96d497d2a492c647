from contextlib import suppress

import numpy as np
import psutil
import pytest

from tests.servers import Server, ok, refused, wait_until

LATER = {"Prefer": "respond-async"}
RNG = np.random.default_rng(0)
SAMPLES = {"x": RNG.normal(size=(20_000, 10)).tolist(), "y": RNG.integers(2, size=20_000).tolist()}
QUICK = {"model": {"kind": "generative"}, "validate": False}
# One long task, so that the job's worker is never idle between two.
ENDLESS = {"model": {"kind": "boosting", "trees": 100_000}, "validate": False}


def prepare(server):
    session = {"name": "s", "task": "classification", "model": {"kind": "tree"}}
    ok(server.http.post("/v1/sessions", json=session))
    ok(server.http.post("/v1/sessions/s/samples", json=SAMPLES))
    ok(server.http.post("/v1/sessions/s/fit", json=QUICK))


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    """A server that runs one job and queues one."""
    with Server(tmp_path_factory.mktemp("narrow"), job_workers=1, max_queued_jobs=1) as server:
        prepare(server)
        yield server


def start(server, body):
    reply = server.http.post("/v1/sessions/s/fit", json=body, headers=LATER)
    assert reply.status_code == 202
    return reply.headers["location"]


def under_way(server, job):
    wait_until(lambda: ok(server.http.get(job))["progress"] > 0)
    (worker,) = (child for child in server.children() if "spawn_main" in " ".join(child.cmdline()))
    wait_until(lambda: is_busy(worker))
    return worker


def is_busy(process):
    return process.cpu_percent(0.3) > 5


def ended(server, job):
    def state():
        found = ok(server.http.get(job))
        return found["status"] not in ("queued", "running") and found

    return wait_until(state)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_job_holds_what_the_request_would_have_answered(narrow):
    job = ended(narrow, start(narrow, QUICK))
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert job["result"] == ok(narrow.http.get("/v1/models/s"))
    costs = {"kind": "generative", "priors": {"classes": [5, 6], "values": [0.5, 0.5]}}
    job = ended(narrow, start(narrow, {"model": costs}))
    assert (job["status"], job["error"]["status"], job["result"]) == ("failed", 422, None)
    refused(narrow.http.get("/v1/jobs/unknown"), 404)


def test_the_queue_is_bounded_and_a_cancel_stops_the_work(narrow):
    latest = ok(narrow.http.get("/v1/sessions/s"))["latest_version"]
    running, waiting = start(narrow, ENDLESS), start(narrow, QUICK)
    worker = under_way(narrow, running)
    assert ok(narrow.http.get(waiting))["status"] == "queued"
    third = narrow.http.post("/v1/sessions/s/fit")
    refused(third, 429)
    assert int(third.headers["retry-after"]) > 0
    ok(narrow.http.post("/v1/models/s/predict", json={"x": SAMPLES["x"][:1]}))
    for job in (waiting, running):
        assert ok(narrow.http.delete(job))["status"] == "cancelled"
    wait_until(lambda: is_gone(worker), 10)
    assert ok(narrow.http.post("/v1/sessions/s/fit", json=QUICK))["version"] == latest + 1


def test_a_dead_worker_fails_its_job_and_the_pool_goes_on(narrow):
    job = start(narrow, ENDLESS)
    under_way(narrow, job).kill()
    assert "worker process died" in ended(narrow, job)["error"]["detail"]
    ok(narrow.http.post("/v1/sessions/s/fit", json=QUICK))


def test_a_job_stops_at_the_time_limit(tmp_path):
    with Server(tmp_path / "data", max_job_seconds=1, job_idle_seconds=0) as server:
        session = {"name": "s", "task": "classification", "model": {"kind": "tree"}}
        ok(server.http.post("/v1/sessions", json=session))
        ok(server.http.post("/v1/sessions/s/samples", json=SAMPLES))
        assert "time limit" in refused(server.http.post("/v1/sessions/s/fit", json=ENDLESS), 413)


def test_a_server_killed_in_mid_fit_takes_its_worker_along_and_its_job_fails(tmp_path):
    with Server(tmp_path / "data", job_workers=1) as first:
        prepare(first)
        job = start(first, ENDLESS)
        worker = under_way(first, job)
        with Server(tmp_path / "data") as second:
            assert ok(second.http.get(job))["status"] == "running"
            first.kill()
            wait_until(lambda: is_gone(worker), 10)
            assert "stopped" in ended(second, job)["error"]["detail"]
            assert ok(second.http.get("/v1/sessions/s"))["latest_version"] == 1


def test_a_server_told_to_stop_finishes_what_it_can_and_fails_the_rest(tmp_path):
    with Server(tmp_path / "data", drain_seconds=5, job_workers=1) as server:
        prepare(server)
        short, long = start(server, QUICK), start(server, ENDLESS)
        children = server.children()
        server.process.terminate()
        server.process.wait(60)
        assert "Application shutdown complete" in server.log
        wait_until(lambda: all(map(is_gone, children)), 10)
    with Server(tmp_path / "data") as server:
        assert [ok(server.http.get(job))["status"] for job in (short, long)] == [
            "succeeded",
            "failed",
        ]
