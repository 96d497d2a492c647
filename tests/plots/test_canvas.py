from functools import partial

import numpy as np
import pytest

from statpredict.plots.canvas import Caption, render
from statpredict.plots.confusion import confusion
from statpredict.plots.regions import Points, Territory, regions
from statpredict.plots.scale import Scale
from tests.plots.pictures import pixels, texts

LABELS = ["<b>$x$", "_x", "猫 Ж & \\alpha", "a\x00b\nc"]


def stripes(classes):
    scale, places = Scale("$x$", 0, 1), np.arange(len(classes))
    choice = np.tile(np.repeat(places, 20), (20, 1))
    territory = Territory(choice, np.ones(choice.shape))
    points = Points(places / len(places), places / len(places), places)
    return regions(Caption("Title"), scale, scale, classes, territory, None, points)


def test_labels_show_as_typed():
    shown = texts(render(partial(stripes, LABELS), "svg"))
    assert {"<b>$x$", "_x", "猫 Ж & \\alpha", "a b c", "$x$"} <= set(shown)


@pytest.mark.parametrize("file_format", ["svg", "png"])
def test_the_same_figure_gives_the_same_bytes(file_format):
    first, second = (render(partial(stripes, LABELS), file_format) for _ in range(2))
    assert first == second


def test_a_long_legend_is_cut():
    assert texts(render(partial(stripes, range(40)), "svg"))[-3:-1] == ["class 13", "and 26 more"]


def test_a_thousand_classes_keep_their_diagonal():
    image = pixels(render(partial(confusion, Caption("Title"), range(1000), np.eye(1000)), "png"))
    middle = image[300:600, 200:900, 0]
    assert (middle.min(axis=1) < 150).all()


@pytest.mark.parametrize("offset", [0, 1.7e9, -1.7e15, 1e100])
@pytest.mark.parametrize("spread", [0, 1e-12, 1, 1e100])
def test_a_scale_holds_its_values_and_keeps_them_apart(offset, spread):
    values = offset + spread * np.random.default_rng(0).normal(size=50)
    scale = Scale.around("x", values)
    low, high = scale.limits
    assert scale.holds(values).all()
    assert high - low > 1e-4 * abs(low)


def test_a_scale_drops_an_outlier_but_not_a_group():
    bulk, far = np.linspace(0, 1, 500), np.array([1e6])
    assert Scale.around("x", np.concatenate([bulk, far])).high < 2
    assert Scale.around("x", bulk, far).high > 1e6
