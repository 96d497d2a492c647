import numpy as np
import pytest
from sklearn.metrics import log_loss

from statpredict.models.scores import WORST_LOG_LOSS, class_stakes, weighted_log_losses


def test_equal_costs_give_the_plain_log_loss():
    rng = np.random.default_rng(0)
    p, truth = rng.dirichlet(np.ones(3), 50), rng.integers(3, size=50)
    scores = weighted_log_losses(np.log(p) + 900, truth, class_stakes(1 - np.eye(3)))
    assert scores.mean() == pytest.approx(log_loss(truth, p))


def test_the_true_probabilities_score_best_under_any_costs():
    rng = np.random.default_rng(0)
    p, stakes = (
        np.array([0.9, 0.08, 0.02]),
        class_stakes(rng.uniform(1, 99, (3, 3)) * (1 - np.eye(3))),
    )

    def expected(outputs):
        return p @ weighted_log_losses(np.tile(outputs, (3, 1)), np.arange(3), stakes)

    assert expected(np.log(p)) < min(map(expected, np.log(p) + rng.normal(size=(200, 3)) / 10))


def test_a_hopeless_row_has_a_bounded_score():
    scores = weighted_log_losses(np.array([[0, -1e4], [0, -1e4]]), np.arange(2), np.ones(2))
    assert scores.tolist() == [0, WORST_LOG_LOSS]
