"""What each feature is worth, against what it is known to be worth."""

import numpy as np
import pytest

from statpredict.core.limits import Limits
from statpredict.core.parallel import serial_map
from statpredict.models.families import FAMILIES
from statpredict.models.selection.training import train
from statpredict.studies.importance import importance_by_refits, importance_on_rows
from statpredict.studies.monitor import monitor
from statpredict.studies.new_rows import NewRows
from statpredict.tables.batch import Batch
from tests.models.fitting import as_options, problem
from tests.studies.subjects import backwards


def by_refits(x, y, options, parallel_map=serial_map, **declared):
    samples, spec = problem(x, y, **declared)
    model = train(samples, spec, as_options(options))

    def history():
        return samples, samples.take(slice(0))

    return model, importance_by_refits(model, history, spec, None, parallel_map)


def worth(result):
    return {one["name"]: one["importance"] for one in result["features"]}


def test_a_linear_term_is_worth_twice_its_variance():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 3))
    y = x @ [1, 2, 0] + rng.normal(size=6000)
    model, refitted = by_refits(x[:3000], y[:3000], {"kind": "linear"}, task="regression")
    rows = NewRows.read(model, Batch(x[3000:], y[3000:].tolist()), Limits())
    for result in (refitted, importance_on_rows(model, rows, None, 0, None, serial_map)):
        assert list(worth(result)) == ["x1", "x0", "x2"]
        for found, exact in zip(result["features"], (8, 2, 0), strict=True):
            assert abs(found["importance"] - exact) < 4 * found["standard_error"] + 0.005
            assert found["standard_error"] < 0.2


@pytest.mark.parametrize("kind", FAMILIES)
def test_every_family_credits_a_whole_category_and_not_the_noise_that_it_memorised(kind):
    rng = np.random.default_rng(0)
    colours = rng.choice(["red", "green", "blue", "grey"], 300).tolist()
    x = [{"noise": rng.normal(), "colour": colour} for colour in colours]
    y = np.isin(colours, ["red", "blue"]) ^ (rng.random(300) < 0.1)
    found = worth(by_refits(x, y, {"kind": kind})[1])
    assert found["colour"] == pytest.approx(0.4, abs=0.08)
    assert abs(found["noise"]) < 0.04


def test_a_feature_that_only_tells_groups_apart_is_worth_nothing_for_new_groups():
    rng = np.random.default_rng(0)
    person = np.arange(600) // 6
    height, wage = rng.normal(size=(2, 100))[:, person]
    x, knn = np.column_stack([person, height]), {"kind": "knn", "k": 1}
    declared = {"task": "regression", "features": ("person", "height"), "group": "person"}
    _, result = by_refits(x, wage, knn, **declared)
    (found,) = result["features"]
    assert abs(found["importance"]) < 3 * found["standard_error"] < 1
    assert by_refits(x, wage, knn, backwards, **declared)[1] == result


@pytest.mark.parametrize("task", ["ranking", "sequence"])
def test_rankings_and_chains_are_studied_and_monitored(task):
    rng = np.random.default_rng(0)
    if task == "ranking":
        x = rng.normal(size=(150, 2))
        y = [["a", "b", "c"] if row[1] > 0 else ["c", "b", "a"] for row in x]
    else:
        x = rng.normal(size=(50, 6, 2))
        y = np.where(x[..., 1] > 0, "up", "down").tolist()
    model, result = by_refits(x, y, {"kind": "linear"}, task=task)
    assert worth(result)["x1"] > 0.3 > 0.05 > worth(result)["x0"]
    rows = NewRows.read(model, Batch((x + np.array([0, 2])).tolist(), y), Limits())
    moved = monitor(model, rows, None, None)
    assert [one["name"] for one in moved["features"] if one["drifted"]] == ["x1"]
    assert (moved["verdict"], moved["predictions"]["drifted"]) == ("worse", True)
