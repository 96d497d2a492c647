import numpy as np
import pytest
from scipy.stats import chi2, norm

from statpredict.core.parallel import serial_map
from statpredict.studies.bounds import bayes_bounds
from statpredict.studies.compare import compare
from tests.studies.subjects import NAIVE, QDA, backwards, bells, cube, data

pytestmark = pytest.mark.simulation

COSTS = {"loss": {"kind": "binary_costs", "positive": 1, "false_negative": 4}}


def flipped(x, y, share):
    return x, y ^ (np.random.default_rng(1).random(len(y)) < share)


def unequal_variances(n, width=20, wider=2.25):
    random = np.random.default_rng(0)
    y = random.integers(2, size=n)
    # The classes' densities meet at this squared radius.
    meet = width * np.log(wider) / (1 - 1 / wider)
    least = (chi2.sf(meet, width) + chi2.cdf(meet / wider, width)) / 2
    return (random.normal(size=(n, width)) * np.sqrt(wider) ** y[:, None], y), least


def cost_of_bells(distance, positives, miss):
    cut = distance / 2 + np.log((1 - positives) / (positives * miss)) / distance
    return (1 - positives) * norm.sf(cut) + positives * miss * norm.cdf(cut - distance)


CASES = {
    "unequal variances": (*unequal_variances(1000), {}),
    "parity among noise": (flipped(*cube(1000, 12, lambda x: x[:, :3].prod(1) > 0), 0.1), 0.1, {}),
    "costs": (bells(1000, 3, 2, 0.1), cost_of_bells(2, 0.1, 4), COSTS),
    "squared": (cube(1000, 4, lambda x: np.sin(3 * x[:, 0]), 0.4), 0.16, {"task": "regression"}),
}


@pytest.mark.parametrize(("samples", "least", "declared"), CASES.values(), ids=CASES)
def test_the_range_holds_the_bayes_loss(samples, least, declared):
    found = bayes_bounds(data(*samples, **declared), serial_map)
    assert found["lower"] < least < found["upper"] < found["lower"] + 0.16
    assert found["lower"] < found["estimate"] < found["upper"]
    assert found["estimate"] == pytest.approx(least, abs=0.035)
    assert (found["nearest_neighbour_error"] is None) == bool(declared)


def test_the_range_holds_the_loss_that_a_model_reached():
    source = data(*unequal_variances(300)[0])
    found = bayes_bounds(source, serial_map)
    reached = compare(source, [QDA, NAIVE], None, serial_map)["results"][0]
    assert found["lower"] <= found["estimate"] <= reached["loss"] <= found["upper"]


def test_the_order_of_tasks_changes_nothing():
    source = data(*cube(60, 4, lambda x: x[:, 0], 0.3), task="regression")
    assert bayes_bounds(source, serial_map) == bayes_bounds(source, backwards)


def test_labels_with_no_noise_may_have_no_bayes_loss():
    found = bayes_bounds(data(*cube(200, 2, lambda x: x[:, 1] > np.sin(4 * x[:, 0]))), serial_map)
    assert found["lower"] == 0 < found["upper"] < 0.1


def test_few_samples_that_show_nothing_rule_nothing_out():
    found = bayes_bounds(data(*cube(150, 12, lambda x: x[:, :7].prod(axis=1) > 0)), serial_map)
    assert found["lower"] < 0.05
    assert found["upper"] > 0.45


def test_rows_of_one_group_cannot_vouch_for_each_other():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(150, 2)).repeat(4, axis=0), (np.arange(150) % 2).repeat(4)
    rows = np.column_stack([np.arange(150).repeat(4), x + random.normal(size=x.shape) / 100])
    found = bayes_bounds(data(rows, y, features=("ward", "a", "b"), group="ward"), serial_map)
    assert found["estimate"] > 0.35


def test_weights_count_and_tied_neighbours_are_one_drawn_at_random():
    x = np.repeat([[0.0], [1.0]], 200, axis=0)
    y = np.repeat([0, 1, 0, 1], [160, 40, 40, 160])
    found = bayes_bounds(data(x, y), serial_map)
    assert found["nearest_neighbour_error"] == pytest.approx(2 * 0.2 * 0.8, abs=0.01)
    assert found["estimate"] == pytest.approx(0.2, abs=0.01)
    weighted = bayes_bounds(data(x, y, weights=np.where(y == x[:, 0], 4, 1)), serial_map)
    assert weighted["estimate"] == pytest.approx(1 / 17, abs=0.01)
