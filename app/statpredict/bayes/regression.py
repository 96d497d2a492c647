"""A regression's mean squared distance from the true mean, which is its excess loss."""

import numpy as np

from statpredict.bayes.estimate import EPSILON, Estimate, Method
from statpredict.bayes.gaussian import REACH, normal_density, normal_mass
from statpredict.bayes.laws.law import RegressionLaw
from statpredict.bayes.laws.regression import LinearGaussianLaw, PolynomialLaw
from statpredict.bayes.quadratic_forms import QuadraticForms
from statpredict.bayes.sobol import average
from statpredict.core.arrays import Matrix, Vector
from statpredict.models.predictor import Boxes, Predictor, Quadric

# So many points of each batch show how far rounding moves the true mean.
_SLACK_POINTS = 16


def squared_distance(
    predictor: Predictor, degree: int | None, law: RegressionLaw, tolerance: float
) -> Estimate:
    """`degree` is the predictor's as a polynomial, where it is known to be one."""
    geometry = predictor.geometry()
    if isinstance(law, LinearGaussianLaw):
        if isinstance(geometry, Quadric):
            return _quadric_distance(geometry, law)
        if isinstance(geometry, Boxes) and law.features.is_diagonal:
            return _box_distance(geometry, law)
    if isinstance(law, PolynomialLaw) and isinstance(geometry, Boxes):
        x, weights = law.pieces(law.degree, geometry.low[:, 0], geometry.high[:, 0])
        return _weighted_distance(geometry.outputs.repeat(law.degree + 1, axis=0), x, weights, law)
    if isinstance(geometry, Quadric):
        degree = 2
    if degree is not None and (cubature := law.cubature(max(degree, law.degree))):
        x, weights = cubature
        return _weighted_distance(predictor.outputs(x), x, weights, law)

    slacks = []

    def squared_gaps(unit: Matrix) -> Vector:
        x = np.ascontiguousarray(law.draw(unit))
        slacks.append(law.slack(x[:_SLACK_POINTS]).max())
        return np.square(predictor.outputs(x) - law.outputs(x))[:, 0]

    value, error = average(
        squared_gaps, law.n_columns, predictor.row_cost + law.row_cost, tolerance
    )
    return _mean_square(value, max(slacks), error, "sampling")


def _quadric_distance(quadric: Quadric, law: LinearGaussianLaw) -> Estimate:
    at_center = law.outputs(quadric.center[None])[0]
    gap = Quadric(
        quadric.center,
        quadric.quadratic,
        quadric.linear - law.coefficients,
        quadric.constant - at_center,
    )
    terms = QuadraticForms.of(gap, law.features)
    value = float(terms.means[0] ** 2 + terms.deviations[0] ** 2)
    slack = terms.slack[0] + law.slack(quadric.center[None])[0]
    return _mean_square(value, slack + law.features.rounding * np.sqrt(value))


def _box_distance(boxes: Boxes, law: LinearGaussianLaw) -> Estimate:
    """Within a box the features are independent truncated normals."""
    features = law.features
    low, high = np.clip(features.whiten(np.array([boxes.low, boxes.high])), -REACH, REACH)
    masses = normal_mass(low, high)
    reached = masses.prod(axis=1) > 0
    low, high, masses = low[reached], high[reached], masses[reached]
    at_low, at_high = normal_density(low) / masses, normal_density(high) / masses
    # In a sliver of a box these are lost to cancellation, but its sides bound them.
    means = np.clip(at_low - at_high, low, high)
    variances = np.clip(1 + low * at_low - high * at_high - means**2, 0, (high - low) ** 2)
    slopes = law.coefficients * features.root
    gaps = boxes.outputs[reached, 0] - law.outputs(law.mean[None])[0] - means @ slopes
    value = float(masses.prod(axis=1) @ (gaps**2 + variances @ slopes**2))
    cancelled = 16 * EPSILON * len(masses) * (value + float(slopes @ slopes))
    return _mean_square(value, law.slack(law.mean[None])[0], cancelled)


def _weighted_distance(outputs: Matrix, x: Matrix, weights: Vector, law: RegressionLaw) -> Estimate:
    value = float(weights @ np.square(outputs - law.outputs(x))[:, 0])
    slacks = law.slack(x) + 16 * EPSILON * np.abs(outputs[:, 0])
    return _mean_square(value, float(np.sqrt(weights @ slacks**2)), EPSILON * len(x) * value)


def _mean_square(
    value: float, slack: float, error: float = 0.0, method: Method = "closed_form"
) -> Estimate:
    """A value that may be off by `error`, and its root by `slack` besides."""
    return Estimate(value, float(slack * (2 * np.sqrt(value) + slack) + error), method)
