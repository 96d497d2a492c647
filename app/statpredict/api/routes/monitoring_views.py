"""The replies of the studies of one fitted version."""

from typing import Literal

from statpredict.api.http.replies import View
from statpredict.models.losses import Loss
from statpredict.studies.drift import Kind
from statpredict.studies.monitor import Health


class VersionStudy(View):
    id: str
    """The result is kept at /v1/studies/{id}."""
    loss: Loss
    model: str
    """The version's exact ref."""
    n_samples: int
    n_seen: int | None
    """Samples that the version was fitted on, which no loss counts; null where it is not known."""


class ChangeView(View):
    kind: Kind
    size: float
    detail: str


class ColumnDrift(View):
    drifted: bool
    """Some share of the rows has moved by more than chance, and by at least `least_size`."""
    size: float
    """Cohen's h of the share that moved most: 0.2 is from 50% to 60%, or from none to 1%."""
    changes: list[ChangeView]
    missing: float
    """The share of empty cells."""
    missing_in_training: float


class FeatureDrift(ColumnDrift):
    name: str
    new_categories: list[str]
    """The commonest ten that training never saw, of those with five rows or more."""


class Performance(View):
    worse: bool
    """The loss is above the validated one by more than chance, and by a tenth or more."""
    n_samples: int
    loss: float
    interval: tuple[float, float]
    validation_loss: float | None
    validation_interval: tuple[float, float] | None


class Monitoring(VersionStudy):
    kind: Literal["monitor"]
    verdict: Health
    """`worse` if the loss is, and otherwise `drifted` if a feature or the predictions are."""
    reasons: list[str]
    features: list[FeatureDrift]
    """Those that drifted first, the most moved leading."""
    predictions: ColumnDrift
    performance: Performance | None
    """Null without labelled samples that the version has not seen."""
    least_size: float


class FeatureWorth(View):
    name: str
    importance: float
    """How much the held-out loss rises when the feature is shuffled."""
    standard_error: float


class Importance(VersionStudy):
    kind: Literal["importance"]
    features: list[FeatureWorth]
    """The most important first."""
    held_out_loss: float
    """With nothing shuffled."""
    repeats: int
