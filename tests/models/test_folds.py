"""Which samples are held out together and in what order, and what is said of the columns."""

import numpy as np
import pytest

from statpredict.errors import Invalid
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.problem import Problem
from tests.models.fitting import fit, problem

LINEAR, UNPRUNED = {"kind": "linear"}, {"kind": "tree", "prune": 0}


def posed(columns, y=None, task="regression", **declared):
    rows = [
        dict(zip(columns, row, strict=True))
        for row in zip(*(np.asarray(c).tolist() for c in columns.values()), strict=True)
    ]
    y = noise(len(rows), seed=7) if y is None else y
    return Problem(*problem(rows, y, task, **declared))


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def dates(days):
    return (np.datetime64("2021-03-01") + np.asarray(days)).astype(str)


def copies(x, y, task="classification"):
    return Problem(*problem(x, y, task)).grouping.copies


def every_split(folds):
    for split in folds.splits:
        for train, test in (split, *folds.within(split.train)):
            assert train <= split.train
            yield folds.members(train), folds.members(test)


@pytest.mark.parametrize("seed", range(12))
def test_no_split_shares_a_group_or_sees_the_future(seed):
    rng = np.random.default_rng(seed)
    shop = rng.integers(rng.choice([2, 3, 8, 60]), size=200)
    week = rng.integers(rng.choice([3, 7, 100]), size=200) + shop * (seed % 2)
    for roles in ({"group": "shop"}, {"time": "week"}, {"group": "shop", "time": "week"}):
        folds = posed({"shop": shop, "week": week, "a": noise(200)}, **roles).folds()
        assert len(set(folds.tested)) == len(folds.tested) > 0
        for train, test in every_split(folds):
            assert "group" not in roles or not set(shop[train]) & set(shop[test])
            assert "time" not in roles or week[train].max() < week[test].min()


@pytest.mark.parametrize(
    ("declared", "scheme", "fitted"),
    [
        ({}, {"scheme": "time", "by": "day", "group": "shop_id"}, False),
        ({"guesses": ("group",)}, {"scheme": "group", "by": "shop_id"}, False),
        ({"categorical": ("shop_id",)}, {"scheme": "time", "by": "day"}, True),
        ({"guesses": ()}, {"scheme": "random", "by": None}, True),
    ],
)
def test_a_table_of_shops_by_day(declared, scheme, fitted):
    day, shop = np.divmod(np.arange(600), 20)
    table = posed({"shop_id": shop, "day": dates(day), "a": noise(600)}, **declared)
    assert table.scheme(table.folds()).summary() == scheme | {"folds": 5}
    assert ("shop_id" in table.blueprint.names) == fitted


def test_dates_are_the_time_only_if_the_rows_are_sorted_by_them():
    days, a = np.arange(100), noise(100)
    assert posed({"day": dates(days[::-1]), "a": a}).grouping.times.tolist() == days[::-1].tolist()
    assert posed({"day": dates(a.argsort()), "a": a}).grouping.times is None


def test_ids_that_are_few_or_repeat_only_in_copies_are_no_group():
    assert posed({"shop_id": np.arange(190) % 19, "a": noise(190)}).roles.group is None
    twice = posed({"id": np.arange(200) % 100, "a": np.tile(noise(100), 2)}, np.tile(noise(100), 2))
    assert (twice.roles.group, twice.grouping.copies) == (None, 100)


def test_in_time_the_baseline_is_a_constant_from_each_blocks_past():
    t, y = np.arange(120), np.arange(120) + noise(120)
    x, roles = np.c_[t, noise(120, 1)], {"features": ("t", "a"), "time": "t"}
    errors = [y[start : start + 20] - y[:start].mean() for start in range(20, 120, 20)]
    model = fit(x, y, LINEAR, task="regression", **roles)
    assert model.baseline_loss == pytest.approx(np.mean(np.square(errors)))
    assert fit(x, np.full(120, 3.7), LINEAR, task="regression", **roles).baseline_loss == 0
    # The positives are in the first block, so never predicting one is all that a model can do.
    model = fit(x, (t < 20) & (t % 3 == 0) | (t == 100), {"kind": "tree", "prune": 1}, **roles)
    assert model.validation_loss == model.baseline_loss == 0.01
    assert "no better than a constant" in model.notes[-1]


