"""Where a model's loss comes from: noise, bias and variance."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from statpredict.bayes.sampling import probe
from statpredict.core.arrays import Indices, Matrix
from statpredict.core.parallel import ParallelMap, Sealed
from statpredict.models.families import FAMILIES, Options
from statpredict.models.model import Model
from statpredict.models.selection.problem import Problem
from statpredict.studies.repeats import batches, with_progress
from statpredict.studies.sources import Data, TrainingSet, Truth, seed_of
from statpredict.studies.tallies import Parts, Residuals, Votes
from statpredict.tables.encoding.blueprint import learn_blueprint

MOST_POINTS = 4096
"""The points at which the repeats' predictions are compared."""

# One of this many parts of the data is held out.
_PARTS = 4
# The "very large sample" of the hard bias: so many rows, unless they would hold more values.
_LARGE_ROWS, _LARGE_VALUES = 200_000, 10_000_000
# An excess under this share of the noise leaves nothing for a better boundary to gain.
_NEARLY_NONE = 1e-3


class Sums(NamedTuple):
    """One model's results, summed over some repeats."""

    tally: Matrix
    exact_loss: float


class Draws:
    """Independent training sets, and points that stand for the whole distribution."""

    def __init__(self, truth: Truth) -> None:
        self._truth, labels = truth, truth.distribution.labels
        self._x, weights, conditional = probe(truth.distribution, MOST_POINTS, truth.spec.seed)
        self.scorer: Residuals | Votes
        if labels:
            costs = truth.spec.loss.matrix(labels)
            risks = conditional @ costs
            self.scorer = Votes(labels, costs, risks - risks.min(axis=1, keepdims=True), weights)
        else:
            self.scorer = Residuals(conditional[:, 0], weights)

    def points(self, model: Model) -> Matrix:
        return self._x

    def training_set(self, n: int, repeat: int) -> TrainingSet:
        return self._truth.training_set(n, repeat)

    def exact_loss(self, model: Model) -> float:
        return self._truth.expected_loss(model)


class Bootstrap:
    """Training sets drawn with replacement from some of the samples, and the others as points."""

    def __init__(self, data: Data, models: Sequence[Options] = ()) -> None:
        # A row drawn twice is a row of weight 2, except to a count of neighbours or of samples.
        self._merges = all(
            FAMILIES[one.kind].tags.weights_count_copies and not one.automatic for one in models
        )
        problem, spec = data.problem(), data.spec
        for options in models:
            problem.check(options)
        self._spec, self._classes = spec, problem.classes
        held_out, pool = _points_and_pool(problem)
        self.pool = replace(problem.samples, ids=None).take(pool)
        self._grouping = problem.grouping.take(pool)
        self._blueprint, _ = learn_blueprint(
            self.pool, spec.schema, spec.limits, like=problem.blueprint
        )
        self._points = problem.samples.x.take(held_out)
        self._values, _ = self._blueprint.read(self._points, "impute")
        rows, weights = problem.rows, problem.samples.weights[held_out]
        self.scorer: Residuals | Votes
        if problem.classes:
            costs = spec.loss.matrix(problem.classes)
            self.scorer = Votes(problem.classes, costs, costs[rows.truth[held_out]], weights)
        else:
            self.scorer = Residuals(rows.targets[held_out], weights)

    def points(self, model: Model) -> Matrix:
        """The held-out rows, in the columns that the model takes."""
        if model.blueprint.has_scores:
            return model.blueprint.encode(self._points, "impute")[0]
        return self._blueprint.in_style(model.blueprint.style).matrix(self._values)

    def training_set(self, n: int, repeat: int) -> TrainingSet:
        spec, classes = self._spec, self._classes
        drawn = self._draw(n, np.random.default_rng(seed_of(spec, repeat)))
        drawn, times = np.unique(drawn, return_counts=True) if self._merges else (drawn, 1)
        samples = self.pool.take(drawn)
        samples = replace(samples, weights=samples.weights * times)
        blueprint = self._blueprint.rescored(samples)
        return TrainingSet(samples, spec, classes, blueprint, partial(self._grouping.take, drawn))

    def _draw(self, n: int, rng: np.random.Generator) -> Indices:
        """With replacement: single samples, or whole groups where a column names them."""
        if not self._grouping.named:
            return rng.integers(len(self.pool), size=n)
        sizes = np.bincount(self._grouping.groups)
        drawn = rng.integers(len(sizes), size=n)
        drawn = drawn[: np.searchsorted(sizes[drawn].cumsum(), n) + 1]
        # The pool is sorted by group, so each group's samples are a run.
        shifts: Indices = np.repeat(sizes.cumsum()[drawn] - sizes[drawn].cumsum(), sizes[drawn])
        return np.arange(n) + shifts[:n]

    def exact_loss(self, model: Model) -> float:
        """There is none, and nothing is added to the sums."""
        return 0.0


