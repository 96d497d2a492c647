"""The picture of one feature's effect on a classifier: its partial dependence."""

import numpy as np
from matplotlib.figure import Figure

from statpredict.plots.effect import effect
from statpredict.plots.scenes.context import PlotContext, affordable_rows, thinned
from statpredict.plots.scenes.section import Section
from statpredict.plots.wording import label, plural

_STEPS, _STEPS_A_CATEGORY = 120, 20
_LEAST_ROWS, _MOST_ROWS = 10, 500


def draw_effect(context: PlotContext, x: int | None) -> Figure:
    model, rows, section = context.model, context.rows, Section(context, [x])
    (scale,), blueprint = section.scales, model.blueprint
    (steps,), cells = section.grid([max(_STEPS, _STEPS_A_CATEGORY * len(scale.categories or ()))])
    most = int(np.clip(affordable_rows(model.predictor) // len(steps), _LEAST_ROWS, _MOST_ROWS))
    chosen = thinned(len(rows.x), most)
    values = blueprint.read(rows.samples.x.take(chosen), "impute")[0].copy()
    rule, means = model.rule(context.asked.loss, context.asked.priors), []
    for step in steps:
        section.move(values, np.array([[step]]))
        outputs = model.predictor.outputs(blueprint.matrix(values))
        means.append(np.average(rule.decide(outputs).probabilities, 0, rows.weights[chosen]))
    caption = context.caption(
        "A feature's effect on the probabilities",
        f"Each point is the mean over {plural(len(chosen), 'sample')}, with {label(scale.name)} "
        "set to that value and their other features as they are.",
        "It shows what the model does, which need not be a cause.",
    )
    shown = section.values[0][section.shown]
    return effect(caption, scale, model.classes, np.array(means)[cells.ravel()], shown)
