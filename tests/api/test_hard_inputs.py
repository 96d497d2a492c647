import json
from pathlib import Path

import numpy as np
import pytest

from tests.servers import ok

CASES = json.loads((Path(__file__).parent.parent / "cases" / "hard-inputs.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_hard_input(http, new_model, case):
    model = new_model(case["samples"], **case["session"])
    reply = ok(http.post(f"/v1/models/{model['ref']}/predict", json=case["predict"]))
    for field, expected in case["expect"].items():
        if field == "probabilities":
            np.testing.assert_allclose(reply[field], expected, atol=1e-3)
        elif model["task"] == "regression":
            assert reply[field] == pytest.approx(expected, rel=1e-6, abs=1e-9)
        else:
            assert reply[field] == expected
