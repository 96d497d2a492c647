"""Fitting a family to every pair of objects."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from statpredict.core.arrays import IndexMatrix, Indices, Matrix, Vector
from statpredict.models.encoded import Encoded
from statpredict.models.families import FAMILIES, Options
from statpredict.models.families.family import Design, Fitted
from statpredict.models.families.generative import GenerativePredictor
from statpredict.models.families.knn import KnnFamily
from statpredict.models.families.knn.options import KnnOptions
from statpredict.models.families.knn.predictor import KnnPredictor
from statpredict.models.families.knn.voting import Ballots
from statpredict.models.families.linear import LinearPredictor
from statpredict.models.losses import Loss
from statpredict.models.predictor import Predictor
from statpredict.models.scores import WORST_LOG_LOSS
from statpredict.models.tasks.ranking.likeliest import CommonOrderings
from statpredict.models.tasks.ranking.ordering import Precedence, decide, precedence
from statpredict.models.tasks.ranking.predictors import (
    Ranker,
    SeparatePairs,
    SharedNeighbours,
    log_odds,
    pair_ballots,
)

_PAIR_CLASSES = ("second object first", "first object first")


def true_precedence(rows: Encoded) -> Precedence:
    assert rows.codes is not None
    return precedence(rows.codes)


def ranking_losses(best: IndexMatrix, truth: Precedence, loss: Loss) -> Vector:
    losses: Vector = (precedence(best) != truth).mean(axis=1)
    return losses if loss.kind == "kendall" else np.ceil(losses)


def pair_log_losses(outputs: Matrix, truth: Precedence) -> Vector:
    """The proper score of a ranking: its pairs' mean log loss."""
    against = np.where(truth, -outputs, outputs)
    return np.asarray(np.minimum(np.logaddexp(0, against), WORST_LOG_LOSS).mean(axis=1))


class Pairs:
    """Rankings as a two-class problem for each pair. All pairs take the same options."""

    def __init__(self, rows: Encoded, loss: Loss) -> None:
        self._rows, self._loss, self._n_objects = rows, loss, len(rows.classes)
        self._truth = true_precedence(rows)
        self._counts = np.column_stack([rows.weights @ ~self._truth, rows.weights @ self._truth])
        self._varying: list[int] = np.flatnonzero(self._counts.all(axis=1)).tolist()

    @cached_property
    def _common(self) -> CommonOrderings:
        assert self._rows.codes is not None
        return CommonOrderings.of(self._rows.codes, self._rows.weights)

    def candidates(self, options: Options) -> list[Options]:
        """Those of the most evenly split pair, which has the most to learn."""
        if not self._varying:
            return [options.plain()]
        evenest = int(self._counts.min(axis=1).argmax())
        return FAMILIES[options.kind].candidates(self._design(evenest), options)

    def fit(self, options: Options) -> Fitted[Any]:
        if isinstance(options, KnnOptions):
            fitted: Fitted[Any] = self._fit_together(options)
        else:
            fitted = self._fit_apart(options)
        return replace(fitted, predictor=Ranker(self._n_objects, fitted.predictor, self._common))

    def losses(self, outputs: Matrix, truth: Precedence) -> Vector:
        if self._loss.kind == "zero_one":
            return ranking_losses(self._common.decide(outputs).best, truth, self._loss)
        return ranking_losses(decide(outputs, self._n_objects).best, truth, self._loss)

    def sweep(self, candidates: Sequence[Options], x: Matrix) -> Iterator[Matrix]:
        """Each candidate's log-odds at `x`."""
        first = candidates[0]
        if isinstance(first, KnnOptions):
            return (self.fit(options).predictor.outputs(x) for options in candidates)
        outputs = np.tile(self._constants(first), (len(candidates), len(x), 1))
        for pair in self._varying:
            swept = FAMILIES[first.kind].sweep(self._design(pair), candidates, x)
            outputs[:, :, pair] = [log_odds(one)[:, 0] for one in swept]
        return iter(outputs)

    def _design(self, pair: int) -> Design:
        return self._rows.design(self._truth[:, pair].astype(np.int64), _PAIR_CLASSES)

    def _constants(self, options: Options) -> Vector:
        """Each pair's smoothed log-odds, for those whose order never varies."""
        return log_odds(np.log(self._counts + options.pseudo_count / 2))[:, 0]

    def _fit_apart(self, options: Options) -> Fitted[Any]:
        family = FAMILIES[options.kind]
        fits = {pair: family.fit(self._design(pair), options) for pair in self._varying}
        classifiers = {pair: fitted.predictor for pair, fitted in fits.items()}
        notes = Counter(note for fitted in fits.values() for note in fitted.notes)
        return Fitted(
            _joined(classifiers, self._constants(options), self._rows.x.shape[1]),
            next((fitted.options for fitted in fits.values()), options),
            tuple(f"For {count:,} of the pairs: {note}" for note, count in notes.items()),
        )

    def _fit_together(self, options: KnnOptions) -> Fitted[KnnOptions]:
        """The family sees each ranking as a number, which the ballots turn into votes on pairs."""
        assert self._rows.codes is not None
        orderings, numbers = np.unique(self._rows.codes, axis=0, return_inverse=True)
        precedes = precedence(orderings)
        counts = np.where(self._counts, self._counts, 0.5)
        shares = (counts / counts.sum(axis=1, keepdims=True)).ravel()
        prior_votes = np.maximum(options.smoothing * shares, np.finfo(np.float64).tiny)

        def ballots(starts: Indices, y: Vector, weights: Vector, _: Vector) -> Ballots:
            return pair_ballots(starts, precedes[y.astype(np.int64)], weights, prior_votes)

        def losses(outputs: Matrix, rows: Indices) -> Vector:
            return self.losses(log_odds(outputs), self._truth[rows])

        def scores(outputs: Matrix, rows: Indices) -> Vector:
            return pair_log_losses(log_odds(outputs), self._truth[rows])

        design = self._rows.design(numbers.ravel().astype(np.float64), (), losses, scores)
        fitted = KnnFamily(ballots).fit(design, options)
        near = fitted.predictor
        assert isinstance(near, KnnPredictor)
        shared = SharedNeighbours(near, precedes[near.y.astype(np.int64)].ravel(), prior_votes)
        return replace(fitted, predictor=shared)


def _joined(classifiers: dict[int, Predictor], constants: Vector, width: int) -> Predictor:
    """One predictor for all pairs: a single matrix product, where their rules are linear."""
    rules = [
        one.rule if isinstance(one, GenerativePredictor) else one for one in classifiers.values()
    ]
    linear = [rule for rule in rules if isinstance(rule, LinearPredictor)]
    if not linear or len(linear) < len(rules):
        return SeparatePairs(
            tuple(
                classifiers.get(pair)
                or LinearPredictor.given(np.zeros((1, width)), constant, classifies=True)
                for pair, constant in enumerate(constants[:, None])
            )
        )
    first = linear[0]
    weights = np.zeros((len(constants), first.weights.shape[1]))
    weights[:, 0] = constants
    for pair, rule in zip(classifiers, linear, strict=True):
        weights[pair] = rule.weights[1] - rule.weights[0]
        # The pairs' frames differ at most in how a generative rule's centre was rounded.
        weights[pair, 0] = log_odds(rule.outputs(first.frame[:1])).item()
    return LinearPredictor(first.frame, first.degree, weights)
