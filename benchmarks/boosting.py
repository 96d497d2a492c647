"""Boosted trees over HTTP, beside FastAPI and ONNX Runtime on the very same trees."""

import gzip
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import (
    SHARED,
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
from benchmarks.load import Endpoint, rates
from benchmarks.peer_servers import PEERS, onnx_server, python_of
from statpredict import Client, Csv
from statpredict.models.families.boosting import BoostingPredictor
from statpredict.store.model_file import read_model
from tests.servers import Server

TREES = (100, 500, 3000)
X, Y = blobs(19_000, 20, classes=2)
QUERIES, _ = blobs(1000, 20, classes=2, seed=1)


def run(only: str) -> None:
    # AutoGluon is a large install and a long fit, so it runs only when it is named.
    if only == "AutoGluon":
        beside_autogluon()
        return
    with TemporaryDirectory() as folder, our_server(pinned=True) as ours:
        models = {
            n_trees: fit(ours, n_trees, Path(folder))
            for n_trees in TREES
            if only in f"{n_trees} trees"
        }
        with onnx_server(Path(folder)) as peer:
            columns = ("trees, rows", "statpredict", "ONNX", "ratio", "our trees alone, a row")
            heading("Requests a second for boosted trees of 32 leaves", *columns)
            for n_trees, predictor in models.items():
                for n_rows in (1000, 100, 1):
                    compare(ours.url, peer, n_trees, predictor, n_rows)


def fit(server: Server, n_trees: int, folder: Path) -> BoostingPredictor:
    """Fit a model, and leave its trees in the folder for ONNX Runtime."""
    name = f"trees{n_trees}"
    load(server.http, name, X, Y, model={"kind": "boosting", "trees": n_trees})
    post(server.http, f"/v1/sessions/{name}/fit", {"validate": False})
    predictor = read_model(server.http.get(f"/v1/models/{name}/export").content).predictor
    assert isinstance(predictor, BoostingPredictor)
    forest = predictor.forest
    (folder / name).mkdir()
    np.savez(
        folder / name / "forest.npz",
        starts=forest.starts,
        column=forest.column,
        threshold=forest.threshold,
        children=forest.children,
        values=predictor.scale * forest.values,
        base=predictor.base,
        width=predictor.width,
    )
    subprocess.run([python_of("fastapi"), PEERS / "forest_to_onnx.py", folder / name], check=True)
    return predictor


def compare(ours: str, peer: str, n_trees: int, predictor: BoostingPredictor, n_rows: int) -> None:
    x = QUERIES[:n_rows]
    contenders = {
        "ours": Endpoint(f"{ours}/v1/models/trees{n_trees}/predict", to_json({"x": x})),
        "ONNX": Endpoint(f"{peer}/trees{n_trees}", to_json({"x": x})),
    }
    answers = np.array([one.ask().json()["probabilities"] for one in contenders.values()])
    # ONNX Runtime rounds values and thresholds to float32, which may move a row across a split.
    if (agreement := np.mean(np.ptp(answers, axis=0) < 1e-4)) < 0.99:
        raise RuntimeError(f"ONNX Runtime agrees on {agreement:.1%} of the rows")
    own, other = (rate.per_second for rate in rates(contenders, 16 if n_rows == 1 else 2).values())
    (seconds,) = best_seconds(lambda: predictor.outputs(x), budget=0.1)
    shown = f"{own:,.0f}", f"{other:,.0f}", f"**{own / other:.1f}**", duration(seconds / n_rows)
    row(f"{n_trees:,}, {n_rows:,}", *shown)


def beside_autogluon() -> None:
    path, target = SHARED / "data" / "tables" / "telco_churn.csv.gz", "Churn"
    command = [python_of("autogluon"), PEERS / "with_autogluon.py", path, target]
    theirs = float(subprocess.check_output(command).splitlines()[-1])
    query = pd.read_csv(path, nrows=1).drop(columns=target).to_dict("records")
    heading("One row of the Telco table", "model", "ours, over HTTP", "AutoGluon, in process")
    with our_server(pinned=True) as ours, Client(ours.url) as client:
        client.create_session("telco", "classification", model={"kind": "boosting"})
        client.add_samples("telco", Csv(gzip.decompress(path.read_bytes()), target))
        n_trees = client.fit("telco")["parameters"]["trees"]
        endpoint = Endpoint(f"{ours.url}/v1/models/telco/predict", to_json({"x": query}))
        (rate,) = rates({"ours": endpoint}, connections=1).values()
    row(f"{n_trees:,} boosted trees", duration(1 / rate.per_second), duration(theirs))
