"""Kernels load from a folder that cannot be written to, and compile where there is none."""

import os
import subprocess
import sys

import pytest

# Root writes wherever it likes, so it gives up that right.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
MODULE = """
from statpredict.core.kernels import kernel

@kernel
def double(x: int) -> int:
    return 2 * x

print(double(2), "loaded" if double.stats.cache_hits else "compiled")
"""
SHARING = """
from statpredict.core.kernel_cache import has_compiled
from statpredict.service.jobs import compiling

compiling.available_cores = lambda: 2
with compiling.compiling_on_all_cores():
    import one, two
for module in (one, two):
    print(module.double(2), len(module.double.stats.cache_hits))
print(has_compiled())
"""


@pytest.fixture
def start(tmp_path):
    for folder in ("install", "home"):
        (tmp_path / folder).mkdir()
    (tmp_path / "install/module.py").write_text(MODULE)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}

    def run(*read_only):
        subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)
        for folder in read_only:
            subprocess.run(["chmod", "-R", "a-w", tmp_path / folder], check=True)
        command = [*UNPRIVILEGED, sys.executable, tmp_path / "install/module.py"]
        environment = inherited | {"HOME": str(tmp_path / "home")}
        return subprocess.check_output(command, env=environment, text=True).strip()

    return run


def test_with_nowhere_to_write_kernels_compile_and_a_read_only_cache_is_used(start, tmp_path):
    assert start("install", "home") == "4 compiled"
    assert not list(tmp_path.rglob("*.nbc"))
    assert start("home") == "4 compiled"
    assert start("install", "home") == "4 loaded"


def test_a_read_only_install_keeps_its_kernels_under_the_home_folder(start):
    assert [start("install"), start("install")] == ["4 compiled", "4 loaded"]


def test_helpers_compile_what_the_cache_lacks_and_the_importer_only_loads_it(tmp_path):
    for name in ("one", "two"):
        (tmp_path / f"{name}.py").write_text(MODULE.partition("print")[0])
    command = [sys.executable, "-c", SHARING]
    said = [subprocess.check_output(command, cwd=tmp_path, text=True).split() for _ in range(2)]
    assert said == [["4", "1", "4", "1", "True"], ["4", "1", "4", "1", "False"]]
