from functools import partial

import numpy as np
import pytest

from statpredict.plots.canvas import Caption, render
from statpredict.plots.losses import Curve, Dot, Parts, Reference, curves, dots, stacks
from tests.plots.pictures import prose

CAPTION = Caption("Title")


@pytest.mark.parametrize("losses", [[0, 0], [-1, 2], [1e-30, 0.05], [0.05, 1e200]])
def test_any_losses_get_plain_ticks(losses):
    losses, floor = np.array(losses, dtype=float), Reference("floor", losses[0], losses[0])
    curve = Curve("m", np.array([1.0, 1e6]), losses[::-1], abs(losses) / 2, 0 * losses)
    for draw in (
        partial(
            dots,
            CAPTION,
            "loss",
            [Dot("m", x, (x - abs(x), x + 2 * abs(x)), True) for x in losses],
            [floor],
        ),
        partial(curves, CAPTION, "loss", [curve], [floor]),
        partial(stacks, CAPTION, "loss", [Parts("m", losses[0], x, x) for x in losses], floor),
    ):
        shown = prose(render(draw, "svg"))
        assert "floor" in shown
        assert "$" not in shown


def test_a_wild_bar_is_shrunk_in_proportion_and_says_so():
    rows = [Parts("tame", 1, 1, 0), Parts("wild", 1, 1000, 9000)]
    axes = stacks(CAPTION, "loss", rows, Reference("floor", 1, 1)).axes[0]
    noise, bias, variance = (bars[1].get_width() for bars in axes.containers)
    assert (noise, variance / bias) == pytest.approx((1, 9))
    assert [text.get_text() for text in axes.texts] == ["2", "10,001 (not to scale)"]
