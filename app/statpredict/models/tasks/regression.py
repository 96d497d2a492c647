"""Predicting a real number, under squared loss."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.core.packing import require
from statpredict.errors import Invalid
from statpredict.models.bounded import Bounded, unbounded
from statpredict.models.decision import require_moderate
from statpredict.models.encoded import Encoded
from statpredict.models.families import FAMILIES, Options
from statpredict.models.families.family import Design, Fitted
from statpredict.models.losses import SQUARED, Loss
from statpredict.models.metrics import regression_metrics, variance
from statpredict.models.model import Model
from statpredict.models.selection.calibration.conformal import thresholds_at
from statpredict.models.tasks.task import Assessment, PredictOptions, Task, Trial
from statpredict.prediction import Decided
from statpredict.tables.schema import Schema
from statpredict.tables.table import Label, Samples

# A prediction's squared error must not overflow either.
_LARGEST_PREDICTION = 1e153


class Regression(Task):
    name = "regression"
    default_loss = SQUARED
    loss_kinds = ("squared",)
    pictures = ("fit",)

    def classes(self, schema: Schema, samples: Samples) -> tuple[Label, ...]:
        return ()

    def n_outputs(self, classes: Sequence[Label]) -> int:
        return 1

    def check_model(self, model: Model) -> None:
        super().check_model(model)
        require(not isinstance(unbounded(model.predictor), Bounded), "one range")

    def loss_range(self, rows: Encoded, loss: Loss) -> None:
        return None

    def nonconformity(self, outputs: Matrix, rows: Encoded) -> Vector:
        """The residual with its sign, since an interval may reach further on one side."""
        prediction = _prediction(outputs)
        return rows.targets - (
            prediction if rows.range is None else np.clip(prediction, *rows.range)
        )

    def candidates(self, rows: Encoded, options: Options, loss: Loss) -> list[Options]:
        return FAMILIES[options.kind].candidates(_design(rows), options)

    def fit(self, rows: Encoded, options: Options, loss: Loss) -> Fitted[Any]:
        return FAMILIES[options.kind].fit(_design(rows), options)

    def sweep(
        self, rows: Encoded, candidates: Sequence[Options], loss: Loss, x: Matrix
    ) -> Iterator[Matrix]:
        return FAMILIES[candidates[0].kind].sweep(_design(rows), candidates, x)

    def trial(self, outputs: Matrix, held_out: Encoded, loss: Loss) -> Trial:
        residuals = self.nonconformity(outputs, held_out)
        return Trial(residuals**2, residuals)

    def baseline(self, rows: Encoded, loss: Loss) -> float:
        return variance(rows.targets, rows.weights)

    def answer(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded | None
    ) -> Decided:
        prediction = _prediction(outputs, asked)
        reply: Decided = {"prediction": prediction}
        if rows is not None and rows.labelled:
            reply["residual"] = rows.targets - prediction
        if asked.level is not None:
            assert rows is not None
            reply["interval"] = intervals_at(asked.level, model, rows.x, prediction)
        return reply

    def losses(self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded) -> Vector:
        return np.square(rows.targets - _prediction(outputs, asked))

    def assess(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded
    ) -> Assessment:
        return Assessment(regression_metrics(rows.targets, _prediction(outputs), rows.weights))

    def explain(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded
    ) -> list[dict[str, Any]]:
        return model.predictor.explain(rows.x, rows.columns, (), None)


def intervals_at(level: float, model: Model, x: Matrix, prediction: Vector) -> Matrix:
    """Each row's low and high end. A model of format 1 has one width for all rows."""
    if model.intervals is not None:
        return model.intervals.at(level, np.ascontiguousarray(x), prediction)
    (radius,) = thresholds_at(level, model.calibration, ())
    return np.column_stack([prediction - radius, prediction + radius])


def _design(rows: Encoded) -> Design:
    y = rows.targets
    return rows.design(y, (), lambda outputs, which: (y[which] - outputs[:, 0]) ** 2)


def _prediction(outputs: Matrix, asked: PredictOptions | None = None) -> Vector:
    if asked is not None and asked.priors is not None:
        raise Invalid("Priors apply to classes, and a regression has none.")
    require_moderate(outputs, _LARGEST_PREDICTION)
    return outputs.ravel()
