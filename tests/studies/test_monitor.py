"""The monitor's false alarms on rows that have not changed, and its findings on rows that have."""

from datetime import date, timedelta

import numpy as np
import pytest
from scipy.stats import fisher_exact

from statpredict.core.limits import Limits
from statpredict.studies.drift import p_values
from statpredict.studies.monitor import monitor
from statpredict.studies.new_rows import NewRows
from statpredict.tables.batch import Batch
from tests.models.fitting import fit, plain

pytestmark = pytest.mark.simulation

LINEAR, ONE_NEIGHBOUR = {"kind": "linear"}, {"kind": "knn", "k": 1}
FITS, CALLS = 10, 4


def words(rng, n):
    return [f"word{rank}" for rank in rng.zipf(1.3, n)]


def as_rows(**columns):
    cells = zip(*(plain(np.asarray(one)) for one in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in cells]


def report(model, x, y=None):
    return monitor(model, NewRows.read(model, Batch(plain(x), plain(y)), Limits()), None, None)


def findings(result):
    drifted = (one for one in result["features"] if one["drifted"])
    return {one["name"]: [change["kind"] for change in one["changes"]] for one in drifted}


def wide(rng, n, later):
    x = rng.normal(size=(n, 100))
    return x, x[:, 0] + rng.normal(size=n)


def untidy(rng, n, later):
    """Gaps, a long tail of categories, a rare flag and heavy tails."""
    size = rng.lognormal(0, 1, n)
    rows = as_rows(
        size=size,
        age=np.where(rng.random(n) < 0.1, None, rng.integers(18, 80, n)),
        town=[f"town {one}" for one in rng.zipf(1.6, n)],
        flag=(rng.random(n) < 0.02) * 1,
    )
    return rows, size + rng.standard_t(4, n)


def grouped(rng, n, later):
    """Ten rows a person, which share most of what they are."""
    person = np.arange(n) // 10
    height, luck, region = (rng.normal(size=n)[person] for _ in range(3))
    rows = as_rows(
        person_id=person + later * n,
        height=height,
        region=np.array(["north", "south", "west"])[np.digitize(region, [-0.5, 1])],
        hours=rng.normal(size=n),
    )
    return rows, height + luck + 0.3 * rng.normal(size=n)


def grouped_without_ids(rng, n, later):
    rows, y = grouped(rng, n, later)
    return [{k: v for k, v in row.items() if k != "person_id" or not later} for row in rows], y


def dated(rng, n, later):
    """Days that move on, weather that lingers, and messages."""
    days = [date(2020 + 3 * later, 1, 1) + timedelta(day) for day in range(n)]
    weather = np.convolve(rng.normal(size=n + 9), np.ones(10) / 3, "valid")
    urgent = rng.random(n) < 0.3
    texts = [" ".join([*words(rng, rng.integers(3, 9)), "help" * int(one)]) for one in urgent]
    y = weather + 2 * urgent + np.array([day.weekday() > 4 for day in days]) + rng.normal(size=n)
    return as_rows(day=list(map(str, days)), weather=weather, message=texts), y


def nested(rng, n, later):
    """One neighbour predicts each class for half of its own rows, and the inner one for others."""
    y = rng.integers(2, size=n)
    return rng.normal(size=(n, 20)) * (1 + y[:, None] / 2), y


def sent_twice(rng, n, later):
    x, y = wide(rng, n, later)
    return np.tile(x[:, :10], (1 + 3 * later, 1)), np.tile(y, 1 + 3 * later)


@pytest.mark.parametrize(
    ("world", "n_old", "n_new"),
    [
        (wide, 300, 150),
        (untidy, 40, 400),
        (untidy, 1000, 10),
        (untidy, 500, 500),
        (grouped, 400, 200),
        (grouped_without_ids, 400, 200),
        (dated, 400, 150),
        (dated, 400, 30),
        (nested, 300, 300),
        (sent_twice, 300, 60),
    ],
)
def test_false_alarms_are_at_most_one_in_twenty(world, n_old, n_new):
    rng, verdicts = np.random.default_rng(0), []
    options, task = (ONE_NEIGHBOUR, "classification") if world is nested else (LINEAR, "regression")
    for _ in range(FITS):
        model = fit(*world(rng, n_old, later=False), options, task=task)
        verdicts += [report(model, *world(rng, n_new, later=True))["verdict"] for _ in range(CALLS)]
    assert verdicts.count("steady") >= 0.95 * len(verdicts)


def shop(rng, n):
    plan = rng.choice(["basic", "plus", "gold"], n)
    return {"age": rng.normal(40, 10, n), "charges": rng.lognormal(4, 0.5, n), "plan": plan}


def spend(rng, columns):
    return columns["charges"] + columns["age"] + rng.normal(0, 10, len(columns["age"]))


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    columns = shop(rng, 1000)
    return fit(as_rows(**columns), spend(rng, columns), LINEAR, task="regression")


def every(step, value):
    return lambda cells: np.where(np.arange(len(cells)) % step, cells, value)


@pytest.mark.parametrize(
    ("feature", "change", "kind", "words"),
    [
        ("charges", lambda cells: cells * 100, "units", "about 100 times"),
        ("charges", lambda cells: cells / 1000, "units", "about 0.001 times"),
        ("age", lambda cells: cells + 5, "shift", "moved up"),
        ("age", lambda cells: 2 * cells - 40, "spread", "more widely"),
        ("age", every(10, None), "gaps", "10% of its cells are empty"),
        ("plan", every(20, "family"), "new_categories", "New: 'family'"),
        ("plan", every(3, "gold"), "mix", "'gold' makes"),
    ],
)
def test_a_change_is_found_and_named(model, feature, change, kind, words):
    columns = shop(np.random.default_rng(1), 500)
    result = report(model, as_rows(**columns | {feature: change(columns[feature])}))
    assert result["verdict"] == "drifted"
    assert list(findings(result)) == [feature]
    assert findings(result)[feature][0] == kind
    assert words in result["reasons"][1]


def test_a_changed_relation_is_worse_though_no_feature_has_moved(model):
    rng = np.random.default_rng(1)
    columns = shop(rng, 500)
    result = report(model, as_rows(**columns), spend(rng, columns) - (columns["age"] - 40))
    assert (result["verdict"], findings(result)) == ("worse", {})
    assert result["performance"]["loss"] == pytest.approx(200, rel=0.15)


def test_a_real_change_that_is_too_small_to_matter_is_no_drift():
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=(2, 20_000, 2))
    model = fit(old, old[:, 0] + rng.normal(size=20_000), LINEAR, task="regression")
    assert report(model, new + 0.08, new[:, 0] + rng.normal(size=20_000))["verdict"] == "steady"


