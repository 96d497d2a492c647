"""The options of k-NN."""

from typing import ClassVar, Literal

from pydantic import Field

from statpredict.models.families.options import Auto, Count, FamilyOptions, Smoothing


class KnnOptions(FamilyOptions):
    """The vote, or the mean, of the k nearest samples."""

    plain_values: ClassVar = {"k": 1, "standardize": False}

    kind: Literal["knn"] = "knn"
    k: Count | Auto = Field(default="auto", title="Neighbours, k")
    weighting: Literal["uniform", "distance"] = "uniform"
    smoothing: Smoothing = 1.0
    """The number of votes given to the class priors."""
    wide_k: Count | None = Field(default=None, title="Wider neighbours")
    """A quarter of each probability comes from this many neighbours. An "auto" k sets it where a
    class is too rare to show among k."""
    standardize: bool | Auto = "auto"
    """Scale features to unit variance; "auto" does so where leave-one-out shows a clear gain."""

    @property
    def pseudo_count(self) -> float:
        return self.smoothing
