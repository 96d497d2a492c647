"""The linear-chain conditional random field: linear emissions and transitions, fitted together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.models.families.family import Design, Fitted
from statpredict.models.families.linear.basis import Basis
from statpredict.models.families.linear.coordinates import Coordinates
from statpredict.models.families.linear.family import resolve_penalties, solution_notes
from statpredict.models.families.linear.lbfgs import descend, step_units
from statpredict.models.families.linear.options import LinearOptions
from statpredict.models.tasks.sequence.decoding import LARGEST_TRANSITION, Messages
from statpredict.models.tasks.sequence.predictor import ChainPredictor
from statpredict.models.tasks.sequence.transitions import count_transitions
from statpredict.tables.table import first_rows

ROWS_A_SAMPLE = 10
"""Neighbouring rows say much the same, so for the default penalty this many count as one sample.
A shorter chain counts as one too."""

_TOLERANCE = 1e-5
_LOSS_WHEN_SEPARATED = 1e-3


class Likelihood:
    """The chains' negative log-likelihood, as a mean over their rows.

    The weights have a row for each class: its coefficients, then the transitions into it.
    """

    def __init__(
        self, columns: Matrix, y: Indices, shares: Vector, lengths: Indices, n_classes: int
    ) -> None:
        """`columns` is (columns, rows)."""
        self._columns, self._shares, self._lengths = columns, shares, lengths
        self._firsts = first_rows(lengths)
        sums = columns @ (np.equal.outer(y, np.arange(n_classes)) * shares[:, None])
        self._observed = np.vstack([sums, count_transitions(y, shares, lengths, n_classes)]).T

    def split(self, weights: Matrix) -> tuple[Matrix, Matrix]:
        """The coefficients and the transitions."""
        coefficients, transitions = np.hsplit(weights, [len(self._columns)])
        return coefficients, transitions.T.clip(-LARGEST_TRANSITION, LARGEST_TRANSITION).copy()

    def at(self, weights: Matrix) -> tuple[float, Matrix]:
        """The value and the gradient."""
        coefficients, transitions = self.split(weights)
        emissions = self._columns.T @ coefficients.T
        before, own, after, log_scales = Messages.of(emissions, transitions, self._lengths)
        after *= own
        after *= self._shares[:, None]
        marginals = before * after
        before *= own
        after[self._firsts] = 0.0
        steps = before[:-1].T @ after[1:] * np.exp(transitions[:-1])
        starts = marginals[self._firsts].sum(axis=0)
        expected = np.vstack([self._columns @ marginals, steps, starts]).T
        score = np.sum(self._observed * np.hstack([coefficients, transitions.T]))
        return float(self._shares @ log_scales - score), expected - self._observed


def fit_each(
    design: Design, lengths: Indices, path: Sequence[LinearOptions]
) -> Iterator[Fitted[LinearOptions]]:
    """Fit options that differ in their penalties alone, each from the last solution.

    The penalties apply to the coefficients. Transitions always have a standard normal prior, which
    keeps those that never occur finite.
    """
    size, y = len(design.classes), design.y.astype(np.int64)
    basis = Basis.of(design.x, design.weights, path[0])
    rows_a_sample = np.minimum(lengths, ROWS_A_SAMPLE).repeat(lengths)
    as_samples = replace(design, weights=design.weights / rows_a_sample)
    penalties = [resolve_penalties(as_samples, options) for options in path]
    coordinates = Coordinates.of(basis, penalties)
    likelihood = Likelihood(coordinates.columns, y, basis.shares, lengths, size)
    # A transition is like a column that is 1 after its class, and a start like one for first rows.
    firsts = basis.shares[first_rows(lengths)].sum()
    squares = np.r_[np.square(coordinates.columns) @ basis.shares, design.class_shares, firsts]
    transition_l2 = np.full(size + 1, 1 / (2 * design.weights.sum()))
    weights = np.zeros((size, len(squares)))
    for options, (l1, l2) in zip(path, penalties, strict=True):
        # With two classes the penalty is on the log-odds, of which each class holds half.
        ridge = np.r_[(2 if size == 2 else 1) * l2 * coordinates.l2_scales, transition_l2]

        def penalised(weights: Matrix, ridge: Vector = ridge) -> tuple[float, Matrix]:
            value, gradient = likelihood.at(weights)
            return value + float(np.sum(ridge * weights**2)), gradient + 2 * ridge * weights

        lasso = np.r_[l1 * coordinates.l1_scales, np.zeros(size + 1)]
        solution = descend(penalised, weights, lasso, step_units(squares, ridge, size), _TOLERANCE)
        weights = solution.weights
        separable = not (l1 or l2) and likelihood.at(weights)[0] < _LOSS_WHEN_SEPARATED
        coefficients, transitions = likelihood.split(weights)
        emitter = basis.predictor(coordinates.on_basis(coefficients))
        yield Fitted(
            ChainPredictor(emitter, transitions, None),
            options.having(l1=l1, l2=l2),
            solution_notes(replace(solution, separable=separable), design),
        )
