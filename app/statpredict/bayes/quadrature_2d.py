"""The chance of each answer, for a rule that looks in at most two directions.

Along a line the chances are normal masses between the rule's boundaries. Across lines they are
smooth except at the rule's events, so Gauss rules between the events integrate them.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from statpredict.bayes.boundaries import PlaneRule
from statpredict.bayes.estimate import EPSILON, Rates
from statpredict.bayes.gaussian import normal_density, normal_mass
from statpredict.bayes.laws.mixture import MixtureLaw
from statpredict.bayes.quadratic_forms import QuadraticForms, TermsIn
from statpredict.core.arrays import Cube, Matrix, Vector
from statpredict.core.parallel import report_progress

# An angle at which no tidy example has a straight boundary that runs along the lines.
_TURN = np.array([[math.cos(1), -math.sin(1)], [math.sin(1), math.cos(1)]])
# Components this near in place, and this alike in scale, share one search for boundaries.
_NEAR, _ALIKE = 12.0, 3.0
# In deviations. The wider reach is for a loss so small that far tails are all there is to it.
_REACHES = (8.5, 38.0)
_ACCURACY = 1e-10
_ORDERS = (12, 20)
_MOST_ANSWERS = 50
_MOST_LINES = 2**15
_BATCH_VALUES = 2**15


def plane_rates(
    terms_in: TermsIn,
    costs: Matrix | None,
    law: MixtureLaw,
    stakes: Matrix,
) -> Rates | None:
    """Each component's rates; None if the rule looks in more than two directions, or too many
    regions meet in its plane.

    `stakes` is what each component's chance of each answer adds to the loss.
    """
    matrix, error = np.empty_like(stakes), 0.0
    left = np.arange(len(stakes))
    while len(left):
        frame = law.components[left[0]]
        terms = terms_in(frame)
        terms = terms.less(int(terms.means.argmax()))
        if not (found := terms.directions(2)):
            return None
        directions, outside = found
        flat = len(directions) < 2
        if flat:
            directions = np.vstack([np.zeros((2 - len(directions), law.n_columns)), directions])
        elif stakes.shape[1] <= _MOST_ANSWERS:
            directions = _TURN @ directions
        else:
            return None
        means, factors = law.projected(frame, directions)
        covariances = factors @ factors.mT + np.diag(~directions.any(axis=1))
        means, covariances = means[left], covariances[law.shapes[left]]
        alike = np.abs(np.log(np.linalg.svdvals(covariances) + 1e-300)) <= 2 * math.log(_ALIKE)
        near = alike.all(axis=1) & (np.linalg.norm(means, axis=1) <= _NEAR)
        members, left = left[near], left[~near]

        rule = PlaneRule.of(terms.along(directions), costs)
        group = _Group(rule, means[near], covariances[near], stakes[members], _REACHES[0])
        matrix[members], doubt = group.on_line() if flat else group.in_plane()
        error += doubt + (outside + law.rounding + _blur(terms)) * _ALIKE * group.at_stake
        report_progress(1 - len(left) / len(stakes))
    return Rates(matrix, error, "quadrature")


@dataclass(frozen=True)
class _Group:
    """Gaussians in the plane, all near the standard one."""

    rule: PlaneRule
    means: Matrix
    covariances: Cube
    stakes: Matrix
    reach: float

    @property
    def at_stake(self) -> float:
        return float(self.stakes.max(axis=1).sum())

    @property
    def radius(self) -> float:
        """Half the side of a square that holds every member out to `reach` deviations."""
        deviations = np.sqrt(self.covariances.diagonal(axis1=1, axis2=2))
        return float(np.max(np.abs(self.means) + self.reach * deviations))

    def on_line(self) -> tuple[Matrix, float]:
        """Rates and their error, where the rule ignores s."""
        (rates,), (doubt,) = replace(self, reach=_REACHES[-1])._along_lines(np.zeros(1))
        return rates, float(doubt @ self.stakes.max(axis=1))

    def in_plane(self) -> tuple[Matrix, float]:
        rates, error = self._across_lines()
        beyond = 2 * math.erfc(self.reach / math.sqrt(2)) * self.at_stake
        if self.reach < _REACHES[-1] and beyond > 1e-6 * np.vdot(rates, self.stakes) + error:
            return replace(self, reach=_REACHES[-1]).in_plane()
        return rates, error + beyond

    def _across_lines(self) -> tuple[Matrix, float]:
        events, side = self.rule.events(self.radius)
        narrowest = math.sqrt(np.linalg.svdvals(self.covariances).min())
        knots = np.linspace(-self.radius, self.radius, math.ceil(self.radius / narrowest) + 1)
        if side:
            # Events that were not pinned down get panels on both sides, with lines a box apart.
            spacing, spread = (8 * side, 0.5) if side > 1e-6 else (1e-7, 0.0)
            near = np.round(events[:, :1] / spacing + [-spread, spread])
            knots = np.union1d(knots, spacing * near)
        low, high = knots[:-1], knots[1:]
        total, lines = np.zeros_like(self.stakes), 0
        error = self._heaviest(events, side)  # An island within one box could pass between lines.
        while len(low):
            rates, gaps, doubts = self._panels(low, high)
            lines += len(low) * sum(_ORDERS)
            loss = np.vdot(total + rates.sum(axis=0), self.stakes)
            rough = gaps > _ACCURACY * loss + doubts + 1e-300
            rough &= lines + 2 * rough.sum() * sum(_ORDERS) <= _MOST_LINES
            total += rates[~rough].sum(axis=0)
            error += np.sum(4 * gaps + doubts, where=~rough)
            middle = (low + high)[rough] / 2
            low, high = np.concatenate([low[rough], middle]), np.concatenate([middle, high[rough]])
        return total, float(error + _ACCURACY * loss)

    def _heaviest(self, centres: Matrix, side: float) -> float:
        """The most loss that any one of some square boxes can hold."""
        whitening = np.linalg.inv(np.linalg.cholesky(self.covariances))
        distances = np.linalg.norm((centres - self.means[:, None]) @ whitening.mT, axis=2)
        nearest = np.maximum(distances.min(axis=1, initial=np.inf) - side * _ALIKE, 0)
        densities = np.exp(-(nearest**2) / 2) * np.linalg.det(whitening) / (2 * math.pi)
        return float(side**2 * densities @ self.stakes.max(axis=1))

    def _panels(self, low: Vector, high: Vector) -> tuple[Cube, Vector, Vector]:
        """Each panel's rates, the gap in loss between its two rules, and the loss left unproved."""
        places, weights = _gauss_rules()
        deviations = np.sqrt(self.covariances[:, 0, 0])
        batch = max(_BATCH_VALUES // (len(places) * (len(self.rule.shares) + len(self.means))), 1)
        rates, gaps, doubts = [], [], []
        for start in range(0, len(low), batch):
            widths = (high - low)[start : start + batch, None]
            s = low[start : start + batch, None] + widths * places
            masses, unproved = self._along_lines(s.ravel())
            heights = normal_density((s[:, :, None] - self.means[:, 0]) / deviations) / deviations
            heights *= widths[:, :, None]
            masses = masses.reshape(*heights.shape, -1) * heights[..., None]
            coarse, fine = np.tensordot(weights, masses, (1, 1))
            rates.append(fine)
            gaps.append(np.tensordot(np.abs(fine - coarse), self.stakes))
            at_risk = (unproved.reshape(heights.shape) * heights) @ self.stakes.max(axis=1)
            doubts.append(at_risk @ weights[1])
        return np.concatenate(rates), np.concatenate(gaps), np.concatenate(doubts)

    def _along_lines(self, s: Vector) -> tuple[Cube, Matrix]:
        """Given each s, each member's chance of each answer, and of an unproved stretch."""
        found = self.rule.scan(s, self.radius)
        (ss, st), (_, tt) = self.covariances.transpose(1, 2, 0)
        centres = self.means[:, 1] + st / ss * (s[found.line, None] - self.means[:, 0])
        ends = (np.array([found.start, found.stop])[:, :, None] - centres) / np.sqrt(
            tt - st**2 / ss
        )
        chances = normal_mass(*ends)
        masses = np.zeros((len(s), *self.stakes.T.shape))
        np.add.at(masses, (found.line, found.answer), chances)
        unproved = np.zeros((len(s), len(self.means)))
        np.add.at(unproved, found.line[~found.proved], chances[~found.proved])
        return masses.mT, unproved


@cache
def _gauss_rules() -> tuple[Vector, Matrix]:
    """Places in (0, 1), and two rules' weights on them.

    The change of variable smooths the square roots at a panel's ends, where a boundary turns back.
    """
    rules = [np.polynomial.legendre.leggauss(order) for order in _ORDERS]
    nodes, weights = np.concatenate(rules, axis=1)
    belongs = np.repeat(np.eye(len(_ORDERS)), _ORDERS, axis=1)
    angles = nodes * math.pi / 2
    return (1 + np.sin(angles)) / 2, belongs * weights * np.cos(angles) * math.pi / 4


def _blur(terms: QuadraticForms) -> float:
    """How far rounding can move a boundary, in deviations."""
    deviations, constants = terms.deviations, terms.constant + terms.offset
    in_reach = (deviations > 0) & (constants + _REACHES[-1] ** 2 * deviations > -700)
    slack = terms.slack + 8 * EPSILON * (1 + np.abs(constants) + deviations)
    # A nearly flat term that stands apart from the leading one makes no boundary with it.
    steepness = terms.steepness + np.minimum(np.abs(constants), 1) / _REACHES[-1] ** 2
    slack, steepness, deviations = slack[in_reach], steepness[in_reach], deviations[in_reach]
    # Even where rounding swamps a sharp peak, the peak stays narrow.
    moves = np.minimum(slack / steepness, np.sqrt(slack / deviations))
    return min(float(moves.max(initial=0)), 1.0)
