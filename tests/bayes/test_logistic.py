import mpmath
import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from scipy.integrate import quad
from scipy.special import expit
from scipy.stats import norm

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.loss import bayes_loss, expected_loss
from statpredict.bayes.rules import bayes_model
from statpredict.bayes.sampling import sample
from statpredict.core.packing import pack
from statpredict.models.given import linear_model
from statpredict.store.model_file import read_model
from tests.models.fitting import as_loss, fit, predict

COVARIANCE, MEAN, SLOPES = (
    np.array([[2, 0.6], [0.6, 1]]),
    np.array([1.0, -1]),
    np.array([1.5, -0.5]),
)


def logistic(**changes):
    fields = {"kind": "logistic", "classes": ["yes", "no"], "intercept": -3.0}
    fields |= {"coefficients": SLOPES.tolist(), "mean": MEAN.tolist()}
    return TypeAdapter(Distribution).validate_python(
        fields | {"covariance": COVARIANCE.tolist()} | changes
    )


@pytest.mark.parametrize("miss", [1.0, 20.0])
def test_the_bayes_loss_is_the_mean_least_risk(miss):
    score = norm(SLOPES @ MEAN - 3, np.sqrt(SLOPES @ COVARIANCE @ SLOPES))
    truth, _ = quad(
        lambda s: score.pdf(s) * min(miss * expit(s), expit(-s)), -40, 40, points=[-np.log(miss)]
    )
    costs = as_loss({"kind": "binary_costs", "positive": "no", "false_negative": miss})
    least, _ = bayes_loss(logistic(), costs)
    assert least.value == pytest.approx(truth, abs=1e-8)
    assert least.error < 1e-9
    rule = read_model(pack(bayes_model(logistic())))
    assert expected_loss(rule, logistic(), costs) == least
    assert predict(rule, [[2.0, 2.0]])["probabilities"][0, 0] == pytest.approx(expit(-1))


@pytest.mark.parametrize("method", ["quadrature", "sampling"])
def test_a_models_loss_is_its_error_on_many_samples(method):
    drawn = sample(logistic(), 200_000, 0)
    x, y = drawn.x.values, np.array(drawn.labels)[drawn.codes[:, 0]]
    model = linear_model("classification", [-1.0, -1.0], 0.5, classes=["no", "yes"])
    if method == "sampling":
        model = fit(x[:300], y[:300], {"kind": "tree", "prune": 0}, validate=False)
    expected = expected_loss(model, logistic(), tolerance=1e-3)
    assert expected.method == method
    assert expected.value == pytest.approx(np.mean(predict(model, x)["prediction"] != y), abs=0.004)


def test_flat_and_steep_log_odds():
    assert bayes_loss(logistic(coefficients=[0, 0]))[0].value == pytest.approx(expit(-3))
    steep = logistic(coefficients=[1e9], mean=None, covariance=1.0, intercept=0.0)
    assert bayes_loss(steep)[0].value == pytest.approx(2 * np.log(2) * norm.pdf(0) / 1e9)


@pytest.mark.parametrize(
    ("mean", "deviation", "center"), [(1e8, 10, 1), (1e13, 10, 1), (0, 1e6, 5e5)]
)
def test_the_error_covers_digits_lost_in_the_log_odds(mean, deviation, center):
    intercept = center - 0.1 * mean
    found, _ = bayes_loss(
        logistic(coefficients=[0.1], mean=[mean], covariance=deviation**2, intercept=intercept)
    )
    with mpmath.workdps(40):
        slope = mpmath.mpf(0.1)
        score = slope * mean + intercept, slope * deviation
        truth = mpmath.quad(
            lambda s: mpmath.npdf(s, *score) / (1 + mpmath.exp(abs(s))), [-60, -8, 0, 8, 60]
        )
    assert abs(found.value - truth) <= found.error < 0.01 * truth


@pytest.mark.parametrize("change", [{"intercept": 1e9}, {"classes": [1, 1]}, {"mean": [0]}])
def test_a_malformed_one_is_refused(change):
    with pytest.raises(ValidationError):
        logistic(**change)