def test_changes_are_found_among_groups_dates_and_texts():
    rng = np.random.default_rng(0)
    model = fit(*grouped(rng, 600, later=False), LINEAR, task="regression")
    rows = [row | {"hours": row["hours"] + 0.6} for row in grouped(rng, 300, later=True)[0]]
    assert findings(report(model, rows)) == {"hours": ["shift"]}

    model = fit(*dated(rng, 600, later=False), LINEAR, task="regression")
    rows = [
        {
            "day": "31/31/2024",
            "weather": row["weather"] * 100,
            "message": row["message"].replace("word", "mots"),
        }
        for row in dated(rng, 200, later=True)[0]
    ]
    found = findings(report(model, rows))
    assert (found["day"], found["weather"][0], found["message"]) == (
        ["unusual"],
        "units",
        ["wording"],
    )


@pytest.mark.parametrize("counts", [(0, 1000, 4, 50), (3, 20, 9, 12), (500, 1000, 290, 500)])
def test_the_test_of_two_shares_is_close_to_fishers(counts):
    old, n_old, new, n_new = counts
    exact = fisher_exact([[old, n_old - old], [new, n_new - new]]).pvalue
    (found,) = p_values(np.array([old / n_old]), n_old, np.array([new / n_new]), np.array([n_new]))
    assert exact / 1.5 < found < exact * 5
