"""The proper score that classifiers are tuned by.

An error rate moves in steps and sees one threshold only, so choosing by it is noisy and leaves the
probabilities to chance. Log loss is smooth, and is least for the true probabilities.
"""

import math

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.core.kernels import kernel

WORST_LOG_LOSS = 20.0
"""A cap, so that one row of a class that a fold never saw cannot decide a comparison."""


def class_stakes(costs: Matrix) -> Vector:
    """What a mistake on each class costs on average, as a share of the dearest class's."""
    regrets = costs.sum(axis=1) - len(costs) * costs.diagonal()
    return np.asarray(regrets / regrets.max())


@kernel
def weighted_log_losses(outputs: Matrix, truth: Indices, stakes: Vector) -> Vector:
    """Each row's log loss, as if every class were as many times more common as its stake.

    The probabilities are tilted by the stakes too. That keeps the score proper, and makes it most
    sensitive where the costs put the decision. With equal stakes it is the plain log loss.
    """
    losses = np.empty(len(outputs))
    for row in range(len(outputs)):
        true = truth[row]
        against = 0.0
        for k in range(len(stakes)):
            if k != true:
                against += stakes[k] * math.exp(min(outputs[row, k] - outputs[row, true], 700.0))
        losses[row] = stakes[true] * min(math.log(1 + against / stakes[true]), WORST_LOG_LOSS)
    return losses
