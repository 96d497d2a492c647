"""Two classes whose log-odds is linear in Gaussian features."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from statpredict.bayes.estimate import EPSILON
from statpredict.bayes.gaussian import REACH, feature_steps, normal_density, times
from statpredict.bayes.laws.law import ClassLaw
from statpredict.bayes.laws.regression import LinearGaussianLaw
from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.core.packing import require
from statpredict.models.families.linear.predictor import each_class
from statpredict.models.predictor import Quadric
from statpredict.tables.encoding.columns import Columns

_LEAST_PRIOR = 1e-100


@dataclass(frozen=True)
class LogisticLaw(ClassLaw, kind="logistic"):
    log_odds: LinearGaussianLaw
    """The features, and the second class's log-odds as their mean."""

    @classmethod
    def of(cls, log_odds: LinearGaussianLaw) -> Self:
        priors = joint_chances(log_odds, np.zeros(log_odds.n_columns), 1.0)[:, 1]
        if priors.min() < _LEAST_PRIOR:
            raise ValueError("the log-odds is so far from 0 that one class never occurs")
        return cls(priors / priors.sum(), log_odds)

    def check(self) -> None:
        super().check()
        require(len(self.priors) == 2, "two classes")

    @property
    def n_columns(self) -> int:
        return self.log_odds.n_columns

    @property
    def row_cost(self) -> float:
        return self.log_odds.row_cost

    @property
    def rounding(self) -> float:
        return self.log_odds.features.rounding

    @property
    def draw_errors(self) -> Vector:
        features = self.log_odds.features
        return np.full(2, EPSILON * np.abs(features.mean) @ feature_steps(features.root))

    def outputs(self, x: Matrix) -> Matrix:
        return np.hstack([np.zeros((len(x), 1)), self.log_odds.outputs(x)])

    def drawable(self, shares: Vector) -> Vector:
        return self.priors

    def draw(self, unit: Matrix, shares: Vector) -> tuple[Matrix, Indices]:
        x = self.log_odds.draw(unit[:, 1:])
        second = unit[:, 0] < scipy.special.expit(self.log_odds.outputs(x)[:, 0])
        return x, second.astype(np.int64)

    def geometry(self) -> Quadric:
        line = self.log_odds.geometry()
        return Quadric(line.center, None, each_class(line.linear), np.append(0.0, line.constant))

    def parameters(self, columns: Columns) -> dict[str, Any]:
        described = self.log_odds.parameters(columns)
        del described["noise_variance"]
        return described | {"priors": self.priors}


def joint_chances(
    log_odds: LinearGaussianLaw, slope: Vector, at_mean: float, nodes: int = 20
) -> Matrix:
    """P(class, answer), for the rule that answers 1 where at_mean + slope·(x − mean) ≥ 0.

    The true log-odds depends on one standard normal z. Given z, the rule's score is normal too, so
    one integral over z is left.
    """
    root = log_odds.features.root
    truth, rule = times(log_odds.coefficients, root), times(slope, root)
    center = log_odds.outputs(log_odds.mean[None]).item()
    spread = float(np.hypot.reduce(truth, initial=0))
    axis = truth / (spread or 1.0)
    along = float(rule @ axis)
    across = float(np.hypot.reduce(rule - along * axis, initial=0))

    # Each of the three factors gets panels as wide as the scale on which it changes.
    steps = np.arange(-REACH, REACH + 1.0)
    edges = [steps]
    with np.errstate(over="ignore"):
        edges += [(steps - center) / spread] if spread else []
        edges += [(steps * across - at_mean) / along] if along else []
    bounds = np.unique(np.clip(edges, -REACH, REACH))
    points, weights = np.polynomial.legendre.leggauss(nodes)
    halves = np.diff(bounds)[:, None] / 2
    z = (bounds[:-1, None] + halves * (1 + points)).ravel()
    masses = (halves * weights).ravel() * normal_density(z)

    sides, score = np.array([[-1.0], [1.0]]), at_mean + along * z
    classes = scipy.special.expit(sides * (center + spread * z))
    with np.errstate(over="ignore"):
        answers = (
            scipy.special.ndtr(sides * score / across)
            if across
            else np.array([score < 0, score >= 0])
        )
    return np.asarray((classes * masses) @ answers.T)
