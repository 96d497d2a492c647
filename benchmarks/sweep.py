"""Every route and interface, at one size and at ten times that, with the peak memory of each."""

import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import psutil

from benchmarks.harness import KINDS, blobs, duration, heading, load, our_server, post, row, to_json
from statpredict.client import Client
from tests.servers import COMMAND, Server, clean_environment

Steps = Iterator[tuple[str, Callable[[], object]]]
CSV = {"Content-Type": "text/csv"}
FIT = "/v1/sessions/t/fit"


def run(only: str) -> None:
    shapes: dict[str, tuple[int, Callable[[Server, int], Steps]]] = {
        "long: rows of 20 features": (100_000, partial(table, features=20, classes=3)),
        "wide: rows of 4,096 features": (200, partial(table, features=4096, classes=3)),
        "many: rows of 200 classes": (4000, partial(table, features=20, classes=200)),
        "usual: rows for studies and pictures": (2000, analysis),
        "appends of one row": (1000, appends),
        "models": (500, models),
    }
    for name, (size, steps) in shapes.items():
        if only in name:
            small = {step: seconds for step, seconds, _ in measure(steps, size)}
            heading(name, "step", f"{size:,}", f"{10 * size:,}", "growth", "peak memory")
            for step, seconds, peak in measure(steps, 10 * size):
                growth = f"{seconds / small[step]:.0f}×"
                row(step, duration(small[step]), duration(seconds), growth, f"{peak:,} MiB")


def measure(steps: Callable[[Server, int], Steps], size: int) -> Iterator[tuple[str, float, int]]:
    """Each step's seconds, and the most memory that the server and its workers held meanwhile."""
    peak, finished = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not finished.wait(0.05):
            try:
                family = [psutil.Process(server.process.pid), *server.children()]
                peak = max(peak, sum(process.memory_info().rss for process in family) >> 20)
            except psutil.NoSuchProcess:
                continue

    with our_server(job_idle_seconds=3600) as server:
        load(server.http, "warm", *blobs(50, 2))
        post(server.http, "/v1/studies/compare", {"session": "warm"})
        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            for name, step in steps(server, size):
                peak, started = 0, time.perf_counter()
                step()
                seconds = time.perf_counter() - started
                time.sleep(0.06)
                yield name, seconds, peak
        finally:
            finished.set()
            watcher.join()


def request(server: Server, method: str, path: str, body: Any = None, **more: Any) -> Any:
    """A step that sends a body, which is made beforehand, and reads the reply but not its JSON."""
    content = body if body is None or isinstance(body, bytes) else to_json(body)

    def send() -> None:
        # Given bytes, httpx would copy all that is left after each partial write.
        reply = server.http.request(method, path, content=content and BytesIO(content), **more)
        if not reply.is_success:
            raise RuntimeError(f"{path}: {reply.text}")

    return send


def command(server: Server, *words: object) -> Callable[[], object]:
    environment = clean_environment(url=server.url)
    line = [COMMAND, *map(str, words)]
    return partial(subprocess.run, line, env=environment, check=True, capture_output=True)


