"""What a study learns from, samples or a known distribution, and the training sets they give."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.estimate import Estimate
from statpredict.bayes.loss import bayes_loss, expected_loss
from statpredict.bayes.sampling import sample
from statpredict.errors import Conflict
from statpredict.models.auto import AutoOptions
from statpredict.models.encoded import labels_present
from statpredict.models.families import Options
from statpredict.models.given import linear_model
from statpredict.models.model import Model
from statpredict.models.selection.problem import Problem, ProblemSpec
from statpredict.models.selection.search import LEAST_TO_VALIDATE
from statpredict.models.selection.splitting.folds import DEFAULT_FOLDS
from statpredict.models.selection.splitting.grouping import Grouping
from statpredict.models.selection.training import fit, preferred
from statpredict.tables.encoding.blueprint import Blueprint
from statpredict.tables.schema import order_classes
from statpredict.tables.table import Label, Samples

# Where an expected loss has to be sampled, its error as a share of the loss's scale.
_TOLERANCE = 5e-3
_CERTAIN_LOG_ODDS = 1e4


class TrainingSet(Problem):
    """One of a study's many training sets, whose classes, encoding and groups are given."""

    def __init__(
        self,
        samples: Samples,
        spec: ProblemSpec,
        classes: tuple[Label, ...],
        blueprint: Blueprint,
        grouping: Callable[[], Grouping],
    ) -> None:
        """`grouping` is called only if a fit holds samples out."""
        super().__init__(samples, spec, classes, blueprint)
        self._grouping = grouping
        self.schema = spec.schema

    @cached_property
    def grouping(self) -> Grouping:
        return self._grouping()

    def tunable(self, options: Options) -> Options:
        """The plain model, where the samples have too few groups or times to make folds of."""
        if options.automatic and self._too_few_to_fold:
            return options.plain()
        return options

    @property
    def _too_few_to_fold(self) -> bool:
        times = self.grouping.times
        return self.grouping.n_groups < DEFAULT_FOLDS or (
            times is not None and times.max() < DEFAULT_FOLDS
        )

    def model(self, options: Options) -> Model:
        """A regression, or a classifier of the classes that occur; for one class, a constant."""
        present = set(labels_present(self.samples))
        if len(present) == 1:
            slopes = [[0.0] * len(self.blueprint.columns.names)] * len(self.classes)
            odds = [_CERTAIN_LOG_ODDS * (label in present) for label in self.classes]
            return linear_model("classification", slopes, odds, None, self.classes, self.spec.loss)
        problem, seen = self, tuple(label for label in self.classes if label in present)
        if seen != self.classes:
            problem = TrainingSet(self.samples, self.spec, seen, self.blueprint, self._grouping)
        return fit(problem, self.tunable(options))[0]


@dataclass(frozen=True)
class Data:
    """Samples, which only the worker that needs them loads."""

    load: Callable[[], Samples]
    spec: ProblemSpec

    def problem(self) -> Problem:
        problem = Problem(self.load(), self.spec)
        if (count := len(problem.samples)) < LEAST_TO_VALIDATE:
            raise Conflict(f"A study needs {LEAST_TO_VALIDATE} samples; there are {count}.")
        return problem

    def preferred(self, choice: AutoOptions) -> Options:
        return preferred(Problem(self.load(), self.spec), choice)


@dataclass(frozen=True)
class Truth:
    """A known distribution, which gives as many independent samples as a study asks for."""

    distribution: Distribution
    spec: ProblemSpec

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        labels = self.distribution.labels
        return order_classes(self.spec.schema, labels) if labels else ()

    def data(self, n: int) -> Data:
        return Data(partial(sample, self.distribution, n, self.spec.seed), self.spec)

    def training_set(self, n: int, repeat: int) -> TrainingSet:
        """A repeat's smaller sets are the start of its larger ones, which steadies a curve."""
        samples = sample(self.distribution, n, seed_of(self.spec, repeat))
        grouping = partial(Grouping, np.arange(n))
        return TrainingSet(samples, self.spec, self.classes, self._blueprint, grouping)

    def bayes_loss(self) -> Estimate:
        return bayes_loss(self.distribution, self.spec.loss)[0]

    def expected_loss(self, model: Model) -> float:
        """Under the study's loss, which need not be the model's own."""
        loss, tolerance = self.spec.loss, self._tolerance
        return expected_loss(
            model, self.distribution, loss, tolerance=tolerance, allow_unseen_classes=True
        ).value

    @cached_property
    def _blueprint(self) -> Blueprint:
        return Blueprint.numeric(self.spec.schema.features or ())

    @cached_property
    def _tolerance(self) -> float:
        if self.classes:
            return _TOLERANCE * float(np.ptp(self.spec.loss.matrix(self.classes)))
        return _TOLERANCE * (float(self.training_set(256, 0).rows.targets.var()) or 1.0)


def seed_of(spec: ProblemSpec, repeat: int) -> np.random.SeedSequence:
    """It follows from the repeat's index alone, and so not from the worker that runs it."""
    return np.random.SeedSequence(spec.seed, spawn_key=(repeat,))
