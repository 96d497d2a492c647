"""PostgreSQL, PgBouncer and Dask on loopback, started and stopped by the tests."""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.servers import free_port, wait_until

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
_NOBODY = 65534
# The arguments of `subprocess.run` for a program that must not run as root.
AS_ORDINARY_USER = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []} if IS_ROOT else {}
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
_DASK = str(Path(sys.executable).with_name("dask"))


@contextmanager
def ordinary_users_folder():
    with TemporaryDirectory() as folder:
        if IS_ROOT:
            shutil.chown(folder, _NOBODY, _NOBODY)
        yield Path(folder)


def run_as_ordinary_user(command, folder, **options):
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, **AS_ORDINARY_USER, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Postgres:
    def __init__(self, folder):
        self._folder, self.port, self._numbers = folder, free_port(), count()
        password = self._password = secrets.token_hex()
        self._url = f"postgresql://tester:{password}@127.0.0.1:{self.port}"
        (folder / "password").write_text(password)
        self._run(
            "initdb", "-D", "data", "-U", "tester", "--auth=scram-sha-256", "--pwfile=password",
            "--encoding=UTF8", "--no-locale", "--no-sync",
        )  # fmt: skip

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k ''"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "--mode=immediate")

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Connections stay open, and nothing answers."""
        main = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        main.suspend()
        processes = [main, *main.children()]
        try:
            signal_all(processes, psutil.Process.suspend)
            yield
        finally:
            signal_all(processes, psutil.Process.resume)

    def new_database(self):
        name = f"test{next(self._numbers)}"
        self._run("createdb", f"--maintenance-db={self._url}/postgres", name)
        return f"{self._url}/{name}"

    @contextmanager
    def pooled(self, url):
        """The database's address through PgBouncer, in transaction mode."""
        port, folder = free_port(), self._folder
        (folder / "users").write_text(f'"tester" "{self._password}"')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        command, path = [PGBOUNCER, "pgbouncer.ini"], folder / "pgbouncer.log"
        with (
            path.open("wb") as log,
            subprocess.Popen(command, cwd=folder, stderr=log, **AS_ORDINARY_USER) as process,
        ):
            try:
                wait_until(lambda: "process up" in path.read_text(), 30)
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                process.kill()

    def _run(self, program, *arguments):
        run_as_ordinary_user([POSTGRES.with_name(program), *arguments], self._folder)


class Dask:
    def __init__(self, folder):
        self._folder, self.port = folder, free_port()
        self.address = f"tcp://127.0.0.1:{self.port}"
        self._processes = []

    def start_scheduler(self):
        return self._start("Scheduler at", "scheduler", "--port", str(self.port))

    def start_worker(self):
        """Returns the worker's nanny."""
        return self._start("Registered to", "worker", self.address, "--nthreads", "1")

    def stop(self):
        for process in self._processes:
            if process.poll() is None:
                children = psutil.Process(process.pid).children(recursive=True)
                process.kill()
                signal_all(children, psutil.Process.kill)
            process.wait()

    def _start(self, ready, *arguments):
        # Even with no dashboard, each process serves a few HTTP routes.
        private = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        # A worker that has lost its scheduler would try for a minute before it exits.
        environment["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "5s"
        path = self._folder / f"{len(self._processes)}.log"
        with path.open("wb") as log:
            process = subprocess.Popen(
                [_DASK, *arguments, *private], env=environment, stdout=log, stderr=log
            )
        self._processes.append(process)
        wait_until(lambda: ready in path.read_text() or process.poll() is not None)
        assert process.poll() is None, path.read_text()
        return psutil.Process(process.pid)


def signal_all(processes, send):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            send(process)
