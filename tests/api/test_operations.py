"""What an operator sees of jobs, studies and the cache, and processes that end when they should."""

import json
import socket
import sqlite3
import time
from contextlib import closing

import httpx
from prometheus_client.parser import text_string_to_metric_families

from statpredict.store.database import Database
from statpredict.store.jobs import JobRecords
from tests.api.test_jobs import ENDLESS, LATER, QUICK, ended, is_gone, prepare, start
from tests.api.test_limits import GAUSSIAN
from tests.servers import Server, ok, refused, wait_until


def gauges(http):
    return {
        (sample.name.removeprefix("statpredict_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(http.get("/metrics").text)
        for sample in family.samples
        if family.type == "gauge"
    }


def jobs_reach(http, running, queued):
    def counts():
        found = gauges(http)
        return found.get(("jobs", "running")), found.get(("jobs", "queued"))

    wait_until(lambda: counts() == (running, queued), 30)


def test_jobs_and_studies_are_listed_newest_first(server, http, new_session):
    name = new_session({"x": [[row] for row in range(30)], "y": [0, 1] * 15})
    models = [{"kind": "linear"}]
    studies = [
        ok(http.post("/v1/studies/compare", json={"session": name, "models": models}))["id"]
        for _ in range(3)
    ]
    first = ok(http.get("/v1/studies?limit=2"))
    second = ok(http.get("/v1/studies", params={"limit": 1, "cursor": first["next"]}))
    listed = [(one["id"], one["kind"], one["names"]) for one in first["items"] + second["items"]]
    assert listed == [(study, "compare", [name]) for study in studies[::-1]]

    asked = http.post("/v1/bayes-loss", json={"distribution": GAUSSIAN}, headers=LATER)
    job = ended(server, asked.headers["location"])
    (newest,) = ok(http.get("/v1/jobs?limit=1&status=succeeded"))["items"]
    assert job.items() > newest.items() > {"request": "POST /v1/bayes-loss"}.items()
    assert job["id"] not in str(ok(http.get("/v1/jobs?status=running")))
    refused(http.get("/v1/jobs?cursor=soon"), 422)


def test_a_job_whose_client_has_gone_gives_up_its_place(tmp_path):
    def send_and_wait():
        body, address = json.dumps(ENDLESS), httpx.URL(server.url)
        client = socket.create_connection((address.host, address.port))
        head = f"POST /v1/sessions/s/fit HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
        client.sendall(f"{head}\r\n\r\n{body}".encode())
        return client

    with Server(tmp_path / "data", job_workers=1, max_queued_jobs=1) as server:
        prepare(server)
        with send_and_wait():
            jobs_reach(server.http, 1, 0)
            with send_and_wait():
                jobs_reach(server.http, 1, 1)
                refused(server.http.post("/v1/sessions/s/fit", json=QUICK), 429)
            jobs_reach(server.http, 1, 0)
        jobs_reach(server.http, 0, 0)
        assert ok(server.http.post("/v1/sessions/s/fit", json=QUICK))["version"] == 2
        wait_until(lambda: gauges(server.http)["cached_models",] == 2, 30)
        found = gauges(server.http)
        assert 0 < found["model_cache_bytes",] < found["model_cache_limit_bytes",]


def test_a_long_write_fails_no_live_job_and_no_worker_outlives_its_parent(tmp_path):
    folder = tmp_path / "data"
    with Server(folder, workers=2, drain_seconds=0) as server:
        wait_until(lambda: server.log.count("startup complete") == 2)
        prepare(server)
        job_id = start(server, ENDLESS).rpartition("/")[2]
        jobs_reach(server.http, 1, 0)
        with (
            closing(Database(None, folder)) as database,
            closing(JobRecords(database)) as another_worker,
            closing(sqlite3.connect(folder / "statpredict.db")) as writer,
        ):
            # As it is a minute into a write: no heartbeat has got through since it began.
            writer.execute("UPDATE jobs SET heartbeat = ?", [time.time() - 60])
            writer.commit()
            writer.execute("BEGIN IMMEDIATE")
            assert another_worker.get(job_id).status in ("queued", "running")
            writer.rollback()
        children = server.children()
        server.kill()
        wait_until(lambda: all(map(is_gone, children)), 60)
    socket.create_server(("127.0.0.1", httpx.URL(server.url).port)).close()
