from dataclasses import replace

import numpy as np
import orjson
import pytest
from scipy import stats

from statpredict.bayes.rules import bayes_model
from statpredict.bayes.sampling import sample
from statpredict.core.packing import pack, unpack
from statpredict.models.decision import log_probabilities
from statpredict.models.model import Model
from tests.bayes.builders import EXAMPLES, gaussians


def probabilities(distribution, x):
    outputs = bayes_model(distribution).predictor.outputs(np.array(x, dtype=float))
    assert np.isfinite(outputs).all()
    return np.exp(log_probabilities(outputs))


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_bayes_rule_is_an_ordinary_model(name):
    model, x = bayes_model(EXAMPLES[name]), sample(EXAMPLES[name], 20, 0).x.values
    outputs = model.predictor.outputs(x)
    np.testing.assert_array_equal(unpack(pack(model), Model).predictor.outputs(x), outputs)
    parameters = model.predictor.parameters(model.blueprint.columns)
    assert "columns" in orjson.loads(orjson.dumps(parameters, option=orjson.OPT_SERIALIZE_NUMPY))
    assert model.distribution == EXAMPLES[name].model_dump_json()


def test_classes_are_sorted_with_plus_last():
    assert bayes_model(EXAMPLES["gaussian"]).classes == ("a", "b")
    assert bayes_model(EXAMPLES["discrete"]).classes == ("-", "+")


def test_a_mixtures_probabilities_follow_bayes_theorem():
    distribution = EXAMPLES["mixture"]
    x = sample(distribution, 50, 0).x.values
    joints = np.transpose(
        [
            sum(
                c.weight * stats.multivariate_normal.pdf(x, c.mean, c.covariance)
                for c in each.components
            )
            for each in distribution.classes
        ]
    )
    np.testing.assert_allclose(probabilities(distribution, x), joints / joints.sum(axis=1)[:, None])


@pytest.mark.parametrize("name", ["gaussian", "three_gaussians", "four_gaussians"])
def test_the_quadric_gives_the_same_probabilities(name):
    x = sample(EXAMPLES[name], 50, 0).x.values
    quadric = bayes_model(EXAMPLES[name]).predictor.geometry()
    z = x - quadric.center
    outputs = np.einsum("ni,kij,nj->nk", z, quadric.quadratic, z) + z @ quadric.linear.T
    found = np.exp(log_probabilities(outputs + quadric.constant))
    np.testing.assert_allclose(found, probabilities(EXAMPLES[name], x))


def test_a_linear_boundary_is_reported_and_holds_far_away():
    model = bayes_model(gaussians([[-1], [1]], [4, 4], [0.25, 0.75]))
    parameters = model.predictor.parameters(model.blueprint.columns)
    np.testing.assert_allclose(parameters["coefficients"], [[0.5]])
    np.testing.assert_allclose(parameters["intercept"], [np.log(3)])
    outputs = model.predictor.outputs(np.array([[1e30], [-1e100]]))
    np.testing.assert_allclose(model.rule().decide(outputs).score, [0.5e30, -0.5e100])


def test_the_largest_floats_still_get_an_answer():
    found = probabilities(EXAMPLES["three_gaussians"], [[1e308, -1e308], [0, 1e308]])
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_outside_the_support_the_priors_stand():
    found = probabilities(EXAMPLES["discrete"], [[9, 9], [2, 1], [-0.0, 0]])
    np.testing.assert_allclose(found, [[0.6, 0.4], [1, 0], [0.06 / 0.26, 0.2 / 0.26]])
    found = probabilities(EXAMPLES["uniform"], [[9, 9], [0, 0], [1.8, 1]])
    np.testing.assert_allclose(found, [[1 / 3] * 3, [1, 0, 0], [1 / 3, 2 / 3, 0]])


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("three_gaussians", {"shapes": np.array([0, 1, 7])}),
        ("three_gaussians", {"owners": np.array([0, 0, 2])}),
        ("three_gaussians", {"means": np.full((3, 2), np.nan)}),
        ("three_gaussians", {"full_roots": np.ones((1, 2, 2))}),
        ("three_gaussians", {"diagonal_roots": np.zeros((2, 2))}),
        ("discrete", {"probabilities": np.ones((2, 3))}),
        ("uniform", {"high": np.zeros((3, 2))}),
        ("uniform", {"priors": np.array([0.5, 0.5, 0])}),
        ("linear_gaussian", {"root": np.ones((3, 2))}),
        ("polynomial", {"coefficients": np.array([np.inf])}),
    ],
)
def test_damaged_arrays_are_refused(name, damage):
    with pytest.raises(ValueError, match="expected"):
        replace(bayes_model(EXAMPLES[name]).predictor, **damage)
