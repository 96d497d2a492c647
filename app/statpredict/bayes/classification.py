"""A classifier's expected loss, by the most exact method that its form allows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from statpredict.bayes.chi_square import ChiSquare
from statpredict.bayes.estimate import EPSILON, Estimate, Method, Rates, overflow
from statpredict.bayes.gaussian import Gaussian, normal_mass
from statpredict.bayes.laws.law import LARGEST, ClassLaw
from statpredict.bayes.laws.logistic import LogisticLaw, joint_chances
from statpredict.bayes.laws.mixture import MixtureLaw
from statpredict.bayes.laws.piecewise import DiscreteLaw, UniformLaw
from statpredict.bayes.quadratic_forms import QuadraticForms
from statpredict.bayes.quadrature_2d import plane_rates
from statpredict.bayes.sampled_rates import sampled_rates
from statpredict.core.arrays import Matrix, Vector
from statpredict.core.parallel import report_progress
from statpredict.models.decision import Rule
from statpredict.models.predictor import Boxes, Predictor, Quadric

# Quadrature's work grows with the rule's terms times the distribution's components.
_MOST_TERMS = 256

TermsIn = Callable[[Gaussian], QuadraticForms]


@dataclass(frozen=True)
class Matchup:
    """A classifier, facing a distribution."""

    predictor: Predictor
    rule: Rule
    law: ClassLaw
    costs: Matrix
    """The distribution's classes in rows, and the classifier's in columns."""

    @property
    def stakes(self) -> Matrix:
        """What each rate adds to the loss, beyond the cost that no answer avoids."""
        stakes: Matrix = self.law.priors[:, None] * (self.costs - self.costs.min(axis=1)[:, None])
        return stakes

    def run(self, tolerance: float) -> tuple[Estimate, Matrix]:
        """The expected loss, and P(prediction | truth)."""
        rates = self._exact_rates()
        # Quadrature does this badly only where it cannot tell nearly equal classes apart.
        if rates is None or rates.error > max(tolerance, 1e-3 * self.stakes.max()):
            sampled = sampled_rates(self.predictor, self.rule, self.law, self.stakes, tolerance)
            rates = rates if rates and rates.error < sampled.error else sampled
        avoidable = float(np.vdot(self.stakes, rates.matrix))
        unavoidable = self.law.priors * self.costs.min(axis=1)
        # A tail's relative error is that of its exponent, times the exponent.
        depth = 1 + abs(math.log(avoidable) - math.log(self.stakes.max())) if avoidable else 0.0
        rounding = self.law.rounding * depth * avoidable + 4 * EPSILON * np.abs(unavoidable).sum()
        value = avoidable + float(unavoidable.sum())
        totals = rates.matrix.sum(axis=1, keepdims=True)
        confusion = rates.matrix / np.where(totals > 0, totals, 1.0)
        return Estimate(value, float(rates.error + rounding), rates.method), confusion

    def _exact_rates(self) -> Rates | None:
        law, predictor = self.law, self.predictor
        if isinstance(law, DiscreteLaw):
            return self._finite_rates(law)
        if isinstance(law, MixtureLaw) and isinstance(predictor, MixtureLaw):
            if not predictor.has_terms_for(law):
                return None
            return self._gaussian_rates(law, predictor.terms, len(predictor.means))
        geometry = predictor.geometry()
        if isinstance(geometry, Boxes):
            return self._box_rates(geometry)
        if isinstance(law, MixtureLaw) and isinstance(geometry, Quadric):
            return self._gaussian_rates(
                law, partial(QuadraticForms.of, geometry), predictor.n_outputs
            )
        if isinstance(law, LogisticLaw) and isinstance(geometry, Quadric):
            return self._logistic_rates(law, geometry) if geometry.quadratic is None else None
        return None

    def _logistic_rates(self, law: LogisticLaw, line: Quadric) -> Rates:
        slope, step = line.linear[1] - line.linear[0], law.log_odds.mean - line.center
        with np.errstate(over="ignore", invalid="ignore"):
            at_center = float(np.diff(line.constant + self.rule.shift)[0]) - _threshold(
                self.rule.costs
            )
            at_mean = at_center + float(slope @ step)
        if not max(abs(at_mean), np.abs(slope).max()) < LARGEST**5:
            raise overflow()
        fine, coarse = (
            joint_chances(law.log_odds, slope, at_mean, nodes) / law.priors[:, None]
            for nodes in (20, 12)
        )
        error = np.vdot(self.stakes, np.abs(fine - coarse) + 64 * EPSILON * fine)
        return Rates(fine, float(error), "quadrature")

    def _finite_rates(self, law: DiscreteLaw) -> Rates:
        answers = self.rule.choose(self.predictor.outputs(law.points))
        matrix = [np.bincount(answers, row, self.predictor.n_outputs) for row in law.probabilities]
        return self._summed(np.array(matrix), len(answers))

    def _box_rates(self, boxes: Boxes) -> Rates | None:
        answers = self.rule.choose(boxes.outputs)

        def totals(masses: Iterator[Vector]) -> Matrix:
            return np.array([np.bincount(answers, row, self.predictor.n_outputs) for row in masses])

        law, corners = self.law, (boxes.low, boxes.high)
        if isinstance(law, UniformLaw):
            matrix = totals(law.box_masses(owner, *corners) for owner in range(law.n_outputs))
        elif isinstance(law, MixtureLaw) and law.is_diagonal:
            matrix = law.by_class(totals(part.box_masses(*corners) for part in law.components))
        else:
            return None
        return self._summed(matrix, len(answers) + law.n_columns)

    def _summed(self, matrix: Matrix, n_operations: int) -> Rates:
        at_stake = float(self.stakes.max(axis=1).sum())
        return Rates(matrix, EPSILON * n_operations * at_stake, "closed_form")

    def _gaussian_rates(self, law: MixtureLaw, terms_in: TermsIn, n_terms: int) -> Rates | None:
        def shifted(frame: Gaussian) -> QuadraticForms:
            with np.errstate(over="ignore", invalid="ignore"):
                terms = terms_in(frame)
            if not terms.is_bounded:
                raise overflow()
            return terms.shifted(self.rule.shift)

        stakes = self.stakes[law.owners] * law.weights[:, None]
        if n_terms == 2:
            rates: Rates | None = _two_class_rates(shifted, self.rule.costs, law, stakes)
        elif max(n_terms, len(stakes)) <= _MOST_TERMS:
            rates = plane_rates(shifted, self.rule.costs, law, stakes)
        else:
            return None
        return rates and Rates(law.by_class(rates.matrix), rates.error, rates.method)


def _threshold(costs: Matrix | None) -> float:
    """The log-odds from which the second of two classes is the answer."""
    if costs is None:
        return 0.0
    return math.log(costs[0, 1] - costs[0, 0]) - math.log(costs[1, 0] - costs[1, 1])


def _two_class_rates(
    terms_in: TermsIn, costs: Matrix | None, law: MixtureLaw, stakes: Matrix
) -> Rates:
    """Under each component the score is normal, or a generalised chi-square."""
    threshold = _threshold(costs)
    matrix, errors, rounding = np.empty_like(stakes), np.zeros(len(stakes)), law.rounding
    method: Method = "closed_form"
    for place, frame in enumerate(law.components):
        score = terms_in(frame).less(0)
        curvature, slope, deviation = score.curvature[1], score.slope[1], score.deviations[1]
        constant = score.constant[1] + (score.offset[1] - threshold)
        if deviation == 0:
            matrix[place] = constant < 0, constant >= 0
            continue
        curvature, slope, constant = curvature / deviation, slope / deviation, constant / deviation
        slack = score.slack[1] / deviation + rounding * (1 + abs(constant))
        if curvature.any():
            if not score.is_diagonal:
                curvature, axes = np.linalg.eigh(curvature)
                slope = slope @ axes
            matrix[place], errors[place] = ChiSquare(curvature, slope, constant).signs(slack)
            method = "quadrature"
        else:
            low = np.array([-np.inf, -constant, -constant - slack])
            chances = normal_mass(low, np.array([-constant, np.inf, -constant + slack]))
            matrix[place], errors[place] = chances[:2], chances[2]
        report_progress((place + 1) / len(stakes))
    return Rates(matrix, float(errors @ stakes.max(axis=1)), method)
