"""The options of a generative model."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from statpredict.models.families.options import Auto, FamilyOptions
from statpredict.models.losses import Priors

MOST_COMPONENTS = 64


class GenerativeOptions(FamilyOptions):
    """Gaussian classes: Fisher's discriminant, LDA, naive Bayes, QDA or mixtures."""

    plain_values: ClassVar = {"shrinkage": 0.0, "components": 1}

    kind: Literal["generative"] = "generative"
    covariance: Literal["shared", "spherical", "diagonal", "full"] = "shared"
    """`shared` is LDA, `diagonal` is naive Bayes and `full` is QDA."""
    shrinkage: Annotated[float, Field(ge=0, le=1)] | Auto = 0.0
    """How far each covariance moves toward the pooled variances."""
    components: Annotated[int, Field(ge=1, le=MOST_COMPONENTS)] | Auto = 1
    """The number of Gaussians in each class; "auto" chooses up to 16."""
    priors: Priors | None = None
    """By default, the classes' shares of the samples."""

    @property
    def own_priors(self) -> Priors | None:
        return self.priors
