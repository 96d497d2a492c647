import pickle

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from statpredict.bayes.distributions import Distribution
from statpredict.errors import TooLarge
from tests.bayes.builders import EXAMPLES, boxes, gaussians, mixtures, parse


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_distribution_survives_pickle_and_json(name):
    distribution = EXAMPLES[name]
    assert pickle.loads(pickle.dumps(distribution)) == distribution
    assert TypeAdapter(Distribution).validate_json(distribution.model_dump_json()) == distribution


def test_a_distribution_describes_itself():
    classes, curve = EXAMPLES["gaussian"], EXAMPLES["polynomial"]
    assert (classes.task, classes.n_features, classes.labels) == ("classification", 2, ("b", "a"))
    assert (curve.task, curve.n_features, curve.labels) == ("regression", 1, ())


@pytest.mark.parametrize(
    ("covariance", "cause"),
    [
        ([[1, 2], [2, 1]], "is not positive definite"),
        ([[1, 1], [1, 1]], "is not positive definite"),
        ([[0.1, 0.3], [0.3, 0.9]], "is not positive definite"),
        ([1, 0], "is not positive definite: it has a variance of 0"),
        (-1, "is not positive definite: it has a variance of -1"),
        ([[1, 0.5], [0.4, 1]], r"is not symmetric: \[0\]\[1\]"),
        ([1, 1, 1], "must be one variance, 2 variances or a 2 by 2 matrix"),
        ([[1], [1]], "must be one variance"),
        ([], "must be one variance"),
        (1e300, "must have variances from"),
        (1e-300, "must have variances from"),
    ],
)
def test_a_bad_covariance_is_refused_by_class_and_cause(covariance, cause):
    with pytest.raises(ValidationError, match=f"the covariance of class 'b' {cause}"):
        gaussians([[0, 0], [1, 1]], [1, covariance], labels="ab")


def changed(name, **fields):
    return parse(EXAMPLES[name].model_dump() | fields)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: gaussians([[0], [1]], [1, 1], [0.5, 0.6]), "priors must sum to 1, not 1.1"),
        (lambda: gaussians([[0], [1, 2]], [1, 1]), "the mean of class 1 has 2 values"),
        (lambda: gaussians([[0], [1]], [1, 1], labels="aa"), "classes must differ"),
        (lambda: mixtures([(1, [0], 1)], [(0.5, [0], 1)]), "the weights of class 1 must sum"),
        (lambda: mixtures([(1, [0], 1)], [(1, [0], 0)]), "component 0 of class 1"),
        (lambda: boxes([[0], [1]], [[1], [1]]), "feature 0 of class 1 runs from 1 to 1"),
        (lambda: changed("discrete", x=[[0.0], [1], [-0.0], [2]]), "rows 0 and 2 of x"),
        (lambda: changed("discrete", x=[[0], [1, 2]]), "row 1 of x has 2 values"),
        (lambda: changed("discrete", x=[[0], [1]]), "each of the 2 rows of x, not 4"),
        (lambda: changed("linear_gaussian", mean=[0]), "the mean has 1 values"),
        (lambda: changed("polynomial", high=1e29), "terms must stay under"),
    ],
)
def test_an_inconsistent_distribution_is_refused(build, cause):
    with pytest.raises(ValidationError, match=cause):
        build()


@pytest.mark.parametrize("shape", [(2, 10_001), (1_001, 1)])
def test_sizes_past_the_limits_are_refused(shape):
    with pytest.raises(TooLarge):
        gaussians(np.zeros(shape), [1] * shape[0])


def test_shares_are_normalised():
    assert gaussians([[0]] * 3, [1] * 3, [0.333] * 3).priors == pytest.approx([1 / 3] * 3)


def test_the_features_units_do_not_make_a_covariance_singular():
    covariance = [[1e-40, 0.5], [0.5, 1e40]]
    (root,) = gaussians([[0, 0], [0, 1]], [covariance] * 2).law().full_roots
    np.testing.assert_allclose(root @ root.T, covariance)
