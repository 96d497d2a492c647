"""What the options of all families share."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from statpredict.core.spec import Spec
from statpredict.models.losses import Priors

Auto = Literal["auto"]
Penalty = Annotated[float, Field(ge=0, le=1e100)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Smoothing = Annotated[float, Field(ge=1e-12, le=1e12)]


class FamilyOptions(Spec):
    """A family's options as users write them. Its docstring describes the family to them."""

    plain_values: ClassVar[dict[str, object]] = {}
    """The value that each option which may be "auto" takes when there are too few rows to tune."""

    kind: str

    @property
    def automatic(self) -> list[str]:
        """The options that are left to the data."""
        return [name for name in self.plain_values if getattr(self, name) == "auto"]

    @property
    def pseudo_count(self) -> float:
        """The weight of the prior in the counts that a task keeps, such as of transitions."""
        return 1.0

    @property
    def own_priors(self) -> Priors | None:
        """The class priors that replace the samples' shares, where the family takes any."""
        return None

    def plain(self) -> Self:
        return self.having(**{name: self.plain_values[name] for name in self.automatic})

    def having(self, **values: object) -> Self:
        return self.model_copy(update=values)
