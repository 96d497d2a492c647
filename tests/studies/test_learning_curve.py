import numpy as np
import pytest

from statpredict.core.parallel import serial_map
from statpredict.service.replies import to_json
from statpredict.studies.learning_curve import learning_curve
from tests.bayes.builders import cost_matrix, gaussians
from tests.studies.subjects import (
    KNN,
    LDA,
    LINEAR,
    NAIVE,
    QDA,
    TREE,
    backwards,
    bells,
    data,
    plane,
    truth,
)
from tests.tables.messages import messages


def excesses(distribution, models, sizes, repeats):
    result = learning_curve(truth(distribution), models, sizes, repeats, serial_map)
    return [curve["expected_loss"] - result["bayes_loss"].value for curve in result["curves"]]


def test_only_the_right_family_tends_to_the_bayes_loss():
    right, wrong = excesses(gaussians([[0, 0], [1, 0]], [1, 6]), [QDA, LDA], [20, 200, 20_000], 5)
    assert right[0] > right[1] > right[2] > 0
    assert right[2] < 2e-4
    assert wrong[2] > 0.1


def test_naive_bayes_wins_on_few_samples_and_logistic_regression_on_many():
    covariance = np.eye(20)
    covariance[:4, :4] += 0.8 * (1 - np.eye(4))
    distribution = gaussians([np.zeros(20), np.full(20, 0.5)], [covariance] * 2)
    naive, logistic = excesses(distribution, [NAIVE, LINEAR.having(l2=0.0)], [60, 3000], 20)
    assert naive[0] < logistic[0] - 0.02
    assert logistic[1] < naive[1] - 0.005


def test_least_squares_follows_its_textbook_curves():
    (curve,) = learning_curve(truth(plane([1, 2, 3])), [LINEAR], [20], 300, serial_map)["curves"]
    expected = (1 + 1 / 20) * (20 - 2) / (20 - 3 - 2)
    assert curve["expected_loss"] == pytest.approx([expected], abs=3 * curve["standard_error"][0])
    assert curve["empirical_loss"] == pytest.approx([1 - 4 / 20], abs=0.05)


def test_a_curve_on_data_agrees_with_the_curve_on_its_distribution():
    source = truth(gaussians([[0] * 4, [1] * 4], [1, 1]))
    exact, held_out = (
        learning_curve(one, [LDA], [12, 1000], 30, serial_map)["curves"][0]
        for one in (source, source.data(2000))
    )
    errors = np.hypot(exact["standard_error"], held_out["standard_error"])
    assert np.all(np.abs(exact["expected_loss"] - held_out["expected_loss"]) < 3 * errors)
    assert held_out["standard_error"][1] == pytest.approx(np.sqrt(0.16 * 0.84 / 2000), rel=0.25)


def test_copies_of_training_samples_are_not_scored():
    x, y = bells(150, 2, 0)
    twice = data(np.tile(x, (2, 1)), np.tile(y, 2))
    (curve,) = learning_curve(twice, [KNN.having(k=1)], [241], 5, serial_map)["curves"]
    assert curve["empirical_loss"] == [0]
    assert curve["expected_loss"][0] > 0.35


@pytest.mark.parametrize("loss", [None, cost_matrix([[0, 1, 2], [1, 0, 1], [9, 1, 0]])])
def test_training_sets_may_lack_classes(loss):
    source = truth(gaussians([[0], [2], [4]], [1] * 3, [0.8, 0.18, 0.02]), loss)
    for one in (source, source.data(200)):
        result = learning_curve(one, [LINEAR, KNN, TREE, QDA], [1, 2, 5, 31], 4, serial_map)
        assert all(np.all(curve["expected_loss"] > 0) for curve in result["curves"])


def test_the_order_of_tasks_and_of_rows_plays_no_part():
    x, y = bells(80, 2, 1)
    first = learning_curve(data(x, y), [TREE], [10, 40], 9, serial_map)
    second = learning_curve(data(x[::-1], y[::-1]), [TREE], [10, 40], 9, backwards)
    assert to_json(first) == to_json(second)


def test_a_weak_text_does_not_put_the_training_loss_above_the_held_out_one():
    x, y = messages(900, seed=0)
    y = np.where(np.random.default_rng(0).random(900) < 0.3, 1 - y, y)
    (curve,) = learning_curve(data(x, y), [LINEAR], [60, 180], 5, serial_map)["curves"]
    assert (curve["empirical_loss"] < curve["expected_loss"] - 0.05).all()
