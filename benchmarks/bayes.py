"""The Bayes loss over HTTP, beside what plain Monte Carlo reaches in the same time."""

import json
import math
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from benchmarks.harness import best_seconds, duration, heading, our_server, post, row
from statpredict.bayes.distributions import Distribution
from statpredict.bayes.rules import bayes_model
from statpredict.bayes.sampling import sample
from statpredict.models.evaluation import sample_losses, scored
from statpredict.models.losses import Loss
from statpredict.models.tasks.task import PredictOptions

CASES = Path(__file__).parent.parent / "tests" / "cases" / "bayes-loss.json"
_Z_999 = 3.29


def run(only: str) -> None:
    requests = {case["name"]: case["request"] for case in json.loads(CASES.read_text())}
    requests["two dense covariances in 20 dimensions"] = two_gaussians(20)
    requests["two dense covariances in 300 dimensions"] = two_gaussians(300)
    columns = ("method", "time", "stated error", "Monte Carlo's error")
    heading("Bayes loss", "case", *columns)
    with our_server() as server:
        for name, request in requests.items():
            if only in name:
                ask = partial(post, server.http, "/v1/bayes-loss", request)
                reply, (seconds,) = ask(), best_seconds(ask, budget=0.5)
                errors = (
                    f"{error:.0e}" for error in (reply["error"], monte_carlo(request, seconds))
                )
                row(name, reply["method"], duration(seconds), *errors)


def two_gaussians(width: int) -> dict[str, Any]:
    rng, classes = np.random.default_rng(0), []
    for label in "ab":
        root = np.eye(width) + rng.normal(size=(width, width)) / width
        mean, covariance = rng.normal(size=width) / np.sqrt(width), root @ root.T
        classes.append(
            {"label": label, "prior": 0.5, "mean": mean.tolist(), "covariance": covariance.tolist()}
        )
    return {"distribution": {"kind": "gaussian", "classes": classes}}


def monte_carlo(request: dict[str, Any], seconds: float) -> float:
    """The 99.9% error of counting the Bayes rule's mistakes for this long."""
    distribution = TypeAdapter(Distribution).validate_python(request["distribution"])
    model = bayes_model(distribution, TypeAdapter(Loss | None).validate_python(request.get("loss")))
    started = time.perf_counter()
    losses, _ = sample_losses(
        model, scored(model, sample(distribution, 50_000, 0), None), PredictOptions()
    )
    draws = len(losses) * seconds / (time.perf_counter() - started)
    return max(_Z_999 * losses.std() / math.sqrt(draws), -math.log(0.001) / draws)
