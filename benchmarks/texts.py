"""Free text: a large fit's time and memory, and one row with a text and a date over HTTP."""

from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.harness import duration, heading, load, our_server, post, row, to_json
from benchmarks.load import Endpoint, rates
from benchmarks.peer_servers import pipeline_server
from benchmarks.sweep import Steps, measure, request
from tests.servers import Server

_WORDS = 20_000
_WORDS_A_TEXT = 12


def run(only: str) -> None:
    if only in "fit":
        heading("100,000 short texts", "step", "time", "peak memory")
        for step, seconds, peak in measure(large_fit, 100_000):
            row(step, duration(seconds), f"{peak:,} MiB")
    if only in "serving":
        one_row()


def reviews(count: int, seed: int) -> tuple[list[list[Any]], list[int]]:
    """Made-up words with Zipf's frequencies, a date and a number, all of which tell the class."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list(ascii_lowercase), n)) for n in rng.integers(2, 9, _WORDS)]
    tone, shares = rng.normal(size=_WORDS), 1 / np.arange(1, _WORDS + 1)
    rng = np.random.default_rng(seed + 1)
    chosen = rng.choice(_WORDS, (count, _WORDS_A_TEXT), p=shares / shares.sum())
    days, amounts = rng.integers(1000, size=count), rng.normal(size=count)
    evidence = tone[chosen].sum(axis=1) + days / 200 + amounts + rng.logistic(size=count)
    texts = (" ".join(map(words.__getitem__, own)) for own in chosen.tolist())
    dates = np.datetime_as_string(np.datetime64("2021-01-01") + days).tolist()
    x = list(map(list, zip(texts, dates, amounts.tolist(), strict=True)))
    return x, (evidence > np.median(evidence)).astype(int).tolist()


def large_fit(server: Server, count: int) -> Steps:
    x, y = reviews(count, seed=0)
    yield "upload", lambda: load(server.http, "reviews", x, y)
    yield "validated linear fit", request(server, "POST", "/v1/sessions/reviews/fit", {})
    yield "predict them all", request(server, "POST", "/v1/models/reviews/predict", {"x": x})


def one_row() -> None:
    (x, y), (queries, truth) = reviews(5000, seed=0), reviews(2000, seed=1)
    with TemporaryDirectory() as folder:
        (Path(folder) / "samples.json").write_bytes(to_json({"x": x, "y": y}))
        with our_server(pinned=True) as ours, pipeline_server(Path(folder)) as peer:
            load(ours.http, "reviews", x, y)
            post(ours.http, "/v1/sessions/reviews/fit", {"validate": False})
            urls = {
                "statpredict": f"{ours.url}/v1/models/reviews/predict",
                "FastAPI and scikit-learn": f"{peer}/predict",
            }
            body = to_json({"x": queries[:1]})
            found = rates({name: Endpoint(url, body) for name, url in urls.items()}, 16)
            slowest = min(rate.per_second for rate in found.values())
            heading("One row with a text and a date", "server", "a second", "ratio", "error rate")
            for name, url in urls.items():
                answers = Endpoint(url, to_json({"x": queries})).ask().json()["prediction"]
                rate, errors = found[name].per_second, np.mean(np.not_equal(answers, truth))
                row(name, f"{rate:,.0f}", f"{rate / slowest:.1f}", f"{errors:.3f}")
