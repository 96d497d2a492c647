from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from statpredict.errors import Invalid
from statpredict.tables.encoding.columns import Style
from statpredict.tables.encoding.dates import instants
from statpredict.tables.encoding.dates.parsing import parse, seconds
from tests.models.fitting import fit, predict
from tests.tables.tabular import encode, learn, read

START = datetime(2020, 1, 1, tzinfo=UTC)


def days(count, step=1):
    return [START + timedelta(days=step * day) for day in range(count)]


def column(cells):
    return instants(read([[cell] for cell in cells])[0].x, 0)


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日", "%Y-%b-%d"),
        *("%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%y", "%d.%m.%y", "%-d.%-m.%Y", "%d-%m-%Y"),
        *("%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %-d, %Y", "%A, %B %d, %Y", "%b. %d %Y"),
        *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S UTC", "%Y%m%d%H%M%S"),
        *("%m/%d/%Y %I:%M:%S %p", "%d/%m/%Y, %H:%M", "%B %d, %Y at %-I %p", "%Y%m%dT%H%M%SZ"),
        *("%a, %d %b %Y %H:%M:%S %z", "%a %b %d %H:%M:%S %z %Y", "%d/%b/%Y:%H:%M:%S %z"),
        *("%y-%m-%d", "%y/%m/%d %H:%M", "%Y_%m_%d", "%Y-%m-%dT%H", "%d.%m.%Y %H.%M"),
        *("%d-%b-%y %I.%M.%S.%f %p", "%Y-%m-%d %H:%M:%S Etc/UTC"),
        *("%Y-%m", "%m/%Y", "%b %Y", "%b-%y"),
    ],
)
def test_spellings_agree_with_strptime(form):
    moments = [
        START + timedelta(seconds=int(n)) for n in np.random.default_rng(0).integers(1e8, size=60)
    ]
    texts = [moment.strftime(form) for moment in moments]
    padded = form.replace("%-", "%")
    expected = [datetime.strptime(text, padded).replace(tzinfo=UTC).timestamp() for text in texts]
    assert column(texts).tolist() == expected


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2021-12-31T23:00:00-05:00", "2022-01-01T04:00Z"),
        ("Dec 31st, 2021 11pm EST", "2022-01-01T04:00Z"),
        ("31. März 2021", "2021-03-31T00:00Z"),
        ("2 de enero de 2021", "2021-01-02T00:00Z"),
        ("2021 Q3", "2021-07-01T00:00Z"),
        ("2021-W05", "2021-02-01T00:00Z"),
        ("27:30:00", "1970-01-02T03:30Z"),
        ("12:30 am", "1970-01-01T00:30Z"),
        ("2021-12-31 24:00", "2022-01-01T00:00Z"),
    ],
)
def test_other_spellings(text, iso):
    assert seconds(parse(text, None)) == datetime.fromisoformat(iso).timestamp()


