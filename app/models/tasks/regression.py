"""Predicting a real number, under squared loss."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from app.core.arrays import Matrix, Vector
from app.errors import Invalid
from app.models.conformal import thresholds_at
from app.models.decision import require_moderate
from app.models.encoded import Encoded
from app.models.families import FAMILIES
from app.models.family import Design, Fitted
from app.models.losses import SQUARED, Loss
from app.models.metrics import regression_metrics, variance
from app.models.model import Model
from app.models.options import Options
from app.models.tasks.task import Assessment, Reply, Task, Terms, Trial
from app.tables.schema import Schema
from app.tables.table import Label, Samples

# A prediction's squared error must not overflow either.
_LARGEST_PREDICTION = 1e153


class Regression(Task):
    name = "regression"
    default_loss = SQUARED
    loss_kinds = ("squared",)

    def check_options(self, options: Options) -> None:
        if options.kind == "generative":
            raise Invalid(
                "A generative model needs classes; for regression use linear, knn or tree."
            )

    def classes(self, schema: Schema, samples: Samples) -> tuple[Label, ...]:
        return ()

    def n_outputs(self, classes: Sequence[Label]) -> int:
        return 1

    def strangeness(self, outputs: Matrix, rows: Encoded) -> Vector:
        return np.abs(rows.targets - _prediction(outputs))

    def candidates(self, rows: Encoded, options: Options, loss: Loss) -> list[Options]:
        return FAMILIES[options.kind].candidates(_design(rows), options)

    def fit(self, rows: Encoded, options: Options, loss: Loss) -> Fitted[Any]:
        return FAMILIES[options.kind].fit(_design(rows), options)

    def trials(
        self, rows: Encoded, candidates: Sequence[Options], loss: Loss, held_out: Encoded
    ) -> Iterator[Trial]:
        for outputs in FAMILIES[candidates[0].kind].sweep(_design(rows), candidates, held_out.x):
            misses = self.strangeness(outputs, held_out)
            yield Trial(misses**2, misses)

    def baseline(self, rows: Encoded, loss: Loss) -> float:
        return variance(rows.targets, rows.weights)

    def answer(self, model: Model, outputs: Matrix, terms: Terms, rows: Encoded | None) -> Reply:
        prediction = _prediction(outputs, terms)
        reply: Reply = {"prediction": prediction}
        if rows is not None and rows.labelled:
            reply["residual"] = rows.targets - prediction
        if terms.level is not None:
            (radius,) = thresholds_at(terms.level, model.calibration, ())
            reply["interval"] = outputs + np.array([-radius, radius])
        return reply

    def losses(self, model: Model, outputs: Matrix, terms: Terms, rows: Encoded) -> Vector:
        return np.square(rows.targets - _prediction(outputs, terms))

    def assess(self, model: Model, outputs: Matrix, terms: Terms, rows: Encoded) -> Assessment:
        return Assessment(regression_metrics(rows.targets, _prediction(outputs), rows.weights))

    def explain(self, model: Model, outputs: Matrix, terms: Terms, rows: Encoded) -> list[Reply]:
        return model.predictor.explain(rows.x, rows.columns, (), None)


def _design(rows: Encoded) -> Design:
    y = rows.targets
    return rows.design(y, (), lambda outputs, which: (y[which] - outputs[:, 0]) ** 2)


def _prediction(outputs: Matrix, terms: Terms | None = None) -> Vector:
    if terms is not None and terms.priors is not None:
        raise Invalid("Priors apply to classes, and a regression has none.")
    require_moderate(outputs, _LARGEST_PREDICTION)
    return outputs.ravel()
