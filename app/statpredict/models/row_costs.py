"""Costs that differ from row to row, as a loan's does with its amount."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Discriminator, Field, Tag

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.errors import Invalid
from statpredict.models.losses import BinaryCosts, CostMatrix, Loss, NamedLoss, PositiveCost
from statpredict.tables.table import Label

MISTAKES = ("false_negative", "false_positive")


def _form(value: object) -> str:
    return "list" if isinstance(value, list) else "column" if isinstance(value, str) else "number"


RowCost = Annotated[
    Annotated[PositiveCost, Tag("number")]
    | Annotated[list[PositiveCost], Tag("list")]
    | Annotated[str, Tag("column")],
    Discriminator(_form),
]


class RowCosts(BinaryCosts):
    """The costs of the two mistakes. Each is a number, a list with one cost a row, or the name of
    the column that holds them."""

    false_negative: RowCost = 1.0  # type: ignore[assignment]
    """The cost of missing a positive."""
    false_positive: RowCost = 1.0  # type: ignore[assignment]
    """The cost of a false alarm."""

    def matrix(self, classes: Sequence[Label]) -> Matrix:
        raise Invalid("Costs that differ by row need rows; under a distribution, give numbers.")

    def by_row(self, classes: Sequence[Label]) -> Matrix:
        """(rows, 2): what a mistake costs if each class is the truth. Columns must be lists now."""
        costs = np.column_stack(np.broadcast_arrays(self.false_positive, self.false_negative))
        return costs if self.positive_among(classes) else costs[:, ::-1]

    def of_rows(self, rows: Indices) -> "RowCosts":
        lists = {name: cost for name in MISTAKES if isinstance(cost := getattr(self, name), list)}
        return self.model_copy(
            update={name: np.take(costs, rows).tolist() for name, costs in lists.items()}
        )


def _plain_if_constant(loss: Any) -> Any:
    if isinstance(loss, RowCosts) and all(
        _form(getattr(loss, one)) == "number" for one in MISTAKES
    ):
        return BinaryCosts.model_construct(**vars(loss))
    return loss


RequestLoss = Annotated[
    NamedLoss | CostMatrix | RowCosts,
    Field(discriminator="kind"),
    AfterValidator(_plain_if_constant),
]
"""A loss that comes with rows. It is `RowCosts` only if its costs do differ by row."""


def costs_incurred(
    loss: Loss, classes: Sequence[Label], truth: Indices, choice: Indices
) -> tuple[Vector, tuple[float, float]]:
    """Each row's loss, and the least and greatest that any row could have had."""
    if isinstance(loss, RowCosts):
        mistakes = loss.by_row(classes)
        losses = mistakes[np.arange(len(truth)), truth] * (truth != choice)
        return losses, (0.0, float(mistakes.max()))
    costs = loss.matrix(classes)
    return costs[truth, choice], (float(costs.min()), float(costs.max()))
