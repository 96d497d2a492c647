import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from statpredict.models.averages import loss_interval
from statpredict.models.decision import Rule
from statpredict.models.metrics import (
    confusion_matrix,
    confusion_metrics,
    probability_metrics,
    regression_metrics,
)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_classification_metrics_match_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    truth, weights = rng.integers(n_classes, size=300), rng.uniform(0.1, 3, 300)
    outputs = rng.normal(size=(40, n_classes))[rng.integers(40, size=300)]
    rule, p = Rule(None, np.zeros(n_classes)), special.softmax(outputs, axis=1)
    choice = p.argmax(axis=1)
    found = confusion_metrics(confusion_matrix(truth, choice, weights, n_classes))
    found |= probability_metrics(outputs, rule, truth, weights)
    by_class = metrics.precision_recall_fscore_support(truth, choice, sample_weight=weights)
    scores = p[:, 1] if n_classes == 2 else p
    np.testing.assert_allclose([found["precision"], found["recall"], found["f1"]], by_class[:3])
    assert found["accuracy"] == pytest.approx(np.average(truth == choice, weights=weights))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(truth, p, sample_weight=weights))
    assert found["auc"] == pytest.approx(
        metrics.roc_auc_score(truth, scores, sample_weight=weights, multi_class="ovr")
    )


def test_regression_metrics_match_scikit_learn():
    y, prediction, weights = np.random.default_rng(0).uniform(1, 2, (3, 50))
    oracles = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    expected = [oracle(y, prediction, sample_weight=weights) for oracle in oracles]
    assert list(regression_metrics(y, prediction, weights).values()) == pytest.approx(expected)
    assert regression_metrics(np.full(50, 0.1), prediction, weights)["r2"] is None


@pytest.mark.parametrize(("wrong", "n"), [(0, 1), (1, 1), (0, 50), (7, 50), (50, 50)])
def test_the_interval_of_an_error_rate_is_clopper_pearson(wrong, n):
    interval = loss_interval((np.arange(n) < wrong).astype(float), np.ones(n), (0, 1))
    assert interval == pytest.approx(tuple(stats.binomtest(wrong, n).proportion_ci()), abs=1e-9)


@pytest.mark.parametrize(
    ("draw", "mean", "bounds"),
    [
        (lambda rng: rng.choice([0, 1, 100.0], 60, p=[0.79, 0.2, 0.01]), 1.2, (0, 100)),
        (lambda rng: rng.normal(size=15) ** 2, 1, None),
    ],
)
def test_the_interval_covers_the_expected_loss(draw, mean, bounds):
    rng = np.random.default_rng(0)
    intervals = [loss_interval(s, np.ones(len(s)), bounds) for s in map(draw, [rng] * 600)]
    assert np.mean([low <= mean <= high for low, high in intervals]) > 0.93
