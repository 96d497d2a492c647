import sys
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
import scipy.linalg  # noqa: F401  # Its BLAS must have loaded for `one_thread` to reach it.
from threadpoolctl import threadpool_limits

from statpredict.cli import main
from tests.servers import Server, ok

ROOT = Path(__file__).parent.parent
_numbers = count()


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """As in a job's worker. Spare BLAS threads spin, and take the other test process's core."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which are not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real server that tests share, each under names of its own."""
    with Server(tmp_path_factory.mktemp("server"), job_idle_seconds=3600) as running:
        yield running


@pytest.fixture
def http(server):
    return server.http


@pytest.fixture
def name():
    return f"test-{next(_numbers)}"


@pytest.fixture
def new_session(http):
    """Creates a session with its samples, and gives its name."""

    def create(samples=None, task="classification", model=None, **declared):
        name = f"test-{next(_numbers)}"
        session = {"name": name, "task": task, "model": model or {"kind": "linear"}, **declared}
        ok(http.post("/v1/sessions", json=session))
        if samples is not None:
            ok(http.post(f"/v1/sessions/{name}/samples", json=samples))
        return name

    return create


@pytest.fixture
def new_model(http, new_session):
    """Fits a new session, and gives the model's description."""

    def fit(*arguments, **declared):
        return ok(http.post(f"/v1/sessions/{new_session(*arguments, **declared)}/fit"))

    return fit


@pytest.fixture
def run(server, monkeypatch, capsys):
    """Runs a command in this process."""

    def command(*arguments):
        monkeypatch.setenv("STATPREDICT_URL", server.url)
        monkeypatch.setattr(sys, "argv", ["statpredict", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(error=stop.value.code or None, out=out, err=err)

    return command
