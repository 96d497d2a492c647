"""The model families. One that is registered here is served, studied, shown and tested."""

from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import Field

from statpredict.models.families.boosting import BoostingFamily
from statpredict.models.families.family import Family
from statpredict.models.families.generative import GenerativeFamily
from statpredict.models.families.knn import KnnFamily
from statpredict.models.families.linear import LinearFamily
from statpredict.models.families.options import FamilyOptions
from statpredict.models.families.tree import TreeFamily

# Simplest first: of two models that tie, the earlier family's is preferred.
_REGISTERED: list[Family[Any]] = [
    LinearFamily(),
    GenerativeFamily(),
    TreeFamily(),
    KnnFamily(),
    BoostingFamily(),
]

FAMILIES = {family.kind: family for family in _REGISTERED}

if TYPE_CHECKING:
    Options = FamilyOptions
else:
    _OPTION_TYPES = tuple(family.options_type for family in _REGISTERED)
    Options = Annotated[Union[_OPTION_TYPES], Field(discriminator="kind")]  # noqa: UP007
