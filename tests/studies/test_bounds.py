import numpy as np
import pytest

from statpredict.core.parallel import serial_map
from statpredict.studies.bounds import bayes_bounds, cover_hart
from tests.bayes.builders import gaussians, mixtures
from tests.studies.subjects import data, truth


def padded(*values):
    return [*values, *[0] * 18]


@pytest.mark.parametrize(
    "distribution",
    [
        gaussians([padded(0, 0), padded(1.4, 1.4)], [1, 1]),
        mixtures(*([(0.5, padded(a, side * a), 1) for a in (1.5, -1.5)] for side in (1, -1))),
    ],
    ids=["linear", "exclusive or"],
)
def test_two_useful_features_among_twenty(distribution):
    source = truth(distribution)
    bounds, least = bayes_bounds(source.data(3000), serial_map), source.bayes_loss().value
    error = 2 * np.sqrt(least * (1 - least) / 3000)
    assert bounds["lower"] - error < least < bounds["upper"] + error
    assert 0 <= bounds["upper"] - bounds["lower"] < 0.07


def test_tied_neighbours_count_as_one_drawn_at_random():
    x = np.repeat([[0.0], [1.0]], 200, axis=0)
    y = np.repeat([0, 1, 0, 1], [160, 40, 40, 160])
    bounds = bayes_bounds(data(x, y), serial_map)
    assert bounds["nearest_neighbour_error"] == pytest.approx(2 * 0.2 * 0.8, abs=0.01)
    assert (bounds["lower"], bounds["upper"]) == pytest.approx((0.2, 0.2), abs=0.01)


@pytest.mark.parametrize("n_classes", [2, 3, 10])
def test_the_lower_bound_inverts_the_worst_case_of_one_neighbour(n_classes):
    chance = 1 - 1 / n_classes
    assert cover_hart(0.2 * (2 - 0.2 / chance), n_classes) == pytest.approx(0.2)
    assert cover_hart(1.0, n_classes) == pytest.approx(chance)
