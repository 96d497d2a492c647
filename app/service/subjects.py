"""What a study is of, a session or a distribution, and what can be refused before it starts."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.bayes.distributions import Distribution
from app.bayes.rules import loss_for
from app.errors import Invalid, TooLarge
from app.models.family import Size
from app.models.losses import Loss
from app.models.options import LinearOptions, Options
from app.models.problem import Setting
from app.models.tasks import TASKS
from app.models.validation import LEAST_TO_VALIDATE
from app.service.fitting import check_fit, require_same, setting_of
from app.service.samples import require_samples, snapshot
from app.service.service import Service
from app.service.sessions import find
from app.store.sessions import Session
from app.studies.sources import Data, Truth
from app.tables.columns import Columns
from app.tables.schema import Schema

# No fit is quicker than this, so a study that these put past the time limit could never finish.
_SECONDS_A_FIT, _SECONDS_A_VALUE = 1e-4, 1e-8
_BYTES_A_DRAWN_VALUE = 32


@dataclass(frozen=True)
class Subject:
    service: Service
    setting: Setting
    of: Session | Truth

    @property
    def options(self) -> Options:
        """The model that is in use."""
        return self.of.definition.options if isinstance(self.of, Session) else LinearOptions()

    @property
    def n_samples(self) -> int | None:
        return self.of.n_samples if isinstance(self.of, Session) else None

    def source(self) -> Data | Truth:
        """Reads a session's samples, and so belongs in the job."""
        if isinstance(self.of, Truth):
            return self.of
        session, stored = snapshot(self.service, self.of.name)
        require_same(self.of, session)
        setting = setting_of(self.service, session, self.setting.seed, self.setting.loss)
        return Data(stored.samples, setting)

    def data(self, n: int | None) -> Data:
        """A session's samples, or `n` of a distribution's."""
        source = self.source()
        return source.data(n or 0) if isinstance(source, Truth) else source

    def check_data(self, models: Sequence[Options], n: int | None) -> None:
        if (n is None) == isinstance(self.of, Truth):
            raise Invalid(
                "This study works on samples: name a `session`, or give a `distribution` with "
                f"`n`, the number to draw from it (at least {LEAST_TO_VALIDATE})."
            )
        self.check_fits(models, [n or 0], 1)

    def check_fits(self, models: Sequence[Options], sizes: Sequence[int], repeats: int) -> None:
        limits, task = self.setting.limits, TASKS[self.setting.schema.task]
        width = len(self.setting.schema.features or ())
        if isinstance(self.of, Session):
            for options in models:
                check_fit(self.service, self.of, options)
        else:
            n, outputs = max(sizes), task.n_outputs(self.of.classes)
            limits.check_memory(_BYTES_A_DRAWN_VALUE * n * (width + 1), f"Drawing {n:,} samples")
            for options in models:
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
        if (task := self.setting.schema.task) not in ("regression", "classification"):
            raise Invalid(f"The study {study!r} is for regression and classification, not {task}.")


def subject_of(
    service: Service,
    name: str | None,
    distribution: Distribution | None,
    loss: Loss | None,
    seed: int,
) -> Subject:
    if name is not None and distribution is None:
        session = find(service, name)
        setting = setting_of(service, session, seed, loss)
        TASKS[setting.schema.task].check_loss(setting.loss)
        require_samples(session)
        return Subject(service, setting, session)
    if distribution is not None and name is None:
        service.limits.check_columns(distribution.n_features, "The distribution")
        service.limits.check_classes(len(distribution.labels))
        schema = Schema(distribution.task, Columns.numbered(distribution.n_features).names)
        setting = Setting(schema, loss_for(distribution, loss), seed, service.limits)
        return Subject(service, setting, Truth(distribution, setting))
    raise Invalid("A study takes its data from either a `session` or a `distribution`; give one.")
