"""Two replicas, with nothing in common but PostgreSQL and a Dask cluster of two workers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from statpredict.core.packing import pack
from statpredict.store.model_file import read_model
from tests.api.test_durability import line
from tests.api.test_jobs import ENDLESS, QUICK, SAMPLES, ended, is_busy, is_gone, prepare, start
from tests.api.test_limits import GAUSSIAN
from tests.servers import Server, ok, refused, wait_until
from tests.store.test_erasure import assert_erased, run_later


@pytest.fixture(scope="module")
def nannies(dask):
    dask.start_scheduler()
    return [dask.start_worker(), dask.start_worker()]


@pytest.fixture(scope="module")
def database_url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="module")
def replicas(database_url, dask, nannies, tmp_path_factory):
    shared = {"database_url": database_url, "dask_address": dask.address, "job_idle_seconds": 3600}
    folder = tmp_path_factory.mktemp("replicas")
    with Server(folder / "first", **shared) as first, Server(folder / "second", **shared) as second:
        prepare(first)
        ok(first.http.post("/v1/sessions/s/fit"))  # Its folds start a process on each Dask worker.
        yield first, second


def give(replica, name, slope):
    given = {"name": name, "task": "regression", "coefficients": [slope]}
    return replica.http.post("/v1/models", json=given)


def slope_of(replica, name):
    reply = replica.http.post(f"/v1/models/{name}/predict", json={"x": [[1]]})
    return ok(reply)["prediction"][0] if reply.status_code != 404 else None


def at_work(replica, job, nannies):
    """The process that runs the job, which is the only one that uses its core."""
    wait_until(lambda: ok(replica.http.get(job))["progress"] > 0)
    pooled = [
        process for nanny in nannies for worker in nanny.children() for process in worker.children()
    ]
    return wait_until(lambda: next((one for one in pooled if is_busy(one)), None))


def test_a_change_is_seen_within_a_second(replicas, name):
    first, second = replicas
    for slope in (2, 3):
        ok(give(first, name, slope))
        wait_until(lambda slope=slope: slope_of(second, name) == slope, 1)
    alias = f"/v1/models/{name}/aliases/production"
    ok(second.http.put(alias, json={"version": 1}))
    wait_until(lambda: slope_of(first, name) == 2, 1)
    ok(first.http.delete(alias))
    for version in (1, 2):
        ok(first.http.delete(f"/v1/models/{name}@{version}"))
    wait_until(lambda: slope_of(second, name) is None, 1)


def test_concurrent_appends_and_fits_lose_nothing(replicas, name):
    def append_and_fit(writer):
        http = replicas[writer % 2].http
        for turn in range(10):
            samples = line(2) | {"ids": ["everyone's", f"{writer}-{turn}"]}
            ok(http.post(f"/v1/sessions/{name}/samples", json=samples))
        return ok(http.post(f"/v1/sessions/{name}/fit"))["version"]

    def create(writer):
        session = {"name": name, "task": "regression", "model": {"kind": "linear"}}
        return replicas[writer % 2].http.post("/v1/sessions", json=session).status_code

    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(create, range(8))) == [201] + [409] * 7
        assert sorted(threads.map(append_and_fit, range(8))) == list(range(1, 9))
    first, second = replicas
    assert len(set(ok(first.http.get(f"/v1/sessions/{name}/samples"))["ids"])) == 81
    deleted = ok(second.http.delete(f"/v1/sessions/{name}/samples", params={"id": "everyone's"}))
    assert (deleted["n_samples"], len(deleted["models"])) == (80, 8)
    ok(second.http.delete(f"/v1/sessions/{name}"))


@pytest.mark.parametrize("kind", ["linear", "knn", "tree", "generative"])
def test_a_fit_equals_the_local_pools_to_the_byte(replicas, http, name, kind):
    def exported(client):
        session = {"name": name, "task": "classification", "model": {"kind": kind}}
        ok(client.post("/v1/sessions", json=session))
        samples = {part: values[:300] for part, values in SAMPLES.items()}
        ok(client.post(f"/v1/sessions/{name}/samples", json=samples))
        ok(client.post(f"/v1/sessions/{name}/fit"))
        model = read_model(client.get(f"/v1/models/{name}/export").content)
        return pack(replace(model, created_at=None))

    assert exported(replicas[0].http) == exported(http)


def test_a_study_equals_the_local_pools_and_is_read_from_the_other_replica(replicas, http):
    first, second = replicas
    study = {"distribution": GAUSSIAN, "models": [{"kind": "knn"}], "sizes": [20], "repeats": 10}
    spread, local = (
        ok(client.post("/v1/studies/learning-curve", json=study)) for client in (first.http, http)
    )
    assert spread == local | {"id": spread["id"]}
    assert ok(second.http.get(f"/v1/studies/{spread['id']}")) == spread


def test_a_refusal_on_a_worker_reaches_the_user(replicas):
    model = {"kind": "generative", "priors": {"classes": [5, 6], "values": [0.5, 0.5]}}
    refused(replicas[0].http.post("/v1/sessions/s/fit", json={"model": model}), 422)


def test_values_that_fit_no_column_are_refused(replicas):
    http, long, large = replicas[0].http, "n" * 65, 10**17
    for reply in (
        http.delete(f"/v1/models/{long}@1"),
        http.delete(f"/v1/models/s@{large}"),
        http.put("/v1/models/s/aliases/a", json={"version": large}),
        http.get(f"/v1/jobs/{long}"),
        http.delete(f"/v1/jobs/{long}"),
    ):
        refused(reply, 404)
    assert ok(http.get("/v1/models", params={"name": "s", "cursor": f"s@{large}"}))["items"] == []
    assert ok(http.get("/v1/sessions/s/samples", params={"cursor": large}))["y"] == []


def test_a_job_is_read_and_cancelled_from_the_other_replica(replicas, nannies):
    first, second = replicas
    job = start(first, ENDLESS)
    process = at_work(second, job, nannies)
    assert ok(second.http.delete(job))["status"] == "cancelled"
    wait_until(lambda: is_gone(process), 10)
    assert ended(second, start(first, QUICK))["result"] == ok(second.http.get("/v1/models/s"))


@pytest.mark.parametrize("victim", ["worker process", "Dask worker"])
def test_a_dead_worker_fails_its_job_and_the_cluster_goes_on(replicas, nannies, victim):
    first, second = replicas
    job = start(first, ENDLESS)
    process = at_work(first, job, nannies)
    (process if victim == "worker process" else process.parent()).kill()
    error = ended(second, job)["error"]
    assert (error["status"], victim in error["detail"]) == (503, True)
    wait_until(lambda: is_gone(process), 10)
    ok(first.http.post("/v1/sessions/s/fit", json=QUICK))


def test_with_the_database_stopped_only_predictions_go_on(replicas, postgres, name):
    ok(give(replicas[0], name, 2))
    assert slope_of(replicas[1], name) == 2
    with postgres.stopped():
        for replica in replicas:
            assert "database" in refused(give(replica, name, 3), 503)
            refused(replica.http.post("/v1/sessions/s/fit", json=QUICK), 503)
            assert slope_of(replica, name) == 2
    for replica in replicas:
        wait_until(lambda replica=replica: replica.http.get("/v1/sessions/s").is_success)
    assert ok(give(replicas[1], name, 3))["version"] == 2
    wait_until(lambda: slope_of(replicas[0], name) == 3, 1)


def test_a_replica_that_is_ready_serves_promoted_versions_without_the_database(
    replicas, postgres, database_url, name, tmp_path
):
    for slope in (2, 3):
        ok(give(replicas[0], name, slope))
    ok(replicas[0].http.put(f"/v1/models/{name}/aliases/production", json={"version": 1}))
    with Server(tmp_path / "new", database_url=database_url) as new, postgres.stopped():
        assert [slope_of(replica, name) for replica in (new, replicas[1])] == [2, 2]
    wait_until(lambda: replicas[0].http.get("/v1/sessions/s").is_success)


def test_erasures_rollbacks_and_lists_hold_across_replicas(replicas, name):
    first, second = replicas
    session = {"name": name, "task": "regression", "model": {"kind": "linear"}}
    ok(first.http.post("/v1/sessions", json=session))
    ok(first.http.post(f"/v1/sessions/{name}/samples", json=line(2, 3) | {"ids": [0, 1, 2]}))
    alias = f"/v1/models/{name}/aliases/production"
    for version in (1, 2):
        job, _ = run_later(first, f"/v1/sessions/{name}/fit")
        ok(second.http.put(alias, json={"version": version, "if_version": version - 1 or None}))
    assert ok(first.http.post(f"{alias}/rollback"))["version"] == 1
    ok(second.http.delete(f"/v1/sessions/{name}/samples?id=0"))
    assert_erased(first.http, job)
    newest = ok(second.http.get("/v1/jobs?limit=1"))
    assert job.endswith(newest["items"][0]["id"])
    earlier = ok(second.http.get("/v1/jobs", params={"cursor": newest["next"]}))["items"][0]
    assert (earlier["request"], earlier["id"] in job) == (f"POST /v1/sessions/{name}/fit", False)


def test_predictions_do_not_wait_for_a_database_that_hangs(replicas, postgres, name):
    first = replicas[0]
    ok(give(first, name, 2))
    with postgres.frozen():
        assert slope_of(first, name) == 2
        rows = "x0\n" + "1\n" * 50_000
        headers = {"Content-Type": "text/csv"}
        reply = first.http.post(f"/v1/models/{name}/predict", content=rows, headers=headers)
        assert set(ok(reply)["prediction"]) == {2}
