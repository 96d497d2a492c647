"""An erasure reaches everything that was made from the samples, except the versions it lists."""

import time
from functools import partial

import pytest

from statpredict.api.routes.examples import SAMPLES
from statpredict.errors import Conflict
from statpredict.models.families.generative.options import GenerativeOptions
from statpredict.service import fitting, models, samples, sessions
from statpredict.service.jobs.job import Work
from statpredict.service.jobs.queue import InServer
from statpredict.service.service import Service
from statpredict.settings import Settings
from statpredict.tables.batch import Batch
from statpredict.tables.schema import Schema
from tests.api.test_jobs import LATER, ended
from tests.servers import ok, refused, wait_until
from tests.store.test_disk import on_disk

LINEAR = [{"kind": "linear"}]


def rows_with(secret):
    x = [[row % 7, secret if row < 10 else "ab"[row % 2]] for row in range(40)]
    return {"x": x, "y": [row % 3 > 0 for row in range(40)], "ids": list(range(40))}


def run_later(server, url, body=None):
    job = server.http.post(url, json=body, headers=LATER).headers["location"]
    return job, ended(server, job)


def assert_erased(http, job):
    found = ok(http.get(job))
    assert (found["result"], "erased" in found["error"]["detail"]) == (None, True)


def test_erased_values_leave_the_outcomes_of_jobs_and_the_studies(server, http, new_session):
    name, other = new_session(rows_with("a-rare-disease")), new_session(rows_with("c"))
    fit, fitted = run_later(server, f"/v1/sessions/{name}/fit")
    assert "a-rare-disease" in str(fitted["result"])
    job, studied = run_later(server, "/v1/studies/compare", {"session": name, "models": LINEAR})
    study = studied["result"]["id"]
    unrelated, before = run_later(server, f"/v1/sessions/{other}/fit")
    url = f"/v1/sessions/{name}/samples"

    ok(http.post(url, json={"x": [[1, "a"]], "y": [True], "ids": ["late"]}))
    assert ok(http.delete(url, params={"id": "late"}))["studies"] == []
    assert ok(http.get(fit)) == fitted

    erased = ok(http.request("DELETE", url, json={"ids": list(range(10))}))
    assert erased == {"deleted": 10, "n_samples": 30, "models": [f"{name}@1"], "studies": [study]}
    for one in (fit, job):
        assert_erased(http, one)
    refused(http.get(f"/v1/studies/{study}"), 404)
    assert ok(http.get(unrelated)) == before
    ok(http.delete(f"/v1/models/{name}@1"))
    wait_until(lambda: b"a-rare-disease" not in on_disk(server.data_dir), 20)


def test_a_deleted_study_version_or_session_leaves_the_outcomes_of_jobs(server, http, new_session):
    name = new_session(rows_with("a-rare-name"))
    comparison = {"session": name, "models": LINEAR}
    job, studied = run_later(server, "/v1/studies/compare", comparison)
    first, second = (run_later(server, f"/v1/sessions/{name}/fit")[0] for _ in range(2))
    ok(http.delete(f"/v1/studies/{studied['result']['id']}"))
    assert_erased(http, job)
    ok(http.delete(f"/v1/models/{name}@1"))
    assert_erased(http, first)
    assert ok(http.get(second))["result"]["version"] == 2
    study = ok(http.post("/v1/studies/compare", json=comparison))["id"]
    ok(http.delete(f"/v1/sessions/{name}"))
    assert_erased(http, second)
    refused(http.get(f"/v1/studies/{study}"), 404)
    for gone in (b"a-rare-name", studied["result"]["id"].encode()):
        wait_until(lambda gone=gone: gone not in on_disk(server.data_dir), 20)


def test_a_deleted_version_takes_along_the_studies_that_quote_it(server, http, new_model):
    model = new_model(rows_with("a-rare-plan"))
    rows = {"ref": model["ref"], "x": [[row % 7, "a-rare-plan"] for row in range(100)]}
    quoting = ok(http.post("/v1/studies/monitor", json=rows))
    assert "a-rare-plan" in str(quoting)
    worth = ok(http.post("/v1/studies/importance", json={"ref": model["ref"]}))
    ok(http.delete(f"/v1/models/{model['ref']}"))
    refused(http.get(f"/v1/studies/{quoting['id']}"), 404)
    assert ok(http.get(f"/v1/studies/{worth['id']}")) == worth


def test_more_ids_than_an_address_holds_go_in_the_body(http, new_session):
    ids = [f"customer-{number}" for number in range(20_000)]
    name = new_session({"x": [[0]] * len(ids), "y": [0] * len(ids), "ids": ids})
    erased = ok(http.request("DELETE", f"/v1/sessions/{name}/samples", json={"ids": ids[1:]}))
    assert (erased["deleted"], erased["n_samples"]) == (19_999, 1)
    refused(http.request("DELETE", f"/v1/sessions/{name}/samples", json={"ids": []}), 422)


@pytest.fixture
def service(tmp_path, monkeypatch):
    service = Service(Settings(data_dir=tmp_path))
    monkeypatch.setattr(service.jobs.backend, "prepare", lambda: None)
    sessions.create(service, "s", Schema("classification"), GenerativeOptions(), None)
    samples.add(service, "s", Batch(SAMPLES["x"], SAMPLES["y"], ids=list(range(len(SAMPLES["y"])))))
    yield service
    service.close()


def fit_meeting_erasures(service, ids):
    """A fit that meets the erasure of one more id each time that it is about to store a model."""

    class Interrupted(InServer):
        def seal(self):
            if ids:
                samples.delete(service, "s", {ids.pop()})

    def prepare():
        work = fitting.fit(service, "s", None, False, None, 0)
        return Work(lambda _: work.run(Interrupted()))

    return service.jobs.submit(prepare).future


def test_a_fit_that_meets_an_erasure_starts_again_without_the_rows(service):
    fitted = fit_meeting_erasures(service, ["0", "1"]).result()
    assert (fitted["version"], fitted["n_samples"]) == (1, len(SAMPLES["y"]) - 2)


def test_a_fit_that_keeps_meeting_erasures_stores_nothing(service):
    with pytest.raises(Conflict, match="erased while the job ran"):
        fit_meeting_erasures(service, ["0", "1", "2"]).result()
    assert models.page(service, "s", "", 10)["items"] == []


def test_a_running_job_lets_go_of_erased_samples_without_waiting_for_its_end(service):
    sizes = []

    def run(job):
        sizes.append(samples.snapshot(service, "s")[0].n_samples)
        if len(sizes) == 1:
            samples.delete(service, "s", {"0"})
            job.parallel_map([partial(time.sleep, 600)])
        return {}

    service.jobs.submit(partial(Work, run)).future.result(60)
    assert sizes == [len(SAMPLES["y"]), len(SAMPLES["y"]) - 1]


def test_an_outcome_that_meets_an_erasure_is_never_stored(service):
    def quote_a_sample(_):
        stored = samples.snapshot(service, "s")[1].samples()
        samples.delete(service, "s", {"0"})
        return {"first": stored.x.values[0]}

    job = service.jobs.submit(partial(Work, quote_a_sample), "POST /quote")
    assert "erased" in wait_until(lambda: service.jobs.describe(job.id)["error"])["detail"]
