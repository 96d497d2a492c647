"""A fitted model: all that is needed to read a row and answer it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import Vector, freeze
from statpredict.core.packing import require
from statpredict.models.auto import Candidate
from statpredict.models.decision import Rule
from statpredict.models.families import Options
from statpredict.models.losses import Loss, Priors
from statpredict.models.predictor import Predictor
from statpredict.models.profiles.profile import Profile
from statpredict.models.selection.calibration.conformal import Calibration
from statpredict.models.selection.calibration.intervals import Intervals
from statpredict.models.selection.splitting.scheme import Scheme
from statpredict.models.standing import Standing
from statpredict.tables.encoding.blueprint import Blueprint
from statpredict.tables.encoding.fast_reader import FastReader
from statpredict.tables.labels import require_distinct
from statpredict.tables.shapes import SHAPES, SampleShape, TaskName
from statpredict.tables.table import Label


@dataclass(frozen=True)
class Model:
    task: TaskName
    blueprint: Blueprint
    predictor: Predictor
    loss: Loss
    classes: tuple[Label, ...] = ()
    """A ranking's classes are its objects."""
    priors: Vector | None = None
    """The class priors that the predictor's outputs assume."""
    options: Options | None = None
    """As resolved; None for a model that was given, not fitted."""
    distribution: str | None = None
    """For a Bayes rule, its distribution as JSON."""
    n_samples: int = 0
    empirical_loss: float | None = None
    validation_loss: float | None = None
    standard_error: float | None = None
    validation_interval: tuple[float, float] | None = None
    validation: Scheme | None = None
    baseline_loss: float | None = None
    calibration: Calibration | None = None
    intervals: Intervals | None = None
    profile: Profile | None = None
    against_promoted: Standing | None = None
    notes: tuple[str, ...] = ()
    candidates: tuple[Candidate, ...] | None = None
    """What `auto` tried, the winner first."""
    request: dict[str, Any] | None = None
    """The body of the fit that made it, with the session's options filled in."""
    created_at: datetime | None = None

    def __post_init__(self) -> None:
        width = len(self.blueprint.columns.names)
        require(self.predictor.n_columns == width, f"a predictor of {width} columns")
        require_distinct(self.classes)
        require(
            len(self.classes) == 0 if self.shape.numeric else len(self.classes) >= 2,
            "other classes",
        )
        if self.priors is not None:
            require(len(self.priors) == len(self.classes), "one prior a class")
            require(np.all((self.priors > 0) & (self.priors <= 1)), "priors between 0 and 1")
        if self.calibration is not None:
            strata = max(len(self.classes), 1)
            require(len(self.calibration.counts) == strata, "a calibration for each class")
        if self.profile is not None:
            require(len(self.profile.features) == len(self.blueprint.features), "a whole profile")
        if self.intervals is not None:
            require(np.all(self.intervals.columns < width), "intervals on the model's columns")
        freeze(self)

    def stamped(self, request: dict[str, Any] | None = None) -> "Model":
        """The model as a new version: with the time, and the request that would make it again."""
        return replace(self, request=request, created_at=datetime.now(UTC).replace(microsecond=0))

    def rule(self, loss: Loss | None = None, priors: Priors | None = None) -> Rule:
        """The decision rule, under the model's own loss and priors unless others are given."""
        if loss is None and priors is None:
            return self._own_rule
        return Rule.of(loss or self.loss, self.classes, self.priors, priors)

    @cached_property
    def shape(self) -> SampleShape:
        return SHAPES[self.task]

    @cached_property
    def _own_rule(self) -> Rule:
        return Rule.of(self.loss, self.classes)

    @cached_property
    def fast_reader(self) -> FastReader:
        return FastReader(self.blueprint)

    @cached_property
    def labels(self) -> NDArray[np.object_]:
        """The classes, for indexing by an array of choices."""
        return np.array(self.classes, dtype=object)
