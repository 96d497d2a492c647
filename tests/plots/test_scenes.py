"""What the figures hold, against formulas and against the predictions that users get."""

import math
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgba
from pydantic import TypeAdapter

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.rules import bayes_model
from statpredict.models.given import linear_model
from statpredict.models.selection.training import train
from statpredict.models.tasks.task import PredictOptions
from statpredict.plots.canvas import render
from statpredict.plots.palette import colour
from statpredict.plots.scenes.context import PlotContext
from statpredict.plots.scenes.models import draw_confusion, draw_fit, draw_margins, draw_regions
from statpredict.plots.scenes.tree import draw_tree
from tests.models.fitting import as_loss, as_options, predict, problem
from tests.plots.pictures import prose

as_distribution = TypeAdapter(Distribution).validate_python
CLASSES = [{"label": label, "prior": 0.5, "mean": [label, 0], "covariance": 1} for label in (1, -1)]
GAUSSIANS = as_distribution({"kind": "gaussian", "classes": CLASSES})


def fitted(x, y, options, level=None, **declared):
    samples, spec = problem(x, y, **declared)
    model = train(samples, spec, as_options(options), len(samples) < 1000, None)
    return PlotContext("m@1", model, PredictOptions(level=level), samples, None)


def boundaries(figure):
    *contours, _ = figure.axes[0].collections
    return [contour.get_paths()[0].vertices for contour in contours]


def dots_of(figure):
    """The samples' places in the order of their painting, and which are of the second class."""
    dots = figure.axes[0].collections[-1]
    return dots.get_offsets(), (dots.get_facecolors() == to_rgba(colour(1))).all(axis=1)


def notes(figure):
    return figure.get_supxlabel().replace("\n", " ")


@pytest.mark.parametrize("miss", [1, 5])
def test_boundaries_lie_where_the_formulas_put_them(miss):
    model = linear_model("classification", [1, -2], 0.5)
    loss = as_loss({"kind": "binary_costs", "positive": 1, "false_negative": miss})
    own, bayes = boundaries(
        draw_regions(PlotContext("m@1", model, PredictOptions(loss), None, GAUSSIANS), 0, 1)
    )
    np.testing.assert_allclose(own @ [1, -2] + 0.5, -math.log(miss), atol=1e-6)
    np.testing.assert_allclose(2 * bayes[:, 0], -math.log(miss), atol=1e-6)


def test_a_discrete_rule_changes_midway_between_its_points():
    classes = [
        {"label": "a", "prior": 0.5, "probabilities": [0.9, 0.1]},
        {"label": "b", "prior": 0.5, "probabilities": [0.1, 0.9]},
    ]
    known = as_distribution({"kind": "discrete", "x": [[0.5], [2.5]], "classes": classes})
    figure = draw_regions(
        PlotContext("m@1", bayes_model(known), PredictOptions(), None, known), None, None
    )
    np.testing.assert_allclose(boundaries(figure)[0][:, 0], 1.5, atol=0.01)


def test_the_default_features_are_those_that_decide():
    x = np.random.default_rng(0).normal(size=(400, 40))
    figure = draw_regions(fitted(x, 2 * x[:, 31] + x[:, 7] > 0, {"kind": "linear"}), None, None)
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("x31", "x7")
    assert "The other 38 features are held at typical values." in notes(figure)


def test_a_date_is_held_at_a_day():
    x = np.random.default_rng(0).normal(size=(301, 2))
    days = np.datetime64("2016-03-01") + np.arange(301)
    rows = [[*row, str(day)] for row, day in zip(x.tolist(), days, strict=True)]
    y = x[:, 0] + np.linspace(-2, 2, 301) > 0
    assert "x2 = 2016-07-29." in notes(draw_regions(fitted(rows, y, {"kind": "linear"}), 0, 1))


def test_a_feature_that_is_mostly_missing_is_held_missing():
    x = np.random.default_rng(0).normal(size=(400, 3))
    has_gap = np.arange(400) < 300
    y = x[:, 0] + 2 * ~has_gap > 1
    rows = [[a, b, None if gap else c] for (a, b, c), gap in zip(x.tolist(), has_gap, strict=True)]
    figure = draw_regions(fitted(rows, y, {"kind": "linear"}), 0, 1)
    assert "held at typical values: x2 missing." in notes(figure)
    np.testing.assert_allclose(boundaries(figure)[0][:, 0], 1, atol=0.3)


def test_thinning_keeps_a_rare_class_that_lies_far_out():
    y = np.arange(20_000) < 12
    x = np.random.default_rng(0).normal(size=(len(y), 2)) + 100 * y[:, None]
    places, rare = dots_of(draw_regions(fitted(x, y, {"kind": "generative"}), 0, 1))
    assert (~rare).sum() <= 2030
    assert sorted(places[rare, 0]) == sorted(x[y, 0])


