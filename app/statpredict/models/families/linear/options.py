"""The options of a linear model."""

from typing import ClassVar, Literal

from pydantic import Field

from statpredict.models.families.options import Auto, Count, FamilyOptions, Penalty


class LinearOptions(FamilyOptions):
    """Least squares or logistic regression, minimising mean loss + l1·‖β‖₁ + l2·‖β‖₂²."""

    plain_values: ClassVar = {"l1": 0.0, "l2": None}

    kind: Literal["linear"] = "linear"
    l1: Penalty | Auto = Field(default=0.0, title="Lasso, l1")
    """The lasso penalty."""
    l2: Penalty | Auto | None = Field(default=None, title="Ridge, l2")
    """The ridge penalty: by default 0 for regression and 1/(2N) for classification."""
    intercept: bool = True
    standardize: bool = True
    """Penalise the coefficients of features scaled to unit variance."""
    degree: Count = 1
    """Add the products of up to this many features."""
    objective: Literal["likelihood", "zero_one"] = "likelihood"
    """`zero_one`, for two classes, goes on from the likelihood's fit to minimise the session's loss
    on the samples itself."""
