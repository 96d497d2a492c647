"""The picture of one feature's effect on a classifier."""

import numpy as np
import pytest

from statpredict.models.selection.training import train
from statpredict.models.tasks.task import PredictOptions
from statpredict.plots.scenes.context import PlotContext
from statpredict.plots.scenes.effect import draw_effect
from tests.models.fitting import as_options, predict, problem
from tests.studies.test_monitor import dated


@pytest.fixture(scope="module")
def fitted():
    rows, y = dated(np.random.default_rng(0), 300, later=False)
    # A date is a feature only if it tells something, so the odds rise with time.
    samples, spec = problem(rows, y + np.linspace(-4, 4, len(y)) > 1, guesses=(), text=("message",))
    model = train(samples, spec, as_options({"kind": "linear"}))
    return rows, PlotContext("model@1", model, PredictOptions(), samples, None)


def test_the_curve_is_the_mean_of_predictions_with_the_feature_set(fitted):
    rows, context = fitted
    curve = draw_effect(context, context.model.blueprint.names.index("weather")).axes[0].lines[0]
    for value, drawn in curve.get_xydata()[::40].tolist():
        reply = predict(context.model, [row | {"weather": value} for row in rows])
        assert drawn == pytest.approx(reply["probabilities"][:, 1].mean())


@pytest.mark.parametrize("name", ["day", "message"])
def test_dates_and_texts_can_be_drawn(fitted, name):
    _, context = fitted
    (axes,) = draw_effect(context, context.model.blueprint.names.index(name)).axes
    assert name in axes.get_xlabel()
