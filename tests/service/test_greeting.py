"""What a person sees who starts the server."""

import os
import pty
import re
import subprocess
import sys

import httpx

from tests.servers import COMMAND, clean_environment, ok

COMPILING = """
import logging
from statpredict.core.kernels import kernel

logging.basicConfig(level="INFO")

@kernel
def double(x: int) -> int:
    return 2 * x
"""


def test_a_terminal_gets_the_workbenchs_address_and_no_json(tmp_path):
    screen, terminal = pty.openpty()
    environment = clean_environment(data_dir=tmp_path, port=0)
    with subprocess.Popen([COMMAND, "serve"], env=environment, stderr=terminal) as server:
        os.close(terminal)
        with os.fdopen(screen) as lines:
            try:
                first = next(line for line in lines if "Compiling" not in line)
                url = re.fullmatch(r"Open (\S+)/ for the workbench, .*\n", first)[1]
                ok(httpx.get(f"{url}/health", trust_env=False))
                httpx.get(f"{url}/nothing", trust_env=False)
                assert "request method='GET' path='/nothing' status=404" in next(lines)
            finally:
                server.terminate()


def test_only_the_first_start_says_that_it_compiles(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(COMPILING)
    runs = [subprocess.run([sys.executable, script], capture_output=True) for _ in range(2)]
    assert [b"Compiling" in run.stderr for run in runs] == [True, False]


def test_no_kernel_is_made_before_the_log_can_say_so():
    script = (
        "from statpredict.core import kernels\n"
        "with kernels.postponing(): import statpredict.cli.demo, statpredict.api.http.server\n"
        "print(*kernels.unmade)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == []
