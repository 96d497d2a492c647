"""A line or plane through the features, along which the others stay at typical values."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from statpredict.bayes.distributions import DiscreteDistribution
from statpredict.bayes.laws.law import Law
from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.models.decision import log_probabilities
from statpredict.plots.scale import Scale
from statpredict.plots.scenes.context import PlotContext, affordable_rows, thinned
from statpredict.plots.wording import label, number
from statpredict.tables.encoding.categories import MISSING, CategoryFeature
from statpredict.tables.encoding.columns import Style
from statpredict.tables.encoding.dates.feature import DateFeature, day_of
from statpredict.tables.encoding.feature import Feature
from statpredict.tables.encoding.numbers import NumberFeature
from statpredict.tables.encoding.texts import TextFeature
from statpredict.tables.text import name_key

_MOST_POINTS = 2000
_LEAST_POINTS_A_CLASS = 30
_SHORTLIST = 24
_SHUFFLED_ROWS = 1000
_MOST_NAMED = 6
_MOST_WHOLE_NUMBERS = 10
_VALUES_AT_ONCE = 2**21


class Section:
    def __init__(self, context: PlotContext, chosen: Sequence[int | None]) -> None:
        """`chosen` has a feature's place for each direction, or None for the most telling one."""
        self._context, self._blueprint = context, context.model.blueprint
        others = (place for place in _by_merit(context) if place not in chosen)
        self._free = [next(others) if place is None else place for place in chosen]
        self.values = [self._values(place) for place in self._free]
        """For each direction, each row's number or category code."""
        self.scales = list(map(self._scale, self._free))

    @property
    def is_whole(self) -> bool:
        return len(self._free) == len(self._blueprint.features)

    def grid(self, counts: Sequence[int]) -> tuple[list[Vector], Indices]:
        """The distinct points of a grid, and which of them each cell is, with x changing last."""
        distinct, cells = [], []
        for direction, count in enumerate(counts):
            values, places = np.unique(self._steps(direction, count), return_inverse=True)
            distinct.append(values)
            cells.append(places)
        points = [each.ravel() for each in np.meshgrid(*distinct, indexing="ij")]
        shape = [len(values) for values in distinct]
        return points, np.asarray(np.ravel_multi_index(np.meshgrid(*cells), shape))

    def matrices(self, points: Sequence[Vector]) -> Iterator[Matrix]:
        """The model's columns at points of the section, in blocks."""
        predictor = self._context.model.predictor
        blocks = self._blocks(points, predictor.n_columns + predictor.n_outputs)
        return map(self._blueprint.matrix, blocks)

    def outputs(self, points: Sequence[Vector]) -> Iterator[Matrix]:
        return map(self._context.model.predictor.outputs, self.matrices(points))

    def move(self, block: Matrix, points: Matrix) -> None:
        """Put each row of the features' values at its point of the section, or all at one."""
        for place, values in zip(self._free, points.T, strict=True):
            feature, start = self._blueprint.features[place], self._blueprint.starts[place]
            if isinstance(feature, CategoryFeature) and feature.embedding:
                own, _ = feature.read_texts([*feature.categories, MISSING])
                block[:, start : start + feature.width] = own[values.astype(np.int64)]
            block[:, start] = values

    def true_outputs(self, law: Law, points: Sequence[Vector]) -> Iterator[Matrix]:
        """The same for the distribution, which may have features that the model leaves out."""
        drawn = self._context.drawn.x
        used, middle = list(map(drawn.names.index, self._blueprint.names)), _median(drawn.values)
        for block in self._blocks(points, law.n_columns + law.n_outputs):
            wide = np.tile(middle, (len(block), 1))
            wide[:, used] = block
            yield law.outputs(wide)

    @cached_property
    def shown(self) -> Indices:
        """The rows to draw: some of those that lie in the picture, and a few of every class."""
        inside = [scale.holds(each) for scale, each in zip(self.scales, self.values, strict=True)]
        rows = np.flatnonzero(np.all(inside, axis=0) & ~np.any(self._gaps, axis=0))
        kept = [rows[thinned(len(rows), _MOST_POINTS)]]
        if self._context.model.classes:
            classes = [rows[own] for own in self._by_class(rows)]
            least = min(_LEAST_POINTS_A_CLASS, _MOST_POINTS // max(len(classes), 1))
            kept += [own[thinned(len(own), least)] for own in classes]
        return np.unique(np.concatenate(kept))

    def notes(self, shown: int) -> list[str]:
        """Say which samples are drawn, and where the other features are held."""
        lacking = [
            label(scale.name)
            for scale, gaps in zip(self.scales, self._gaps, strict=True)
            if gaps.any()
        ]
        without = f", leaving out those with no {' or '.join(lacking)}" if lacking else ""
        notes = [f"Shows {self._context.source(shown)}{without}."]
        if shown > _MOST_POINTS:
            notes.append("Rare classes are thinned less than common ones.")
        starts = self._blueprint.starts
        held = [
            f"{label(feature.name)} missing"
            if self._is_mostly_missing(place)
            else _spelled(feature, self._typical[starts[place]])
            for place, feature in enumerate(self._blueprint.features)
            if place not in self._free
        ]
        if len(held) > _MOST_NAMED:
            notes.append(f"The other {len(held):,} features are held at typical values.")
        elif held:
            notes.append(f"Other features are held at typical values: {', '.join(held)}.")
        return notes

    def _scale(self, place: int) -> Scale:
        feature, rows = self._blueprint.features[place], self._known(place)
        if isinstance(feature, CategoryFeature):
            return Scale.of_categories(feature.name, feature.levels)
        name, known = feature.outputs(Style())[0].name, self._values(place)[rows]
        if not self._context.model.classes:
            return Scale.around(name, known)
        # Samples of a few whole numbers hide each other, and with that each other's classes.
        crowded = np.ptp(known) < min(_MOST_WHOLE_NUMBERS, len(known) / 3) and abs(known[0]) < 1e9
        if crowded and (known == known.round()).all():
            numbers = range(int(known.min()), int(known.max()) + 1)
            return Scale.of_categories(name, numbers, numbers[0])
        # A rare class that lies far from the others is no outlier.
        return Scale.around(name, *(known[own] for own in self._by_class(rows)))

    def _by_class(self, rows: Indices) -> list[Mask]:
        truth = self._context.rows.truth[rows]
        return [truth == place for place in np.unique(truth)]

    def _steps(self, direction: int, count: int) -> Vector:
        """The values across one direction, each moved to the nearest that can occur."""
        scale, distribution = self.scales[direction], self._context.distribution
        steps = scale.centres(count)
        if scale.categories:
            return steps.round()
        if isinstance(distribution, DiscreteDistribution):
            column = self._context.drawn.x.names.index(scale.name)
            support: Vector = np.unique([point[column] for point in distribution.x])
            return support[np.searchsorted((support[1:] + support[:-1]) / 2, steps)]
        return steps

    def _blocks(self, points: Sequence[Vector], width: int) -> Iterator[Matrix]:
        free = np.column_stack(points)
        for part in np.array_split(free, math.ceil(len(free) * width / _VALUES_AT_ONCE) or 1):
            block = np.tile(self._typical, (len(part), 1))
            self.move(block, part)
            yield block

    @cached_property
    def _all_values(self) -> Matrix:
        return self._blueprint.read(self._context.rows.samples.x, "impute")[0]

    def _values(self, place: int) -> Vector:
        """The first of a feature's values, which is the one that a direction varies."""
        values = self._all_values[:, self._blueprint.starts[place]]
        fill = self._blueprint.features[place].outputs(Style())[0].fill
        return np.where(np.isnan(values), fill, values)

    def _known(self, place: int) -> Indices:
        """The rows that have a value of their own, or all of them if none has."""
        gaps = self._missing(place)
        return np.flatnonzero(~gaps | gaps.all())

    def _missing(self, place: int) -> Mask:
        """The rows in which a value was filled in, unless a blank is a category of its own."""
        table, feature = self._context.rows.samples.x, self._blueprint.features[place]
        gaps: Mask = np.isnan(table.values[:, self._positions[name_key(feature.name)]])
        return gaps & (not _blank_is_a_value(feature))

    def _is_mostly_missing(self, place: int) -> bool:
        return place not in self._free and self._missing(place).mean() > 0.5

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name_key(name): j for j, name in enumerate(self._context.rows.samples.x.names)}

    @cached_property
    def _gaps(self) -> list[Mask]:
        return [self._missing(place) for place in self._free]

    @cached_property
    def _typical(self) -> Vector:
        """Each feature's median or commonest category, or a gap if most of its cells are one."""
        typical = np.empty(self._blueprint.starts[-1])
        for place, feature in enumerate(self._blueprint.features):
            start, stop = self._blueprint.starts[place : place + 2]
            if self._is_mostly_missing(place):
                typical[start:stop] = self._all_values[np.argmax(self._missing(place)), start:stop]
                continue
            rows = self._known(place)
            known = self._values(place)[rows]
            is_code = isinstance(feature, CategoryFeature)
            first = np.bincount(known.astype(int)).argmax() if is_code else _median(known)
            # What is derived from the cell comes from a row that has this very value.
            typical[start:stop] = self._all_values[rows[np.argmax(known == first)], start:stop]
            typical[start] = first
        return typical


