"""A classifier's expected loss, by the most exact method that its form allows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from statpredict.bayes.estimate import EPSILON, Estimate, Rates, overflow
from statpredict.bayes.gaussian import Gaussian
from statpredict.bayes.laws.law import ClassLaw
from statpredict.bayes.laws.logistic import LogisticLaw
from statpredict.bayes.laws.mixture import MixtureLaw
from statpredict.bayes.laws.piecewise import DiscreteLaw, UniformLaw
from statpredict.bayes.quadratic_forms import QuadraticForms, TermsIn
from statpredict.bayes.quadrature_2d import plane_rates
from statpredict.bayes.sampled_rates import sampled_rates
from statpredict.bayes.two_classes import logistic_rates, two_class_rates
from statpredict.core.arrays import Matrix, Vector
from statpredict.models.decision import Rule
from statpredict.models.predictor import Boxes, Predictor, Quadric

# Quadrature's work grows with the rule's terms times the distribution's components.
_MOST_TERMS = 256
# About the least error that sampling reaches in its time, as a share of the highest stake.
_BEST_SAMPLED_ERROR = 1e-5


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
        # Sampling may beat quadrature where classes are nearly equal or boundaries are crowded.
        if rates is None or rates.error > max(tolerance, _BEST_SAMPLED_ERROR * self.stakes.max()):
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
            return logistic_rates(geometry, self.rule, law, self.stakes)
        return None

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
            rates: Rates | None = two_class_rates(shifted, self.rule.costs, law, stakes)
        elif max(n_terms, len(stakes)) <= _MOST_TERMS:
            rates = plane_rates(shifted, self.rule.costs, law, stakes)
        else:
            return None
        return rates and Rates(law.by_class(rates.matrix), rates.error, rates.method)
