"""Puts endpoints under load from wrk, in turns."""

import json
import subprocess
from dataclasses import dataclass, field
from statistics import median
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import httpx

from benchmarks.harness import CLIENT_CORE

_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("%s", "rb"):read("*a")
function done(summary, latency)
  local failed = summary.errors.status + summary.errors.read + summary.errors.timeout
  print(string.format("[%%f, %%f, %%d]",
    summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e6, failed))
end
"""


@dataclass(frozen=True)
class Endpoint:
    url: str
    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})

    def ask(self) -> httpx.Response:
        request = {"content": self.body, "headers": self.headers, "timeout": 120}
        return httpx.post(self.url, trust_env=False, **request).raise_for_status()


class Rate(NamedTuple):
    per_second: float
    p99: float


def rates(endpoints: dict[str, Endpoint], connections: int, n_rounds: int = 3) -> dict[str, Rate]:
    """Each endpoint's median over the rounds."""
    rounds = [[_wrk(one, connections) for one in endpoints.values()] for _ in range(n_rounds)]
    return {
        name: Rate(*map(median, zip(*measured, strict=True)))
        for name, measured in zip(endpoints, zip(*rounds, strict=True), strict=True)
    }


def _wrk(endpoint: Endpoint, connections: int) -> Rate:
    # Long enough for about ten replies, so that counting them is not too coarse.
    seconds = min(max(round(10 * endpoint.ask().elapsed.total_seconds()), 1), 10)
    with NamedTemporaryFile() as body, NamedTemporaryFile("w", suffix=".lua") as script:
        body.write(endpoint.body)
        script.write(_SCRIPT % body.name)
        body.flush()
        script.flush()
        command = ["taskset", "-c", CLIENT_CORE, "wrk", "-t1", f"-c{connections}", f"-d{seconds}s"]
        command += ["--timeout=60s", f"-s{script.name}"]
        command += [f"-H{name}: {value}" for name, value in endpoint.headers.items()]
        output = subprocess.run([*command, endpoint.url], capture_output=True, check=True).stdout
    per_second, p99, failed = json.loads(output.splitlines()[-1])
    if failed:
        raise RuntimeError(f"{failed} requests to {endpoint.url} failed")
    endpoint.ask()  # Waits for the requests that wrk left behind.
    return Rate(per_second, p99)
