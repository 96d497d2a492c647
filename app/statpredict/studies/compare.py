"""Which model is best: each one's loss on the same held-out samples, and who ties with the best."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from statpredict.core.parallel import ParallelMap
from statpredict.errors import TooLarge
from statpredict.models.auto import ModelChoice, simplest
from statpredict.models.families import Options
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.search import default_models
from statpredict.models.selection.splitting.folds import FoldChoice
from statpredict.models.selection.training import fit
from statpredict.studies.sources import Data


class Contender(NamedTuple):
    model: Options | str
    """The options as resolved, or the ref of a fitted version."""
    validation: Validation

    def summary(self) -> dict[str, Any]:
        loss, error = self.validation.loss, self.validation.standard_error
        interval = self.validation.interval()
        return {"model": self.model, "loss": loss, "standard_error": error, "interval": interval}


def compare(
    data: Data, models: Sequence[ModelChoice] | None, folds: FoldChoice, parallel_map: ParallelMap
) -> dict[str, Any]:
    (survey,) = parallel_map([partial(Survey.of, data, models or ())], 0.05)
    if not (models := models or survey.default_models):
        raise TooLarge("Fitting any of the default models would pass the limit on memory.")
    # The slowest models come last, and start first so that the workers finish together.
    tasks = [partial(_validate, data, options, folds) for options in reversed(models)]
    contenders = parallel_map(tasks, 0.95)[::-1]
    return {"results": ranked(contenders), "baseline_loss": survey.baseline_loss}


class Survey(NamedTuple):
    """What a coordinator must know of the samples, which it never loads."""

    default_models: list[Options]
    baseline_loss: float

    @classmethod
    def of(cls, data: Data, asked: Sequence[ModelChoice]) -> "Survey":
        """Refuses any of the models asked for that cannot be fitted."""
        problem = data.problem()
        for options in asked:
            problem.check(simplest(options))
        return cls(default_models(problem), problem.task.baseline(problem.rows, data.spec.loss))


def ranked(contenders: list[Contender]) -> list[dict[str, Any]]:
    in_order = sorted(contenders, key=lambda contender: contender.validation.loss)
    best = in_order[0].validation
    return [one.summary() | {"tied_with_best": one.validation.ties_with(best)} for one in in_order]


def _validate(data: Data, options: ModelChoice, folds: FoldChoice) -> Contender:
    model, validation = fit(data.problem(), options, validate=True, folds=folds)
    assert validation is not None
    return Contender(model.options or simplest(options), validation.having(validation.losses))
