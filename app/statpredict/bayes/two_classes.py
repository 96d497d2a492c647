"""The chance of each of two answers, where one score against a threshold decides."""

import math
import sys
from dataclasses import replace

import numpy as np

from statpredict.bayes.chi_square import ChiSquare
from statpredict.bayes.estimate import EPSILON, Method, Rates, overflow
from statpredict.bayes.gaussian import normal_mass
from statpredict.bayes.laws.law import LARGEST
from statpredict.bayes.laws.logistic import LogisticLaw, joint_chances
from statpredict.bayes.laws.mixture import MixtureLaw
from statpredict.bayes.quadratic_forms import TermsIn
from statpredict.core.arrays import Matrix
from statpredict.core.parallel import report_progress
from statpredict.models.decision import Rule
from statpredict.models.predictor import Quadric

# A score whose deviation is under this share of its constant term never changes sign.
_NEGLIGIBLE_SPREAD = 1e-100
_COARSE_NODES = 12


def two_class_rates(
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
        if deviation <= _NEGLIGIBLE_SPREAD * abs(constant):
            matrix[place] = constant < 0, constant >= 0
            continue
        curvature, slope, constant = curvature / deviation, slope / deviation, constant / deviation
        slack = (score.slack[1] + sys.float_info.min) / deviation + rounding * (1 + abs(constant))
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


def logistic_rates(line: Quadric, rule: Rule, law: LogisticLaw, stakes: Matrix) -> Rates | None:
    """None unless the rule is linear."""
    if line.quadratic is not None:
        return None
    truth = law.log_odds
    slope, step = line.linear[1] - line.linear[0], truth.mean - line.center
    with np.errstate(over="ignore", invalid="ignore"):
        at_center = float(np.diff(line.constant + rule.shift)[0]) - _threshold(rule.costs)
        at_mean = at_center + float(slope @ step)
    if not max(abs(at_mean), np.abs(slope).max()) < LARGEST**5:
        raise overflow()
    fine = joint_chances(truth, slope, at_mean)
    # The error is what a coarser rule changes, and what rounding could in each of the two scores.
    slack = EPSILON * (len(slope) + 2) * (abs(at_center) + np.abs(slope) @ np.abs(step))
    moved = replace(truth, intercept=truth.intercept + truth.slack(truth.mean[None]).item())
    others = (
        joint_chances(truth, slope, at_mean, _COARSE_NODES),
        joint_chances(truth, slope, at_mean + slack),
        joint_chances(moved, slope, at_mean),
    )
    errors = np.abs(fine - others).sum(axis=0) + 64 * EPSILON * fine
    priors = law.priors[:, None]
    return Rates(fine / priors, float(np.vdot(stakes, errors / priors)), "quadrature")


def _threshold(costs: Matrix | None) -> float:
    """The log-odds from which the second of two classes is the answer."""
    if costs is None:
        return 0.0
    return math.log(costs[0, 1] - costs[0, 0]) - math.log(costs[1, 0] - costs[1, 1])
