"""Predicting an ordering of objects, under Kendall or zero-one loss."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, cast

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.core.limits import Limits
from statpredict.core.packing import require
from statpredict.models.averages import mean_loss
from statpredict.models.encoded import Encoded
from statpredict.models.families import FAMILIES, Options
from statpredict.models.families.family import Fitted, Size
from statpredict.models.losses import KENDALL, Loss
from statpredict.models.metrics import confusion_matrix
from statpredict.models.model import Model
from statpredict.models.tasks.ranking.ordering import (
    Orderings,
    Precedence,
    best_orderings,
    count_pairs,
)
from statpredict.models.tasks.ranking.pairs import (
    Pairs,
    pair_log_losses,
    ranking_losses,
    true_precedence,
)
from statpredict.models.tasks.ranking.predictors import Ranker
from statpredict.models.tasks.structured import StructuredTask
from statpredict.models.tasks.task import Assessment, PredictOptions, Trial
from statpredict.prediction import Decided
from statpredict.tables.table import Label

# For each row and pair: the held-out log-odds of every candidate.
_BYTES_TO_TUNE = 200


class Ranking(StructuredTask):
    name = "ranking"
    default_loss = KENDALL
    loss_kinds = ("kendall", "zero_one")

    def check_model(self, model: Model) -> None:
        super().check_model(model)
        require(isinstance(model.predictor, Ranker), "a ranker")

    def n_outputs(self, classes: Sequence[Label]) -> int:
        return count_pairs(len(classes))

    def n_fits(self, classes: Sequence[Label]) -> int:
        return self.n_outputs(classes)

    def check_size(self, size: Size, options: Options, limits: Limits) -> None:
        family, one_pair = FAMILIES[options.kind], replace(size, outputs=2)
        super().check_size(one_pair, options, limits)
        limits.check_columns(size.outputs, "Comparing every pair of these objects")
        working = size.rows * (self.bytes_an_output + _BYTES_TO_TUNE * bool(options.automatic))
        each = working + family.model_bytes(one_pair, options)
        limits.check_memory(
            family.memory(one_pair, options) + size.outputs * each,
            f"This fit, for {size.outputs:,} pairs of objects,",
        )

    def candidates(self, rows: Encoded, options: Options, loss: Loss) -> list[Options]:
        return Pairs(rows, loss).candidates(options)

    def fit(self, rows: Encoded, options: Options, loss: Loss) -> Fitted[Any]:
        return Pairs(rows, loss).fit(options)

    def trials(
        self, rows: Encoded, candidates: Sequence[Options], loss: Loss, held_out: Encoded
    ) -> Iterator[Trial]:
        pairs, truth = Pairs(rows, loss), true_precedence(held_out)
        for outputs in pairs.sweep(candidates, held_out.x):
            yield Trial(pairs.losses(outputs, truth), proper_scores=pair_log_losses(outputs, truth))

    def baseline(self, rows: Encoded, loss: Loss) -> float:
        truth = true_precedence(rows)
        if loss.kind == "zero_one":
            ranking = np.unique(truth, axis=0, return_inverse=True)[1].ravel()
            return mean_loss(
                1.0 * (ranking != np.bincount(ranking, rows.weights).argmax()), rows.weights
            )
        shares = np.average(truth, axis=0, weights=rows.weights)[None]
        best = best_orderings(shares, (shares >= 0.5).astype(np.int64), len(rows.classes))
        return mean_loss(ranking_losses(best, truth, loss), rows.weights)

    def answer(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded | None
    ) -> Decided:
        truth = true_precedence(rows) if rows is not None and rows.labelled else None
        orderings = _decide(model, outputs, asked, truth)
        return {
            "classes": model.classes,
            "prediction": model.labels[orderings.best].tolist(),
            "pairs": list(combinations(model.classes, 2)),
            "probabilities": orderings.probabilities,
            "score": None,
            "confidence": orderings.confidence,
            "margin": orderings.margin,
        }

    def losses(self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded) -> Vector:
        best = _decide(model, outputs, asked).best
        return ranking_losses(best, true_precedence(rows), asked.loss or model.loss)

    def assess(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded
    ) -> Assessment:
        """The confusion counts places: the object that belongs there, and the one put there."""
        assert rows.codes is not None
        size, weights, truth = len(model.classes), rows.weights, true_precedence(rows)
        best = _decide(model, outputs, asked).best
        right = best == rows.codes
        metrics = {
            "kendall_tau": 1 - 2 * mean_loss(ranking_losses(best, truth, KENDALL), weights),
            "exact_match": mean_loss(1.0 * right.all(axis=1), weights),
            "top_accuracy": mean_loss(1.0 * right[:, 0], weights),
            "accuracy": mean_loss(right.mean(axis=1), weights),
        }
        confusion = confusion_matrix(rows.truth, best.ravel(), weights.repeat(size), size)
        return Assessment(metrics, confusion, (0.0, 1.0))


def _decide(
    model: Model, outputs: Matrix, asked: PredictOptions, truth: Precedence | None = None
) -> Orderings:
    return cast(Ranker, model.predictor).decide(outputs, asked.loss or model.loss, truth)
