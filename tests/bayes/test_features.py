import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.features import match_names
from statpredict.bayes.loss import expected_loss
from statpredict.bayes.rules import bayes_model
from statpredict.bayes.sampling import sample
from statpredict.errors import Invalid
from tests.models.fitting import fit


def gaussians(features=None, n_classes=2):
    covariances = [[1, 2], [[2, 0.5], [0.5, 1]], 3]
    classes = [
        {"label": k, "prior": 1 / n_classes, "mean": [2 * k, 0], "covariance": covariances[k]}
        for k in range(n_classes)
    ]
    fields = {"kind": "gaussian", "features": features, "classes": classes}
    return TypeAdapter(Distribution).validate_python(fields)


@pytest.mark.parametrize("features", [None, ["tall", "Age"]])
@pytest.mark.parametrize("options", [{"kind": "linear", "degree": 2}, {"kind": "tree"}])
def test_the_order_of_keys_does_not_change_the_expected_loss(features, options):
    truth = gaussians(features)
    drawn = sample(truth, 300, 0)
    rows = [list(zip(truth.names, row, strict=True)) for row in drawn.x.values.tolist()]
    one, other = (
        expected_loss(fit([dict(row[::step]) for row in rows], drawn.codes[:, 0], options), truth)
        for step in (1, -1)
    )
    assert one.value == pytest.approx(other.value, abs=1e-6)
    assert one.value < 0.25


@pytest.mark.parametrize(
    ("features", "inputs", "has_order", "matched"),
    [
        (["b", "A"], "a b", False, "b a"),
        (["c", "a"], "a -b c", False, "c a"),
        (None, "x1 x0", False, "x0 x1"),
        (None, "-x0 x1 x2", False, "x1 x2"),
        (None, "a b", True, "a b"),
        (["a", "b"], "x0 x1", False, "x0 x1"),
        (None, "a b", False, None),
        (None, "x1 b", True, None),
        (["a", "c"], "a b", True, None),
        (["u", "v"], "a b", True, None),
        (["a", "b"], "a b c", True, None),
    ],
)
def test_names_decide_and_position_is_never_a_guess(features, inputs, has_order, matched):
    """A dash marks a feature that the model does not use."""
    used = tuple(name for name in inputs.split() if name[0] != "-")
    arguments = gaussians(features), tuple(inputs.replace("-", "").split()), used, has_order
    if matched:
        assert match_names(*arguments) == tuple(matched.split())
    else:
        with pytest.raises(Invalid, match="features"):
            match_names(*arguments)


@pytest.mark.parametrize("features", [[], ["a"], ["a", "A"], ["a", ""]])
def test_names_must_be_distinct_and_one_a_feature(features):
    with pytest.raises(ValidationError, match="features"):
        gaussians(features)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_bayes_rule_shows_the_quadratic_that_qda_estimates(n_classes):
    truth = gaussians(n_classes=n_classes)
    drawn = sample(truth, 60_000, 0)
    options = {"kind": "generative", "covariance": "full"}
    qda, rule = fit(drawn.x.values, drawn.codes[:, 0], options, validate=False), bayes_model(truth)
    fitted, true = (one.predictor.parameters(one.blueprint.columns) for one in (qda, rule))
    for name in ("quadratic", "coefficients", "intercept"):
        np.testing.assert_allclose(true[name], fitted[name], atol=0.05, strict=True)
