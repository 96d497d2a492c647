"""Costs that differ by row: a loan's is its amount."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from statpredict import Client, Invalid
from tests.servers import ok

RNG = np.random.default_rng(0)
LOANS = pd.DataFrame({"debt": RNG.normal(size=60), "amount": RNG.integers(1, 40, size=60)})
DEFAULTS = np.where(RNG.random(60) < expit(2 * LOANS["debt"] - 1), "bad", "good")
X, AMOUNTS = LOANS[["debt"]].to_numpy().tolist(), LOANS["amount"].tolist()


def costs(miss, alarm=5):
    return {
        "kind": "binary_costs",
        "positive": "bad",
        "false_negative": miss,
        "false_positive": alarm,
    }


@pytest.fixture(params=[["good", "bad"], ["bad", "good"]], ids=["positive last", "positive first"])
def lender(request, http, name):
    sign = 1 if request.param[1] == "bad" else -1
    model = {"name": name, "task": "classification", "classes": request.param, "features": ["debt"]}
    ok(http.post("/v1/models", json=model | {"coefficients": [2 * sign], "intercept": -sign}))
    return name


@pytest.mark.parametrize("action", ["predict", "explain"])
def test_each_row_is_answered_as_it_would_be_alone(http, lender, action):
    def ask(rows, miss):
        body = {"x": X[rows], "y": DEFAULTS[rows].tolist(), "loss": costs(miss)}
        return ok(http.post(f"/v1/models/{lender}/{action}", json=body))

    together = ask(slice(8), AMOUNTS[:8])
    alone = [ask(slice(row, row + 1), AMOUNTS[row]) for row in range(8)]
    assert together["prediction"] == [one["prediction"][0] for one in alone]
    for field in ("probabilities", "score", "confidence", "margin", "risk"):
        np.testing.assert_allclose(together[field], [one[field][0] for one in alone], atol=1e-12)


def test_lists_columns_files_and_parts_agree(server, http, lender):
    p = expit(2 * LOANS["debt"] - 1)
    best = np.where(p * LOANS["amount"] > (1 - p) * 5, "bad", "good").tolist()
    url, query = f"/v1/models/{lender}/predict", {"loss": json.dumps(costs("Amount"))}
    csv = {"content": LOANS.to_csv(index=False), "headers": {"Content-Type": "text/csv"}}
    with Client(server.url, part_bytes=100) as client:
        replies = [
            ok(http.post(url, json={"x": X, "loss": costs(AMOUNTS)})),
            ok(http.post(url, json={"x": LOANS.to_dict("records"), "loss": costs("amount")})),
            ok(http.post(url, params=query, **csv)),
            client.predict(lender, X, loss=costs(np.array(AMOUNTS), np.float64(5))),
            client.predict(lender, LOANS, loss=costs(LOANS["amount"])),
            client.predict(lender, LOANS, loss=costs("amount")),
        ]
        with pytest.raises(Invalid, match="61 costs"):
            client.predict(lender, X, loss=costs([*AMOUNTS, 1]))
    assert [reply["prediction"] for reply in replies] == [best] * 6


def test_evaluate_charges_each_row_its_own_cost(http, new_model):
    samples = {"x": LOANS.to_dict("records"), "y": DEFAULTS.tolist()}
    weights = np.arange(60) % 3
    sent = samples | {"weights": weights.tolist()}
    url = f"/v1/models/{new_model(sent, ignore=['amount'])['name']}"
    said = np.array(
        ok(http.post(f"{url}/predict", json=samples | {"loss": costs("amount")}))["prediction"]
    )
    lost = (said != DEFAULTS) * np.where(DEFAULTS == "bad", AMOUNTS, 5)
    for body in ({"loss": costs("amount")}, sent | {"loss": costs(AMOUNTS)}):
        reply = ok(http.post(f"{url}/evaluate", json=body))
        assert reply["empirical_loss"] == pytest.approx(np.average(lost, weights=weights))
    reply = ok(http.post(f"{url}/evaluate", json=samples | {"loss": costs("amount")}))
    assert reply["unseen_loss"] == pytest.approx(lost[weights == 0].mean())


@pytest.mark.parametrize(
    ("miss", "complaint"),
    [
        ([1], "1 costs, for 2 rows"),
        ([1, 0], "false_negative[1]"),
        ("size", "names the column"),
        ("debt", "Row 1 needs a cost"),
    ],
)
def test_bad_costs_are_refused(http, lender, miss, complaint):
    reply = http.post(f"/v1/models/{lender}/predict", json={"x": [[1], [-1]], "loss": costs(miss)})
    assert (reply.status_code, complaint in reply.text) == (422, True)


def test_a_session_takes_constant_costs_only(http):
    session = {"task": "classification", "model": {"kind": "linear"}, "loss": costs([1, 2])}
    assert http.post("/v1/sessions", json=session).status_code == 422
