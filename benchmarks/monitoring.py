"""`monitor` and `importance` over HTTP, beside Evidently and scikit-learn in process."""

import os
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import permutation_importance

from benchmarks.fitting import FIXED
from benchmarks.harness import (
    best_seconds,
    blobs,
    duration,
    heading,
    load,
    our_server,
    post,
    row,
    to_json,
)
from benchmarks.peer_servers import PEERS, python_of
from statpredict import Client
from tests.servers import Server

ROWS, FEATURES, REPEATS = 100_000, 20, 5
MODELS = FIXED | {"boosting": ({"kind": "boosting"}, HistGradientBoostingClassifier())}
IMPORTANCE_ROWS = {"logistic": 20_000, "tree": 20_000, "5-NN": 2_000, "boosting": 3_000}


def run(only: str) -> None:
    with our_server(job_idle_seconds=3600) as server, Client(server.url) as client:
        if only in "monitor":
            _monitor(server, client)
        heading(
            f"Importance of {FEATURES} features",
            *(
                "model",
                "statpredict",
                "scikit-learn",
                "× as fast",
                f"× with {REPEATS} shuffles each",
            ),
        )
        for name, n in IMPORTANCE_ROWS.items():
            if only in f"importance, {name}":
                _importance(server, name, n)


def _monitor(server: Server, client: Client) -> None:
    (old, y), (new, truth) = blobs(ROWS, FEATURES), blobs(ROWS, FEATURES, seed=1)
    new[:, :2] += 0.5
    load(server.http, "monitored", old, y)
    client.fit("monitored", FIXED["logistic"][0])
    with TemporaryDirectory() as folder:
        np.save(Path(folder) / "old.npy", old)
        np.save(Path(folder) / "new.npy", new)
        command = [python_of("evidently"), str(PEERS / "drift.py"), folder]
        quiet = os.environ | {"DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"}
        theirs, flagged = map(float, subprocess.check_output(command, env=quiet).split())
    heading(
        f"Drift in {ROWS:,} × {FEATURES} rows, with two features shifted",
        *("rows", "statpredict", "Evidently", "× as fast", "features flagged by each"),
    )
    for case, labels in (("unlabelled", None), ("labelled, with the loss", truth)):
        study = partial(client.monitor, "monitored", new, labels)
        found = sum(feature["drifted"] for feature in study()["features"])
        (ours,) = best_seconds(study, budget=3)
        row(case, duration(ours), duration(theirs), f"{theirs / ours:.1f}", f"{found}, {flagged:g}")


def _importance(server: Server, name: str, n: int) -> None:
    """Both score a fitted model on the same new rows. scikit-learn's default is 5 shuffles."""
    (x, y), (new, truth) = blobs(n, FEATURES), blobs(n, FEATURES, seed=1)
    options, peer = MODELS[name]
    load(server.http, name, x, y)
    post(server.http, f"/v1/sessions/{name}/fit", {"model": options, "validate": False})
    body = {"ref": name, "x": new, "y": truth}
    study = partial(post, server.http, "/v1/studies/importance")
    theirs = partial(permutation_importance, clone(peer).fit(x, y), new, truth, n_repeats=REPEATS)
    ours, alike, alone = best_seconds(
        partial(study, to_json(body)),
        partial(study, to_json(body | {"repeats": REPEATS})),
        theirs,
        budget=4,
    )
    ratios = (f"{alone / seconds:.1f}" for seconds in (ours, alike))
    row(f"{name}, {n:,} rows", duration(ours), duration(alone), *ratios)
