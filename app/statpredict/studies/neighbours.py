"""Nearest neighbours under a few feature maps, each learned without the rows that it scores."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.core.parallel import ParallelMap
from statpredict.models.averages import relative
from statpredict.models.encoded import Encoded
from statpredict.models.families import FAMILIES
from statpredict.models.families.generative.options import GenerativeOptions
from statpredict.models.families.knn.options import KnnOptions
from statpredict.models.selection.problem import Problem
from statpredict.models.tasks.classification import SeenClasses
from statpredict.models.tasks.task import Trial
from statpredict.studies.sources import Data
from statpredict.tables.encoding.columns import Columns

# With no smoothing, a class's probability is its share of the tied nearest neighbours.
_RAW = KnnOptions(k=1, standardize=False, smoothing=1e-12)
_STANDARDISED = _RAW.having(standardize=True)
_SELECTIONS = (1, 2, 3, 5, 8)
_TREES, _MOST_RANKING_ROWS = 20, 10_000


class Selection(NamedTuple):
    features: tuple[str, ...]
    losses: Vector


class Neighbourhood(NamedTuple):
    """What the held-out samples show, in the order that validation gives them."""

    mistakes: dict[str, Vector]
    """By feature map, each sample's chance that its nearest neighbour is of another class."""
    selections: list[Selection]


def selective(n_samples: int) -> KnnOptions:
    """The model for the most useful features. Tuning its k would triple a study's time."""
    return KnnOptions(k=math.isqrt(n_samples // 2) | 1, standardize=True)


def neighbourhood(data: Data, parallel_map: ParallelMap, share: float) -> Neighbourhood:
    (count,) = parallel_map([partial(_n_folds, data)], 0)
    folds = parallel_map([partial(_fold, data, fold) for fold in range(count)], share)
    mistakes = {
        name: np.concatenate([fold.mistakes[name] for fold in folds]) for name in folds[0].mistakes
    }
    selections = []
    for of_size in zip(*(fold.selections for fold in folds), strict=True):
        chosen = [selection.features for selection in of_size]
        losses = np.concatenate([selection.losses for selection in of_size])
        selections.append(Selection(max(chosen, key=chosen.count), losses))
    return Neighbourhood(mistakes, selections)


def _n_folds(data: Data) -> int:
    return len(data.problem().folds().splits)


def _fold(data: Data, fold: int) -> Neighbourhood:
    problem = data.problem()
    folds = problem.folds()
    rows, held_out = problem.hold_out(*map(folds.members, folds.splits[fold]))

    def trial(options: KnnOptions, inside: Encoded, outside: Encoded) -> Trial:
        return next(problem.task.trials(inside, [options], data.spec.loss, outside))

    selected = {
        features: (_only(rows, features), _only(held_out, features))
        for features in _most_useful(problem, rows)
    }
    model = selective(len(problem.samples))
    selections = [Selection(key, trial(model, *pair).losses) for key, pair in selected.items()]
    if data.spec.loss.kind != "zero_one":
        return Neighbourhood({}, selections)
    maps: dict[str, tuple[KnnOptions, Encoded, Encoded]] = {
        "raw features": (_RAW, rows, held_out),
        "standardised features": (_STANDARDISED, rows, held_out),
        "discriminant scores": (_RAW, *_discriminants(problem, rows, held_out)),
    }
    for features, pair in selected.items():
        name = f"{len(features)} most useful features" if features[1:] else "most useful feature"
        maps[name] = (_STANDARDISED, *pair)
    mistakes = {name: _mistakes(trial(*mapped)) for name, mapped in maps.items()}
    return Neighbourhood(mistakes, selections)


def _mistakes(trial: Trial) -> Vector:
    assert trial.nonconformity is not None
    chances: Vector = -np.expm1(-trial.nonconformity)
    return chances.round(9)  # Undoes the trace of smoothing.


def _most_useful(problem: Problem, rows: Encoded) -> Iterator[tuple[str, ...]]:
    """Growing sets of features, ranked by randomised trees, which see interactions as well."""
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    names, owners = np.unique(rows.columns.features, return_inverse=True)
    if len(names) == 1:
        return
    assert rows.groups is not None
    chosen = rows.groups.argsort(kind="stable")[:_MOST_RANKING_ROWS]
    by_name = np.argsort(rows.columns.names)
    y: Vector | Indices
    if problem.classes:
        forest, y = ExtraTreesClassifier, rows.truth[chosen]
    else:
        forest, y = ExtraTreesRegressor, _unit_range(rows.targets[chosen, None])[:, 0]
    trees = forest(_TREES, min_samples_leaf=5, max_features=0.5, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # It takes many small classes for a regression.
        trees.fit(_unit_range(rows.x[chosen][:, by_name]), y, relative(rows.weights[chosen]))
    usefulness = np.bincount(owners[by_name], trees.feature_importances_)
    ranked = names[np.argsort(-usefulness, kind="stable")].tolist()
    yield from (tuple(sorted(ranked[:count])) for count in _SELECTIONS if count < len(names))


def _unit_range(x: Matrix) -> Matrix:
    """The trees work in float32, where a large offset or scale would be lost."""
    extent = np.ptp(x, axis=0)
    scaled: Matrix = (x - x.min(axis=0)) / np.where(extent > 0, extent, 1.0)
    return scaled


def _only(rows: Encoded, features: tuple[str, ...]) -> Encoded:
    columns = rows.columns
    kept = np.isin(columns.features, features)
    before = np.append(0, kept.cumsum()).tolist()
    narrowed = Columns(
        tuple(compress(columns.names, kept)),
        tuple(compress(columns.features, kept)),
        tuple((before[start], before[stop]) for start, stop in columns.blocks if kept[start]),
    )
    return replace(rows, x=np.ascontiguousarray(rows.x[:, kept]), columns=narrowed)


def _discriminants(problem: Problem, rows: Encoded, held_out: Encoded) -> tuple[Encoded, Encoded]:
    """Both sets of rows, as their scores under linear discriminant analysis."""
    design = SeenClasses(rows, problem.spec.loss).design
    if len(design.classes) == 1:
        return rows, held_out
    predictor = FAMILIES["generative"].fit(design, GenerativeOptions()).predictor
    columns = Columns.numbered(predictor.n_outputs)
    inside, outside = (
        replace(part, x=predictor.outputs(part.x), columns=columns) for part in (rows, held_out)
    )
    return inside, outside