def table(server: Server, size: int, features: int, classes: int) -> Steps:
    x, y = blobs(size, features, classes)
    x, ask = x.round(4), partial(request, server)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    file = server.data_dir.with_name("table.csv")
    frame.to_csv(file, index=False)
    with Client(server.url) as client:
        for name in ("t", "csv", "client"):
            client.create_session(name, "classification")
        samples = {"x": x, "y": y, "ids": np.arange(size)}
        yield "add, JSON with ids", ask("POST", "/v1/sessions/t/samples", samples)
        url = "/v1/sessions/csv/samples?target=y"
        yield "add, CSV", ask("POST", url, file.read_bytes(), headers=CSV)
        yield "add, client", partial(client.add_samples, "client", x, y)
        one = {"x": x[:1] + 1, "y": y[:1], "ids": [size // 2]}
        yield "correct one row", ask("POST", "/v1/sessions/t/samples", one)
        yield "delete one row", ask("DELETE", "/v1/sessions/t/samples?id=7")
        yield "read a tenth", ask("GET", f"/v1/sessions/t/samples?limit={size // 10}")
        for kind in KINDS:
            yield f"default fit, {kind}", ask("POST", FIT, {"model": {"kind": kind}})
            yield f"predict 100 rows, {kind}", ask("POST", "/v1/models/t/predict", {"x": x[:100]})
        yield from predictions(server, x, y, file.read_bytes())
        yield "predict, client", partial(client.predict, "t@1", x)
        yield "update by 100 rows", partial(client.update, "t@4", x[:100], y[:100])
        yield (
            "export and import k-NN",
            lambda: client.import_model("copy", client.export_model("t@2")),
        )
    yield (
        "`statpredict fit`",
        command(server, "fit", file, "--target", "y", "--task", "classification"),
    )
    yield "`statpredict predict`", command(server, "predict", "t@1", file)
    yield "delete the session", ask("DELETE", "/v1/sessions/t")


def predictions(server: Server, x: Any, y: Any, file: bytes) -> Steps:
    ask, url = partial(request, server, "POST"), "/v1/models/t@1"
    yield "predict, JSON", ask(f"{url}/predict", {"x": x})
    yield (
        "predict, CSV both ways",
        ask(f"{url}/predict", file, headers=CSV | {"Accept": "text/csv"}),
    )
    tensor = {"name": "x", "shape": x.shape, "datatype": "FP64"}
    infer = "/v2/models/t/versions/1/infer"
    yield "predict, /v2 JSON", ask(infer, {"inputs": [tensor | {"data": x.ravel()}]})
    binary = tensor | {"parameters": {"binary_data_size": x.nbytes}}
    head = to_json({"inputs": [binary], "parameters": {"binary_data_output": True}})
    headers = {"Inference-Header-Content-Length": str(len(head))}
    yield "predict, /v2 binary", ask(infer, head + x.tobytes(), headers=headers)
    yield "explain a tenth", ask(f"{url}/explain", {"x": x[: len(x) // 10]})
    yield "evaluate", ask(f"{url}/evaluate", {"x": x, "y": y})
    yield "picture of regions", request(server, "GET", f"{url}/plots/regions")


def analysis(server: Server, size: int) -> Steps:
    x, y = blobs(size, 20)
    load(server.http, "t", x, y, model={"kind": "tree"})
    model = post(server.http, FIT)
    ask, session = partial(request, server, "POST"), {"session": "t"}
    two = session | {"models": [{"kind": "linear"}, {"kind": "tree"}], "repeats": 10}
    for study in ("compare", "bayes-bounds", "diagnose"):
        yield study, ask(f"/v1/studies/{study}", session)
    new, truth = blobs(size, 20, seed=1)
    yield "importance", ask("/v1/studies/importance", {"ref": "t"})
    yield "monitor", ask("/v1/studies/monitor", {"ref": "t", "x": new, "y": truth})
    yield (
        "learning-curve",
        ask("/v1/studies/learning-curve", two | {"sizes": [size // 8, size // 2]}),
    )
    yield "bias-variance", ask("/v1/studies/bias-variance", two)
    for picture in ("regions", "margins", "confusion", "effect", "tree"):
        yield f"picture of {picture}", request(server, "GET", f"/v1/models/t/plots/{picture}")
    yield "predict with a level", ask("/v1/models/t/predict", {"x": x, "level": 0.9})
    classes = [
        {"label": label, "prior": 1 / 3, "mean": x[y == label].mean(axis=0), "covariance": 1}
        for label in model["classes"]
    ]
    known = {"distribution": {"kind": "gaussian", "classes": classes}}
    yield "sample", ask("/v1/distributions/sample", known | {"n": size})
    yield "evaluate against the truth", ask("/v1/models/t/evaluate", known)
    for kind in ("boosting", "auto"):
        yield f"default fit, {kind}", ask(FIT, {"model": {"kind": kind}})


def appends(server: Server, size: int) -> Steps:
    x, y = blobs(size, 20)
    load(server.http, "t", x[:1], y[:1])
    bodies = [{"x": x[at : at + 1], "y": y[at : at + 1], "ids": [at]} for at in range(size)]
    sends = [request(server, "POST", "/v1/sessions/t/samples", body) for body in bodies]
    yield "append them", lambda: [send() for send in sends]
    yield "fit them", request(server, "POST", FIT, {"validate": False})
    yield "read them", request(server, "GET", f"/v1/sessions/t/samples?limit={size}")


def models(server: Server, size: int) -> Steps:
    given = {"task": "regression", "coefficients": [1.0] * 20}
    one_row = {"x": [[1.0] * 20]}
    with Client(server.url) as client:
        for name, names in {"names": map(str, range(size)), "versions": ["one"] * size}.items():
            sends = [request(server, "POST", "/v1/models", given | {"name": n}) for n in names]
            yield f"register as many {name}", lambda sends=sends: [send() for send in sends]
        sends = [request(server, "POST", f"/v1/models/{n}/predict", one_row) for n in range(size)]
        yield "predict with each", lambda: [send() for send in sends]
        yield "promote one", partial(client.set_alias, "one", "production", 1)
        yield "list them, client", client.models
    yield "`statpredict models`", command(server, "models")
