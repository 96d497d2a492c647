"""The options of each model family, as users write them."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from statpredict.core.spec import Spec
from statpredict.models.losses import Priors

Auto = Literal["auto"]
Penalty = Annotated[float, Field(ge=0, le=1e100)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Smoothing = Annotated[float, Field(ge=1e-12, le=1e12)]


class FamilyOptions(Spec):
    plain_values: ClassVar[dict[str, object]]
    """What each "auto" means where there are too few rows to choose."""

    @property
    def automatic(self) -> list[str]:
        """The options that are left to the data."""
        return [name for name in self.plain_values if getattr(self, name) == "auto"]

    def plain(self) -> Self:
        return self.having(**{name: self.plain_values[name] for name in self.automatic})

    def having(self, **values: object) -> Self:
        return self.model_copy(update=values)


class LinearOptions(FamilyOptions):
    """Least squares or logistic regression, minimising mean loss + l1·‖β‖₁ + l2·‖β‖₂²."""

    plain_values: ClassVar = {"l1": 0.0, "l2": None}

    kind: Literal["linear"] = "linear"
    l1: Penalty | Auto = 0.0
    """The lasso penalty."""
    l2: Penalty | Auto | None = None
    """The ridge penalty: by default 0 for regression and 1/(2N) for classification."""
    intercept: bool = True
    standardize: bool = True
    """Penalise the coefficients of features scaled to unit variance."""
    degree: Count = 1
    """Add the products of up to this many features."""


class KnnOptions(FamilyOptions):
    """The vote, or the mean, of the k nearest samples."""

    plain_values: ClassVar = {"k": 1, "standardize": False}

    kind: Literal["knn"] = "knn"
    k: Count | Auto = "auto"
    weighting: Literal["uniform", "distance"] = "uniform"
    smoothing: Smoothing = 1.0
    """The number of votes given to the class priors."""
    standardize: bool | Auto = "auto"
    """Scale features to unit variance; "auto" does so where leave-one-out shows a clear gain."""


class TreeOptions(FamilyOptions):
    """A decision tree, grown until its leaves are pure and then pruned."""

    plain_values: ClassVar = {"prune": 0.0}

    kind: Literal["tree"] = "tree"
    criterion: Literal["gini", "entropy"] = "gini"
    max_depth: Count | None = None
    min_samples_leaf: Count = 1
    prune: Annotated[float, Field(ge=0)] | Auto = "auto"
    """The least fall in mean impurity that pays for a leaf; 0 keeps the pure leaves."""
    smoothing: Smoothing = 1.0
    """The number of votes given to the class priors."""


class GenerativeOptions(FamilyOptions):
    """One Gaussian a class: Fisher's discriminant, LDA, naive Bayes or QDA."""

    plain_values: ClassVar = {"shrinkage": 0.0}

    kind: Literal["generative"] = "generative"
    covariance: Literal["shared", "spherical", "diagonal", "full"] = "shared"
    shrinkage: Annotated[float, Field(ge=0, le=1)] | Auto = 0.0
    """How far each covariance moves toward the pooled variances."""
    priors: Priors | None = None
    """By default, the classes' shares of the samples."""


Options = Annotated[
    LinearOptions | KnnOptions | TreeOptions | GenerativeOptions, Field(discriminator="kind")
]


def smoothing_of(options: Options) -> float:
    """The votes that a count's prior gets: 1 in the families that have no such option."""
    return options.smoothing if isinstance(options, KnnOptions | TreeOptions) else 1.0
