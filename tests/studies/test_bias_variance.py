import numpy as np
import pytest
from scipy.stats import norm

from statpredict.bayes.loss import expected_loss
from statpredict.core.parallel import serial_map
from statpredict.studies.bias_variance import Bootstrap, bias_variance
from tests.bayes.builders import cost_matrix, gaussians, parse
from tests.studies.subjects import (
    EXCLUSIVE_OR,
    KNN,
    LDA,
    LINEAR,
    TREE,
    backwards,
    bells,
    cube,
    data,
    plane,
    truth,
)

pytestmark = pytest.mark.simulation

CUBIC = parse(
    {
        "kind": "polynomial",
        "coefficients": [0, 1, 0, -2],
        "low": -1,
        "high": 1,
        "noise_variance": 0.1,
    }
)
BELLS = gaussians([[0, 0], [2, 0]], [1, 1], labels=["b", "a"])
FULL_TREE = TREE.having(prune=0.0)


def terms(source, models, sizes, repeats, spread=serial_map):
    return bias_variance(source, models, sizes, repeats, spread)["results"]


@pytest.mark.parametrize(
    "source",
    [truth(CUBIC), truth(BELLS), truth(EXCLUSIVE_OR, cost_matrix([[1, 2], [9, -1]]))],
    ids=["squared", "zero-one", "costs"],
)
def test_the_terms_sum_to_the_mean_exact_loss(source):
    linear, tree = terms(source, [LINEAR, FULL_TREE], [30], 10)
    for result in (linear, tree):
        models = (source.training_set(30, repeat).model(result["model"]) for repeat in range(10))
        exact = np.mean([expected_loss(model, source.distribution).value for model in models])
        assert result["expected_loss"] == pytest.approx(exact, abs=1e-12)
        assert (
            result["noise"] + result["bias"] + result["variance_effect"] == result["expected_loss"]
        )
    assert linear["hard_bias"] + linear["soft_bias"] == pytest.approx(linear["bias"])
    assert tree["hard_bias"] is tree["soft_bias"] is None


def test_least_squares_has_its_textbook_variance():
    (result,) = terms(truth(plane([1, -2, 3])), [LINEAR.having(intercept=False)], [40], 600)
    assert result["variance"] == result["variance_effect"]
    assert result["variance"] == pytest.approx(3 / (40 - 3 - 1), rel=0.1)
    assert result["bias"] < 1e-3


def test_variance_falls_with_n_and_rises_with_complexity():
    results = terms(truth(CUBIC), [LINEAR.having(degree=d) for d in (3, 5, 8)], [40, 400], 30)
    variance = np.reshape([result["variance"] for result in results], (3, 2))
    assert np.all(np.diff(variance, axis=0) > 0)
    assert np.all(np.diff(variance, axis=1) < 0)
    smooth, rough = terms(truth(BELLS), [KNN.having(k=15), KNN.having(k=1)], [60], 10)
    assert rough["variance"] > 1.5 * smooth["variance"]


def test_a_linear_model_on_exclusive_or_has_hard_bias():
    linear, quadratic = terms(truth(EXCLUSIVE_OR), [LINEAR, LINEAR.having(degree=2)], [100], 5)
    assert linear["hard_bias"] > 0.25
    assert quadratic["hard_bias"] < 1e-3


def test_the_hard_bias_of_a_line_is_that_of_the_best_line():
    # The best line cuts where the two classes' densities along it are equal.
    cut = np.sqrt(9 * np.log(9) / 8)
    best = (norm.sf(cut) + norm.cdf(cut / 3)) / 2
    for found in terms(truth(gaussians([[0, 0], [0, 0]], [1, 9])), [LINEAR, LDA], [50], 2):
        assert found["noise"] + found["hard_bias"] == pytest.approx(best, abs=5e-4)


def test_a_line_through_a_cubic_has_the_hard_bias_of_its_projection():
    (result,) = terms(truth(CUBIC), [LINEAR], [40], 2)
    assert result["hard_bias"] == pytest.approx(4 * (1 / 7 - 3 / 25), rel=0.01)


def test_a_strong_ridge_on_a_linear_truth_has_soft_bias_only():
    (result,) = terms(truth(plane([2, -2])), [LINEAR.having(l2=1.0)], [500], 30)
    assert result["hard_bias"] < 1e-3
    assert result["soft_bias"] == pytest.approx(8 / 4, rel=0.05)  # The slopes are halved.


def test_on_data_the_terms_are_those_of_the_predictions():
    source = data(*bells(120, 2, 1))
    bootstrap = Bootstrap(source)
    models = [bootstrap.training_set(90, repeat).model(FULL_TREE) for repeat in range(21)]
    votes = np.array(
        [model.rule().choose(model.predictor.outputs(bootstrap.points(model))) for model in models]
    )
    main, labels = np.median(votes, axis=0), bootstrap.scorer.risks.argmin(axis=1)
    (result,) = terms(source, [FULL_TREE], None, 21)
    assert (result["n"], result["noise"], result["hard_bias"]) == (90, None, None)
    assert result["expected_loss"] == pytest.approx(np.mean(votes != labels))
    assert result["bias"] == pytest.approx(np.mean(main != labels))
    assert result["variance"] == pytest.approx(np.mean(votes != main))


def test_on_data_the_bias_includes_the_noise():
    source = data(*cube(4000, 3, lambda x: x.sum(axis=1), noise=1), task="regression")
    (result,) = terms(source, [LINEAR], [100], 100)
    assert result["bias"] == pytest.approx(1, abs=0.15)
    assert result["variance"] == pytest.approx(4 / 100, rel=0.25)


def test_tiny_training_sets_and_the_order_of_tasks_do_no_harm():
    for source in (truth(BELLS), truth(BELLS).data(40)):
        arguments = source, [LINEAR, KNN, TREE, LDA], [1, 3, 35], 3
        assert terms(*arguments) == terms(*arguments, backwards)
