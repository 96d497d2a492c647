"""The options of a tree."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from statpredict.models.families.options import Auto, Count, FamilyOptions, Smoothing


class TreeOptions(FamilyOptions):
    """A decision tree, grown until its leaves are pure and then pruned."""

    plain_values: ClassVar = {"prune": 0.0}

    kind: Literal["tree"] = "tree"
    criterion: Literal["gini", "entropy"] = "gini"
    max_depth: Count | None = Field(default=None, title="Greatest depth")
    min_samples_leaf: Count = Field(default=1, title="Least samples in a leaf")
    prune: Annotated[float, Field(ge=0)] | Auto = Field(default="auto", title="Pruning")
    """The least fall in mean impurity that pays for a leaf; 0 keeps the pure leaves."""
    shrinkage: Annotated[float, Field(ge=0, le=1e100)] | None = None
    """A split of n samples moves the estimate n / (n + shrinkage) of the way. By default it is
    tuned along with an "auto" pruning, and otherwise 0."""
    balanced: bool | None = None
    """Measure impurity as if the classes were equally common, so that the tree finds all of a rare
    one. The default where pruning is "auto", depth unlimited and one of two classes under 10%."""
    min_share: Annotated[float, Field(ge=0, le=0.5)] | None = Field(
        None, title="Least share a side"
    )
    """Each side of a split takes at least this share of the node's rows, as nearly as equal values
    allow. By default 0.1 in a balanced tree whose pruning is "auto", and otherwise 0."""
    smoothing: Smoothing = 1.0
    """The number of votes given to the class priors."""

    @property
    def pseudo_count(self) -> float:
        return self.smoothing
