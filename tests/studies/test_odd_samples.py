"""Every study gives finite numbers, and no warning, on the oddest samples that it accepts."""

import numpy as np
import pytest

from statpredict.core.parallel import serial_map
from statpredict.studies.bias_variance import bias_variance
from statpredict.studies.diagnose import Subject, diagnose
from tests.studies.subjects import KNN, LINEAR, TREE, data

X = np.random.default_rng(0).normal(size=(12, 2))
HALVES = [0, 1] * 6
REGRESSION = {"task": "regression"}
CASES = {
    "a class of one": (X, [0] * 11 + [1], {}),
    "a class a sample": (X, list(range(12)), {}),
    "constant features": (np.ones((12, 2)), HALVES, {}),
    "copies of three rows": (X[[0] * 10 + [1, 2]], [0] * 10 + [1, 1], {}),
    "gaps and categories": ([[None, "a"]] * 3 + [[v, "bc"[v % 2]] for v in range(9)], HALVES, {}),
    "uneven weights": (X, HALVES, {"weights": [0, 1e6] + [1] * 10}),
    "a constant target": (X, [3.0] * 12, REGRESSION),
    "huge values": (X * 1e100, X[:, 0] ** 2 * 1e100, REGRESSION),
}


@pytest.mark.parametrize(("x", "y", "declared"), CASES.values(), ids=CASES)
def test_odd_samples(x, y, declared):
    source = data(x, y, **declared)
    diagnosis = diagnose(source, Subject(TREE), None, serial_map)
    assert diagnosis["verdict"] == "unclear"
    assert np.isfinite([diagnosis["slope"], *diagnosis["curves"][0]["standard_error"]]).all()
    assert np.isfinite([diagnosis["bounds"][end] for end in ("lower", "estimate", "upper")]).all()
    for result in bias_variance(source, [LINEAR, KNN, TREE], None, 3, serial_map)["results"]:
        assert np.isfinite([result["bias"], result["variance"]]).all()
