"""Sources and samples for the tests of studies."""

import numpy as np

from statpredict.bayes.rules import loss_for
from statpredict.models.selection.problem import ProblemSpec
from statpredict.studies.sources import Data, Truth
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.schema import Schema
from tests.bayes.builders import mixtures, parse
from tests.models.fitting import as_options, problem

LINEAR, KNN, TREE, LDA = (as_options({"kind": k}) for k in ("linear", "knn", "tree", "generative"))
QDA, NAIVE = LDA.having(covariance="full"), LDA.having(covariance="diagonal")
EXCLUSIVE_OR = mixtures(
    [(0.5, [1, 1], 0.2), (0.5, [-1, -1], 0.2)], [(0.5, [1, -1], 0.2), (0.5, [-1, 1], 0.2)]
)


def truth(distribution, loss=None):
    schema = Schema(distribution.task, Columns.numbered(distribution.n_features).names)
    return Truth(distribution, ProblemSpec(schema, loss_for(distribution, loss)))


def data(x, y, **declared):
    samples, spec = problem(x, y, **declared)
    return Data(lambda: samples, spec)


def plane(coefficients):
    """A linear truth with standard normal features and noise."""
    features = {"mean": [0] * len(coefficients), "covariance": 1}
    mean = {"coefficients": coefficients, "intercept": 0}
    return parse({"kind": "linear_gaussian", "noise_variance": 1, **mean, **features})


def bells(n, width, distance, positives=0.5):
    """Two unit Gaussians whose means lie so far apart, along the diagonal."""
    random = np.random.default_rng(0)
    y = (random.random(n) < positives).astype(int)
    return random.normal(size=(n, width)) + y[:, None] * distance / np.sqrt(width), y


def cube(n, width, answer, noise=0):
    """Uniform features between -1 and 1, and the answers that a function gives them."""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (n, width))
    return x, answer(x) + noise * random.normal(size=n) if noise else answer(x)


def backwards(tasks, share=1):
    """A `ParallelMap` that runs its tasks in another order."""
    return [task() for task in reversed(tasks)][::-1]
