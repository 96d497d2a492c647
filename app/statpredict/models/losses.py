"""Losses and priors as users write them, and as arrays in a model's class order."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.core.spec import Spec
from statpredict.errors import Invalid
from statpredict.tables.labels import ClassLabel, listed, positions_of, require_distinct
from statpredict.tables.table import Label

Cost = Annotated[float, Field(ge=-1e100, le=1e100)]
PositiveCost = Annotated[float, Field(gt=0, le=1e100)]
SUM_TOLERANCE = 1e-3


class NamedLoss(Spec):
    """A loss that takes no options."""

    kind: Literal["zero_one", "squared", "kendall", "hamming"]

    def matrix(self, classes: Sequence[Label]) -> Matrix:
        return 1.0 - np.eye(len(classes))


class CostMatrix(Spec):
    """`costs[k][l]` is the cost of predicting `classes[l]` when the truth is `classes[k]`."""

    kind: Literal["cost_matrix"]
    classes: list[ClassLabel] = Field(min_length=2)
    costs: list[list[Cost]]

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_distinct(self.classes)
        size = len(self.classes)
        if {len(self.costs), *map(len, self.costs)} != {size}:
            raise ValueError(f"costs must have {size} rows of {size} values, one for each class")
        for truth, row in enumerate(self.costs):
            if row[truth] >= sorted(row)[1]:
                raise ValueError(
                    f"in the row of class {self.classes[truth]!r}, the right answer must cost "
                    "less than every wrong one"
                )
        return self

    def matrix(self, classes: Sequence[Label]) -> Matrix:
        order = _order(self.classes, classes, "cost matrix")
        costs = np.array(self.costs, np.float64)
        return costs if order is None else costs.take(order, axis=0).take(order, axis=1)


class BinaryCosts(Spec):
    """The costs of the two mistakes that a classifier of two classes can make."""

    kind: Literal["binary_costs"]
    positive: ClassLabel
    false_negative: PositiveCost = 1.0
    """The cost of missing a positive."""
    false_positive: PositiveCost = 1.0
    """The cost of a false alarm."""

    def matrix(self, classes: Sequence[Label]) -> Matrix:
        positive, costs = self.positive_among(classes), np.zeros((2, 2))
        costs[positive, 1 - positive] = self.false_negative
        costs[1 - positive, positive] = self.false_positive
        return costs

    def positive_among(self, classes: Sequence[Label]) -> int:
        (positive,) = positions_of([self.positive], classes)
        if len(classes) != 2 or positive < 0:
            raise Invalid(
                f"binary_costs needs two classes, one of them {self.positive!r}; "
                f"the classes are {listed(classes)}."
            )
        return int(positive)


Loss = Annotated[NamedLoss | CostMatrix | BinaryCosts, Field(discriminator="kind")]

ZERO_ONE = NamedLoss(kind="zero_one")
SQUARED = NamedLoss(kind="squared")
KENDALL = NamedLoss(kind="kendall")
HAMMING = NamedLoss(kind="hamming")


class Priors(Spec):
    """How common each class is."""

    classes: list[ClassLabel] = Field(min_length=2)
    values: list[Annotated[float, Field(gt=0)]]

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_distinct(self.classes)
        if len(self.values) != len(self.classes):
            raise ValueError(f"priors need {len(self.classes)} values, one for each class")
        require_unit_sum(self.values, "priors")
        return self

    def vector(self, classes: Sequence[Label]) -> Vector:
        order = _order(self.classes, classes, "priors")
        values: Vector = np.array(self.values) if order is None else np.take(self.values, order)
        return values / float(values.sum())


def require_unit_sum(shares: Sequence[float], name: str) -> None:
    # The slack admits shares such as 0.333 three times, whose float sum is just outside.
    if abs(sum(shares) - 1) > SUM_TOLERANCE + 1e-12:
        raise ValueError(f"{name} must sum to 1, not {sum(shares):g}")


def _order(named: list[Label], classes: Sequence[Label], owner: str) -> Indices | None:
    """Each class's place among the named ones, or None if they are the same already."""
    if named == list(classes) and type(named[0]) is type(classes[0]):
        return None
    order = positions_of(classes, named)
    if absent := [label for label, position in zip(classes, order, strict=True) if position < 0]:
        raise Invalid(f"The classes of the {owner} are {listed(named)}, without {listed(absent)}.")
    return order
