"""Distributions and models, in few words."""

import numpy as np
from pydantic import TypeAdapter

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.sampling import sample
from statpredict.models.families import Options
from statpredict.models.losses import CostMatrix
from statpredict.models.selection.problem import Problem, ProblemSpec
from statpredict.models.selection.training import fit
from statpredict.models.tasks import TASKS
from statpredict.tables.schema import Schema

parse = TypeAdapter(Distribution).validate_python
parse_options = TypeAdapter(Options).validate_python


def plain(values):
    return np.asarray(values, dtype=float).tolist()


def gaussians(means, covariances, priors=None, labels=None):
    priors = [1 / len(means)] * len(means) if priors is None else plain(priors)
    rows = zip(labels or range(len(means)), priors, means, covariances, strict=True)
    classes = [
        {"label": label, "prior": prior, "mean": plain(mean), "covariance": plain(covariance)}
        for label, prior, mean, covariance in rows
    ]
    return parse({"kind": "gaussian", "classes": classes})


def mixtures(*classes):
    """Equally likely classes, each a list of (weight, mean, covariance)."""
    described = [
        {
            "label": label,
            "prior": 1 / len(classes),
            "components": [
                {"weight": weight, "mean": plain(mean), "covariance": plain(covariance)}
                for weight, mean, covariance in components
            ],
        }
        for label, components in enumerate(classes)
    ]
    return parse({"kind": "gaussian_mixture", "classes": described})


def boxes(lows, highs):
    classes = [
        {"label": label, "prior": 1 / len(lows), "low": plain(low), "high": plain(high)}
        for label, (low, high) in enumerate(zip(lows, highs, strict=True))
    ]
    return parse({"kind": "uniform", "classes": classes})


def cost_matrix(costs):
    return CostMatrix(kind="cost_matrix", classes=list(range(len(costs))), costs=plain(costs))


def random_covariance(random, size):
    factor = random.normal(size=(size, size))
    return factor @ factor.T / size + 0.3 * np.eye(size)


def fitted(distribution, options, n=150, **schema):
    spec = ProblemSpec(Schema(distribution.task, **schema), TASKS[distribution.task].default_loss)
    return fit(Problem(sample(distribution, n, 0), spec), parse_options(options))[0]


def assert_covers(estimate, truth, method, error):
    """The estimate came by this method, claims at most this error, and keeps its word."""
    assert estimate.method == method, estimate
    assert abs(estimate.value - truth) <= estimate.error <= error, (estimate, truth)


EXAMPLES = {
    "gaussian": gaussians([[0, 0], [1.5, 1]], [[1, 2], [0.5, 1]], [0.6, 0.4], ["b", "a"]),
    "three_gaussians": gaussians(
        [[0, 0], [2, 0], [1, 2]], [1, [[2, 0.9], [0.9, 0.7]], [0.5, 2]], [0.5, 0.3, 0.2]
    ),
    "four_gaussians": gaussians(2 * np.eye(4), [1, 1, 1, 2]),
    "mixture": mixtures(
        [(0.3, [-1, 0], 0.3), (0.7, [1, 0], 0.3)], [(0.5, [0, 1], 0.5), (0.5, [0, -1], [0.2, 1])]
    ),
    "discrete": parse(
        {
            "kind": "discrete",
            "x": [[0, 0], [0, 1], [1, 0], [2, 1]],
            "classes": [
                {"label": "+", "prior": 0.4, "probabilities": [0.5, 0.3, 0.2, 0]},
                {"label": "-", "prior": 0.6, "probabilities": [0.1, 0.3, 0.2, 0.4]},
            ],
        }
    ),
    "uniform": boxes([[0, 0], [1, 0.5], [0.5, 1]], [[2, 2], [3, 1.5], [1.5, 4]]),
    "linear_gaussian": parse(
        {
            "kind": "linear_gaussian",
            "coefficients": [2, -1],
            "intercept": 3,
            "noise_variance": 0.25,
            "mean": [1, -2],
            "covariance": [1, 4],
        }
    ),
    "correlated_regression": parse(
        {
            "kind": "linear_gaussian",
            "coefficients": [2, -1],
            "noise_variance": 1,
            "covariance": [[2, 0.9], [0.9, 0.7]],
        }
    ),
    "polynomial": parse(
        {
            "kind": "polynomial",
            "coefficients": [0, 1, -2, 0.5],
            "low": -1,
            "high": 2,
            "noise_variance": 0.25,
        }
    ),
}
