from dataclasses import replace

import numpy as np
import pytest

from statpredict.models.families import FAMILIES
from tests.models.test_tree import table


@pytest.mark.parametrize(
    ("times", "n_latest"),
    [(range(10), 2), ([0] * 9 + [5], 1), ([0] + [5] * 9, 9), ([0] * 2 + [1] * 7 + [2], 1)],
)
def test_the_latest_rows_are_whole_instants_and_leave_some_to_fit(times, n_latest):
    design = replace(table(np.zeros(10), np.zeros(10)), times=np.array(times))
    assert design.latest.tolist() == [False] * (10 - n_latest) + [True] * n_latest


def test_rows_of_one_instant_are_held_out_as_if_they_had_no_times():
    x, family = np.random.default_rng(0).normal(size=(100, 2)), FAMILIES["boosting"]
    design = replace(table(x, x[:, 0]), groups=np.arange(100))
    timed, plain = (
        family.fit(replace(design, times=times), family.defaults).predictor.outputs(x)
        for times in (np.zeros(100, np.int64), None)
    )
    np.testing.assert_array_equal(timed, plain)
