"""What the benchmarks share: data, a server, a stopwatch and tables."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np
import orjson
from numpy.typing import NDArray

from tests.servers import COMMAND, Server

SERVER_CORE, CLIENT_CORE = "0", "1"
SHARED = Path(__file__).parent.parent.parent / "shared"
KINDS = ("linear", "knn", "tree", "generative")


def blobs(rows: int, features: int, classes: int = 3, seed: int = 0) -> tuple[NDArray[Any], ...]:
    """Overlapping Gaussian classes, whose means do not depend on the seed."""
    means = np.random.default_rng(0).normal(size=(classes, features)) * 1.5 / np.sqrt(features)
    rng = np.random.default_rng(seed + 1)
    y = rng.integers(classes, size=rows)
    return means[y] + rng.normal(size=(rows, features)), y


@contextmanager
def our_server(pinned: bool = False, **settings: object) -> Iterator[Server]:
    command = [*(["taskset", "-c", SERVER_CORE] if pinned else []), COMMAND, "serve"]
    with (
        TemporaryDirectory() as folder,
        Server(Path(folder) / "data", command, **settings) as server,
    ):
        yield server


def to_json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def post(http: httpx.Client, path: str, body: object = None, **more: Any) -> Any:
    reply = http.post(
        path, content=body if isinstance(body, bytes) else to_json(body or {}), **more
    )
    if not reply.is_success:
        raise RuntimeError(f"{path}: {reply.text}")
    return orjson.loads(reply.content)


def load(http: httpx.Client, name: str, x: Any, y: Any, **session: object) -> None:
    """Create a session and post its samples."""
    defaults = {"name": name, "task": "classification", "model": {"kind": "linear"}}
    post(http, "/v1/sessions", defaults | session)
    step = max(4_000_000 // np.size(x[0]), 1)
    for start in range(0, len(x), step):
        part = slice(start, start + step)
        post(http, f"/v1/sessions/{name}/samples", {"x": x[part], "y": y[part]})


def best_seconds(*contenders: Callable[[], object], budget: float = 2.0) -> list[float]:
    """Each one's least time, taking turns until the budget is spent."""
    best, deadline = [float("inf")] * len(contenders), time.monotonic() + budget
    while best[0] == float("inf") or time.monotonic() < deadline:
        for place, contender in enumerate(contenders):
            started = time.perf_counter()
            contender()
            best[place] = min(best[place], time.perf_counter() - started)
    return best


def duration(seconds: float) -> str:
    size, unit = next((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (0, "µs")) if seconds >= s)
    value = seconds / (size or 1e-6)
    return f"{value:.{1 if value < 10 else 0}f} {unit}"


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