def _by_merit(context: PlotContext) -> Iterator[int]:
    """Free text goes last: its axis is a score learned from these very samples, which flatters."""
    features = context.model.blueprint.features
    yield from sorted(_by_importance(context), key=lambda at: isinstance(features[at], TextFeature))


def _by_importance(context: PlotContext) -> Iterator[int]:
    """The features' places, by how far shuffling each one moves the model's answers."""
    predictor, owners = context.model.predictor, context.model.blueprint.columns.features
    edges = np.cumsum([0, *Counter(owners).values()])
    count = int(np.clip(affordable_rows(predictor) // _SHORTLIST, 20, _SHUFFLED_ROWS))
    x = context.rows.x[thinned(len(context.rows.x), count)]

    def answers(rows: Matrix) -> Matrix:
        outputs = predictor.outputs(rows)
        return np.exp(log_probabilities(outputs)) if context.model.classes else outputs

    usual, order = answers(x), np.random.default_rng(0).permutation(len(x))

    def effect(place: int) -> float:
        shuffled, block = x.copy(), slice(edges[place], edges[place + 1])
        shuffled[:, block] = x[order, block]
        return float(np.abs(answers(shuffled) - usual).mean())

    # Shuffling is too slow for thousands of features, so correlation picks those worth it.
    correlations = np.abs(_standardised(np.nan_to_num(x)).T @ _standardised(usual)).max(axis=1)
    shortlist = np.argsort(-np.maximum.reduceat(correlations, edges[:-1]), kind="stable")
    best = sorted(shortlist[:_SHORTLIST].tolist(), key=effect, reverse=True)
    # Two features keep their own order, as whoever named them x and y would expect.
    yield from sorted(best) if len(best) == 2 and context.model.classes else best


def _standardised(values: Matrix) -> Matrix:
    centred = values - values.mean(axis=0)
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)  # Squares must not overflow.
    scaled: Matrix = centred / np.maximum(centred.std(axis=0), 1e-300)
    return scaled


def _median(values: Vector | Matrix) -> Vector:
    """One of the values themselves, since a feature may take nothing between them."""
    return np.asarray(np.quantile(values, 0.5, axis=0, method="lower"))


def _blank_is_a_value(feature: Feature) -> bool:
    if isinstance(feature, CategoryFeature):
        return MISSING in feature.categories
    return isinstance(feature, NumberFeature) and feature.tick_box


def _spelled(feature: Feature, value: float) -> str:
    if isinstance(feature, CategoryFeature):
        return f"{label(feature.name)} = {label(feature.levels[int(value)])}"
    if isinstance(feature, DateFeature):
        return f"{label(feature.name)} = {day_of(value)}"
    return f"{label(feature.outputs(Style())[0].name)} = {number(value)}"
