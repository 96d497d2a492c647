"""`auto`, the choice of model that is left to the data, and what a fit says of that choice."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, Union

from pydantic import Field

from statpredict.core.spec import Spec
from statpredict.models.families import FAMILIES, Options


class AutoOptions(Spec):
    """Races candidates from every family that applies, and fits the best."""

    kind: Literal["auto"] = "auto"
    seconds: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """About how long the fit may take. Without it, the result is reproducible."""


AUTO = AutoOptions()

if TYPE_CHECKING:
    ModelChoice = Options | AutoOptions
else:
    _TYPES = (AutoOptions, *(family.options_type for family in FAMILIES.values()))
    ModelChoice = Annotated[Union[_TYPES], Field(discriminator="kind")]  # noqa: UP007


def simplest(choice: ModelChoice) -> Options:
    """The options themselves, or the least that `auto` must be able to fit."""
    return next(iter(FAMILIES.values())).defaults if isinstance(choice, AutoOptions) else choice


@dataclass(frozen=True)
class Candidate:
    """A model that `auto` tried, with its loss on the held-out samples that it was tried on."""

    model: Options
    loss: float
    standard_error: float
    n_samples: int
    """Fewer for a candidate that was dropped early."""