def test_the_interval_allows_for_a_group_whose_only_later_row_is_costly():
    x = np.c_[noise(12), [0, 1, 2] * 4, [1] * 9 + [2] * 3]
    costs = {"kind": "binary_costs", "positive": 1, "false_negative": 50}
    roles = {"features": ("a", "g", "t"), "group": "g", "time": "t"}
    model = fit(x, [0] * 11 + [1], LINEAR, loss=costs, **roles)
    low, high = model.validation_interval
    assert 0 <= low < model.validation_loss < high <= 50


def test_a_row_with_no_group_stands_alone_and_one_with_no_time_is_never_learned_from():
    gaps = [None if row % 10 == 0 else row // 10 for row in range(100)]
    assert posed({"g": gaps, "a": noise(100)}, group="g").grouping.n_groups == 20
    for train, _ in every_split(posed({"t": gaps, "a": noise(100)}, time="t").folds()):
        assert not train[::10].any()


@pytest.mark.parametrize(
    ("role", "cells", "message"),
    [
        ("group", [1] * 40, "2 folds need as many groups; there are 1"),
        ("time", [1] * 40, "needs 2 distinct times"),
        ("time", ["early", "late"] * 20, "must hold dates or numbers"),
    ],
)
def test_a_group_or_time_that_cannot_serve_is_refused(role, cells, message):
    with pytest.raises(Invalid, match=message):
        posed({"c": cells, "a": noise(40)}, **{role: "c"}).folds()


@pytest.mark.parametrize("task", ["ranking", "sequence"])
def test_structured_tasks_hold_groups_out(task):
    rng = np.random.default_rng(0)
    labels, rows = rng.integers(2, size=40), rng.normal(size=(40, 2))
    person = np.arange(40).repeat(5)
    x = np.c_[person, rows[person] + rng.normal(0, 0.01, (200, 2))].tolist()
    y = [[int(label), 1 - int(label)] for label in labels[person]]
    if task == "sequence":
        x, y = [[row, row] for row in x], [[first, first] for first, _ in y]
    model = fit(x, y, UNPRUNED, task=task, features=("person_id", "a", "b"))
    assert model.validation.by == "person_id"
    assert model.validation_loss > 0.25


@pytest.mark.parametrize("seed", range(3))
def test_draws_of_discrete_features_are_seldom_taken_for_copies(seed):
    rng = np.random.default_rng(seed)
    hidden = rng.random((1000, 1)) < 0.3
    tables = [
        rng.integers(2, size=(1000, 12)),
        rng.random((1000, 15)) < 0.08,
        hidden ^ (rng.random((1000, 10)) < 0.1),
        np.hstack([np.eye(5)[rng.integers(5, size=1000)] for _ in range(4)]),
        rng.poisson(2, size=(1000, 3)),
    ]
    for x in tables:
        assert copies(1.0 * x, x[:, 0] + x[:, 1] > 0) <= 20


@pytest.mark.parametrize("width", [8, 12, 20])
def test_discrete_rows_posted_twice_are_copies(width):
    rng = np.random.default_rng(0)
    x, y = rng.integers(2, size=(500, width)), rng.random(500) < 0.5
    assert copies(np.r_[x, x], np.r_[y, y]) == pytest.approx(500, abs=5)


@pytest.mark.parametrize("positives", [4, 40])
@pytest.mark.parametrize("discrete", [False, True])
def test_an_oversampled_class_does_not_flatter(positives, discrete):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(400, 10)) if discrete else rng.normal(size=(400, 3))
    rows = np.r_[np.arange(400), rng.integers(positives, size=400 - 2 * positives)]
    assert fit(x[rows], rows < positives, UNPRUNED).validation_loss > 0.3


def test_features_that_recur_with_other_labels_are_no_copies():
    rng = np.random.default_rng(0)
    product = rng.integers(40, size=600)
    sold = rng.random(600) < rng.random(40)[product]
    assert copies(rng.normal(size=(40, 2))[product], sold) == 0


def test_few_kinds_of_rows_with_mixed_labels_are_no_copies_however_their_features_depend():
    rng = np.random.default_rng(0)
    kind = rng.integers(8, size=800)
    x = np.c_[kind, kind**2, -kind]
    assert copies(x, rng.random(800) < 0.2 + 0.6 * (kind % 2)) == 0


