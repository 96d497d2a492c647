"""Between orderings and their pairs. Pairs stand in the order of `itertools.combinations`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import (
    IndexMatrix,
    Matrix,
    OutIndexMatrix,
    OutIndices,
    OutMatrix,
    OutVector,
    Vector,
)
from statpredict.core.kernels import inlined, kernel
from statpredict.models.decision import Rule, require_moderate

MOST_ORDERED_EXACTLY = 12

Precedence = NDArray[np.bool_]
"""(rows, pairs): whether the pair's first object comes before its second."""

_PAIR_RULE = Rule(None, np.zeros(2))


class Orderings(NamedTuple):
    """One entry a row."""

    best: IndexMatrix
    """The objects, best first."""
    probabilities: Matrix
    confidence: Vector
    """The least of the pairs' confidences."""
    margin: Vector | None
    """The least of the pairs' margins."""


def count_pairs(n_objects: int) -> int:
    return n_objects * (n_objects - 1) // 2


def precedence(orderings: IndexMatrix) -> Precedence:
    places = orderings.argsort(axis=1)
    first, second = np.triu_indices(orderings.shape[1], 1)
    return np.less(places[:, first], places[:, second], order="C")


def decide(log_odds: Matrix, n_objects: int, truth: Precedence | None = None) -> Orderings:
    """Put each pair to the decision rule, as two classes, and order the objects by its answers."""
    require_moderate(log_odds)
    outputs = np.zeros((log_odds.size, 2))
    outputs[:, 1] = log_odds.ravel()
    pairs = _PAIR_RULE.decide(outputs, None if truth is None else truth.ravel().astype(np.int64))
    probabilities = pairs.probabilities[:, 1].copy().reshape(log_odds.shape)
    return Orderings(
        best_orderings(probabilities, pairs.choice.reshape(log_odds.shape), n_objects),
        probabilities,
        pairs.confidence.reshape(log_odds.shape).min(axis=1),
        None if truth is None else pairs.margin.reshape(log_odds.shape).min(axis=1),
    )


def ordering_cost(n_objects: int) -> float:
    """Roughly the nanoseconds that one row takes, if its pairs all contradict each other."""
    search = n_objects << n_objects if n_objects <= MOST_ORDERED_EXACTLY else 0
    return 30.0 * count_pairs(n_objects) + 2 * search


@inlined
def _sort_by(scores: Vector, order: OutIndices) -> None:
    """The highest score first; equal ones keep their order."""
    for item in range(len(scores)):
        place = item
        while place > 0 and scores[order[place - 1]] < scores[item]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = item


@inlined
def _order_exactly(ahead: Matrix, order: OutIndices, gains: OutMatrix, links: OutIndices) -> None:
    """Reorder some objects for the greatest sum, by the best ordering of each subset of them.

    gains[s, j] is what object j earns by standing before all of the subset s, and gains[s, size]
    is the sum of that subset's best ordering.
    """
    size = len(order)
    objects, leader = links[:size], links[size:]
    for j in range(size):
        objects[j], gains[0, j] = order[j], 0.0
    gains[0, size] = 0.0
    for newest in range(size):
        for subset in range(1 << newest, 2 << newest):
            best = -1.0
            for j in range(size):
                earned = ahead[objects[j], objects[newest]]
                gains[subset, j] = gains[subset - (1 << newest), j] + earned
                if subset >> j & 1:
                    rest = subset - (1 << j)
                    if gains[rest, size] + gains[rest, j] > best:
                        best, leader[subset] = gains[rest, size] + gains[rest, j], j
            gains[subset, size] = best
    subset = (1 << size) - 1
    for place in range(size):
        order[place] = objects[leader[subset]]
        subset -= 1 << leader[subset]


def best_orderings(probabilities: Matrix, choices: IndexMatrix, n_objects: int) -> IndexMatrix:
    """The orderings with the greatest sum of pair probabilities, or by Borda count if too long.

    `choices` is 1 where a pair's first object wins. Objects that win against all the rest stand
    before them in a best ordering, so only groups that beat each other in a circle are searched.
    """
    searched = n_objects if n_objects <= MOST_ORDERED_EXACTLY else 0
    orders = np.empty((len(probabilities), n_objects), np.int64)
    ahead, scores = np.zeros((n_objects, n_objects)), np.empty(n_objects)
    gains = np.empty((1 << searched, searched + 1))
    links = np.empty(searched + len(gains), np.int64)
    _order_rows(probabilities, choices, orders, ahead, scores, gains, links)
    return orders


@kernel
def _order_rows(
    probabilities: Matrix,
    choices: IndexMatrix,
    orders: OutIndexMatrix,
    ahead: OutMatrix,
    scores: OutVector,
    gains: OutMatrix,
    links: OutIndices,
) -> None:
    n_objects = len(scores)
    exact = n_objects <= MOST_ORDERED_EXACTLY
    for row in range(len(probabilities)):
        for a in range(n_objects):
            scores[a] = 0.0
        pair = 0
        for a in range(n_objects):
            for b in range(a + 1, n_objects):
                ahead[a, b], ahead[b, a] = probabilities[row, pair], 1 - probabilities[row, pair]
                won = choices[row, pair] if exact else ahead[a, b]
                scores[a] += won
                scores[b] += 1 - won
                pair += 1
        _sort_by(scores, orders[row])
        start, wins_short = 0, 0.0
        for place in range(n_objects if exact else 0):
            wins_short += n_objects - 1 - place - scores[orders[row, place]]
            if wins_short == 0:
                if place > start:
                    _order_exactly(ahead, orders[row, start : place + 1], gains, links)
                start = place + 1
