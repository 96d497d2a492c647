import numpy as np
import pytest

from statpredict.studies.relevance import relevant_features
from tests.studies.subjects import cube, data

CASES = {
    "one bend": (lambda x: np.abs(x[:, 4]) > 0.5, {4}),
    "checkerboard": (lambda x: np.floor(2 * x[:, [2, 9]]).sum(axis=1) % 2 > 0, {2, 9}),
    "three classes": (lambda x: (x[:, 0] * x[:, 11] > 0) * (1 + (x[:, 5] > 0)), {0, 5, 11}),
    "parity of four": (lambda x: x[:, [0, 3, 4, 11]].prod(axis=1) > 0, {0, 3, 4, 11}),
    "parity of five": (lambda x: x[:, 1:6].prod(axis=1) > 0, {1, 2, 3, 4, 5}),
}


@pytest.mark.parametrize(("answer", "used"), CASES.values(), ids=CASES)
def test_it_finds_the_features_that_matter(answer, used):
    found = set(relevant_features(data(*cube(800, 12, answer)).problem()))
    assert found >= {f"x{column}" for column in used}
    assert len(found) <= len(used) + 1


def test_a_weak_effect_shows_beside_a_strong_one():
    samples = cube(500, 8, lambda x: 1e9 * (x[:, 1] + 0.1 * x[:, 2] * x[:, 6]), 1e7)
    assert {"x1", "x2", "x6"} <= set(relevant_features(data(*samples, task="regression").problem()))


@pytest.mark.parametrize("copies", [1, 3])
def test_noise_seldom_seems_relevant(copies):
    alarms = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        x, y = random.normal(size=(200, 8)), random.integers(3, size=200)
        source = data(x.repeat(copies, axis=0), y.repeat(copies))
        alarms += bool(relevant_features(source.problem()))
    assert alarms <= 2
