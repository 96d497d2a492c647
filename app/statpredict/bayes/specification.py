"""What all known distributions share, as users write them."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from statpredict.bayes.laws.law import LARGEST, SMALLEST
from statpredict.core.limits import Limits
from statpredict.core.spec import Spec
from statpredict.errors import TooLarge
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.text import name_key

Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Point = Annotated[list[Number], Field(min_length=1)]


class KnownDistribution(Spec):
    features: list[Annotated[str, Field(min_length=1)]] | None = None
    """Their names, which are matched to a model's. By default x0, x1 and so on."""

    @property
    @abstractmethod
    def n_features(self) -> int: ...

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.features or Columns.numbered(self.n_features).names)

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        Limits().check_columns(self.n_features, "The distribution")
        if self.features is not None:
            require_length(self.features, self.n_features, "`features`")
            if len(set(map(name_key, self.features))) < len(self.features):
                raise ValueError("`features` names one feature twice")
        return self


def require_length(values: Sequence[object], n_features: int, name: str) -> None:
    if len(values) != n_features:
        raise ValueError(f"{name} has {len(values)} values, for {n_features} features")


def require_range(low: float, high: float, name: str) -> None:
    if high - low < SMALLEST:
        raise ValueError(
            f"{name} runs from {low:g} to {high:g}, but high must be at least "
            f"{SMALLEST:g} above low"
        )


def require_at_most(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise TooLarge(f"The distribution has {count:,} {things}; the limit is {limit:,}.")
