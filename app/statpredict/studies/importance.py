"""What each feature is worth: how much the held-out loss rises when its cells are shuffled."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.core.parallel import ParallelMap, report_progress
from statpredict.errors import Conflict
from statpredict.models.averages import relative
from statpredict.models.encoded import labels_present
from statpredict.models.evaluation import encode
from statpredict.models.model import Model
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.problem import Problem, ProblemSpec
from statpredict.models.selection.search import LEAST_TO_VALIDATE
from statpredict.models.selection.splitting.grouping import Grouping
from statpredict.models.tasks import TASKS
from statpredict.models.tasks.task import PredictOptions
from statpredict.studies.new_rows import History, NewRows
from statpredict.studies.repeats import MOST_BATCHES
from statpredict.studies.sources import TrainingSet, seed_of
from statpredict.tables.encoding.blueprint import learn_blueprint
from statpredict.tables.schema import Schema
from statpredict.tables.table import Samples

# Shuffling again adds little once this many rows have been shuffled.
_MOST_REPEATS, _SHUFFLED_ROWS = 5, 20_000
_LEAST_ROWS, _MOST_ROWS, _MOST_CELLS = 300, 20_000, 4_000_000
_PREDICTING_NANOSECONDS = 10e9
_NANOSECONDS_WORTH_A_TASK = 2.5e7


class _Effort(NamedTuple):
    """As many rows and shuffles as some seconds of predicting allow; shuffles give way first."""

    share: float
    """Of the rows that could be tested."""
    repeats: int

    @classmethod
    def of(cls, model: Model, n_rows: int, repeats: int | None) -> "_Effort":
        n_features = len(model.blueprint.names)
        affordable = _PREDICTING_NANOSECONDS / (n_features * model.predictor.row_cost)
        most = max(min(_MOST_ROWS, _MOST_CELLS / n_features, affordable), _LEAST_ROWS)
        rows = min(n_rows, most)
        return cls(
            rows / n_rows,
            repeats or int(np.clip(min(affordable, _SHUFFLED_ROWS) / rows, 1, _MOST_REPEATS)),
        )


class _Fold(NamedTuple):
    training: Mask
    grouping: Grouping
    """Of the training samples."""
    tested: Indices


@dataclass(frozen=True)
class _Plan:
    folds: list[_Fold]
    held_out: Validation
    """The weights, groups and periods of the tested samples, fold after fold."""
    schema: Schema
    repeats: int


def importance_by_refits(
    model: Model,
    history: History,
    spec: ProblemSpec,
    repeats: int | None,
    parallel_map: ParallelMap,
) -> dict[str, Any]:
    """On the version's own samples, each held out from a model with the version's options."""
    (plan,) = parallel_map([partial(_plan, model, history, spec, repeats)], 0.05)
    spec = replace(spec, schema=plan.schema)
    tasks = [
        partial(_refit_and_shuffle, model, history, spec, fold, plan.repeats, place)
        for place, fold in enumerate(plan.folds)
    ]
    losses = np.concatenate(parallel_map(tasks, 0.95), axis=1)
    return _summary(model, plan.held_out, losses, plan.repeats) | {"n_seen": None}


def importance_on_rows(
    model: Model,
    rows: NewRows,
    history: History | None,
    seed: int,
    repeats: int | None,
    parallel_map: ParallelMap,
) -> dict[str, Any]:
    """Of the version itself, on those of the labelled rows that it has not seen."""
    ((rows, n_seen),) = parallel_map([partial(_unseen, rows, history)], 0.05)
    effort = _Effort.of(model, len(rows.samples.x.values), repeats)
    rng = np.random.default_rng(seed)
    rows = rows.take(rng.permutation(len(rows.samples)) < effort.share * len(rows.samples))
    n_features = len(model.blueprint.names)
    work = n_features * effort.repeats * len(rows.samples.x.values) * model.predictor.row_cost
    count = int(np.clip(work / _NANOSECONDS_WORTH_A_TASK, 1, min(n_features, MOST_BATCHES)))
    parts = [part.tolist() for part in np.array_split(np.arange(n_features), count)]
    tasks = [partial(_shuffle, model, rows.samples, part, effort.repeats, seed) for part in parts]
    first, *others = parallel_map(tasks, 0.95)
    losses = np.concatenate([first, *(other[1:] for other in others)])
    weights = TASKS[model.task].loss_weights(rows.samples, model.loss)
    held_out = Validation(losses[0], weights, rows.clusters())
    return _summary(model, held_out, losses, effort.repeats) | {"n_seen": n_seen}


def _unseen(rows: NewRows, history: History | None) -> tuple[NewRows, int | None]:
    rows = rows.counted()
    seen = np.zeros(len(rows.samples), np.bool_) if history is None else rows.seen_in(history)
    if (count := int((~seen).sum())) < LEAST_TO_VALIDATE:
        raise Conflict(
            f"This needs {LEAST_TO_VALIDATE} samples that the version was not fitted on, and has "
            f"{count}. With no rows, the study holds out the version's own."
        )
    rows = replace(rows, groups=rows.clusters())
    return rows.take(~seen), None if history is None else int(seen.sum())


def _plan(model: Model, history: History, spec: ProblemSpec, repeats: int | None) -> _Plan:
    own = history()[0]
    if len(own) < LEAST_TO_VALIDATE:
        raise Conflict(f"A study needs {LEAST_TO_VALIDATE} samples; the version has {len(own)}.")
    problem = Problem(own, spec, blueprint=model.blueprint)
    own = problem.samples
    by_arrival = model.validation is not None and model.validation.scheme == "time"
    folds = problem.folds("time" if by_arrival else None)
    splits = [
        (folds.members(train), np.flatnonzero(folds.members(test))) for train, test in folds.splits
    ]
    splits = [split for split in splits if len(labels_present(own.take(split[0]))) != 1]
    if not splits:
        raise Conflict("No fold can be fitted: the samples before each are all of one class.")
    n_samples = sum(len(tested) for _, tested in splits)
    effort = _Effort.of(model, n_samples * len(own.x.values) // len(own), repeats)
    share, grouping = effort.share, problem.grouping
    if folds.periods is None and not grouping.named:  # Any fold is then as good as another.
        kept = int(np.ceil(share * len(splits)))
        splits, share = splits[:kept], share * len(splits) / kept
    rng = np.random.default_rng(spec.seed)
    planned = [
        _Fold(
            training,
            grouping.take(training),
            tested[rng.permutation(len(tested)) < share * len(tested)],
        )
        for training, tested in splits
    ]
    samples = np.concatenate([fold.tested for fold in planned])
    weights = problem.task.loss_weights(problem.samples, spec.loss)[samples]
    periods = None if folds.periods is None else folds.periods[samples]
    held_out = Validation(
        np.zeros(len(samples)), weights, grouping.groups[samples], periods=periods
    )
    return _Plan(planned, held_out, problem.schema, effort.repeats)


def _refit_and_shuffle(
    model: Model, history: History, spec: ProblemSpec, fold: _Fold, repeats: int, place: int
) -> Matrix:
    assert model.options is not None
    whole = Problem(history()[0], spec, blueprint=model.blueprint)
    own = whole.samples
    training = own.take(fold.training)
    blueprint, _ = learn_blueprint(training, spec.schema, spec.limits, like=model.blueprint)
    problem = TrainingSet(training, spec, whole.classes, blueprint, lambda: fold.grouping)
    refitted = problem.model(model.options)
    seed = int(seed_of(spec, place).generate_state(1)[0])
    return _shuffle(refitted, own.take(fold.tested), range(len(blueprint.names)), repeats, seed)


def _shuffle(
    model: Model, samples: Samples, features: Sequence[int], repeats: int, seed: int
) -> Matrix:
    """Each sample's loss, and below it the mean loss with each of the features shuffled."""
    task, asked = TASKS[model.task], PredictOptions()
    rows, _ = encode(model, samples, "impute")
    x, edges = rows.x.copy(), np.cumsum([0, *Counter(rows.columns.features).values()])

    def losses() -> Vector:
        return task.losses(model, model.predictor.outputs(x), asked, rows)

    found = [losses()]
    orders = list(_orders(samples.weights[samples.row_owners], repeats, seed))
    for done, feature in enumerate(features, 1):
        # A feature's columns move together, so that a row gets a whole category, date or text.
        columns = slice(edges[feature], edges[feature + 1])
        kept, total = x[:, columns].copy(), np.zeros(len(samples))
        for order in orders:
            x[:, columns] = kept.take(order, axis=0)
            total += losses() - found[0]
        x[:, columns] = kept
        found.append(found[0] + total / repeats)
        report_progress(done / len(features))
    return np.array(found)


def _orders(weights: Vector, repeats: int, seed: int) -> Iterator[Indices]:
    """Random orders of the rows, in which each occurs about as often as its weight says."""
    rng, edges = np.random.default_rng(seed), relative(weights).cumsum()
    for _ in range(repeats):
        marks = (np.arange(len(edges)) + rng.uniform(0.01, 0.99)) * edges[-1] / len(edges)
        yield rng.permutation(edges.searchsorted(marks))


def _summary(model: Model, held_out: Validation, losses: Matrix, repeats: int) -> dict[str, Any]:
    intact = held_out.having(losses[0])
    rises = [intact.having(shuffled).behind(intact) for shuffled in losses[1:]]
    ranked = sorted(zip(model.blueprint.names, rises, strict=True), key=lambda one: -one[1].mean)
    return {
        "features": [
            {"name": name, "importance": rise.mean, "standard_error": rise.error}
            for name, rise in ranked
        ],
        "held_out_loss": intact.loss,
        "n_samples": losses.shape[1],
        "repeats": repeats,
    }
