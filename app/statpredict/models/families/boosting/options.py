"""The options of boosting."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from statpredict.models.families.options import Auto, FamilyOptions


class BoostingOptions(FamilyOptions):
    """Gradient-boosted trees: a sum of many small trees, each correcting those before it."""

    plain_values: ClassVar = {"trees": 100}

    kind: Literal["boosting"] = "boosting"
    trees: Annotated[int, Field(ge=1, le=100_000)] | Auto = "auto"
    """With "auto": the average of one model a fold, each stopped by its held-out loss."""
    leaves: Annotated[int, Field(ge=2, le=1024)] = Field(default=32, title="Most leaves in a tree")
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of its Newton step that a tree takes. By default it starts low and rises."""
    cuts: Literal["all", "some", "one"] = Field(default="some", title="Cuts tried in a column")
    """How many cuts a node tries in a column. Fewer, drawn at random, give a smoother model."""
    diagonals: bool = False
    """Trees may also cut the sums and differences of the most correlated pairs of numbers."""
