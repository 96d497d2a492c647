"""What a study learns from, samples or a known distribution, and the training sets they give."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from app.bayes.distributions import Distribution
from app.bayes.estimate import Estimate
from app.bayes.loss import bayes_loss, expected_loss
from app.bayes.sampling import sample
from app.core.arrays import Indices
from app.errors import Conflict
from app.models.encoded import labels_present
from app.models.folds import DEFAULT_FOLDS, Grouping
from app.models.given import linear_model
from app.models.model import Model
from app.models.options import Options
from app.models.problem import Problem, Setting
from app.models.training import fit
from app.models.validation import LEAST_TO_VALIDATE
from app.tables.blueprint import Blueprint
from app.tables.schema import order_classes
from app.tables.table import Label, Samples

# Where an expected loss has to be sampled, its error as a share of the loss's scale.
_TOLERANCE = 5e-3
_CERTAIN_LOG_ODDS = 1e4


class TrainingSet(Problem):
    """One of a study's many training sets, whose classes, encoding and groups are given."""

    def __init__(
        self,
        samples: Samples,
        setting: Setting,
        classes: tuple[Label, ...],
        blueprint: Blueprint,
        groups: Indices,
    ) -> None:
        super().__init__(samples, setting, classes, blueprint)
        self._groups = groups

    def check(self, options: Options) -> None:
        """A study checks its largest training set once, before it starts."""

    @cached_property
    def grouping(self) -> Grouping:
        distinct, groups = np.unique(self._groups, return_inverse=True)
        return Grouping(groups, len(groups) - len(distinct))

    def tunable(self, options: Options) -> Options:
        """The plain model, where the samples are copies of too few rows to make folds of."""
        if options.automatic and self.grouping.groups.max() + 1 < DEFAULT_FOLDS:
            return options.plain()
        return options

    def model(self, options: Options) -> Model:
        """A regression, or a classifier of the classes that occur; for one class, a constant."""
        present = set(labels_present(self.samples))
        if len(present) == 1:
            slopes = [[0.0] * len(self.blueprint.columns.names)] * len(self.classes)
            odds = [_CERTAIN_LOG_ODDS * (label in present) for label in self.classes]
            return linear_model(
                "classification", slopes, odds, None, self.classes, self.setting.loss
            )
        seen = tuple(label for label in self.classes if label in present)
        narrowed = TrainingSet(self.samples, self.setting, seen, self.blueprint, self._groups)
        return fit(narrowed, self.tunable(options))[0]


@dataclass(frozen=True)
class Data:
    """Samples, which only the worker that needs them loads."""

    load: Callable[[], Samples]
    setting: Setting

    def problem(self) -> Problem:
        problem = Problem(self.load(), self.setting)
        if (count := len(problem.samples)) < LEAST_TO_VALIDATE:
            raise Conflict(f"A study needs {LEAST_TO_VALIDATE} samples; there are {count}.")
        return problem


@dataclass(frozen=True)
class Truth:
    """A known distribution, which gives as many independent samples as a study asks for."""

    distribution: Distribution
    setting: Setting

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        labels = self.distribution.labels
        return order_classes(self.setting.schema, labels) if labels else ()

    def data(self, n: int) -> Data:
        return Data(partial(sample, self.distribution, n, self.setting.seed), self.setting)

    def training_set(self, n: int, repeat: int) -> TrainingSet:
        """A repeat's smaller sets are the start of its larger ones, which steadies a curve."""
        samples = sample(self.distribution, n, seed_of(self.setting, repeat))
        return TrainingSet(samples, self.setting, self.classes, self._blueprint, np.arange(n))

    def bayes_loss(self) -> Estimate:
        return bayes_loss(self.distribution, self.setting.loss)[0]

    def expected_loss(self, model: Model) -> float:
        return expected_loss(
            model, self.distribution, tolerance=self._tolerance, allow_unseen_classes=True
        ).value

    @cached_property
    def _blueprint(self) -> Blueprint:
        return Blueprint.numeric(self.setting.schema.features or ())

    @cached_property
    def _tolerance(self) -> float:
        if self.classes:
            return _TOLERANCE * float(np.ptp(self.setting.loss.matrix(self.classes)))
        return _TOLERANCE * (float(self.training_set(256, 0).rows.targets.var()) or 1.0)


def seed_of(setting: Setting, repeat: int) -> np.random.SeedSequence:
    """It follows from the repeat's index alone, and so not from the worker that runs it."""
    return np.random.SeedSequence(setting.seed, spawn_key=(repeat,))
