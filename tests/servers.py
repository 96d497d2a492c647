"""Real servers on loopback, for tests that use the product as its users do."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

COMMAND = str(Path(sys.executable).with_name("statpredict"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def clean_environment(**settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("STATPREDICT_")}
    return inherited | {f"STATPREDICT_{name.upper()}": str(v) for name, v in settings.items()}


class Server:
    """`with Server(folder, api_key=...) as server`; `server.http` is a client that has the key."""

    def __init__(self, data_dir, command=(COMMAND, "serve"), **settings):
        self.data_dir = Path(data_dir)
        self.data_dir.mkdir(parents=True, exist_ok=True)
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.log_path = self.data_dir.with_name(f"{self.data_dir.name}-{port}.log")
        with self.log_path.open("wb") as log:
            environment = clean_environment(data_dir=data_dir, port=port, **settings)
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        key = {"Authorization": f"Bearer {settings['api_key']}"} if "api_key" in settings else {}
        self.http = httpx.Client(base_url=self.url, headers=key, timeout=300, trust_env=False)

    def __enter__(self):
        try:
            wait_until(self._is_up, 600)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(60)
        self.kill()

    @property
    def log(self):
        return self.log_path.read_text()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            return self.http.get("/health").is_success


def ok(response):
    """The JSON of a reply that must have succeeded."""
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response.json() if response.content else None


def refused(response, status):
    """The detail of a reply that must be a problem with this status."""
    assert response.status_code == status, f"{response.status_code}: {response.text[:500]}"
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]
