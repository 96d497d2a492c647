"""A server with example sessions, which are loaded through its API once it is up."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from statpredict.api.http import server
from statpredict.cli.address import free_address, greeting, url_when_up
from statpredict.client import Client, Tagged, Task
from statpredict.errors import Conflict, StatpredictError
from statpredict.settings import ENV_PREFIX

_GAUSSIANS = {
    "kind": "gaussian",
    "classes": [
        {"label": "narrow", "prior": 0.5, "mean": [0, 0], "covariance": 0.5},
        {"label": "wide", "prior": 0.5, "mean": [1.5, 1], "covariance": 2},
    ],
}
_COSTLY_MISS = {"kind": "binary_costs", "positive": "malignant", "false_negative": 10}


class Example(NamedTuple):
    name: str
    about: str
    model: str | Tagged
    x: Any
    y: Any
    features: list[str] | None = None
    task: Task = "classification"
    loss: Tagged | None = None
    target: str | None = None
    distribution: Tagged | None = None


def serve_demo(host: str | None, port: int | None, data_dir: Path | None) -> None:
    # Settings that are meant for a real server must not bring examples into its data.
    os.environ.pop(ENV_PREFIX + "DATABASE_URL", None)
    # uvicorn raises the signal again when it has stopped, which would leave the folder behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if address := free_address(host, port):
        host, port = address
        threading.Thread(target=_load_when_up, args=address, daemon=True).start()
    with TemporaryDirectory(prefix="statpredict-demo-") as temporary:
        server.serve(host=host, port=port, data_dir=data_dir or temporary)


def _load_when_up(host: str, port: int) -> None:
    url = url_when_up(host, port)
    try:
        with Client(url) as client:
            lines = [_load(client, example) for example in _examples(client)]
    except StatpredictError as error:
        print(f"Error: The examples were not loaded. {error}", file=sys.stderr)
        return
    print("", *lines, "", greeting(url), sep="\n", flush=True)


def _load(client: Client, example: Example) -> str:
    name, about, model, x, y, features, task, loss, target, distribution = example
    try:
        client.create_session(
            name,
            task,
            model,
            features=features,
            loss=loss,
            target=target,
            distribution=distribution,
        )
    except Conflict:
        return f"{name:15}exists already, and is left as it is"
    client.add_samples(name, x, y)
    client.fit(name)
    return f"{name:15}{about}"


def _examples(client: Client) -> Iterator[Example]:
    from sklearn import datasets

    def classes(data: Any) -> tuple[Any, Any, list[str]]:
        return data.data, data.target_names[data.target], list(data.feature_names)

    about = "three species, by discriminant analysis (data: Fisher, 1936)"
    yield Example("iris", about, "generative", *classes(datasets.load_iris()), target="species")
    about = "three cultivars, by a tree (data: Forina and others, UCI)"
    yield Example("wine", about, "tree", *classes(datasets.load_wine()), target="cultivar")
    about = "logistic regression where a miss costs 10 (data: Wolberg, Street and Mangasarian, UCI)"
    tumours = classes(datasets.load_breast_cancer())
    yield Example("breast-cancer", about, "linear", *tumours, loss=_COSTLY_MISS, target="diagnosis")
    about = "a lasso regression (data: Efron, Hastie, Johnstone and Tibshirani, 2004)"
    data, lasso = datasets.load_diabetes(scaled=False), {"kind": "linear", "l1": "auto"}
    yield Example(
        "diabetes",
        about,
        lasso,
        data.data,
        data.target,
        data.feature_names,
        "regression",
        target="progression",
    )
    about = (
        f"k-NN on two Gaussians, whose Bayes loss is {client.bayes_loss(_GAUSSIANS)['value']:.3f}"
    )
    yield Example(
        "gaussians", about, "knn", **client.draw(_GAUSSIANS, 400), distribution=_GAUSSIANS
    )
