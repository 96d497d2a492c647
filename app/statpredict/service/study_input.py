"""What a study is of, a session or a distribution, and what can be refused before it starts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.rules import loss_for
from statpredict.core.budget import claiming
from statpredict.core.parallel import ParallelMap
from statpredict.errors import Invalid, NotFound, TooLarge
from statpredict.models.auto import AUTO, AutoOptions, ModelChoice, simplest
from statpredict.models.families import Options
from statpredict.models.families.family import Size
from statpredict.models.losses import Loss
from statpredict.models.selection.problem import ProblemSpec
from statpredict.models.selection.search import LEAST_TO_VALIDATE
from statpredict.models.tasks import TASKS
from statpredict.service.distributions import check_describes
from statpredict.service.fitting import check_fit, spec_of
from statpredict.service.samples import require_samples, snapshot
from statpredict.service.service import Service
from statpredict.service.sessions import find
from statpredict.store.registry import Version
from statpredict.store.sessions import Session, require_same
from statpredict.studies.sources import Data, Truth
from statpredict.tables.schema import Schema

# No fit is quicker than this, so a study that these put past the time limit could never finish.
_SECONDS_A_FIT, _SECONDS_A_VALUE = 1e-4, 1e-8
_BYTES_A_DRAWN_VALUE = 32


@dataclass(frozen=True)
class StudyInput:
    service: Service
    spec: ProblemSpec
    of: Session | Truth

    @property
    def options(self) -> ModelChoice:
        """The model that is in use."""
        return self.of.definition.options if isinstance(self.of, Session) else AUTO

    def served(self) -> Version | None:
        """The version that the session's name stands for, if it was fitted in the session."""
        if isinstance(self.of, Session):
            with suppress(NotFound):
                version = self.service.registry.get(self.of.name)
                return None if version.session_revision is None else version
        return None

    @property
    def n_samples(self) -> int | None:
        return self.of.n_samples if isinstance(self.of, Session) else None

    @property
    def truth(self) -> Truth | None:
        """The distribution that is studied, or that the session's samples are known to follow."""
        if isinstance(self.of, Truth):
            return self.of
        definition = self.of.definition
        if definition.distribution is None:
            return None
        check_describes(definition.distribution, definition.schema, self.spec.loss)
        return _truth(self.service, definition.distribution, self.spec.loss, self.spec.seed)

    def drawing_afresh(self) -> "StudyInput":
        """For a study of many training sets: the distribution, if it is known and the session
        fits its features as they are. Otherwise the samples."""
        truth, schema = self.truth, self.spec.schema
        if truth is None or schema.ignore or schema.categorical or schema.group or schema.time:
            return self
        return StudyInput(self.service, truth.spec, truth)

    def source(self) -> Data | Truth:
        """Reads a session's samples, and so belongs in the job."""
        if isinstance(self.of, Truth):
            return self.of
        session, stored = snapshot(self.service, self.of.name)
        require_same(self.of, session)
        spec = spec_of(self.service, session, self.spec.seed, self.spec.loss)
        return Data(stored.samples, spec)

    def data(self, n: int | None) -> Data:
        """A session's samples, or `n` of a distribution's."""
        source = self.source()
        return source.data(n or 0) if isinstance(source, Truth) else source

    def resolved(
        self, models: Sequence[ModelChoice], n: int | None, run: ParallelMap
    ) -> list[Options]:
        """A study refits a model many times, so in it `auto` is the model that wins once."""
        return [
            run([partial(self.data(n).preferred, one)], 0)[0]
            if isinstance(one, AutoOptions)
            else one
            for one in models
        ]

    def check_data(self, models: Sequence[ModelChoice], n: int | None) -> None:
        if (n is None) == isinstance(self.of, Truth):
            raise Invalid(
                "This study works on samples: name a `session`, or give a `distribution` with "
                f"`n`, the number to draw from it (at least {LEAST_TO_VALIDATE})."
            )
        self.check_fits(models, [n or 0], 1)

    def check_fits(self, models: Sequence[ModelChoice], sizes: Sequence[int], repeats: int) -> None:
        limits, task = self.spec.limits, TASKS[self.spec.schema.task]
        width = len(self.spec.schema.features or ())
        if isinstance(self.of, Session):
            require_samples(self.of)
            for options in models:
                check_fit(self.service, self.of, options)
        else:
            n, outputs = max(sizes), task.n_outputs(self.of.classes)
            with claiming(None):
                drawn = _BYTES_A_DRAWN_VALUE * n * (width + 1)
                limits.check_memory(drawn, f"Drawing {n:,} samples")
                for options in map(simplest, models):
                    task.check_options(options)
                    task.check_size(Size(n, width, outputs), options, limits)
        fits = len(models) * repeats
        seconds = fits * sum(_SECONDS_A_FIT + _SECONDS_A_VALUE * n * width for n in sizes)
        if seconds > limits.max_job_seconds:
            raise TooLarge(
                f"These {fits * len(sizes):,} fits would take more than {seconds:,.0f} seconds; "
                f"the limit is {limits.max_job_seconds:g}. Ask for fewer repeats or smaller sizes."
            )

    def require_single_answers(self, study: str) -> None:
        if self.spec.schema.shape.is_structured:
            task = self.spec.schema.task
            raise Invalid(f"The study {study!r} is for regression and classification, not {task}.")


def study_input_of(
    service: Service,
    name: str | None,
    distribution: Distribution | None,
    loss: Loss | None,
    seed: int,
) -> StudyInput:
    if name is not None and distribution is None:
        session = find(service, name)
        spec = spec_of(service, session, seed, loss)
        TASKS[spec.schema.task].check_loss(spec.loss)
        if session.definition.distribution is None:
            require_samples(session)
        return StudyInput(service, spec, session)
    if distribution is not None and name is None:
        truth = _truth(service, distribution, loss, seed)
        return StudyInput(service, truth.spec, truth)
    raise Invalid("A study takes its data from either a `session` or a `distribution`; give one.")


def _truth(service: Service, distribution: Distribution, loss: Loss | None, seed: int) -> Truth:
    service.limits.check_columns(distribution.n_features, "The distribution")
    service.limits.check_classes(len(distribution.labels))
    schema = Schema(distribution.task, distribution.names)
    return Truth(
        distribution, ProblemSpec(schema, loss_for(distribution, loss), seed, service.limits)
    )
