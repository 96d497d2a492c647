"""Clients in other languages, and those made from /openapi.json. `install` gets the generators."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TOOLS = HERE / ".tools"
EXPECTED = {"prediction": ["no", "yes"], "refused": 404}

needs_generators = pytest.mark.skipif(not TOOLS.exists(), reason="run tests/generated/install")


def run(*command, folder=None):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def folder(http, tmp_path):
    (tmp_path / "openapi.json").write_bytes(http.get("/openapi.json").content)
    return tmp_path


@needs_generators
def test_openapi_python_client(server, folder, name):
    as_files = dict.fromkeys(["image/png", "image/svg+xml"], "application/octet-stream")
    config = {"post_hooks": [], "content_type_overrides": as_files}
    (folder / "config.json").write_text(json.dumps(config))
    options = ["--path=openapi.json", "--config=config.json", "--meta=none"]
    generator = TOOLS / "bin" / "openapi-python-client"
    said = run(generator, "generate", *options, "--output-path=generated", folder=folder).stderr
    assert "Cannot parse" not in said
    assert "Unable to" not in said
    shutil.copy(HERE / "job.py", folder)
    printed = run(TOOLS / "bin" / "python", "job.py", server.url, name, folder=folder)
    assert json.loads(printed.stdout) == EXPECTED


@needs_generators
def test_openapi_typescript(server, folder, name):
    (folder / "node_modules").symlink_to(TOOLS / "node_modules")
    programs = TOOLS / "node_modules" / ".bin"
    run(programs / "openapi-typescript", "openapi.json", "--output=generated.ts", folder=folder)
    shutil.copy(HERE / "job.mts", folder)
    options = ["--strict", "--skipLibCheck", "--module", "nodenext"]
    run(programs / "tsc", *options, "job.mts", folder=folder)
    assert json.loads(run("node", "job.mjs", server.url, name, folder=folder).stdout) == EXPECTED


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a Java development kit")
def test_javas_default_client(server, new_session):
    name = new_session({"x": [[row] for row in range(40)], "y": ["no"] * 20 + ["yes"] * 20})
    printed = run("java", HERE / "Job.java", server.url, name)
    fitted, *replies = map(json.loads, printed.stdout.splitlines())
    assert fitted["model"]["kind"] == "tree"
    assert [reply["prediction"] for reply in replies] == [EXPECTED["prediction"]] * 2
