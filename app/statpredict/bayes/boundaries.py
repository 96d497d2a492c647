"""Where a decision rule changes its answer, in a plane with coordinates (s, t).

Nothing here trusts a grid. Bounds on the terms prove of each box that it has one answer, or one
boundary that each line of constant s crosses at most once; any other box is halved. So no region
is missed for being thin.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from statpredict.bayes.quadratic_forms import QuadraticForms
from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.models.decision import Rule

_FIRST_PIECES = 8
_FINEST_BOX = 1e-8
_FINEST_STRETCH = 1e-13
_MOST_BOXES = 2**12
_MOST_STRETCHES_A_LINE = 64
_TINY = 1e-300


class Survey(NamedTuple):
    """What is proved of each box."""

    answer: Indices
    """At the box's centre."""
    rival: Indices
    """The one other answer in the box, or the same again where there is none."""
    proved: Mask


class Stretches(NamedTuple):
    """Lines, cut into stretches of one answer, in order."""

    line: Indices
    start: Vector
    stop: Vector
    answer: Indices
    proved: Mask


@dataclass(frozen=True)
class PlaneRule:
    coefficients: Matrix
    """Of 1, s, t, s², s·t and t², (6, terms)."""
    shares: Matrix
    """What each term's exponential adds to each class's probability, (terms, classes)."""
    regrets: Matrix
    """What it adds to each answer's risk."""
    rule: Rule

    @classmethod
    def of(cls, terms: QuadraticForms, costs: Matrix | None) -> Self:
        bends = terms.curvature
        varying = np.column_stack([terms.slope, bends[:, 0, 0], 2 * bends[:, 0, 1], bends[:, 1, 1]])
        # Terms of one shape are merged: bounds taken one by one could not see them cancel.
        shapes, merged = np.unique(varying, axis=0, return_inverse=True)
        constants, tops = terms.constant + terms.offset, np.full(len(shapes), -np.inf)
        np.maximum.at(tops, merged, constants)
        n_classes = int(terms.owners.max()) + 1
        shares = np.zeros((len(shapes), n_classes))
        np.add.at(shares, (merged, terms.owners), np.exp(constants - tops[merged]))
        regrets = -shares
        if costs is not None:
            avoidable = costs - costs.diagonal()[:, None]
            regrets = shares @ (avoidable / avoidable.max())
        return cls(np.vstack([tops, shapes.T]), shares, regrets, Rule(costs, np.zeros(n_classes)))

    def events(self, reach: float) -> tuple[Matrix, float]:
        """The centres and the side of boxes that hold every point where boundaries meet or run
        along a line. The side is tiny unless there were too many boxes to halve."""
        centres, half = _pieces(reach)
        s, t = np.repeat(centres, len(centres)), np.tile(centres, len(centres))
        while True:
            unproved = ~self._survey(s, t, half, half).proved
            s, t = s[unproved], t[unproved]
            if not len(s) or half < _FINEST_BOX or len(s) > _MOST_BOXES:
                return np.column_stack([s, t]), 2 * half if len(s) else 0.0
            half /= 2
            s = np.concatenate([s - half, s - half, s + half, s + half])
            t = np.concatenate([t - half, t + half, t - half, t + half])

    def scan(self, s: Vector, reach: float) -> Stretches:
        """Cut the line at each s. Beyond `reach`, its first and last answers carry on."""
        centres, half = _pieces(reach)
        line, t = np.repeat(np.arange(len(s)), len(centres)), np.tile(centres, len(s))
        found = []
        while len(line):
            survey = self._survey(s[line], t, 0.0, half)
            crowded = np.sum(~survey.proved) > _MOST_BOXES + _MOST_STRETCHES_A_LINE * len(s)
            done = survey.proved | crowded | (half < _FINEST_STRETCH)
            found.append([part[done] for part in (line, t - half, t + half, *survey)])
            half /= 2
            line, t = np.tile(line[~done], 2), np.concatenate([t[~done] - half, t[~done] + half])
        line, start, stop, answer, rival, proved = map(np.concatenate, zip(*found, strict=True))

        (mixed,) = np.nonzero(answer != rival)
        first, last, cut = self._cut(
            s[line[mixed]], start[mixed], stop[mixed], answer[mixed], rival[mixed]
        )
        answer[mixed] = first
        added = mixed[first != last]
        return _joined(
            np.concatenate([line, line[added]]),
            np.concatenate([start, cut[first != last]]),
            np.concatenate([answer, last[first != last]]),
            np.concatenate([proved, proved[added]]),
        )

    def _logs(self, s: Vector, t: Vector) -> Matrix:
        """The terms, (terms, points)."""
        return self.coefficients.T @ np.array([np.ones_like(s), s, t, s * s, s * t, t * t])

    def _survey(self, s: Vector, t: Vector, half_s: float, half_t: float) -> Survey:
        logs = self._logs(s, t)
        leader = logs.argmax(axis=0)
        logs -= logs.max(axis=0)
        answer = self.rule.choose(np.log(np.exp(logs).T @ self.shares + _TINY))

        # Measured from the leading term, the others vary least.
        _, by_s, by_t, ss, st, tt = self.coefficients[:, :, None]
        slope_t = by_t + st * s + 2 * tt * t
        slope_t -= slope_t[leader, np.arange(len(s))]
        turn = np.abs(tt - tt.T)[:, leader] * half_t
        if half_s:
            slope_s = by_s + st * t + 2 * ss * s
            slope_s -= slope_s[leader, np.arange(len(s))]
            twist = np.abs(st - st.T)[:, leader] * half_s
            swing = (np.abs(slope_s) + np.abs(ss - ss.T)[:, leader] * half_s) * half_s
            swing += (np.abs(slope_t) + twist + turn) * half_t
            sway = twist + 2 * turn
        else:
            swing, sway = (np.abs(slope_t) + turn) * half_t, 2 * turn
        least, most = np.exp(logs - swing), np.exp(np.minimum(logs + swing, 300))

        rival, n_rivals = answer.copy(), np.empty(len(s), np.int64)
        for chosen in np.unique(answer):
            (boxes,) = np.nonzero(answer == chosen)
            extra = (self.regrets - self.regrets[:, [chosen]]).T
            beaten = np.maximum(extra, 0) @ least[:, boxes] < np.maximum(-extra, 0) @ most[:, boxes]
            n_rivals[boxes] = beaten.sum(axis=0)
            rival[boxes] = np.where(n_rivals[boxes] == 1, beaten.argmax(axis=0), chosen)

        # Against a single rival, the difference in risk must rise or fall all along each line.
        (pairs,) = np.nonzero(n_rivals == 1)
        extra = self.regrets[:, rival[pairs]] - self.regrets[:, answer[pairs]]
        trend, wobble = extra * slope_t[:, pairs], np.abs(extra) * sway[:, pairs]
        least, most = least[:, pairs], most[:, pairs]
        proved = n_rivals == 0
        for sign in (1, -1):
            rate = sign * trend - wobble
            proved[pairs] |= np.minimum(rate * least, rate * most).sum(axis=0) >= 0
        return Survey(answer, np.where(proved, rival, answer), proved)

    def _cut(
        self, s: Vector, start: Vector, stop: Vector, answer: Indices, rival: Indices
    ) -> tuple[Indices, Indices, Vector]:
        """The answers at the two ends of each stretch, and where they change."""
        from scipy.optimize.elementwise import find_root

        extra = self.regrets[:, rival] - self.regrets[:, answer]
        gains, losses = np.maximum(extra, 0), np.maximum(-extra, 0)

        def evidence(t: Vector, stretch: Indices) -> Vector:
            logs = np.where(extra[:, stretch] != 0, self._logs(s[stretch], t), -1 / _TINY)
            weights = np.exp(logs - logs.max(axis=0))
            sides = [(side[:, stretch] * weights).sum(axis=0) + _TINY for side in (gains, losses)]
            log_odds: Vector = np.log(sides[0]) - np.log(sides[1])
            return log_odds

        every = np.arange(len(s))
        first = np.where(evidence(start, every) >= 0, answer, rival)
        last = np.where(evidence(stop, every) >= 0, answer, rival)
        cut, crossed = start.copy(), every[first != last]
        if len(crossed):
            bracket = start[crossed], stop[crossed]
            root = find_root(evidence, bracket, args=(crossed,), tolerances={"xatol": 1e-14})
            # An end that is a root to within rounding may be seen on either side of zero.
            nearer = np.where(np.abs(root.f_bracket[0]) < np.abs(root.f_bracket[1]), *bracket)
            cut[crossed] = np.where(root.success, root.x, nearer)
        return first, last, np.minimum(cut, np.nextafter(stop, start))


def _pieces(reach: float) -> tuple[Vector, float]:
    """The centres and half-length of equal pieces from −reach to reach."""
    half = reach / _FIRST_PIECES
    return np.linspace(half - reach, reach - half, _FIRST_PIECES), half


def _joined(line: Indices, start: Vector, answer: Indices, proved: Mask) -> Stretches:
    """Put stretches in order, and join neighbours that agree."""
    order = np.lexsort((start, line))
    kinds = np.array([line, answer, proved])[:, order]
    order = order[np.diff(kinds, prepend=-1).any(axis=0)]
    line = line[order]
    start = np.where(np.diff(line, prepend=-1) > 0, -np.inf, start[order])
    stop = np.roll(start, -1)
    return Stretches(
        line, start, np.where(stop == -np.inf, np.inf, stop), answer[order], proved[order]
    )
