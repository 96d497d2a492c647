"""The terms of a polynomial, lowest degree first: 1, x0, x1, x0², x0·x1, x1², and so on."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from statpredict.core.arrays import Matrix, OutMatrix, Vector
from statpredict.core.kernels import inlined, reordering_kernel

COUNTLESS = 10**18

# Up to this many rows or outputs, a matrix product spends longer packing than multiplying.
_FEW = 4
_BLOCK_ROWS = 256

Monomial = tuple[tuple[int, int], ...]
"""Each factor's column and power, by rising column."""


def count_products(columns: int, degree: int) -> int:
    """The number of terms besides the constant one, or COUNTLESS if it is more."""
    if min(columns, degree) > 64:
        return COUNTLESS
    return min(math.comb(columns + degree, degree) - 1, COUNTLESS)


@inlined
def _fill_terms(x: Matrix, row: int, frame: Matrix, terms: OutMatrix, slot: int) -> None:
    width = x.shape[1]
    terms[slot, 0] = 1.0
    for column in range(width):
        terms[slot, column + 1] = (x[row, column] - frame[0, column]) * frame[1, column]
    start, filled, degree = 1, width + 1, 1
    while filled < terms.shape[1]:
        # Each column multiplies the terms of the last degree that hold no earlier column,
        # and those are the last `count` of them.
        stop, count = filled, filled - start
        for column in range(width):
            factor = terms[slot, column + 1]
            for term in range(count):
                terms[slot, filled + term] = factor * terms[slot, stop - count + term]
            filled += count
            later = width - column - 1
            count = count * later // (later + degree)
        start, degree = stop, degree + 1


@reordering_kernel
def expand(x: Matrix, frame: Matrix, n_terms: int) -> Matrix:
    """Each row's terms in z = (x − frame[0])·frame[1]. `n_terms` must complete a degree."""
    terms = np.empty((len(x), n_terms))
    for row in range(len(x)):
        _fill_terms(x, row, frame, terms, row)
    return terms


@reordering_kernel
def _evaluate_by_row(x: Matrix, frame: Matrix, weights: Matrix) -> Matrix:
    outputs, terms = np.empty((len(x), len(weights))), np.empty((1, weights.shape[1]))
    for row in range(len(x)):
        _fill_terms(x, row, frame, terms, len(terms) - 1)  # A literal 0 would compile it anew.
        for output in range(len(weights)):
            total = 0.0
            for term in range(weights.shape[1]):
                total += terms[0, term] * weights[output, term]
            outputs[row, output] = total
    return outputs


@np.errstate(over="ignore", invalid="ignore")
def _evaluate_by_block(x: Matrix, frame: Matrix, weights: Matrix) -> Matrix:
    outputs = np.empty((len(x), len(weights)))
    for start in range(0, len(x), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        np.dot(expand(x[block], frame, weights.shape[1]), weights.T, outputs[block])
    return outputs


def evaluate(x: Matrix, frame: Matrix, weights: Matrix) -> Matrix:
    """`expand(x) @ weights.T`, without holding every row's terms at once."""
    is_thin = len(x) <= _FEW or len(weights) <= _FEW
    return (_evaluate_by_row if is_thin else _evaluate_by_block)(x, frame, weights)


class Monomials:
    """What each term is a product of."""

    def __init__(self, width: int, degree: int) -> None:
        self.width = width
        self.monomials = _monomials(width, count_products(width, degree) + 1)
        position = {monomial: term for term, monomial in enumerate(self.monomials)}
        factors = [
            (term, column, power, position[_divided(monomial, column)])
            for term, monomial in enumerate(self.monomials)
            for column, power in monomial
        ]
        # One entry for each factor of each term; `rest` is the term with that power lowered by 1.
        self.term, self.column, self.power, self.rest = np.array(factors, int).reshape(-1, 4).T

    def names(self, columns: Sequence[str]) -> list[str]:
        """The name of each term but the constant one."""
        return [
            "*".join(
                columns[column] + (f"^{power}" if power > 1 else "") for column, power in monomial
            )
            for monomial in self.monomials[1:]
        ]

    def sum_over_factors(self, values: Vector) -> Vector:
        """For each term, the sum of its columns' values, each counted as often as its power."""
        sums = np.zeros(len(self.monomials))
        np.add.at(sums, self.term, self.power * values[self.column])
        return sums

    def share_among_columns(self, values: Matrix) -> Matrix:
        """Divide the value of each term, in each row, equally among its factors."""
        shares = self.power / self.sum_over_factors(np.ones(self.width))[self.term]
        totals = np.zeros((len(values), self.width))
        np.add.at(totals.T, self.column, (values[:, self.term] * shares).T)
        return totals

    def rescaled(self, weights: Matrix, scales: Vector) -> Matrix:
        """The weights of p(scales·z), for each polynomial p that is a row of `weights`."""
        products = np.ones(len(self.monomials))
        np.multiply.at(products, self.term, scales[self.column] ** self.power)
        return weights * products

    def shifted(self, weights: Matrix, shift: Vector) -> Matrix:
        """The weights of p(z + shift), by Taylor's series, which ends at the degree."""
        total, order = weights.copy(), 0
        while weights.any() and np.isfinite(weights).all():
            order += 1
            parts = weights[:, self.term] * (self.power * shift[self.column] / order)
            weights = np.zeros_like(total)
            np.add.at(weights.T, self.rest, parts.T)
            total += weights
        return total if np.isfinite(weights).all() else np.full_like(total, np.nan)


def _monomials(width: int, count: int) -> list[Monomial]:
    monomials: list[Monomial] = [()]
    # The list is its own queue: each term is followed up by its products with later columns.
    for monomial in monomials:
        last, power = monomial[-1] if monomial else (0, 0)
        products = (
            (*monomial[:-1], (last, power + 1)) if column == last else (*monomial, (column, 1))
            for column in range(last, width)
        )
        monomials.extend(islice(products, count - len(monomials)))
    return monomials


def _divided(monomial: Monomial, column: int) -> Monomial:
    lowered = ((factor, power - (factor == column)) for factor, power in monomial)
    return tuple((factor, power) for factor, power in lowered if power)
