"""Fits over HTTP beside scikit-learn in process, each on one thread."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.harness import best_seconds, blobs, duration, heading, load, our_server, post, row
from statpredict.models.families.family import Design
from statpredict.models.families.knn.tuning import K_GRID
from statpredict.models.families.tree import TreeFamily
from statpredict.models.families.tree.options import TreeOptions
from statpredict.tables.encoding.columns import Columns
from tests.servers import Server

FIXED = {
    "logistic": ({"kind": "linear"}, make_pipeline(StandardScaler(), LogisticRegression())),
    "5-NN": ({"kind": "knn", "k": 5, "standardize": False}, KNeighborsClassifier(5)),
    "tree": ({"kind": "tree", "prune": 0}, DecisionTreeClassifier()),
    "LDA": ({"kind": "generative"}, LinearDiscriminantAnalysis()),
    "regression, linear": ({"kind": "linear"}, LinearRegression()),
    "regression, tree": ({"kind": "tree", "prune": 0}, DecisionTreeRegressor()),
}


def run(only: str) -> None:
    with our_server(job_idle_seconds=3600) as server:
        data = {n: blobs(n, 20) for n in (10_000, 100_000)}
        for n, (x, y) in data.items():
            load(server.http, f"classes-{n}", x, y)
            load(server.http, f"numbers-{n}", x, y + x[:, 0], task="regression")
        post(server.http, "/v1/sessions/classes-10000/fit")
        fixed_options(server, data, only)
        defaults(server, *data[10_000], only)
        if only in "one tree":
            trees(server, data)
        if only in "wide":
            load(server.http, "wide", *blobs(200, 4096))
            fit = partial(
                post, server.http, "/v1/sessions/wide/fit", {"model": {"kind": "generative"}}
            )
            heading("A validated fit on 200 rows of 4,096 features", "model", "statpredict")
            row("LDA", duration(*best_seconds(fit)))


def fixed_options(server: Server, data: dict[int, Any], only: str) -> None:
    columns = ("statpredict", "scikit-learn's fit and predict", "share of 1.5 × that + 50 ms")
    heading("A fit with fixed options and no validation", "model, rows", *columns)
    for n, (x, y) in data.items():
        for name, (options, peer) in FIXED.items():
            if only not in (case := f"{name}, {n:,} "):
                continue
            session, target = ("numbers", y + x[:, 0]) if "regression" in name else ("classes", y)
            body = {"model": options, "validate": False}
            ours, theirs = best_seconds(
                partial(post, server.http, f"/v1/sessions/{session}-{n}/fit", body),
                partial(_fit_and_predict, peer, x, target),
            )
            share = ours / (1.5 * theirs + 0.05)
            row(case.strip(), duration(ours), duration(theirs), f"{share:.2f}")


def defaults(server: Server, x: Any, y: Any, only: str) -> None:
    columns = ("10,000 rows", "scikit-learn", "× as fast", "100,000 rows")
    heading("A default fit, tuned and validated", "model", *columns)
    design = Design(x, y, np.ones(len(y)), (0, 1, 2), Columns.numbered(20))
    alphas = [options.prune for options in TreeFamily().candidates(design, TreeOptions())]
    knn = make_pipeline(StandardScaler(), KNeighborsClassifier())
    grid = {"standardscaler": [StandardScaler(), "passthrough"]}
    peers = {
        "linear": GridSearchCV(FIXED["logistic"][1], {}),
        "generative": GridSearchCV(FIXED["LDA"][1], {}),
        "knn": GridSearchCV(knn, grid | {"kneighborsclassifier__n_neighbors": list(K_GRID)}),
        "tree": GridSearchCV(DecisionTreeClassifier(), {"ccp_alpha": alphas}),
    }
    for kind, peer in peers.items():
        if only in f"default {kind}":
            small, large = (
                partial(
                    post, server.http, f"/v1/sessions/classes-{n}/fit", {"model": {"kind": kind}}
                )
                for n in (10_000, 100_000)
            )
            ours, theirs, at_scale = best_seconds(small, partial(_score_and_fit, peer, x, y), large)
            row(kind, duration(ours), duration(theirs), f"{theirs / ours:.1f}", duration(at_scale))


def trees(server: Server, data: dict[int, Any]) -> None:
    columns = ("scikit-learn", "one tree", "× as fast", "tuned and validated", "× as fast")
    heading("Our trees beside one full tree of scikit-learn's", "task, rows", *columns)
    fits = ({"model": {"kind": "tree", "prune": 0}, "validate": False}, {"model": {"kind": "tree"}})
    for n, (x, y) in data.items():
        peers = {
            "classes": partial(DecisionTreeClassifier().fit, x, y),
            "numbers": partial(DecisionTreeRegressor().fit, x, y + x[:, 0]),
        }
        for session, peer in peers.items():
            path = f"/v1/sessions/{session}-{n}/fit"
            theirs, *ours = best_seconds(
                peer, *(partial(post, server.http, path, fit) for fit in fits)
            )
            cells = [cell for time in ours for cell in (duration(time), f"{theirs / time:.1f}")]
            row(f"{session}, {n:,}", duration(theirs), *cells)


def _fit_and_predict(model: Any, x: Any, y: Any) -> None:
    model.fit(x, y).predict(x)


def _score_and_fit(model: Any, x: Any, y: Any) -> None:
    cross_val_score(model, x, y)
    model.fit(x, y)
