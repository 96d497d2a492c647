"""Starts uvicorn with the application."""

import gc
import logging.config
import os
import secrets
import sys
from contextlib import ExitStack
from importlib import import_module
from ipaddress import ip_address
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import uvicorn

from statpredict.api.http.logs import log_config
from statpredict.core.cores import keep_libraries_on_one_thread
from statpredict.errors import Unavailable
from statpredict.service.jobs.compiling import compiling_on_all_cores
from statpredict.settings import ENV_PREFIX, SHARED_FOLDER_VARIABLE, read_settings
from statpredict.store.database import Database


def serve(**options: object) -> None:
    """Serve until told to stop. `options` are settings, and win over the environment's."""
    gc.disable()  # Until the application has started: collecting would take a fifth of that time.
    # Workers read their settings from the environment.
    for name, value in options.items():
        if value is not None:
            os.environ[ENV_PREFIX + name.upper()] = str(value)
    settings = read_settings()
    if not settings.api_key and (settings.predict_key or not _is_loopback(settings.host)):
        if settings.shares_database:
            raise SystemExit(
                f"Set {ENV_PREFIX}API_KEY, to the same key on every replica of this database."
            )
        os.environ[ENV_PREFIX + "API_KEY"] = kept_key(settings.data_dir)
    try:
        # Here a failure is one line, not a traceback from each worker.
        Database(settings.database_url, settings.data_dir).close()
    except (Unavailable, OSError) as error:
        raise SystemExit(str(error)) from error
    keep_libraries_on_one_thread()
    logging.captureWarnings(True)
    logs = log_config(at_terminal=sys.stderr.isatty())
    with ExitStack() as cleanup:
        if settings.workers > 1:
            os.environ[SHARED_FOLDER_VARIABLE] = cleanup.enter_context(TemporaryDirectory())
        else:
            logging.config.dictConfig(logs)
            with compiling_on_all_cores():
                import_module("statpredict.api.main")
        uvicorn.run(
            "statpredict.api.main:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            http="statpredict.api.fast_path.protocol:FastPathProtocol",
            ws="none",
            lifespan="on",
            log_config=logs,
            access_log=False,
            server_header=False,
            # Longer than the idle timeouts of clients and load balancers, so that they close first.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=max(round(settings.drain_seconds), 1),
            # A worker that is compiling, or freeing a large body, is slow to answer.
            timeout_worker_healthcheck=60,
        )


def kept_key(data_dir: Path) -> str:
    """The key of a server that others can reach and that was given none. It is shown once."""
    path = data_dir / "api-key"
    if not path.exists():
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A temporary file is its owner's alone, and moving it never leaves half a key.
        with NamedTemporaryFile("w", dir=data_dir, delete=False) as file:
            file.write(secrets.token_urlsafe(32) + "\n")
        Path(file.name).replace(path)
        print(f"Made an API key, kept in {path}: {path.read_text().strip()}", file=sys.stderr)
    if not (key := path.read_text().strip()):
        raise SystemExit(f"The key file {path} is empty; delete it to have a new key made.")
    return key


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
