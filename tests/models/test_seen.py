"""Telling a model's own samples from fresh ones that equal them by chance."""

import numpy as np
import pytest

from statpredict.models.seen import seen_among
from tests.models.fitting import problem


def draw(rng, n, levels, width):
    x = rng.integers(levels, size=(n, width)) if levels else rng.normal(size=(n, width))
    return np.column_stack([x, (x[:, 0] > 0) ^ (rng.random(n) < 0.1)])


def seen(old, new):
    own, sent = (problem(rows[:, :-1], rows[:, -1].astype(int))[0] for rows in (old, new))
    return seen_among(own, sent, "classification")


TABLES = pytest.mark.parametrize(("levels", "width"), [(2, 1), (2, 4), (2, 9), (5, 5), (0, 1)])


@TABLES
@pytest.mark.parametrize("n", [30, 1000])
@pytest.mark.parametrize("in_order", [False, True])
def test_fresh_samples_are_kept_however_often_they_equal_old_ones(levels, width, n, in_order):
    rng = np.random.default_rng(0)
    for _ in range(5):
        tables = [draw(rng, n, levels, width) for _ in range(2)]
        assert not seen(*(t[np.lexsort(t.T)] if in_order else t for t in tables)).any()


@TABLES
def test_a_file_that_is_sent_again_is_known_alone_or_among_fresh_rows(levels, width):
    rng = np.random.default_rng(0)
    old, fresh = draw(rng, 1000, levels, width), draw(rng, 500, levels, width)
    assert seen(old, old[600:]).all()
    assert seen(old, rng.permutation(old)).all()
    found = seen(old, np.vstack([old, fresh]))
    assert found[:1000].all()
    assert found[1000:].sum() <= 3


def test_measurements_are_known_one_by_one_though_posted_twice_or_rounded():
    rng = np.random.default_rng(0)
    old, new = draw(rng, 300, 0, 3), draw(rng, 300, 0, 3)
    new[[5, 200]] = old[[17, 3]].round(12)
    for own in (old, np.vstack([old, old])):
        assert np.flatnonzero(seen(own, new)).tolist() == [5, 200]


def test_a_default_row_is_common_to_old_and_fresh_samples():
    rng = np.random.default_rng(0)
    old, new = (draw(rng, 500, 0, 3) * (rng.random((500, 1)) < 0.6) for _ in range(2))
    assert not seen(old, new).any()


def test_chains_and_texts_are_known_by_their_cells_and_not_by_their_codes():
    chains = [[[f"w{i}"], [f"v{i % 7}"]] for i in range(40)]
    own = problem(chains[:30], [["a", "b"]] * 30, "sequence")[0]
    sent = problem([chains[35], chains[4], chains[5][::-1]], [["a", "b"]] * 3, "sequence")[0]
    assert seen_among(own, sent, "sequence").tolist() == [False, True, False]
