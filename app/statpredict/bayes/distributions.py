"""Known distributions of (x, y), as users write them."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Generic, Literal, Self, TypeVar

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from statpredict.bayes.conditional import (
    LinearGaussianDistribution,
    LogisticDistribution,
    PolynomialDistribution,
)
from statpredict.bayes.covariance import Covariance, check_covariance, root_of
from statpredict.bayes.gaussian import Gaussian
from statpredict.bayes.laws.law import ClassLaw
from statpredict.bayes.laws.mixture import MixtureLaw
from statpredict.bayes.laws.piecewise import DiscreteLaw, UniformLaw, point_keys
from statpredict.bayes.specification import (
    KnownDistribution,
    Point,
    require_at_most,
    require_length,
    require_range,
)
from statpredict.core.arrays import Indices, Vector
from statpredict.core.limits import Limits
from statpredict.core.spec import Spec
from statpredict.models.losses import require_unit_sum
from statpredict.tables.labels import ClassLabel, require_distinct
from statpredict.tables.table import Label

MOST_COMPONENTS = 10_000

Share = Annotated[float, Field(gt=0)]


class KnownClass(Spec):
    label: ClassLabel
    prior: Share
    """The class's share of all samples. Priors sum to 1."""


class Normal(Spec):
    mean: Point
    covariance: Covariance
    """One variance for every feature, a list of variances, or a positive definite matrix."""

    def gaussian(self) -> Gaussian:
        return Gaussian(np.array(self.mean), root_of(self.covariance, len(self.mean)))

    def require_valid(self, n_features: int, owner: str) -> None:
        require_length(self.mean, n_features, f"the mean of {owner}")
        check_covariance(self.covariance, n_features, f"the covariance of {owner}")


class GaussianClass(Normal, KnownClass):
    """A class whose features are jointly normal."""


class Component(Normal):
    """One Gaussian of a mixture."""

    weight: Share
    """The component's share of its class. A class's weights sum to 1."""


class MixtureClass(KnownClass):
    """A class whose samples each come from one of several Gaussians."""

    components: list[Component] = Field(min_length=1)


class DiscreteClass(KnownClass):
    """A class's chance of landing on each point."""

    probabilities: list[Annotated[float, Field(ge=0)]]
    """One for each row of `x`. They sum to 1."""


class UniformClass(KnownClass):
    """A class spread evenly over a box."""

    low: Point
    """Each feature's least value."""
    high: Point
    """Each feature's greatest value."""


Member = TypeVar("Member", bound=KnownClass)


