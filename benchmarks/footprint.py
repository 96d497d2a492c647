"""Start-up time, memory, and how small requests fare beside large work."""

import time
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil

from benchmarks.harness import blobs, duration, heading, load, our_server, post, row, to_json
from tests.servers import COMMAND, Server

X, Y = blobs(500, 20)
ONE_ROW = to_json({"x": X[:1]})


def run(only: str) -> None:
    heading("Footprint", "measure", "value")
    measures = {"first": first, "start": start, "rounds": rounds, "beside": beside_large_work}
    for name, measure in measures.items():
        if only in name:
            measure()


def mebibytes(server: Server, with_workers: bool = False) -> str:
    processes = [psutil.Process(server.process.pid), *(server.children() if with_workers else [])]
    return f"{sum(process.memory_info().rss for process in processes) / 2**20:.0f} MiB"


def first() -> None:
    for cores, count in (("0,1", "two cores"), ("0", "one core")):
        with TemporaryDirectory() as folder:
            empty_caches = [f"NUMBA_CACHE_DIR={folder}/numba", f"XDG_CACHE_HOME={folder}/user"]
            command = ["env", *empty_caches, "taskset", "-c", cores, COMMAND, "serve"]
            started = time.perf_counter()
            with Server(Path(folder) / "data", command) as server:
                serving = time.perf_counter() - started
                load(server.http, "small", X, Y)
                post(server.http, "/v1/sessions/small/fit")
                shown = f"{duration(serving)}, {duration(time.perf_counter() - started)}"
                row(f"the first start on {count}: until it serves, and until it has fitted", shown)


def start() -> None:
    with TemporaryDirectory() as folder:
        with Server(Path(folder) / "data") as server:
            load(server.http, "small", X, Y)
            post(server.http, "/v1/sessions/small/fit")
            row("memory just after a fit, with its idle worker", mebibytes(server, True))
        started = time.perf_counter()
        with Server(Path(folder) / "data") as server:
            post(server.http, "/v1/models/small/predict", ONE_ROW)
            row("from start to the first prediction", duration(time.perf_counter() - started))
            row("memory serving one small model", mebibytes(server, True))


def rounds() -> None:
    with our_server() as server:
        readings = []
        for done in range(1, 1001):
            kind = ("linear", "knn", "tree", "generative")[done % 4]
            load(server.http, f"round-{done}", X, Y, model={"kind": kind})
            post(server.http, f"/v1/sessions/round-{done}/fit", {"validate": False})
            post(server.http, f"/v1/models/round-{done}/predict", ONE_ROW)
            server.http.delete(f"/v1/sessions/round-{done}").raise_for_status()
            if done in (100, 500, 1000):
                readings.append(mebibytes(server, True))
        row("memory after 100, 500 and 1,000 rounds of create, fit and delete", ", ".join(readings))


def beside_large_work() -> None:
    x, y = blobs(100_000, 20)
    knn = {"model": {"kind": "knn", "k": 5, "standardize": False}, "validate": False}
    with our_server() as server, httpx.Client(base_url=server.url, trust_env=False) as other:
        load(server.http, "small", X, Y)
        load(server.http, "large", x, y)
        post(server.http, "/v1/sessions/small/fit")
        works = {
            "a fit": ("/v1/sessions/large/fit", knn),
            "a k-NN batch of 20,000 rows": ("/v1/models/large/predict", {"x": x[:20_000]}),
            "a linear batch of 10,000 rows": ("/v1/models/small/predict", {"x": x[:10_000]}),
            "a linear batch of 100,000 rows": ("/v1/models/small/predict", {"x": x}),
            "a linear batch of a million rows": (
                "/v1/models/small/predict",
                {"x": np.tile(x.round(4), (10, 1))},
            ),
        }
        for name, (path, body) in works.items():
            with ThreadPoolExecutor(1) as thread:
                work = thread.submit(server.http.post, path, content=BytesIO(to_json(body)))
                waits = []
                while not work.done():
                    waits.append(other.post("/v1/models/small/predict", content=ONE_ROW).elapsed)
                    time.sleep(0.002)
            seconds = [wait.total_seconds() for wait in waits]
            took = duration(work.result().raise_for_status().elapsed.total_seconds())
            shown = f"{duration(float(np.median(seconds)))}, {duration(max(seconds))}"
            row(f"one row during {name} ({took}): median, worst", shown)
