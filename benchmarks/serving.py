"""Predictions a second over HTTP, beside the peers, with every server on one core."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.harness import blobs, duration, heading, load, our_server, post, row, to_json
from benchmarks.load import Endpoint, rates
from benchmarks.peer_servers import peer_servers
from tests.servers import Server

# The options under which our models are the peers' models.
MODELS = {
    "linear": {"kind": "linear", "standardize": False},
    "knn": {"kind": "knn", "k": 5, "standardize": False, "smoothing": 1e-9},
    "tree": {"kind": "tree", "min_samples_leaf": 20, "prune": 0, "smoothing": 1e-9},
    "generative": {"kind": "generative"},
}
# Ties between splits are broken at random: scikit-learn's own seeds agree on 94 to 97% of the rows.
AGREEMENT = {"tree": 0.93}
PEERS = ("ONNX", "MLServer", "plain")
FEATURES = [f"x{column}" for column in range(20)]
COSTS = {"kind": "cost_matrix", "classes": [0, 1, 2], "costs": [[0, 1, 2], [5, 0, 1], [9, 3, 0]]}
KEY = "benchmark-key"

X, Y = blobs(19_000, 20)
QUERIES, _ = blobs(10_000, 20, seed=1)


def run(only: str) -> None:
    with TemporaryDirectory() as folder:
        np.save(Path(folder) / "x.npy", X)
        np.save(Path(folder) / "y.npy", Y)
        with our_server(pinned=True) as ours, peer_servers(Path(folder)) as peers:
            for kind in MODELS:
                fit(ours, kind, X, MODELS[kind])
                check_answers(
                    endpoints(ours, peers, kind, QUERIES[:1000]), AGREEMENT.get(kind, 0.999)
                )
            beside_the_peers(ours, peers, only)
            if only in "forms":
                other_forms(ours)
                binary_tensors(ours)


def fit(server: Server, name: str, x: Any, options: dict[str, Any]) -> None:
    load(server.http, name, x, Y, model=options, features=FEATURES)
    post(server.http, f"/v1/sessions/{name}/fit", {"validate": False})


def ours_at(server: Server, name: str, body: object) -> Endpoint:
    return Endpoint(f"{server.url}/v1/models/{name}/predict", to_json(body))


def endpoints(ours: Server, peers: dict[str, str], kind: str, x: Any) -> dict[str, Endpoint]:
    tensor = {"name": "x", "shape": x.shape, "datatype": "FP64", "data": x.ravel()}
    infer = Endpoint(f"{peers['MLServer']}/v2/models/{kind}/infer", to_json({"inputs": [tensor]}))
    others = {name: Endpoint(f"{url}/{kind}", to_json({"x": x})) for name, url in peers.items()}
    return {"ours": ours_at(ours, kind, {"x": x})} | others | {"MLServer": infer}


def check_answers(contenders: dict[str, Endpoint], least: float) -> None:
    ours = np.array(contenders["ours"].ask().json()["probabilities"])
    for name in PEERS:
        reply = contenders[name].ask().json()
        theirs = reply["outputs"][0]["data"] if name == "MLServer" else reply["probabilities"]
        agree = np.abs(np.reshape(theirs, ours.shape) - ours).max(axis=1) < 1e-3
        if agree.mean() < least:
            raise RuntimeError(f"{contenders[name].url} agrees on {agree.mean():.1%} of the rows")


def beside_the_peers(ours: Server, peers: dict[str, str], only: str) -> None:
    columns = ("statpredict", *PEERS, "bare ASGI", "× fastest peer", "p99, ours and theirs")
    heading("Requests a second", "model, rows", *columns)
    for n_rows in (1, 100, 1000, 10_000):
        for kind in MODELS:
            if only not in (case := f"{kind}, {n_rows:,} "):
                continue
            found = rates(endpoints(ours, peers, kind, QUERIES[:n_rows]), 16 if n_rows == 1 else 2)
            fastest = max(found[name] for name in PEERS)
            row(
                case.strip(),
                *(_shown(found[name].per_second) for name in ("ours", *PEERS, "bare")),
                f"**{found['ours'].per_second / fastest.per_second:.1f}**",
                f"{duration(found['ours'].p99)}, {duration(fastest.p99)}",
            )


def other_forms(ours: Server) -> None:
    forms = ("objects", "objects with 3 categories", "a `loss`", "a key")
    heading("The cost of one row in other forms, against plain arrays", "model", *forms)
    mixed = X.astype(object)
    mixed[:, :3] = np.array(["low", "middle", "high"])[np.digitize(X[:, :3], [-0.5, 0.5])]
    with our_server(pinned=True, api_key=KEY) as keyed:
        for kind, options in MODELS.items():
            fit(ours, f"{kind}-mixed", mixed.tolist(), options)
            fit(keyed, kind, X, options)
            query = {"x": QUERIES[:1]}
            with_key = ours_at(keyed, kind, query)
            with_key.headers["Authorization"] = f"Bearer {KEY}"
            coded = ["low", "high", "middle", *QUERIES[0, 3:]]
            variants = [
                ours_at(ours, kind, query),
                ours_at(ours, kind, {"x": [dict(zip(FEATURES, QUERIES[0], strict=True))]}),
                ours_at(ours, f"{kind}-mixed", {"x": [dict(zip(FEATURES, coded, strict=True))]}),
                ours_at(ours, kind, query | {"loss": COSTS}),
                with_key,
            ]
            plain, *others = rates(
                dict(zip(("arrays", *forms), variants, strict=True)), 16, n_rounds=7
            ).values()
            row(kind, *(f"{plain.per_second / other.per_second:.2f}" for other in others))


def binary_tensors(ours: Server) -> None:
    heading("1,000 rows for the linear model", "JSON a second", "binary tensors a second", "ratio")
    x = QUERIES[:1000]
    tensor = {"name": "x", "shape": x.shape, "datatype": "FP64"}
    tensor["parameters"] = {"binary_data_size": x.nbytes}
    head = to_json({"inputs": [tensor], "parameters": {"binary_data_output": True}})
    headers = {"Inference-Header-Content-Length": str(len(head))}
    binary = Endpoint(f"{ours.url}/v2/models/linear/infer", head + x.tobytes(), headers)
    text, raw = rates({"JSON": ours_at(ours, "linear", {"x": x}), "binary": binary}, 2).values()
    row(
        _shown(text.per_second),
        _shown(raw.per_second),
        f"**{raw.per_second / text.per_second:.1f}**",
    )


def _shown(rate: float) -> str:
    return f"{float(f'{rate:.3g}'):,g}"
