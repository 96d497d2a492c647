"""An explanation accounts for the whole of a score."""

import numpy as np
import pytest

from tests.servers import ok

COSTS = {"kind": "binary_costs", "positive": "yes", "false_negative": 7}


@pytest.mark.parametrize(
    "model",
    [
        {"kind": "linear"},
        {"kind": "linear", "degree": 2},
        {"kind": "generative"},
        {"kind": "generative", "covariance": "full"},
    ],
)
def test_contributions_and_base_sum_to_the_score(http, new_model, model):
    random = np.random.default_rng(0)
    values = random.normal(size=(60, 2))
    x = [{"a": a, "b": 100 + b, "c": "uvw"[row % 3]} for row, (a, b) in enumerate(values.tolist())]
    y = np.where(values.sum(axis=1) + random.normal(size=60) > 0, "yes", "no").tolist()
    url = f"/v1/models/{new_model({'x': x, 'y': y}, model=model)['ref']}"
    for terms in ({}, {"loss": COSTS}):
        scores = ok(http.post(f"{url}/predict", json={"x": x[:9], **terms}))["score"]
        reasons = ok(http.post(f"{url}/explain", json={"x": x[:9], **terms}))["explanations"]
        sums = [reason["base"] + sum(reason["contributions"].values()) for reason in reasons]
        assert sums == pytest.approx(scores, abs=1e-9)
