"""The ways to install: the Dockerfile's steps, a wheel and a git URL.

With no Docker engine, the steps run as an ordinary user in a folder that stands for the image's
root. All share one environment and one compilation of the kernels, and still take minutes.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from tests.ci import IN_CI
from tests.cluster.peers import AS_ORDINARY_USER, ordinary_users_folder, run_as_ordinary_user
from tests.servers import Server, clean_environment, ok

ROOT = Path(__file__).parent.parent
slow = pytest.mark.skipif(
    not (IN_CI or os.environ.get("TEST_PACKAGING")), reason="slow; set TEST_PACKAGING=1 to run it"
)


class Image:
    def __init__(self, root, python):
        self.root = root
        text = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
        text = re.sub(r"(?<=[ =])/(opt|var|src|data)\b", rf"{root}/\1", text)
        self._steps = re.findall(r"^([A-Z]+) +(.*)", text, re.MULTILINE)
        self.environment = clean_environment() | {"HOME": str(root)}
        self.environment.pop("XDG_CACHE_HOME", None)
        self.environment["PATH"] = f"{python.parent}:{os.defpath}"
        for spec in shlex.split(" ".join(self.steps("ENV"))):
            name, value = spec.split("=")
            self.environment[name] = value.replace("$PATH", self.environment["PATH"])
        self.environment["STATPREDICT_HOST"] = "127.0.0.1"
        self.source = Path(self.steps("WORKDIR")[0])

    def steps(self, instruction):
        return [text for name, text in self._steps if name == instruction]

    def run(self, script, **variables):
        environment = self.environment | variables
        return run_as_ordinary_user(["sh", "-ec", script], self.root, env=environment)

    def build(self):
        context = self.root / "context"
        context.mkdir()
        for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, context / name, ignore=lambda *_: ["__pycache__"])
            else:
                shutil.copy(ROOT / name, context)
        self.run(f"cp -r context {self.source}; cd {self.source}; {self.steps('RUN')[0]}")
        # The last stage has only what it copies, with no promise about the files' times.
        self.run(f"mv {self.source} clone; mkdir data")
        for copy in self.steps("COPY")[1:]:
            source, target = copy.split()[-2:]
            self.run(f"mv {source} layer; cp -r layer {target}; rm -r layer")

    def server(self, logs):
        """The image's command, run in its working folder on the port that `Server` picks."""
        names = ("PATH", "HOME", "NUMBA_CACHE_DIR", "STATPREDICT_DATA_DIR")
        own = [f"{name}={self.environment[name]}" for name in names]
        user = AS_ORDINARY_USER.get("user")
        drop = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"] if user else []
        place = ["env", f"--chdir={self.steps('WORKDIR')[-1]}", *own]
        return Server(logs, [*drop, *place, *json.loads(self.steps("CMD")[0])], host="127.0.0.1")

    def kernels(self):
        folder = Path(self.environment["NUMBA_CACHE_DIR"])
        return {path: path.stat().st_mtime_ns for path in folder.rglob("*.nb?")}


def ordinary_users_python():
    for python in (Path(sys.base_prefix, "bin/python3"), Path("/usr/bin/python3")):
        check = [python, "-c", "import ensurepip, tomllib"]
        try:
            subprocess.run(check, check=True, capture_output=True, cwd="/", **AS_ORDINARY_USER)
        except (OSError, subprocess.CalledProcessError):
            continue
        return python
    pytest.skip("there is no Python 3.11 with venv that an ordinary user may run")


@pytest.fixture(scope="module")
def image():
    with ordinary_users_folder() as root:
        built = Image(root, ordinary_users_python())
        built.build()
        yield built


def assert_serves(server, name):
    session = {"name": name, "task": "classification", "model": {"kind": "tree"}}
    ok(server.http.post("/v1/sessions", json=session))
    ok(server.http.post(f"/v1/sessions/{name}/samples", json={"x": [[0], [1]], "y": ["a", "b"]}))
    ok(server.http.post(f"/v1/sessions/{name}/fit"))
    reply = ok(server.http.post(f"/v1/models/{name}/predict", json={"x": [[1]]}))
    assert reply["prediction"] == ["b"]
    for page in ("/", "/docs"):
        links = re.findall(r'(?:src|href)="/?(static/[^"]+)"', server.http.get(page).text)
        assert {server.http.get(f"/{link}").status_code for link in links} == {httpx.codes.OK}


def files_under(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in paths if "__pycache__" not in path.parts}


@slow
def test_the_image_starts_healthy_with_its_kernels_compiled(image, tmp_path):
    check = shlex.join(json.loads(image.steps("HEALTHCHECK")[0].partition("CMD")[2]))
    compiled = image.kernels()
    with image.server(tmp_path / "logs") as server:
        port = str(httpx.URL(server.url).port)
        image.run(check, STATPREDICT_PORT=port)
        assert_serves(server, "image")
    assert compiled
    assert image.kernels() == compiled
    assert (image.root / "data/statpredict.db").stat().st_uid != 0
    image.run(f"! {check}", STATPREDICT_PORT=port)
    image.run("python -I -c 'import psycopg, statpredict.service.jobs.dask'; dask --version")


@slow
def test_a_read_only_image_serves_without_compiling(image, tmp_path):
    image.run("chmod -R a-w opt var")
    try:
        with image.server(tmp_path / "logs") as server:
            assert_serves(server, "read-only")
    finally:
        image.run("chmod -R u+w opt var")
    assert not list(image.root.glob(".cache/numba/*/*.nbc"))


@slow
def test_with_a_read_only_cache_another_cpu_compiles_under_the_home_folder(image):
    image.run("chmod -R a-w opt var")
    try:
        home = str(image.root / "data")
        image.run(
            "python -I -c 'import statpredict.tables.encoding.layout'",
            NUMBA_CPU_NAME="generic",
            HOME=home,
        )
    finally:
        image.run("chmod -R u+w opt var")
    assert list(image.root.glob("data/.cache/numba/*/*.nbc"))


INSTALLS = {
    "wheel": "pip wheel --no-deps -w dist ./clone; pip install --no-deps dist/*.whl",
    "git": "cd clone; git init; git add .; git -c user.name=test -c user.email=test commit -m test;"
    ' pip install --no-deps "git+file://$PWD"',
}


@slow
@pytest.mark.parametrize("way", INSTALLS)
def test_an_install_is_whole_and_works_from_another_folder(image, way, tmp_path):
    image.run(f"pip uninstall --yes statpredict; rm -f data/statpredict.db*; {INSTALLS[way]}")
    (installed,) = image.root.glob("opt/*/lib/python*/site-packages/statpredict")
    assert files_under(installed) == files_under(image.root / "context/app/statpredict")
    with image.server(tmp_path / "logs") as server:
        assert_serves(server, way)


def test_compose_publishes_only_the_service_and_has_no_default_secret():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["service"]
    secrets = [
        value
        for service in services.values()
        for name, value in service.get("environment", {}).items()
        if name.endswith(("PASSWORD", "API_KEY"))
    ]
    assert len(secrets) == 3
    assert all(re.fullmatch(r"\$\{\w+:\?[^}]+\}", value) for value in secrets)