@pytest.mark.parametrize(
    "cells",
    [
        ["May", "June", "July"],
        ["18-24", "25-34", "35-44"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["15-Mar", "16-Mar", "10-Dec"],
        ["2019-20", "2020-21", "2011-12"],
        ["2008-09", "2009-10", "2010-11", "2011-12", "2012-13"] * 2,
        ["10.15", "11.30", "12.45"],
        ["2021-01-01", "red", "green", "blue"],
        [20211231, 20211232, 20211230],
        [20000000, 19500000, 20100101],
        [2019, 2020, 2021],
    ],
)
def test_what_only_resembles_dates(cells):
    assert column(cells) is None


def test_no_text_breaks_the_parser():
    rng = np.random.default_rng(0)
    pieces = [*"0129:/-.,+ T²٣", "00", "31", "99", "2021", "0001", "9999", "jan", "pm", "z", "q1"]
    for _ in range(5000):
        moment = parse("".join(rng.choice(pieces, rng.integers(1, 12))), "day first")
        assert moment is None or np.isfinite(seconds(moment))


@pytest.mark.parametrize(("form", "day"), [("%d/%m/%Y", 31), ("%m/%d/%Y", 1)])
def test_the_order_is_settled_by_the_whole_column_and_kept(form, day):
    model = fit(
        [[f"{moment:{form}}"] for moment in days(60)],
        list(range(60)),
        {"kind": "linear"},
        task="regression",
    )
    assert predict(model, [["01/02/2020"], ["2020-02-10"]])["prediction"] == pytest.approx(
        [day, 40], abs=0.01
    )


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (
            ["01/02/2020", "03/04/2020"],
            "no cell shows whether '01/02/2020' has the day or the month",
        ),
        (["13/02/2020", "02/13/2020", "01/02/2020"], "'13/02/2020' has the day first and '02/13"),
    ],
)
def test_an_open_order_is_named(cells, cause):
    blueprint, (note,) = learn([[cell, 1] for cell in cells])
    assert blueprint.names == ("x1",)
    assert cause in note


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%-m/%-d/%y"])
@pytest.mark.parametrize("step", [1, 3])
def test_the_first_of_each_month_settles_the_order(form, step):
    months = [START.replace(2020 + at // 12, at % 12 + 1) for at in range(0, 24, step)]
    texts = [f"{month:{form}}" for month in months]
    assert column(texts).tolist() == [month.timestamp() for month in months]
    assert column(texts[: 12 // step]) is None


@pytest.mark.parametrize(("first", "last"), [(1935, 2004), (1950, 1966), (2025, 2055)])
def test_two_digit_years_take_the_century_that_keeps_the_column_together(first, last):
    moments = [datetime(year, 3, 15, tzinfo=UTC) for year in range(first, last)]
    x = [[f"{moment:%d/%m/%y}"] for moment in moments]
    assert column([text for (text,) in x]).tolist() == [moment.timestamp() for moment in moments]
    blueprint, _ = learn(x)
    assert encode(blueprint, [[f"15/03/{last % 100:02}"]]) == encode(blueprint, [[f"{last}-03-15"]])


@pytest.mark.parametrize(
    ("spell", "mark"),
    [
        (lambda moment: f"{moment:%F}", "9999-12-31"),
        (lambda moment: f"{moment:%d/%m/%Y}", "00/00/0000"),
        (lambda moment: int(f"{moment:%Y%m%d}"), 0),
        (lambda moment: int(f"{moment:%Y%m%d}"), 99991231),
    ],
)
def test_a_mark_for_no_date_is_a_gap_however_common(spell, mark):
    x = [[mark]] * 30 + [[spell(moment)] for moment in days(40)]
    blueprint, _ = learn(x)
    assert blueprint.columns.names[0] == "x0 (year)"
    assert encode(blueprint, x)[1] == [(row, "x0") for row in range(30)]


def test_one_impossible_day_leaves_numbers_dates():
    times = column([20200231, *(int(f"{moment:%Y%m%d}") for moment in days(40))])
    np.testing.assert_array_equal(times, [np.nan, *(moment.timestamp() for moment in days(40))])


def test_a_time_whose_order_is_open_is_refused_with_the_cause():
    x = [[f"0{day}/0{day % 3 + 1}/2020", day] for day in range(1, 10)] * 2
    with pytest.raises(Invalid, match="`time` names 'x0', but no cell shows whether"):
        fit(x, list(range(18)), {"kind": "linear"}, task="regression", time="x0")


def test_a_cell_that_cannot_be_read_is_named():
    blueprint, _ = learn([[f"{moment:%F}"] for moment in days(30)])
    for cell, cause in [("01/02/2020", "day or the month first"), ("2020-02-31", "is not a date")]:
        with pytest.raises(Invalid, match=f"Row 0 has '{cell}' for feature 'x0', which.*{cause}"):
            encode(blueprint, [[cell]])
    assert (
        encode(blueprint, [["25/01/2020"], [20200125]])[0]
        == encode(blueprint, [["2020-01-25"]] * 2)[0]
    )


def test_odd_cells_among_dates_are_gaps_and_are_named():
    x = [[f"{moment:%F}"] for moment in days(30)] + [["2020-02-30"], ["never"]]
    blueprint, notes = learn(x)
    assert notes == ("Feature 'x0' holds dates, so '2020-02-30' counted as missing.",)
    assert encode(blueprint, x)[1] == [(30, "x0"), (31, "x0")]


def test_a_weak_weekly_effect_is_found_beside_a_strong_feature():
    rng, moments = np.random.default_rng(0), days(400)
    strong = rng.normal(size=400)
    y = 100 * strong + [moment.weekday() >= 5 for moment in moments] + 0.1 * rng.normal(size=400)
    x = [[f"{moment:%F}", value] for moment, value in zip(moments, strong.tolist(), strict=True)]
    model = fit(x, y, {"kind": "linear"}, task="regression", validate=False)
    friday, saturday = predict(model, [["2021-03-05", 0], ["2021-03-06", 0]])["prediction"]
    assert (friday, saturday) == pytest.approx((0, 1), abs=0.1)
    assert model.blueprint.in_style(Style(codes=True)).columns.names == (
        *(f"x0 ({part})" for part in ("year", "weekday", "day of month", "month", "day of year")),
        "x1",
    )


def test_unrelated_dates_are_left_out():
    x = [[f"{moment:%F}", day % 4] for day, moment in enumerate(days(200, step=3))]
    kept = [learn(x, np.random.default_rng(seed).normal(size=200).tolist()) for seed in range(30)]
    assert sum("x0" in blueprint.names for blueprint, _ in kept) <= 1
    assert "its dates show no relation" in kept[0][1][0]
