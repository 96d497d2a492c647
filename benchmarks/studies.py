"""Studies over HTTP, beside mlxtend in process."""

from functools import partial

from mlxtend.evaluate import bias_variance_decomp
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from benchmarks.fitting import FIXED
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
)
from statpredict.core.cores import available_cores

ROUNDS = 100
TITANIC = SHARED / "data" / "titanic.csv"


def run(only: str) -> None:
    heading("Studies", "study", "statpredict", "mlxtend", "× as fast", "× mlxtend on all cores")
    with our_server() as server:
        # Both sides start their worker processes before the clock does.
        x, y = blobs(100, 20)
        load(server.http, "warm", x, y)
        post(server.http, "/v1/studies/compare", {"session": "warm"})
        _on_all_cores(FIXED["LDA"][1], (x, y, x, y))
        for n in (500, 5000):
            x, y = blobs(n, 20)
            load(server.http, f"blobs-{n}", x, y)
            for name in ("logistic", "5-NN", "tree", "LDA"):
                if only not in (case := f"bias and variance, {name}, {n:,} rows"):
                    continue
                options, peer = FIXED[name]
                body = {"session": f"blobs-{n}", "models": [options], "repeats": ROUNDS}
                study = partial(post, server.http, "/v1/studies/bias-variance", body)
                train = study()["results"][0]["n"]
                split = (x[:train], y[:train], x[train:], y[train:])
                ours, alone, spread = best_seconds(
                    study,
                    partial(bias_variance_decomp, peer, *split, num_rounds=ROUNDS),
                    partial(_on_all_cores, peer, split),
                    budget=4,
                )
                ratios = (f"{theirs / ours:.1f}" for theirs in (alone, spread))
                row(case, duration(ours), duration(alone), *ratios)
        if only in "compare" and TITANIC.exists():
            session = {"name": "titanic", "task": "classification", "model": {"kind": "linear"}}
            post(server.http, "/v1/sessions", session)
            url, csv = "/v1/sessions/titanic/samples?target=survived", {"Content-Type": "text/csv"}
            post(server.http, url, TITANIC.read_bytes(), headers=csv)
            study = partial(post, server.http, "/v1/studies/compare", {"session": "titanic"})
            row(
                "the default `compare` on the Titanic table", duration(*best_seconds(study)), *"---"
            )


def _on_all_cores(peer: object, split: tuple[object, ...]) -> None:
    """mlxtend uses one core, so this deals its rounds out by hand."""
    cores = available_cores()
    part = delayed(partial(bias_variance_decomp, num_rounds=ROUNDS // cores))
    Parallel(cores)(part(clone(peer), *split) for _ in range(cores))
