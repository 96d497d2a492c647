"""`auto` on twelve real tables, over HTTP and with no option beyond the target, beside CatBoost."""

import csv
import gzip
import io
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import psutil

from benchmarks.harness import CLIENT_CORE, SHARED, heading, our_server, row
from benchmarks.peer_servers import PEERS, python_of
from statpredict import Client, Csv
from tests.servers import Server

FOLDER = SHARED / "data" / "tables"


def run(only: str) -> None:
    if not FOLDER.exists():
        return
    with (FOLDER / "index.csv").open() as index:
        tables = [table for table in csv.DictReader(index) if only in table["table"]]
    python = python_of("boosters")
    heading(
        "Held-out loss as a share of LightGBM's, and processor seconds",
        *("table", "winner", "auto", "CatBoost", "AutoGluon", "auto, s", "CatBoost, s"),
    )
    figures = []
    # CatBoost works on one core while the server works on the other.
    with ThreadPoolExecutor(1) as beside, our_server(pinned=True) as server:
        peers = [beside.submit(catboost, python, table) for table in tables]
        fits = [auto(server, table) for table in tables]
        for table, (winner, loss, seconds), peer in zip(tables, fits, peers, strict=True):
            losses = np.array([loss, peer.result()["loss"], float(table["autogluon"])])
            figures.append([*losses / float(table["lightgbm"]), seconds, peer.result()["seconds"]])
            row(table["table"], winner, *_shown(figures[-1]))
    ratios, seconds = np.hsplit(np.array(figures), [3])
    overall = [*np.exp(np.log(ratios).mean(axis=0)), *seconds.sum(axis=0)]
    row("**geometric mean, total**", "", *_shown(overall))


def auto(server: Server, table: dict[str, str]) -> tuple[str, float, float]:
    """The winner's kind, its held-out loss, and the processor time of the upload and the fit."""
    name, target, split = table["table"], table["target"], int(table["train_rows"])
    text = gzip.decompress((FOLDER / f"{name}.csv.gz").read_bytes())
    cells = pd.read_csv(io.BytesIO(text), dtype=str, keep_default_na=False)
    train, test = (
        Csv(part.to_csv(index=False).encode(), target) for part in (cells[:split], cells[split:])
    )
    with Client(server.url) as client:
        before = _processor_seconds(server)
        client.create_session(name, table["task"])
        client.add_samples(name, train)
        winner = client.fit(name)["model"]["kind"]
        seconds = _processor_seconds(server) - before
        measured = client.evaluate(name, test)
    return winner, measured["metrics"].get("log_loss") or measured["empirical_loss"], seconds


def catboost(python: str, table: dict[str, str]) -> Any:
    facts = [table[name] for name in ("target", "task", "train_rows")]
    command = [python, PEERS / "boosters.py", "catboost", FOLDER / f"{table['table']}.csv.gz"]
    return json.loads(subprocess.check_output(["taskset", "-c", CLIENT_CORE, *command, *facts]))


def _processor_seconds(server: Server) -> float:
    processes = [psutil.Process(server.process.pid), *server.children()]
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def _shown(figures: list[float]) -> list[str]:
    return [f"{ratio:.3f}" for ratio in figures[:3]] + [f"{time:.1f}" for time in figures[3:]]
