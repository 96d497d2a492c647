"""The pictures of a model's answers."""

import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from matplotlib.figure import Figure

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.errors import Conflict, Invalid
from statpredict.models.decision import Rule
from statpredict.models.model import Model
from statpredict.models.tasks import TASKS
from statpredict.models.tasks.regression import intervals_at
from statpredict.plots.confusion import confusion
from statpredict.plots.fit import Band, fit
from statpredict.plots.margins import margins
from statpredict.plots.regions import Points, Territory, regions
from statpredict.plots.scale import Scale
from statpredict.plots.scenes.context import PlotContext, affordable_rows
from statpredict.plots.scenes.section import Section
from statpredict.plots.wording import percent

_MOST_STEPS = 400
_DEFAULT_LEVEL = 0.9


def draw_regions(context: PlotContext, x: int | None, y: int | None) -> Figure:
    model, asked, rows = context.model, context.asked, context.rows
    flat = len(model.blueprint.features) == 1
    section = Section(context, [x] if flat else [x, y])
    law = None if context.distribution is None else context.distribution.law()
    budget = min(affordable_rows(each) for each in (model.predictor, law) if each is not None)
    counts = [min(budget, _MOST_STEPS)] if flat else [min(math.isqrt(budget), _MOST_STEPS)] * 2
    points, cells = section.grid(counts)
    if flat:  # The regions are upright bands, and each class's samples get a row.
        cells = np.tile(cells, (_MOST_STEPS, 1))
        up, heights = (
            Scale.of_categories(f"true {context.target or 'class'}", rows.classes),
            rows.truth.astype(float),
        )
    else:
        up, heights = section.scales[1], section.values[1]
    own = _territory(model.rule(asked.loss, asked.priors), section.outputs(points), cells)
    bayes = None
    if context.distribution is not None and law is not None:
        rule = Rule.of(asked.loss or model.loss, context.distribution.labels)
        bayes = _territory(rule, section.true_outputs(law, points), cells)
    shown = section.shown
    notes = section.notes(len(shown))
    caption = context.caption("Decision regions", "Paler is less sure.", *notes)
    dots = Points(section.values[0][shown], heights[shown], rows.truth[shown])
    return regions(caption, section.scales[0], up, rows.classes, own, bayes, dots)


def draw_fit(context: PlotContext, x: int | None) -> Figure:
    section, rows = Section(context, [x]), context.rows
    points, cells = section.grid([min(affordable_rows(context.model.predictor), 2 * _MOST_STEPS)])
    means = _means(section.outputs(points))
    prediction, true_mean = means[cells], None
    if context.distribution is not None:
        true_mean = _means(section.true_outputs(context.distribution.law(), points))[cells]
    across, targets = section.values[0][section.shown], rows.targets[section.shown]
    if not section.is_whole:
        # Partial residuals: as they are, the samples would scatter far outside their interval.
        residuals = targets - _means([context.model.predictor.outputs(rows.x[section.shown])])
        targets = _means(section.outputs([across])) + residuals
    curves = [prediction]
    if band := _band(context.model, context.asked.level, section.matrices(points), means):
        band = Band(band.level, band.low[cells], band.high[cells])
        curves = [band.low, band.high]
    up, is_cut = _height(context.target or "y", targets, np.concatenate(curves))
    notes = section.notes(int(up.holds(targets).sum()))
    if is_cut:
        notes.append("The curve or its interval runs off the picture.")
    if not section.is_whole:
        notes.append("Each sample is drawn at its residual from this curve.")
    caption = context.caption("Fit", *notes)
    return fit(caption, section.scales[0], up, prediction, band, true_mean, (across, targets))


def _height(name: str, targets: Vector, curves: Vector) -> tuple[Scale, bool]:
    """A scale for the samples and the curves, and whether it cuts the curves off.

    A flexible model can soar between samples, which must not flatten them into a line.
    """
    if not len(targets):
        return Scale.around(name, curves), False
    own = Scale.around(name, targets)
    reach = (own.high - own.low) / 2
    near = np.clip(curves, own.low - reach, own.high + reach)
    return Scale.around(name, targets, near), bool((near != curves).any())


def draw_margins(context: PlotContext) -> Figure:
    model, asked, rows = context.model, context.asked, context.rows
    known = rows.truth < len(model.classes)
    if not known.any():
        raise Conflict(f"None of the samples has a class that model {context.ref!r} knows.")
    truth, weights = rows.truth[known], rows.weights[known]
    decisions = model.rule(asked.loss, asked.priors).decide(context.outputs[known], truth)
    wrong = decisions.choice != truth
    share = float(np.average(wrong, weights=weights))
    caption = context.caption("Margins", *_verdict(context, share, len(truth)))
    return margins(caption, model.classes, decisions.margin, truth, wrong, weights)


def draw_confusion(context: PlotContext) -> Figure:
    model, rows = context.model, context.rows
    counts = TASKS[model.task].assess(model, context.outputs, context.asked, rows).confusion
    assert counts is not None
    wrong = float(counts[~np.eye(len(counts), dtype=bool)].sum() / counts.sum())
    notes = _verdict(context, wrong, len(rows.samples))
    if model.shape.is_structured:
        notes.append(f"Each place in a {model.task} is counted.")
    caption = context.caption("Confusion matrix", *notes)
    return confusion(caption, rows.classes, counts)


def _verdict(context: PlotContext, wrong: float, shown: int) -> list[str]:
    notes = [f"On {context.source(shown)}, the model is wrong {percent(wrong)} of the time."]
    if context.stored is not None:
        notes.append("Expect more errors on new samples.")
    if (context.rows.weights != 1).any():
        notes.append("Samples count by their weights.")
    return notes


def _territory(rule: Rule, outputs: Iterable[Matrix], cells: Indices) -> Territory:
    choices, confidences = [], []
    for decisions in map(rule.decide, map(np.ascontiguousarray, outputs)):
        choices.append(decisions.choice)
        confidences.append(decisions.confidence)
    return Territory(np.concatenate(choices)[cells], np.concatenate(confidences)[cells])


def _means(outputs: Iterable[Matrix]) -> Vector:
    means: Vector = np.concatenate(list(outputs))[:, 0]
    if not (np.abs(means) < 1e300).all():
        raise Invalid("The predictions overflow within the range of the samples.")
    return means


def _band(model: Model, level: float | None, xs: Iterable[Matrix], means: Vector) -> Band | None:
    """The interval at some rows, which come in blocks."""
    if level is None:
        with suppress(Invalid):  # Nobody asked for an interval that the model cannot give.
            return _band(model, _DEFAULT_LEVEL, xs, means)
        return None
    ends, done = [], 0
    for x in xs:
        ends.append(intervals_at(level, model, x, means[done : done + len(x)]))
        done += len(x)
    return Band(level, *np.concatenate(ends).T)
