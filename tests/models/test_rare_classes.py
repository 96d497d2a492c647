"""Trees and k-NN where a miss costs 100 false alarms and 2% of the samples are positive."""

import numpy as np
import pytest

from tests.models.fitting import as_loss, fit, predict

COSTS = {"kind": "binary_costs", "positive": 1, "false_negative": 100.0}


def draw(rng, y):
    return rng.normal(size=(len(y), 2)) + np.outer(y, [3, 0]), y


@pytest.mark.parametrize("kind", ["tree", "knn"])
@pytest.mark.parametrize("session_loss", [COSTS, None], ids=["known", "given later"])
def test_the_default_model_decides_well_under_costs(kind, session_loss):
    """The Bayes rule costs 0.184, and the best constant 0.98."""
    rng = np.random.default_rng(0)
    queries, truth = draw(rng, np.arange(2000) % 2)
    costs = []
    for _ in range(30):
        x, y = draw(rng, (rng.random(500) < 0.02).astype(int))
        model = fit(x, y, {"kind": kind}, loss=session_loss, validate=False)
        wrong = predict(model, queries, loss=as_loss(COSTS))["prediction"] != truth
        costs.append(0.98 * wrong[truth == 0].mean() + 0.02 * 100 * wrong[truth == 1].mean())
    assert np.mean(costs) < 0.35


def test_wider_neighbours_supply_a_quarter_of_the_probability():
    x, y = np.arange(20.0)[:, None], np.isin(np.arange(20), [5, 19]).astype(int)
    model = fit(x, y, {"kind": "knn", "k": 3, "wide_k": 9}, validate=False)
    expected = 0.75 * (np.array([0, 1]) + 0.1) / (3 + 1) + 0.25 * (1 + 0.1) / (9 + 1)
    np.testing.assert_allclose(predict(model, [[1.0], [5.0]])["probabilities"][:, 1], expected)