Experiment = Sealed[Draws | Bootstrap]


def _points_and_pool(problem: Problem) -> tuple[Indices, Indices]:
    """One fold's test samples, the latest if the folds follow time, and those to learn from."""
    grouping = problem.grouping
    order = grouping.groups.argsort(kind="stable")
    if grouping.times is not None:
        folds = problem.folds()
        train, test = (folds.members(parts)[order] for parts in folds.splits[-1])
        return order[test][:MOST_POINTS], order[train]
    parts = problem.folds(max(min(_PARTS, grouping.n_groups), 2)).parts
    points = order[parts[order] == 0][:MOST_POINTS]
    return points, order[~np.isin(grouping.groups[order], grouping.groups[points])]


def bias_variance(
    source: Data | Truth,
    models: Sequence[Options],
    sizes: Sequence[int] | None,
    repeats: int,
    parallel_map: ParallelMap,
) -> dict[str, Any]:
    """The results go by model, and then by size."""
    noise = None
    hard_biases: Sequence[float | None] = [None] * len(models)
    if isinstance(source, Truth):
        noise = parallel_map([source.bayes_loss], 0)[0].value
        hard_biases = parallel_map([partial(_hard_bias, source, one, noise) for one in models], 0.1)
    ((experiment, sizes),) = parallel_map(
        [partial(_set_up, source, models, sizes)], 0.1 * (noise is None)
    )
    results: list[list[dict[str, Any]]] = [[] for _ in models]
    for n in sizes:
        tasks = [partial(_repeat, experiment, models, n, batch) for batch in batches(repeats)]
        sums = parallel_map(tasks, 0.9 / len(sizes))
        (measured,) = parallel_map([partial(_parts, experiment, sums, repeats)], 0)
        for place, (parts, exact) in enumerate(measured):
            terms = _decomposition(parts, exact, noise, hard_biases[place])
            results[place].append({"model": models[place], "n": n, **terms})
    return {"results": [result for of_model in results for result in of_model]}


def _decomposition(
    parts: Parts, exact: float, noise: float | None, hard_bias: float | None
) -> dict[str, float | None]:
    """The terms, which sum to the expected loss. The points only say how an exact loss divides."""
    excess = parts.mean if noise is None else max(exact - noise, 0.0)
    bias = excess * (parts.main / parts.mean) if parts.mean else parts.main
    effect = excess - bias
    return {
        "expected_loss": (noise or 0.0) + bias + effect,
        "noise": noise,
        "bias": bias,
        "hard_bias": hard_bias,
        "soft_bias": None if hard_bias is None else bias - hard_bias,
        "variance": effect if parts.variance is None else parts.variance,
        "variance_effect": effect,
    }


def _set_up(
    source: Data | Truth, models: Sequence[Options], sizes: Sequence[int] | None
) -> tuple[Experiment, Sequence[int]]:
    if isinstance(source, Truth):
        assert sizes
        return Sealed(Draws(source)), sizes
    bootstrap = Bootstrap(source, models)
    return Sealed(bootstrap), sizes or [len(bootstrap.pool)]


def _repeat(sealed: Experiment, models: Sequence[Options], n: int, batch: range) -> list[Sums]:
    experiment = sealed.open()
    tallies: list[Any] = [0.0] * len(models)
    losses = [0.0] * len(models)
    for repeat in with_progress(batch):
        training = experiment.training_set(n, repeat)
        for place, model in enumerate(map(training.model, models)):
            with np.errstate(over="ignore", invalid="ignore"):  # The mean loss refuses it.
                tallies[place] += experiment.scorer.tally(model, experiment.points(model))
            losses[place] += experiment.exact_loss(model)
    return list(map(Sums, tallies, losses))


def _parts(sealed: Experiment, sums: list[list[Sums]], repeats: int) -> list[tuple[Parts, float]]:
    scorer = sealed.open().scorer
    with np.errstate(over="ignore", invalid="ignore"):
        return [
            (
                scorer.parts(np.sum([batch.tally for batch in of_model], axis=0) / repeats),
                sum(batch.exact_loss for batch in of_model) / repeats,
            )
            for of_model in zip(*sums, strict=True)
        ]


def _hard_bias(truth: Truth, options: Options, noise: float) -> float | None:
    if (unpenalised := FAMILIES[options.kind].unregularised(options)) is None:
        return None
    terms = FAMILIES[options.kind].expanded_columns(truth.distribution.n_features, options)
    n = min(_LARGE_ROWS, _LARGE_VALUES // (terms + len(truth.classes)))
    training = truth.training_set(n, 0)
    least = truth.expected_loss(training.model(unpenalised))
    minimiser = FAMILIES[options.kind].loss_minimiser(options, len(truth.classes))
    if minimiser is not None and least > (1 + _NEARLY_NONE) * noise:
        least = min(least, truth.expected_loss(training.model(minimiser)))
    return max(least - noise, 0.0)
