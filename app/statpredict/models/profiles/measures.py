"""What is measured of a column, in the same way for training rows and for new ones."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.models.encoded import Encoded
from statpredict.models.model import Model
from statpredict.models.profiles.profile import Histogram
from statpredict.models.tasks import TASKS
from statpredict.models.tasks.task import PredictOptions
from statpredict.tables.encoding.categories import CategoryFeature
from statpredict.tables.encoding.feature import Feature, used_texts
from statpredict.tables.encoding.numbers import NumberFeature
from statpredict.tables.encoding.texts import TextFeature
from statpredict.tables.labels import positions_of
from statpredict.tables.table import Table

VALUE, LENGTH, WORDING = "value", "length", "wording"

WORDING_BUCKETS = 61

_WORD = re.compile(r"\w+")


class Measured(NamedTuple):
    """One entry a row."""

    missing: Mask
    unusual: Mask
    """A number far outside the training range, a new category, or a date that cannot be read."""
    measures: dict[str, Vector]
    """NaN where there is nothing to measure."""
    categories: tuple[Any, ...] = ()
    """What the values are codes of, if they are codes."""


def measure_features(model: Model, table: Table, time: str | None) -> Iterator[Measured]:
    """Each of the model's features, in a table that has them in the same order."""
    for at, feature in enumerate(model.blueprint.features):
        cells = np.ascontiguousarray(table.values[:, at])
        measured = _measure(feature, cells, table.levels.get(at, ()))
        # Time moves on, and that is no drift. Of a date nothing is measured in any case.
        if feature.name == time and measured.measures:
            measured = Measured(measured.missing, np.zeros_like(measured.missing), {})
        yield measured


def measure_predictions(model: Model, rows: Encoded, outputs: Matrix) -> Measured:
    """The predicted number or class; for a ranking, the object that is put first."""
    samples = replace(rows.samples, targets=None, codes=None)
    unlabelled = Encoded.of(rows.x, rows.columns, samples, model.classes)
    predicted: Any = TASKS[model.task].answer(model, outputs, PredictOptions(), unlabelled)
    answers = predicted["prediction"]
    if model.shape.ranked:
        answers = [ranking[0] for ranking in answers]
    elif model.shape.chained:
        answers = chain.from_iterable(answers)
    values = answers if model.shape.numeric else positions_of(answers, model.classes)
    none = np.zeros(len(values), np.bool_)
    return Measured(none, none, {VALUE: np.asarray(values, np.float64)}, model.classes)


def bins_of(values: Vector, histogram: Histogram) -> Indices:
    """For values that are all present."""
    if histogram.cuts is None:
        return np.minimum(values.astype(np.int64), len(histogram.shares))
    return np.searchsorted(np.array(histogram.cuts), values)


def totals_of(bins: Indices, weights: Vector, histogram: Histogram, owners: Indices) -> Matrix:
    """For each owner of rows, the weight of those that count toward each of the shares."""
    width = len(histogram.shares) + 1
    cells = np.bincount(owners * width + bins, weights, (owners.max() + 1) * width)
    totals = cells.reshape(-1, width)[:, :-1].astype(np.float64)
    return totals if histogram.cuts is None else totals.cumsum(axis=1)


def shares_of(values: Vector, weights: Vector, histogram: Histogram) -> Vector:
    """The shares that these values have in the histogram's bins."""
    bins = bins_of(values, histogram)
    shares: Vector = totals_of(bins, weights, histogram, np.zeros_like(bins))[0] / weights.sum()
    return np.minimum(shares, 1.0)


def magnitude_of(values: Vector, weights: Vector) -> float:
    sized = values != 0
    if not sized.all():
        values, weights = values[sized], weights[sized]
    return float(np.exp(np.log(np.abs(values)) @ weights / weights.sum())) if len(values) else 0.0


def _measure(feature: Feature, cells: Vector, levels: tuple[str, ...]) -> Measured:
    missing = np.isnan(cells)
    if isinstance(feature, TextFeature):
        texts, places = used_texts(cells, levels)

        def of_texts(measure: Callable[[str], int]) -> Vector:
            return np.array([np.nan, *map(measure, texts[1:])])[places]

        measures = {LENGTH: of_texts(len), WORDING: of_texts(_min_hash)}
        return Measured(missing, np.zeros_like(missing), measures)
    values, unknown = feature.read(cells, levels)
    if isinstance(feature, NumberFeature):
        low, high = feature.usual_range
        return Measured(missing, (cells < low) | (cells > high), {VALUE: cells})
    missing |= np.isnan(values[:, 0]) & ~unknown
    if isinstance(feature, CategoryFeature):
        # A new category takes a code past the last, and so counts toward no share.
        codes = np.where(unknown, len(feature.levels), np.where(missing, np.nan, values[:, 0]))
        return Measured(missing, unknown, {VALUE: codes}, feature.categories)
    return Measured(missing, unknown, {})


def _min_hash(text: str) -> int:
    """A bucket for the text, by its word of least hash. Other words fill other buckets."""
    hashes = (crc32(word.encode()) for word in _WORD.findall(text.casefold()))
    return min(hashes, default=0) % WORDING_BUCKETS