@pytest.mark.parametrize("visits", [60, 10**7])
@pytest.mark.parametrize("kind", ["tree", "knn"])
def test_a_table_of_counts_validates_as_its_samples_would(kind, visits):
    rng = np.random.default_rng(0)
    rates = rng.choice([0.1, 0.9], size=12)
    clicks = rng.binomial(visits, rates)
    x, y = np.tile(np.arange(12), 2)[:, None], np.repeat([1, 0], 12)
    model = fit(x, y, {"kind": kind}, weights=np.r_[clicks, visits - clicks])
    assert model.validation_loss == pytest.approx(0.1, abs=0.03)
    assert model.n_samples == 24
    assert "look like counts" in model.notes[-1]


def test_other_whole_weights_leave_each_row_in_one_fold():
    rng = np.random.default_rng(0)
    kinds, y = np.tile(np.arange(20), 2)[:, None], np.repeat([1, 0], 20)
    survey = rng.integers(1, 50, size=40)
    for x, weights in ((kinds, 1 + 9 * y), (kinds % 7, survey), (noise(40)[:, None], survey)):
        assert len(Problem(*problem(x, y, weights=weights)).samples) == 40


def test_a_row_counter_is_left_out_where_the_table_was_sorted_by_its_labels():
    columns, y = {"n": np.arange(1, 61), "a": noise(60)}, noise(60, seed=1)
    for labels, task in ((np.sort(y), "regression"), (np.sort(y) > 0, "classification")):
        table = posed(columns, labels, task)
        assert table.blueprint.names == ("a",)
        assert "row number" in table.notes[0]
    assert posed(columns, y).blueprint.names == ("n", "a")
    assert posed(columns, 3 * columns["n"] + 0.1 * y).blueprint.names == ("n", "a")
    assert posed(columns, np.sort(y), time="n").blueprint.names == ("n", "a")


def test_a_row_counter_is_found_after_a_hold_out_and_in_two_sorted_files():
    kept = np.flatnonzero(np.random.default_rng(0).random(400) < 0.7)
    table = posed({"n": kept, "a": noise(len(kept))}, kept % 200 < 100, "classification")
    assert table.blueprint.names == ("a",)


@pytest.mark.parametrize("name", ["rownames", "index", "Row", "No.", "S.No", "row_number", "#"])
def test_a_column_named_as_the_row_number_is_left_out_however_the_table_is_sorted(name):
    assert posed({name: np.arange(60), "a": noise(60)}, noise(60, 1)).blueprint.names == ("a",)


def test_a_quantity_may_be_named_like_a_row_number():
    columns = {"index": 3000 + 7 * np.arange(60), "NO": np.arange(60) % 25}
    assert posed(columns, noise(60)).blueprint.names == ("index", "NO")


@pytest.mark.parametrize(
    ("name", "is_id"),
    [
        *((name, True) for name in ("userid", "Patient No", "id_student", "idcode", "user_uuid")),
        *((name, False) for name in ("paid", "idle", "week_number", "id_01", "user_id_count")),
    ],
)
def test_names_of_ids(name, is_id):
    table = posed({name: np.arange(120) // 4, "a": noise(120)}, noise(120, 1))
    assert (name not in table.blueprint.names) == is_id


def test_the_subjects_of_a_panel_are_noted_whatever_they_are_called():
    chick, y = np.arange(150) // 5, noise(150)
    panel = {"day": np.arange(150) % 5, "chick": chick, "diet": chick % 3}
    (note,) = posed(panel, y).notes
    assert "runs by 'chick'" in note
    assert not posed(panel, y, guesses=()).notes
    assert not posed(panel | {"day": noise(150, 1)}, y).notes
    assert not posed(panel | {"diet": noise(150, 1)}, y).notes


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_feature_that_gives_the_target_away_is_named(task):
    y = noise(300)
    labels = y if task == "regression" else y > 0
    for error, named in ((0.01, True), (0.6, False)):
        x = np.c_[noise(300, 1), y + error * noise(300, 2)]
        notes = fit(x, labels, LINEAR, task=task).notes
        assert any("'x1' alone all but gives" in note for note in notes) == named


def test_models_tie_unless_the_gap_outweighs_a_costly_error_that_no_sample_showed():
    false_alarms = 1.0 * (np.arange(500) < 40)
    for costliest, ties in ((100.0, True), (1.0, False)):
        best = Validation(np.zeros(500), np.ones(500), np.arange(500), bounds=(0.0, costliest))
        assert best.having(false_alarms).ties_with(best) == ties
