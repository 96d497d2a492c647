"""A distribution's Bayes rule, as an ordinary model."""

from statpredict.bayes.conditional import Regression
from statpredict.bayes.distributions import Distribution
from statpredict.bayes.laws.law import ClassLaw
from statpredict.models.losses import Loss
from statpredict.models.model import Model
from statpredict.models.tasks import TASKS
from statpredict.tables.encoding.blueprint import Blueprint
from statpredict.tables.labels import positions_of
from statpredict.tables.schema import Schema, order_classes


def bayes_model(distribution: Distribution, loss: Loss | None = None) -> Model:
    """The model of least expected loss. It knows the true probabilities, so it stays the best
    under any other loss that a request names."""
    ordered = in_model_order(distribution)
    law = ordered.law()
    return Model(
        distribution.task,
        Blueprint.numeric(distribution.names),
        law,
        loss_for(distribution, loss),
        ordered.labels,
        law.priors if isinstance(law, ClassLaw) else None,
        distribution=distribution.model_dump_json(),
    )


def loss_for(distribution: Distribution, loss: Loss | None) -> Loss:
    """The loss, or the task's default; refused unless it fits the task and covers the classes."""
    task = TASKS[distribution.task]
    if loss is None:
        return task.default_loss
    task.check_loss(loss)
    loss.matrix(distribution.labels)
    return loss


def in_model_order(distribution: Distribution) -> Distribution:
    """The same distribution, with its classes in the order that a model gives them."""
    if isinstance(distribution, Regression):
        return distribution
    labels = distribution.labels
    order = positions_of(order_classes(Schema(distribution.task), labels), labels)
    return distribution.reordered(order)
