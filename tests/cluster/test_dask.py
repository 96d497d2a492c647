"""A server whose Dask cluster comes and goes."""

from tests.api.test_jobs import ENDLESS, LATER, QUICK, SAMPLES, ended, is_gone, start
from tests.servers import Server, ok, refused, wait_until


def test_jobs_are_refused_while_the_cluster_is_away_and_run_once_it_is_back(dask, tmp_path):
    with Server(tmp_path / "data", dask_address=dask.address) as server:
        http = server.http

        def fit(**options):
            return http.post("/v1/sessions/s/fit", json=QUICK, **options)

        def endless_job():
            job = start(server, ENDLESS)
            wait_until(lambda: ok(http.get(job))["progress"] > 0)
            return job

        session = {"name": "s", "task": "classification", "model": {"kind": "tree"}}
        ok(http.post("/v1/sessions", json=session))
        ok(http.post("/v1/sessions/s/samples", json=SAMPLES))
        assert "scheduler" in refused(fit(), 503)
        scheduler = dask.start_scheduler()
        wait_until(lambda: "no workers" in refused(fit(headers=LATER), 503))
        nanny = dask.start_worker()
        wait_until(lambda: fit().is_success)

        job = endless_job()
        # Dask's workers exit with their scheduler, so the manual has them restarted.
        processes = [nanny, *nanny.children(recursive=True)]
        scheduler.kill()
        assert ended(server, job)["error"]["status"] == 503
        wait_until(lambda: all(map(is_gone, processes)))
        ok(http.post("/v1/models/s/predict", json={"x": SAMPLES["x"][:1]}))

        dask.start_scheduler()
        nanny = dask.start_worker()
        wait_until(lambda: fit().is_success)
        endless_job()
        (process,) = (one for worker in nanny.children() for one in worker.children())
        server.kill()
        wait_until(lambda: is_gone(process))
