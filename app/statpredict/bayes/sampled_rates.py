"""A classifier's rates by sampling. Only x is sampled: given x, the risk is known exactly."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from statpredict.bayes.estimate import Rates
from statpredict.bayes.gaussian import normal_scores
from statpredict.bayes.laws.law import ClassLaw
from statpredict.bayes.laws.mixture import MixtureLaw
from statpredict.bayes.sobol import average
from statpredict.core.arrays import Matrix, Vector
from statpredict.models.decision import Rule
from statpredict.models.predictor import Predictor

_MOST_REDUCED_FEATURES = 64
_MOST_STRATA = 12


class _Scheme(NamedTuple):
    """How a row of uniform numbers becomes weighted points."""

    draw: Callable[[Matrix], tuple[Matrix, Matrix]]
    """The points, stratum by stratum, and their weights, (strata, rows)."""
    width: int
    n_strata: int
    most_weight: float


def sampled_rates(
    predictor: Predictor, rule: Rule, law: ClassLaw, stakes: Matrix, tolerance: float
) -> Rates:
    """`stakes` is what each class's chance of each answer adds to the loss."""
    # Classes are drawn as often as they matter to the loss, but each often enough for its row.
    worst = stakes.max(axis=1) + 1e-300
    shares = law.drawable(0.9 * worst / worst.sum() + 0.1 / len(worst))
    tilt = (np.log(shares) - np.log(law.priors))[:, None]
    knows_truth, scheme = predictor is law, _pooled(law, shares)
    if knows_truth and isinstance(law, MixtureLaw):
        law = law.simplified(_MOST_REDUCED_FEATURES)
        scheme = (_stratified if len(law.means) <= _MOST_STRATA else _pooled)(law, shares)
    totals, counts = np.zeros_like(stakes), []

    def risk(unit: Matrix) -> Vector:
        x, weights = scheme.draw(unit)
        truth = law.outputs(x)
        answers = rule.choose(truth if knows_truth else predictor.outputs(x))
        logs = np.ascontiguousarray(truth.T) + tilt
        ratios = np.exp(logs - logs.max(axis=0))
        # Each class's density, over the density that the points are drawn from.
        ratios *= weights.ravel() / ratios.sum(axis=0)
        ratios /= shares[:, None]
        totals[:] += [np.bincount(answers, row, stakes.shape[1]) for row in ratios]
        counts.append(len(unit))
        risks = np.einsum("kn,kn->n", ratios, stakes.take(answers, axis=1))
        return np.asarray(risks.reshape(weights.shape).sum(axis=0), np.float64)

    point_cost = law.row_cost + 30 * law.n_outputs + (0 if knows_truth else predictor.row_cost)
    ceiling = scheme.most_weight * float(np.max(worst / shares))
    _, error = average(risk, scheme.width, scheme.n_strata * point_cost, tolerance, ceiling)
    error += float(worst @ np.minimum(law.draw_errors, 1))
    return Rates(totals / sum(counts), error, "sampling")


def _pooled(law: ClassLaw, shares: Vector) -> _Scheme:
    def draw(unit: Matrix) -> tuple[Matrix, Matrix]:
        return np.ascontiguousarray(law.draw(unit, shares)[0]), np.ones((1, len(unit)))

    return _Scheme(draw, law.n_columns + 1, 1, 1.0)


def _stratified(law: MixtureLaw, shares: Vector) -> _Scheme:
    """A point from every component, drawn a little too wide and weighted to make up for it.

    The Bayes rule's risk is continuous, and Sobol points gain most on it where no coordinate
    jumps between components and the weights fade it out toward the cube's faces.
    """
    width = law.n_columns
    stretch = 1 + 0.55 / width
    strata = shares[law.owners] * law.weights * stretch**width

    def draw(unit: Matrix) -> tuple[Matrix, Matrix]:
        z = stretch * normal_scores(unit)
        fading = np.exp((stretch**-2 - 1) / 2 * np.einsum("ij,ij->i", z, z))
        return np.vstack([part.colour(z) for part in law.components]), np.outer(strata, fading)

    return _Scheme(draw, width, len(strata), stretch**width)