def test_the_dots_on_top_have_the_shares_of_all():
    x, y = np.random.default_rng(0).integers(2, size=(1500, 2)), np.arange(1500) >= 1200
    _, rare = dots_of(draw_regions(fitted(x, y, {"kind": "linear"}), 0, 1))
    assert rare[-300:].mean() == pytest.approx(0.2, abs=0.07)


def test_a_wild_curve_does_not_flatten_the_samples():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (20, 1))
    y = x[:, 0] ** 3 + random.normal(0, 0.3, 20)
    figure = draw_fit(fitted(x, y, {"kind": "linear", "degree": 12}, task="regression"), 0)
    low, high = figure.axes[0].get_ylim()
    assert low < y.min() < y.max() < high < low + 2.5 * np.ptp(y)
    assert "runs off the picture" in notes(figure)


@pytest.mark.parametrize("narrow", [False, True])
def test_a_legend_names_the_target(narrow):
    context = replace(fitted([[0], [1], [2], [3]], list("aabb"), {"kind": "tree"}), target="grade")
    svg = render(lambda: draw_regions(context, None, None), "svg", narrow)
    assert "grade: a b" in prose(svg)
    root = ElementTree.fromstring(svg)
    lefts = {node.text: node.get("x") for node in root.iterfind(".//{*}text")}
    assert lefts["grade:"] == lefts["a"] == lefts["b"]
    assert float(root.get("width").removesuffix("pt")) == (273.6 if narrow else 576)


def test_the_fit_and_its_interval_are_what_predict_gives():
    random = np.random.default_rng(0)
    x = random.normal(size=(101, 2))
    y = x @ [1, 30] + random.normal(size=101)
    context = fitted(x, y, {"kind": "linear"}, level=0.8, task="regression")
    axes = draw_fit(context, 0).axes[0]
    curve, dots = axes.lines
    across = curve.get_xdata()
    section = np.column_stack([across, np.full_like(across, np.median(x[:, 1]))])
    reply = predict(context.model, section, level=0.8)
    np.testing.assert_allclose(curve.get_ydata(), reply["prediction"])
    heights = axes.collections[0].get_paths()[0].vertices[:, 1]
    np.testing.assert_allclose(np.unique(heights), np.unique(reply["interval"]))
    residuals = dots.get_ydata() - np.interp(dots.get_xdata(), across, curve.get_ydata())
    np.testing.assert_allclose(residuals, predict(context.model, x, y)["residual"], atol=1e-9)


def test_margins_and_confusion_count_the_weighted_errors():
    x, y, weights = [[0], [0], [1], [1]], ["a", "b", "a", "b"], [7, 1, 2, 10]
    context = fitted(x, y, {"kind": "tree", "prune": 0.0}, weights=weights)
    assert [text.get_text() for text in draw_confusion(context).axes[0].texts] == list(
        map(str, [7, 2, 1, 10])
    )
    figure = draw_margins(context)
    heights, edges, _ = figure.axes[0].patches[-1].get_data()
    assert (heights[edges[:-1] < 0].sum(), heights.sum()) == (3, 20)
    assert "wrong 15% of the time" in notes(figure)


def test_a_lost_tie_is_on_the_wrong_side():
    figure = draw_margins(fitted([[0], [0], [1], [1]], list("abab"), {"kind": "tree"}))
    heights, edges, _ = figure.axes[0].patches[-1].get_data()
    assert (heights[edges[:-1] < 0].sum(), heights.sum()) == (2, 4)


def test_a_tree_names_categories_and_counts_its_hidden_leaves():
    x = [[sex, age] for sex in ("f", "m") for age in range(8)]
    y = [sex == "f" and age < 6 for sex, age in x]
    context = fitted(x, y, {"kind": "tree", "prune": 0.0}, features=("sex", "age"))
    assert [text.get_text() for text in draw_tree(context, 1).axes[0].texts] == [
        *("all", "false (62.5%)", "16 samples"),
        *("sex = f", "true (75%)", "8 samples, 2 leaves"),
        *("sex = m", "false (100%)", "8 samples"),
    ]


def test_a_huge_tree_gives_a_picture_of_bounded_size():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(10_000, 2)), random.normal(size=10_000)
    figure = draw_tree(fitted(x, y, {"kind": "tree", "prune": 0.0}, task="regression"), 10**9)
    assert "The tree has 10,000 leaves." in notes(figure)
    assert len(figure.axes[0].texts) <= 3 * 127
