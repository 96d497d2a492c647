"""The reported loss, its interval and a prediction's interval hold on new rows."""

import numpy as np
import pytest

from tests.models.fitting import as_loss, fit, predict

pytestmark = pytest.mark.simulation

LINEAR, KNN, UNPRUNED = {"kind": "linear"}, {"kind": "knn"}, {"kind": "tree", "prune": 0}
MISSES = {"kind": "binary_costs", "positive": True, "false_negative": 100}


def wages(rng, people):
    """Seven rows a person, whose traits recur and whose own wage level no trait explains."""
    person = np.arange(people).repeat(7)
    traits = rng.normal(size=(people, 3))[person] + 0.05 * rng.normal(size=(len(person), 3))
    y = 100 * traits[:, 0] + 400 * rng.normal(size=people)[person] + rng.normal(0, 150, len(person))
    return np.c_[person, traits], y


def hotel(rng, days, start=0, rooms=4):
    """Rates that rise from day to day, which a tree can learn for past days only."""
    day = np.arange(start, start + days).repeat(rooms)
    size = rng.normal(size=len(day))
    dates = (np.datetime64("2020-01-01") + day).astype(str)
    rows = [{"date": a, "size": b} for a, b in zip(dates.tolist(), size.tolist(), strict=True)]
    return rows, 100 + 0.5 * day + 10 * size + rng.normal(0, 10, len(day))


def lookup(rng, n):
    """With no `n`, each row right and wrong with its chance, which gives the exact loss."""
    entries = np.arange(256).repeat(2) if n is None else rng.integers(256, size=n)
    wrong = np.arange(512) % 2 == 0 if n is None else rng.random(n) < 0.02
    table = np.random.default_rng(99).random(256) < 0.5
    rows = entries[:, None] >> np.arange(8) & 1, table[entries] ^ wrong
    return rows if n else (*rows, np.where(wrong, 0.02, 0.98))


def default_row(rng, n):
    x = rng.normal(size=(n, 3))
    y = x[:, 0] + rng.normal(size=n) > 0
    blank = rng.random(n) < 0.4
    x[blank], y[blank] = (-1, 0, 0), True
    return x, y


def rare(rng, n):
    y = rng.random(n) < 0.02
    return rng.normal(size=(n, 2)) + np.outer(y, [3, 0]), y


def prices(rng, n):
    x = rng.normal(size=(n, 3))
    return x, np.exp(12 + 0.7 * x[:, 0] + 0.3 * x[:, 1] + rng.normal(0, 0.4, n))


def true_loss(model, x, y, weights=None):
    guess = np.array(predict(model, x)["prediction"])
    if model.shape.numeric:
        return np.mean((guess - y) ** 2)
    costs = model.loss.matrix(model.classes)[y.astype(int), guess.astype(int)]
    return np.average(costs, weights=weights)


def coverage_by_fifth(model, x, y, by=None):
    reply = predict(model, x, level=0.9)
    low, high = reply["interval"].T
    order = np.argsort(reply["prediction"] if by is None else by)
    return [np.mean(((low <= y) & (y <= high))[fifth]) for fifth in np.array_split(order, 5)]


def trials(draw, size, new_size, options, repeats, **declared):
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        yield fit(*draw(rng, size), options, **declared), *draw(rng, new_size)


def assert_honest(results, bias):
    """The mean reported loss is within `bias` of the true one, and nine intervals in ten hold."""
    figures = [
        (m.validation_loss, *m.validation_interval, true_loss(m, *new)) for m, *new in results
    ]
    reported, low, high, true = np.array(figures).T
    assert reported.mean() == pytest.approx(true.mean(), rel=bias)
    assert np.mean((low <= true) & (true <= high)) >= 0.9


def assert_covers(results):
    assert np.mean([coverage_by_fifth(*one) for one in results], axis=0) == pytest.approx(
        [0.9] * 5, abs=0.05
    )


def test_rows_that_share_a_person():
    names = ("person_id", "a", "b", "c")
    results = list(trials(wages, 150, 600, KNN, 10, task="regression", features=names))
    assert results[0][0].blueprint.names == names[1:]
    assert_honest(results, bias=0.1)
    assert_covers(results)


