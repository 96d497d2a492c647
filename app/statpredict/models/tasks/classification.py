"""Predicting one of K classes, under zero-one loss or costs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.core.turns import as_list
from statpredict.errors import Invalid
from statpredict.models.decision import Rule, log_probabilities
from statpredict.models.encoded import Encoded
from statpredict.models.families import FAMILIES, Options
from statpredict.models.families.family import Design, Fitted
from statpredict.models.losses import ZERO_ONE, Loss
from statpredict.models.metrics import confusion_matrix, confusion_metrics, probability_metrics
from statpredict.models.model import Model
from statpredict.models.predictor import Contrast
from statpredict.models.row_costs import costs_incurred
from statpredict.models.scores import WORST_LOG_LOSS, class_stakes, weighted_log_losses
from statpredict.models.selection.calibration.conformal import thresholds_at
from statpredict.models.tasks.task import Assessment, PredictOptions, Task, Trial
from statpredict.prediction import Decided
from statpredict.tables.labels import listed

# The log-odds against a class that a fold never saw: no loss can make up for it.
_UNSEEN = -1e4


class Classification(Task):
    name = "classification"
    default_loss = ZERO_ONE
    loss_kinds = ("zero_one", "cost_matrix", "binary_costs")
    pictures = ("regions", "effect", "margins", "confusion")

    def strata(self, rows: Encoded) -> Indices:
        return rows.truth

    def nonconformity(self, outputs: Matrix, rows: Encoded) -> Vector:
        return -log_probabilities(outputs)[np.arange(len(outputs)), rows.truth]

    def candidates(self, rows: Encoded, options: Options, loss: Loss) -> list[Options]:
        return FAMILIES[options.kind].candidates(SeenClasses(rows, loss).design, options)

    def fit(self, rows: Encoded, options: Options, loss: Loss) -> Fitted[Any]:
        design = SeenClasses(rows, loss).design
        fitted = FAMILIES[options.kind].fit(design, options)
        return replace(fitted, priors=design.class_shares) if fitted.priors is None else fitted

    def sweep(
        self, rows: Encoded, candidates: Sequence[Options], loss: Loss, x: Matrix
    ) -> Iterator[Matrix]:
        return SeenClasses(rows, loss).sweep(candidates, x)

    def trial(self, outputs: Matrix, held_out: Encoded, loss: Loss) -> Trial:
        costs, truth = loss.matrix(held_out.classes), held_out.truth
        choice = Rule.of(loss, held_out.classes).choose(outputs)
        log_losses, stakes = self.nonconformity(outputs, held_out), class_stakes(costs)
        if stakes.min() == 1:
            scores = np.minimum(log_losses, WORST_LOG_LOSS)
        else:
            scores = weighted_log_losses(np.ascontiguousarray(outputs), truth, stakes)
        return Trial(costs[truth, choice], log_losses, scores)

    def baseline(self, rows: Encoded, loss: Loss) -> float:
        shares = SeenClasses(rows, loss).design.class_shares
        return float((shares @ loss.matrix(rows.classes)).min())

    def answer(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded | None
    ) -> Decided:
        truth = None if rows is None else known_truth(model, rows)
        rule = model.rule(asked.loss, asked.priors)
        choice, _, probabilities, confidence, score, risk, margin = rule.decide(outputs, truth)
        reply: Decided = {
            "classes": model.classes,
            "prediction": as_list(model.labels[choice]),
            "probabilities": probabilities,
            "score": score if len(model.classes) == 2 else None,
            "confidence": confidence,
            "margin": None if truth is None else margin,
        }
        if rule.costs is not None:
            reply["risk"] = risk
        if asked.level is not None:
            # Coverage within a class does not depend on the priors, so they play no part.
            thresholds = thresholds_at(asked.level, model.calibration, model.classes)
            plausible = -log_probabilities(outputs) <= thresholds
            if model.calibration and model.calibration.holds_prediction:
                plausible[np.arange(len(choice)), choice] = True
            reply["sets"] = [list(compress(model.classes, row)) for row in as_list(plausible)]
        return reply

    def losses(self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded) -> Vector:
        choice = model.rule(asked.loss, asked.priors).choose(outputs)
        return costs_incurred(asked.loss or model.loss, rows.classes, rows.truth, choice)[0]

    def assess(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded
    ) -> Assessment:
        choice = model.rule(asked.loss, asked.priors).choose(outputs)
        return assess_choices(model, outputs, asked, rows, choice)

    def explain(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded
    ) -> list[dict[str, Any]]:
        """Explains the score with two classes, and otherwise the confidence."""
        rule = model.rule(asked.loss, asked.priors)
        decisions = rule.decide(outputs)
        if len(model.classes) == 2:
            contrast = Contrast(np.ones_like(decisions.choice), np.zeros_like(decisions.choice))
            evidence = decisions.score
        else:
            contrast = Contrast(decisions.choice, decisions.runner_up)
            evidence = decisions.confidence
        each = np.arange(len(outputs))
        from_rule = evidence - (outputs[each, contrast.favoured] - outputs[each, contrast.other])
        reasons = model.predictor.explain(rows.x, rows.columns, model.classes, contrast)
        for row, reason in enumerate(reasons):
            if "base" in reason:
                reason["base"] += float(from_rule[row])
                reason["for"] = model.classes[contrast.favoured[row]]
                reason["against"] = model.classes[contrast.other[row]]
        return reasons


class SeenClasses:
    """Rows as a family fits them, with only the classes that occur, and the way back."""

    def __init__(self, rows: Encoded, loss: Loss) -> None:
        self._n_classes = len(rows.classes)
        self._rule = Rule.of(loss, rows.classes)
        self._costs = loss.matrix(rows.classes)
        truth = rows.truth
        occurs = np.bincount(truth) > 0
        self.positions = np.flatnonzero(occurs)
        self.design: Design = rows.design(
            (occurs.cumsum() - 1)[truth],
            tuple(rows.classes[k] for k in self.positions),
            lambda outputs, which: self.losses(self.widen(outputs), truth[which]),
            lambda outputs, which: self.scores(self.widen(outputs), truth[which]),
        )

    def sweep(self, candidates: Sequence[Options], x: Matrix) -> Iterator[Matrix]:
        """Each candidate's outputs at `x`, for all of the classes."""
        if len(self.positions) == 1:
            return (self.widen(np.zeros((len(x), 1))) for _ in candidates)
        return map(self.widen, FAMILIES[candidates[0].kind].sweep(self.design, candidates, x))

    def widen(self, outputs: Matrix) -> Matrix:
        if len(self.positions) == self._n_classes:
            return outputs
        wide = np.full((len(outputs), self._n_classes), _UNSEEN)
        wide[:, self.positions] = log_probabilities(outputs)
        return wide

    def choose(self, outputs: Matrix) -> Indices:
        return self._rule.choose(outputs)

    def losses(self, outputs: Matrix, truth: Indices) -> Vector:
        return self._costs[truth, self.choose(outputs)]

    def scores(self, outputs: Matrix, truth: Indices) -> Vector:
        return weighted_log_losses(np.ascontiguousarray(outputs), truth, class_stakes(self._costs))


def assess_choices(
    model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded, choice: Indices
) -> Assessment:
    rule = model.rule(asked.loss, asked.priors)
    truth, weights = rows.truth, rows.weights[rows.samples.row_owners]
    confusion = confusion_matrix(truth, choice, weights, len(rows.classes))
    metrics = confusion_metrics(confusion) | probability_metrics(outputs, rule, truth, weights)
    _, bounds = costs_incurred(asked.loss or model.loss, rows.classes, truth, choice)
    return Assessment(metrics, confusion, bounds)


def known_truth(model: Model, rows: Encoded) -> Indices | None:
    """The labels that margins are wanted for, which must be among the model's classes."""
    if unknown := rows.classes[len(model.classes) :]:
        raise Invalid(
            f"There is no margin for the label {listed(unknown)}: "
            f"the model's classes are {listed(model.classes)}."
        )
    return rows.truth if rows.labelled else None
