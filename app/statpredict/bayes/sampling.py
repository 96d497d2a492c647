"""Seeded samples from a distribution, and quasi-random points to average over it."""

from typing import NamedTuple

import numpy as np

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.gaussian import normal_scores
from statpredict.bayes.laws.law import ClassLaw
from statpredict.bayes.laws.piecewise import DiscreteLaw
from statpredict.bayes.sobol import Seed, SobolPoints
from statpredict.core.arrays import Matrix, Vector
from statpredict.core.limits import Limits
from statpredict.models.decision import log_probabilities
from statpredict.tables.table import Samples, Table

# The arrays of a draw's size that are alive at once, at 8 bytes a value.
_BYTES_A_VALUE = 4 * 8


class Probe(NamedTuple):
    """Points over which a weighted mean stands for an expectation."""

    x: Matrix
    weights: Vector
    """They sum to 1."""
    conditional: Matrix
    """Each point's true class probabilities, in the distribution's order, or its true mean."""


def sample(distribution: Distribution, n: int, seed: Seed) -> Samples:
    """`n` independent samples. A larger `n` with the same seed starts with the same ones."""
    law = distribution.law()
    Limits().check_memory(n * (law.n_columns + 1) * _BYTES_A_VALUE, f"Drawing {n:,} samples")
    unit = np.random.default_rng(seed).random((n, law.n_columns + 1))
    names = distribution.names
    if isinstance(law, ClassLaw):
        x, classes = law.draw(unit, law.priors)
        table = Table(names, np.ascontiguousarray(x), {})
        return Samples(table, np.ones(n), codes=classes[:, None], labels=distribution.labels)
    x = np.ascontiguousarray(law.draw(unit[:, 1:]))
    noise = np.sqrt(law.noise_variance) * normal_scores(unit[:, 0])
    return Samples(Table(names, x, {}), np.ones(n), targets=law.outputs(x)[:, 0] + noise)


def probe(distribution: Distribution, n: int, seed: Seed) -> Probe:
    """`n` scrambled Sobol points, best a power of two, or the whole of a finite support."""
    law = distribution.law()
    if isinstance(law, DiscreteLaw):
        masses = law.priors @ law.probabilities
        x, weights = law.points[masses > 0], masses[masses > 0]
    else:
        values = n * (law.n_columns + law.n_outputs)
        Limits().check_memory(2 * values * _BYTES_A_VALUE, f"Averaging over {n:,} points")
        power_of_two = 1 << (n - 1).bit_length()
        if isinstance(law, ClassLaw):
            x, _ = law.draw(SobolPoints(law.n_columns + 1, seed).take(power_of_two)[:n], law.priors)
        else:
            x = law.draw(SobolPoints(law.n_columns, seed).take(power_of_two)[:n])
        x, weights = np.ascontiguousarray(x), np.full(n, 1 / n)
    outputs = law.outputs(x)
    return Probe(x, weights, np.exp(log_probabilities(outputs)) if law.n_outputs > 1 else outputs)
