"""The pictures of a model's answers."""

import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from matplotlib.figure import Figure

from app.core.arrays import Indices, Matrix, Vector
from app.errors import Conflict, Invalid
from app.models.conformal import thresholds_at
from app.models.decision import Rule
from app.models.model import Model
from app.models.tasks import TASKS
from app.plots.confusion import confusion
from app.plots.fit import Band, fit
from app.plots.margins import margins
from app.plots.regions import Points, Territory, regions
from app.plots.scale import Scale
from app.plots.wording import percent
from app.service.scenes.section import Section
from app.service.scenes.subject import Subject, affordable_rows

_MOST_STEPS = 400
_DEFAULT_LEVEL = 0.9


def draw_regions(subject: Subject, x: int | None, y: int | None) -> Figure:
    model, terms, rows = subject.model, subject.terms, subject.rows
    flat = len(model.blueprint.features) == 1
    section = Section(subject, [x] if flat else [x, y])
    law = None if subject.distribution is None else subject.distribution.law()
    budget = min(affordable_rows(each) for each in (model.predictor, law) if each is not None)
    counts = [min(budget, _MOST_STEPS)] if flat else [min(math.isqrt(budget), _MOST_STEPS)] * 2
    points, cells = section.grid(counts)
    if flat:  # The regions are upright bands, and each class's samples get a row.
        cells = np.tile(cells, (_MOST_STEPS, 1))
        up, heights = Scale.of_categories("true class", rows.classes), rows.truth.astype(float)
    else:
        up, heights = section.scales[1], section.values[1]
    own = _territory(model.rule(terms.loss, terms.priors), section.outputs(points), cells)
    bayes = None
    if subject.distribution is not None and law is not None:
        rule = Rule.of(terms.loss or model.loss, subject.distribution.labels)
        bayes = _territory(rule, section.true_outputs(law, points), cells)
    shown = section.shown
    notes = section.notes(len(shown))
    caption = subject.caption("Decision regions", "Paler is less sure.", *notes)
    dots = Points(section.values[0][shown], heights[shown], rows.truth[shown])
    return regions(caption, section.scales[0], up, rows.classes, own, bayes, dots)


def draw_fit(subject: Subject, x: int | None) -> Figure:
    section, rows = Section(subject, [x]), subject.rows
    points, cells = section.grid([min(affordable_rows(subject.model.predictor), 2 * _MOST_STEPS)])
    prediction, true_mean = _means(section.outputs(points))[cells], None
    if subject.distribution is not None:
        true_mean = _means(section.true_outputs(subject.distribution.law(), points))[cells]
    across, targets = section.values[0][section.shown], rows.targets[section.shown]
    if not section.is_whole:
        # Partial residuals: as they are, the samples would scatter far outside their interval.
        residuals = targets - _means([subject.model.predictor.outputs(rows.x[section.shown])])
        targets = _means(section.outputs([across])) + residuals
    band = _band(subject.model, subject.terms.level)
    # A polynomial can soar just past the samples, so only the curve among them sets the range.
    among = prediction[len(prediction) // 20 : -len(prediction) // 20]
    radius = band.radius if band else 0.0
    up = Scale.around("y", np.concatenate([targets, among - radius, among + radius]))
    notes = section.notes(int(up.holds(targets).sum()))
    if not section.is_whole:
        notes.append("Each sample is drawn at its residual from this curve.")
    caption = subject.caption("Fit", *notes)
    return fit(caption, section.scales[0], up, prediction, band, true_mean, (across, targets))


def draw_margins(subject: Subject) -> Figure:
    model, terms, rows = subject.model, subject.terms, subject.rows
    known = rows.truth < len(model.classes)
    if not known.any():
        raise Conflict(f"None of the samples has a class that model {subject.ref!r} knows.")
    truth, weights = rows.truth[known], rows.weights[known]
    decisions = model.rule(terms.loss, terms.priors).decide(subject.outputs[known], truth)
    wrong = decisions.choice != truth
    share = float(np.average(wrong, weights=weights))
    caption = subject.caption("Margins", *_verdict(subject, share, len(truth)))
    return margins(caption, model.classes, decisions.margin, truth, wrong, weights)


def draw_confusion(subject: Subject) -> Figure:
    model, rows = subject.model, subject.rows
    counts = TASKS[model.task].assess(model, subject.outputs, subject.terms, rows).confusion
    assert counts is not None
    wrong = float(counts[~np.eye(len(counts), dtype=bool)].sum() / counts.sum())
    notes = _verdict(subject, wrong, len(rows.samples))
    if model.task in ("ranking", "sequence"):
        notes.append(f"Each place in a {model.task} is counted.")
    caption = subject.caption("Confusion matrix", *notes)
    return confusion(caption, rows.classes, counts)


def _verdict(subject: Subject, wrong: float, shown: int) -> list[str]:
    notes = [f"On {subject.source(shown)}, the model is wrong {percent(wrong)} of the time."]
    if subject.stored is not None:
        notes.append("Expect more errors on new samples.")
    if (subject.rows.weights != 1).any():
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


def _band(model: Model, level: float | None) -> Band | None:
    if level is not None:
        return Band(level, float(thresholds_at(level, model.calibration, ())[0]))
    with suppress(Invalid):  # Nobody asked for an interval that the model cannot give.
        return _band(model, _DEFAULT_LEVEL)
    return None
