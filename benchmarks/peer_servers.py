"""Installs the peers apart from the product, and runs them on the server's core."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from benchmarks.harness import SERVER_CORE
from tests.servers import free_port, wait_until

PEERS = Path(__file__).parent / "peers"
ENVIRONMENTS = Path(__file__).parent / ".peers"


def python_of(name: str) -> str:
    """The interpreter of an environment that holds the packages in peers/NAME.txt."""
    home = ENVIRONMENTS / name
    python = str(home / "bin" / "python")
    if not home.exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", PEERS / f"{name}.txt"], check=True)
    return python


@contextmanager
def peer_servers(folder: Path) -> Iterator[dict[str, str]]:
    """Each peer's address, serving models fitted on the x.npy and y.npy of `folder`."""
    python = python_of("fastapi")
    subprocess.run([python, PEERS / "train.py", folder], check=True)
    commands = {
        "ONNX": _uvicorn(python, "with_onnx"),
        "plain": _uvicorn(python, "plain"),
        "MLServer": [python_of("mlserver"), str(PEERS / "with_mlserver.py"), "{port}", "{spare}"],
        "bare": _uvicorn(python, "bare"),
    }
    with ExitStack() as running:
        yield {name: running.enter_context(_started(cmd, folder)) for name, cmd in commands.items()}


def onnx_server(folder: Path) -> AbstractContextManager[str]:
    """The address of FastAPI with ONNX Runtime, serving each NAME/model.onnx of `folder`."""
    return _started(_uvicorn(python_of("fastapi"), "with_onnx"), folder)


def pipeline_server(folder: Path) -> AbstractContextManager[str]:
    """The address of FastAPI with a scikit-learn pipeline for the samples.json of `folder`."""
    return _started(_uvicorn(python_of("fastapi"), "with_pipeline"), folder)


def _uvicorn(python: str, module: str) -> list[str]:
    uvicorn = [python, "-m", "uvicorn", "--loop=uvloop", "--http=httptools", "--no-access-log"]
    uvicorn += ["--lifespan=off", "--no-server-header", "--no-proxy-headers", f"--app-dir={PEERS}"]
    return [*uvicorn, f"{module}:app", "--port", "{port}"]


@contextmanager
def _started(command: list[str], folder: Path) -> Iterator[str]:
    port = free_port()
    words = [word.format(port=port, spare=free_port()) for word in command]
    log = folder / f"{port}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            ["taskset", "-c", SERVER_CORE, *words],
            cwd=folder,
            env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"},
            stdout=output,
            stderr=output,
        )

    def answers() -> bool:
        if process.poll() is not None:
            raise RuntimeError(log.read_text())
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/v2/health/ready", trust_env=False).status_code != 400
        return False

    url = f"http://127.0.0.1:{port}"
    try:
        wait_until(answers)
        yield url
    finally:
        process.kill()
        process.wait()
