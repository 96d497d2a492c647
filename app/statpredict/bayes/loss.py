"""The expected loss of a model under a known distribution, and the least that is possible."""

import math

import numpy as np

from statpredict.bayes.classification import Matchup
from statpredict.bayes.distributions import Distribution
from statpredict.bayes.estimate import EPSILON, Estimate, overflow
from statpredict.bayes.features import names_in, predictor_for
from statpredict.bayes.laws.law import Law, RegressionLaw
from statpredict.bayes.regression import squared_distance
from statpredict.bayes.rules import in_model_order, loss_for
from statpredict.core.arrays import Indices, Matrix
from statpredict.core.packing import pack
from statpredict.errors import Invalid
from statpredict.models.decision import Rule
from statpredict.models.losses import Loss, Priors
from statpredict.models.model import Model
from statpredict.models.predictor import Predictor
from statpredict.tables.labels import listed, positions_of
from statpredict.tables.table import Label


def bayes_loss(
    distribution: Distribution, loss: Loss | None = None, tolerance: float = 1e-4
) -> tuple[Estimate, Matrix | None]:
    """The least expected loss of any predictor, and the Bayes rule's P(prediction | truth).

    The matrix has the truth in rows and the distribution's class order; a regression has none.
    Only sampling heeds `tolerance`, and it reports the error that its budget let it reach.
    """
    loss, ordered = loss_for(distribution, loss), in_model_order(distribution)
    law, labels = ordered.law(), ordered.labels
    if isinstance(law, RegressionLaw):
        return Estimate(law.noise_variance, 0.0, "closed_form"), None
    estimate, confusion = Matchup(law, Rule.of(loss, labels), law, loss.matrix(labels)).run(
        tolerance
    )
    given = positions_of(distribution.labels, labels)
    return estimate, confusion[np.ix_(given, given)]


def expected_loss(
    model: Model,
    distribution: Distribution,
    loss: Loss | None = None,
    priors: Priors | None = None,
    tolerance: float = 1e-4,
    *,
    allow_unseen_classes: bool = False,
) -> Estimate:
    """The model's mean loss under the distribution. It decides by the loss that scores it.

    `priors` replace the model's own in its decisions; the distribution keeps its. With
    `allow_unseen_classes`, a class that the model lacks is one that it never predicts.
    """
    if model.task != distribution.task:
        raise Invalid(
            f"The distribution is for {distribution.task}; the model is for {model.task}."
        )
    ordered = in_model_order(distribution)
    law = ordered.law()
    predictor = predictor_for(model, law, names_in(model, distribution))
    if _is_same(predictor, law):
        predictor = law
    if isinstance(law, RegressionLaw):
        loss_for(distribution, loss)
        if priors is not None:
            raise Invalid("Priors apply to classes, and a regression has none.")
        with np.errstate(over="ignore", invalid="ignore"):
            excess = squared_distance(predictor, model.predictor.polynomial_degree, law, tolerance)
        value = law.noise_variance + excess.value
        if not math.isfinite(value + excess.error):
            raise overflow()
        return Estimate(value, excess.error + EPSILON * value, excess.method)
    answers = _answers(model, ordered.labels, allow_unseen_classes)
    loss = loss_for(distribution, loss or model.loss)
    costs = loss.matrix(ordered.labels)[:, answers]
    return Matchup(predictor, model.rule(loss, priors), law, costs).run(tolerance)[0]


def check_comparable(model: Model, distribution: Distribution) -> None:
    """Refuse a distribution whose features or classes are not the model's."""
    predictor_for(model, distribution.law(), names_in(model, distribution))
    if distribution.labels:
        _answers(model, distribution.labels, allow_unseen_classes=False)


def _answers(model: Model, labels: tuple[Label, ...], allow_unseen_classes: bool) -> Indices:
    """The place of each of the model's classes among the distribution's."""
    places = positions_of(model.classes, labels)
    if places.min() < 0 or (len(places) < len(labels) and not allow_unseen_classes):
        raise Invalid(
            f"The distribution's classes are {listed(labels)}; "
            f"the model's are {listed(model.classes)}."
        )
    return places


def _is_same(predictor: Predictor, law: Law) -> bool:
    """Whether this is the Bayes rule, which must take the Bayes loss's route to match it."""
    return type(predictor) is type(law) and pack(predictor) == pack(law)
