"""Twenty clients that send bodies at the limit, stall or leave, beside one-row predictions."""

import select
import socket
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from http.client import HTTPResponse
from itertools import cycle, islice
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from benchmarks.harness import duration, heading, post, row, to_json
from statpredict.core.limits import MIB, Limits
from tests.servers import COMMAND, Server

CAP_BYTES = 2048 * MIB
N_CLIENTS = 20
PREDICT = "/v1/models/line/predict"
NUMBERS = np.random.default_rng(0).normal(size=20)
ROWS = {
    "arrays": to_json(NUMBERS),
    "objects": to_json({f"x{place}": value for place, value in enumerate(NUMBERS.tolist())}),
}
# By name: the size of a body, and the seconds for which clients start new requests.
CASES = {
    "small, 4 MiB": (4 * MIB, 4),
    "large, 26 MiB": (26 * MIB, 15),
    "at the limit, 256 MiB": (Limits().max_body_bytes, 25),
}


def run(only: str) -> None:
    columns = (
        "replies",
        "refused after: median, longest",
        "peak memory",
        "one row: p99",
        "one row: longest",
    )
    heading(f"{N_CLIENTS} clients, and a cap of {CAP_BYTES // MIB:,} MiB", "bodies", *columns)
    for case, (size, seconds) in CASES.items():
        if only in case:
            row(case, *measure(size, seconds))


def measure(size: int, seconds: float) -> list[str]:
    # The server sizes its budget by this limit as by a container's, and cannot allocate past it.
    command = ["prlimit", f"--data={CAP_BYTES}", COMMAND, "serve"]
    with TemporaryDirectory() as folder, Server(Path(folder) / "data", command) as server:
        model = {"name": "line", "task": "classification", "coefficients": NUMBERS}
        post(server.http, "/v1/models", model)
        one_row, waits = {"x": [NUMBERS]}, []
        post(server.http, PREDICT, one_row)
        # In a process of their own, the clients do not hold up this one's stopwatch.
        with ProcessPoolExecutor(1) as apart:
            crowd = apart.submit(send_together, httpx.URL(server.url).port, size, seconds)
            while not crowd.done():
                started = time.perf_counter()
                post(server.http, PREDICT, one_row)
                waits.append(time.perf_counter() - started)
                time.sleep(0.005)
        if "out of memory" in server.log:
            raise RuntimeError("The server ran into the cap.")
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        peak_kib = int(status.partition("VmHWM:")[2].split()[0])
    replies = crowd.result()
    refusals = [took for status, took in replies if status != 200]
    counts = sorted(Counter(status for status, _ in replies).items())
    return [
        ", ".join(f"{count} × {status}" for status, count in counts),
        ", ".join(map(duration, np.quantile(refusals, [0.5, 1]))) if refusals else "none",
        f"{peak_kib / 1024:,.0f} MiB",
        *map(duration, np.quantile(waits, [0.99, 1])),
    ]


def send_together(port: int, size: int, seconds: float) -> list[tuple[int, float]]:
    """Each reply's status, and the time to it from the start of the upload."""
    arrays, objects = (
        b'{"x":[%b]}' % b",".join([text] * ((size - 8) // (len(text) + 1)))
        for text in ROWS.values()
    )
    deadline, replies = time.monotonic() + seconds, []

    def client(body: bytes, share: float, stays: bool) -> None:
        head = f"POST {PREDICT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        while (started := time.monotonic()) < deadline:
            with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
                connection.sendall(f"{head}\r\n".encode())
                answered = send(connection, memoryview(body)[: int(share * len(body))])
                if share == 1 and stays:
                    with HTTPResponse(connection) as reply:
                        reply.begin()
                        replies.append((reply.status, min(answered, time.monotonic()) - started))
                        reply.read()
                elif stays:
                    time.sleep(seconds / 4)
            time.sleep(2)  # As Retry-After asks.

    # Two send and read, one stalls halfway, one leaves halfway, and one leaves before the reply.
    habits = [(arrays, 1, True), (objects, 1, True)]
    habits += [(arrays, 0.5, True), (arrays, 0.5, False), (arrays, 1, False)]
    with ThreadPoolExecutor(N_CLIENTS) as threads:
        for one in [threads.submit(client, *habit) for habit in islice(cycle(habits), N_CLIENTS)]:
            one.result()
    return replies


def send(connection: socket.socket, body: memoryview) -> float:
    """When a reply came, if that was before the end. Like many clients, it sends all anyway."""
    answered = inf
    for start in range(0, len(body), MIB):
        connection.sendall(body[start : start + MIB])
        if select.select([connection], [], [], 0)[0]:
            answered = min(answered, time.monotonic())
    return answered
