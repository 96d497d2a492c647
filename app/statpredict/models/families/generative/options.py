"""The options of a generative model."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from statpredict.models.families.options import Auto, FamilyOptions
from statpredict.models.losses import Priors


class GenerativeOptions(FamilyOptions):
    """One Gaussian a class: Fisher's discriminant, LDA, naive Bayes or QDA."""

    plain_values: ClassVar = {"shrinkage": 0.0}

    kind: Literal["generative"] = "generative"
    covariance: Literal["shared", "spherical", "diagonal", "full"] = "shared"
    """`shared` is LDA, `diagonal` is naive Bayes and `full` is QDA."""
    shrinkage: Annotated[float, Field(ge=0, le=1)] | Auto = 0.0
    """How far each covariance moves toward the pooled variances."""
    priors: Priors | None = None
    """By default, the classes' shares of the samples."""

    @property
    def own_priors(self) -> Priors | None:
        return self.priors