def test_rows_sorted_by_date():
    results = []
    for rng in map(np.random.default_rng, range(10)):
        model = fit(*hotel(rng, 240), UNPRUNED | {"min_samples_leaf": 10}, task="regression")
        results.append((model, *hotel(rng, 40, start=240, rooms=50)))
    assert results[0][0].validation.summary() == {"scheme": "time", "by": "date", "folds": 5}
    assert_honest(results, bias=0.2)
    assert_covers(results)


@pytest.mark.parametrize("options", [KNN, {"kind": "tree"}])
def test_rows_that_repeat_by_chance(options):
    results = list(trials(lookup, 1000, None, options, 20))
    assert max(model.validation_loss for model, *_ in results) < 0.1
    assert_honest(results, bias=0.2)


def test_a_default_row_does_not_swamp_a_fold():
    assert_honest(trials(default_row, 500, 3000, UNPRUNED, 10), bias=0.1)


def test_rare_costly_errors():
    assert_honest(trials(rare, 500, 10_000, LINEAR, 40, loss=MISSES), bias=0.35)


def test_skewed_prices():
    results = list(trials(prices, 1000, 10_000, LINEAR, 10, task="regression"))
    assert_honest(results, bias=0.2)
    assert_covers(results)
    model, x, _ = results[0]
    reply = predict(model, x, level=0.99)
    (low, high), prediction = reply["interval"].T, reply["prediction"]
    assert low.min() >= 0 > prediction.min()
    assert np.all((low <= np.maximum(prediction, 0)) & (prediction <= high))


def test_few_rows_with_heavy_tails():
    def draw(rng, n):
        x = rng.normal(size=(n, 2))
        return x, x[:, 0] + rng.standard_t(4, n)

    assert_honest(trials(draw, 25, 5000, LINEAR, 40, task="regression"), bias=0.25)


def test_intervals_follow_a_spread_that_the_prediction_does_not_show():
    def draw(rng, n):
        x = rng.normal(size=(n, 4))
        return x, x[:, 0] + rng.normal(size=n) * np.exp(x[:, 2])

    ((model, x, y),) = trials(draw, 2000, 10_000, LINEAR, 1, task="regression")
    assert coverage_by_fifth(model, x, y, by=x[:, 2]) == pytest.approx([0.9] * 5, abs=0.04)


def test_a_higher_level_gives_an_interval_that_holds_the_lower_one():
    ((model, x, _),) = trials(prices, 300, 2000, LINEAR, 1, task="regression")
    ends = np.array([predict(model, x, level=level)["interval"] for level in (0.1, 0.5, 0.9, 0.99)])
    assert np.all(np.diff(ends[..., 0], axis=0) <= 1e-6)
    assert np.all(np.diff(ends[..., 1], axis=0) >= -1e-6)


def test_a_range_bounds_predictions_intervals_and_losses():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 1))
    y = np.clip(0.5 + 0.6 * x[:, 0] + rng.normal(0, 0.1, 300), 0, 1)
    free, bounded = (fit(x, y, LINEAR, task="regression", range=one) for one in (None, (0, 1)))
    reply = predict(bounded, 3 * x, level=0.9)
    assert reply["prediction"] == pytest.approx(predict(free, 3 * x)["prediction"].clip(0, 1))
    assert (reply["interval"].min(), reply["interval"].max()) == (0, 1)
    assert bounded.validation_loss < 0.8 * free.validation_loss


def test_a_set_holds_the_prediction_and_no_more_where_classes_are_far_apart():
    rng = np.random.default_rng(0)
    y = rng.random(1000) < 0.5
    x = rng.normal(size=(1000, 1)) + 5 * y[:, None]
    model = fit(x, y, LINEAR)
    reply, wary = (predict(model, x, level=0.9, loss=loss) for loss in (None, as_loss(MISSES)))
    assert reply["sets"] == [[label] for label in reply["prediction"]]
    assert all(map(list.__contains__, wary["sets"], wary["prediction"]))