class Classification(KnownDistribution, Generic[Member]):
    # Pydantic would search the whole stack for each parametrised class's source, at every start.
    model_config = ConfigDict(use_attribute_docstrings=False)

    classes: list[Member] = Field(min_length=2)

    @property
    def task(self) -> Literal["classification"]:
        return "classification"

    @property
    def labels(self) -> tuple[Label, ...]:
        return tuple(each.label for each in self.classes)

    @property
    def priors(self) -> Vector:
        return _normalised([each.prior for each in self.classes])

    def reordered(self, order: Indices) -> Self:
        """The same distribution, with its classes listed in another order."""
        return self.model_copy(update={"classes": [self.classes[k] for k in order]})

    @abstractmethod
    def law(self) -> ClassLaw:
        """The distribution as arrays, with the classes in the order given."""

    @abstractmethod
    def _check_class(self, member: Member, name: str) -> None: ...

    def _check_shared(self) -> None:
        """Check what belongs to no one class."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_at_most(len(self.classes), Limits().max_classes, "classes")
        require_distinct(self.labels)
        require_unit_sum([each.prior for each in self.classes], "priors")
        self._check_shared()
        for each in self.classes:
            self._check_class(each, f"class {each.label!r}")
        return self


class GaussianDistribution(Classification[GaussianClass]):
    """One Gaussian a class. The best boundary is linear if they share a covariance, and
    quadratic otherwise."""

    kind: Literal["gaussian"]

    @property
    def n_features(self) -> int:
        return len(self.classes[0].mean)

    def law(self) -> MixtureLaw:
        count, components = len(self.classes), [each.gaussian() for each in self.classes]
        return MixtureLaw.of(self.priors, np.arange(count), np.ones(count), components)

    def _check_class(self, member: GaussianClass, name: str) -> None:
        member.require_valid(self.n_features, name)


class MixtureDistribution(Classification[MixtureClass]):
    """A mixture of Gaussians a class, whose best boundary can take any shape."""

    kind: Literal["gaussian_mixture"]

    @property
    def n_features(self) -> int:
        return len(self.classes[0].components[0].mean)

    def law(self) -> MixtureLaw:
        mixtures = [each.components for each in self.classes]
        return MixtureLaw.of(
            self.priors,
            np.repeat(np.arange(len(mixtures)), [len(parts) for parts in mixtures]),
            np.concatenate([_normalised([part.weight for part in parts]) for parts in mixtures]),
            [part.gaussian() for parts in mixtures for part in parts],
        )

    def _check_shared(self) -> None:
        count = sum(len(each.components) for each in self.classes)
        require_at_most(count, MOST_COMPONENTS, "components")

    def _check_class(self, member: MixtureClass, name: str) -> None:
        require_unit_sum([part.weight for part in member.components], f"the weights of {name}")
        for place, part in enumerate(member.components):
            part.require_valid(self.n_features, f"component {place} of {name}")


class DiscreteDistribution(Classification[DiscreteClass]):
    """Finitely many points. Every loss is then a plain sum, exact for any model."""

    kind: Literal["discrete"]
    x: list[Point] = Field(min_length=1, description="The points that can occur, each given once.")

    @property
    def n_features(self) -> int:
        return len(self.x[0])

    def law(self) -> DiscreteLaw:
        probabilities = np.array([_normalised(each.probabilities) for each in self.classes])
        return DiscreteLaw(self.priors, np.array(self.x), probabilities)

    def _check_shared(self) -> None:
        for row, point in enumerate(self.x):
            require_length(point, self.n_features, f"row {row} of x")
        rows: dict[bytes, int] = {}
        for row, key in enumerate(point_keys(np.array(self.x))):
            if rows.setdefault(key, row) != row:
                raise ValueError(f"rows {rows[key]} and {row} of x are the same point")

    def _check_class(self, member: DiscreteClass, name: str) -> None:
        if len(member.probabilities) != len(self.x):
            raise ValueError(
                f"{name} needs a probability for each of the {len(self.x)} rows of x, "
                f"not {len(member.probabilities)}"
            )
        require_unit_sum(member.probabilities, f"the probabilities of {name}")


class UniformDistribution(Classification[UniformClass]):
    """One box a class. The Bayes loss comes from where the boxes overlap."""

    kind: Literal["uniform"]

    @property
    def n_features(self) -> int:
        return len(self.classes[0].low)

    def law(self) -> UniformLaw:
        low, high = [each.low for each in self.classes], [each.high for each in self.classes]
        return UniformLaw(self.priors, np.array(low), np.array(high))

    def _check_class(self, member: UniformClass, name: str) -> None:
        require_length(member.low, self.n_features, f"the low corner of {name}")
        require_length(member.high, self.n_features, f"the high corner of {name}")
        for feature, (low, high) in enumerate(zip(member.low, member.high, strict=True)):
            require_range(low, high, f"feature {feature} of {name}")


Distribution = Annotated[
    GaussianDistribution
    | MixtureDistribution
    | DiscreteDistribution
    | UniformDistribution
    | LogisticDistribution
    | LinearGaussianDistribution
    | PolynomialDistribution,
    Field(discriminator="kind"),
]


def _normalised(shares: Sequence[float]) -> Vector:
    return np.array(shares, dtype=np.float64) / math.fsum(shares)
