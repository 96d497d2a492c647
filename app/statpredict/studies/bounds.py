"""How low could any model's loss be: an estimate of the Bayes loss from samples alone."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from statpredict.core.parallel import ParallelMap
from statpredict.models.averages import mean_loss
from statpredict.models.families import Options
from statpredict.studies.compare import Contender, Survey, cross_validate
from statpredict.studies.neighbours import neighbourhood, selective
from statpredict.studies.sources import Data


class Field(NamedTuple):
    """Every model that was tried, on the same folds."""

    survey: Survey
    models: list[Options]
    """Those asked for, then the default ones."""
    contenders: list[Contender]
    """One for each of `models`, then k-NN on the most useful features."""
    bounds: dict[str, Any] | None
    """Under zero-one loss."""


def bayes_bounds(data: Data, parallel_map: ParallelMap) -> dict[str, Any]:
    return try_everything(data, (), parallel_map, 1).bounds or {}


def try_everything(
    data: Data, asked: Sequence[Options], parallel_map: ParallelMap, share: float
) -> Field:
    (survey,) = parallel_map([partial(Survey.of, data, asked)], 0)
    models = [*asked, *(options for options in survey.default_models if options not in asked)]
    contenders = cross_validate(data, models, None, parallel_map, 0.6 * share)
    mistakes, selections = neighbourhood(data, parallel_map, 0.4 * share)
    layout = contenders[0].validation
    contenders += [
        Contender(selective(survey.n_samples), layout.having(losses), features)
        for features, losses in selections
    ]
    errors = {name: mean_loss(each, layout.weights) for name, each in mistakes.items()}
    bounds = _bounds(errors, contenders, survey) if errors else None
    return Field(survey, models, contenders, bounds)


def cover_hart(error: float, n_classes: int) -> float:
    """The least Bayes loss under which the 1-NN error can tend to `error`."""
    chance = (n_classes - 1) / n_classes
    error = min(error, chance)
    return error / (1 + math.sqrt(1 - error / chance))


def _bounds(
    errors: dict[str, float], contenders: list[Contender], survey: Survey
) -> dict[str, Any]:
    feature_map = min(errors, key=errors.__getitem__)
    best = min((contender.validation for contender in contenders), key=lambda tried: tried.loss)
    lower = cover_hart(errors[feature_map], survey.n_classes)
    return {
        "lower": lower,
        "upper": max(lower, min(best.loss, survey.baseline_loss)),
        "standard_error": best.standard_error,
        "nearest_neighbour_error": errors[feature_map],
        "method": (
            f"An estimate. The lower end is the Cover–Hart bound from the held-out 1-NN error on "
            f"the {feature_map}; the upper end is the least validated loss of "
            f"{len(contenders)} models and a constant."
        ),
    }
