"""Zero-one loss itself: lines that minimise it, and rankings and chains that are judged by it."""

from itertools import permutations, product

import numpy as np
import pytest

from statpredict.core.packing import pack
from statpredict.errors import Invalid
from statpredict.models.tasks.ranking.likeliest import CommonOrderings
from statpredict.models.tasks.ranking.ordering import precedence
from statpredict.models.tasks.sequence.decoding import max_marginals
from statpredict.store.model_file import read_model
from tests.models.fitting import as_loss, fit, predict

ZERO_ONE = {"kind": "zero_one"}
MINIMISER = {"kind": "linear", "objective": "zero_one"}


def rings(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    return rng.normal(size=(n, 2)) * (1 + 2 * y[:, None]) + y[:, None] * (seed % 2), y


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("miss", [1.0, 0.6])
def test_a_line_is_within_a_row_of_the_best_of_all_lines(seed, miss):
    x, y = rings(120, seed)
    loss = {"kind": "binary_costs", "positive": 1, "false_negative": miss}
    angles = np.linspace(0, 2 * np.pi, 5000)
    below = y[(x @ [np.cos(angles), np.sin(angles)]).argsort(axis=0)]
    best = (np.where(below, miss, -1).cumsum(axis=0) + np.sum(y == 0)).min()
    assert fit(x, y, MINIMISER, loss=loss, validate=False).empirical_loss * 120 <= best + 1 + 1e-9


@pytest.mark.parametrize("more", [{}, {"intercept": False}, {"degree": 2}, {"l1": 5.0}])
@pytest.mark.parametrize("miss", [1.0, 3.0])
def test_it_is_never_worse_than_its_start_and_ignores_the_order_of_rows(more, miss):
    x, y = rings(150, 1)
    loss = {"kind": "binary_costs", "positive": 1, "false_negative": miss}
    start = fit(x, y, {"kind": "linear"} | more, loss=loss, validate=False)
    one, other = (fit(x[::s], y[::s], MINIMISER | more, loss=loss, validate=False) for s in (1, -1))
    assert one.empirical_loss <= start.empirical_loss
    assert predict(one, x)["prediction"] == predict(other, x)["prediction"]


@pytest.mark.parametrize("x", [[[0], [1], [2], [3]], [[0, 5], [0, 5], [1, 5], [1, 5]]])
def test_separable_rows_are_separated(x):
    assert fit(x, [0, 0, 1, 1], MINIMISER).empirical_loss == 0


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_the_objective_needs_two_classes(task):
    with pytest.raises(Invalid, match="two classes"):
        fit([[0], [1], [2]], [0, 1, 2], MINIMISER, task=task)


@pytest.mark.parametrize("kind", ["linear", "generative", "tree", "knn"])
def test_a_ranking_predicts_its_likeliest_ordering(kind):
    orderings = ["bacd"] * 40 + ["abdc"] * 30 + ["acbd"] * 30
    y = [list(one) for one in orderings] + [list(one[::-1]) for one in orderings]
    x = [[0]] * 100 + [[1]] * 100
    options = {"kind": kind} | ({"k": 100} if kind == "knn" else {})
    model = read_model(pack(fit(x, y, options, task="ranking", loss=ZERO_ONE, validate=False)))
    if kind != "generative":  # Its classes have no spread here, so its pairs are not calibrated.
        assert model.empirical_loss == pytest.approx(0.6)
    by_pairs = fit([[0]] * 99 + [[1e-9]], y[:100], options, task="ranking", validate=False)
    assert predict(by_pairs, [[0]])["prediction"] == [list("abcd")]
    reply = predict(by_pairs, [[0], [0]], [list("bacd"), list("abdc")], loss=as_loss(ZERO_ONE))
    assert reply["prediction"] == [list("bacd")] * 2
    np.testing.assert_allclose(reply["margin"], np.log([4 / 3, 3 / 4]), atol=0.06)


@pytest.mark.parametrize("n_objects", [2, 4])
def test_where_no_ordering_recurs_the_pairs_decide(n_objects):
    every = np.array(list(permutations(range(n_objects))))
    log_odds = np.where(precedence(every), 2.0, -2.0)
    orderings = CommonOrderings.of(every, np.ones(len(every))).decide(log_odds, precedence(every))
    np.testing.assert_array_equal(orderings.best, every)
    np.testing.assert_allclose(orderings.margin, 2)


def test_max_marginals_are_those_of_all_labellings():
    rng = np.random.default_rng(0)
    emissions, transitions = rng.normal(size=(5, 3)), rng.normal(size=(4, 3))
    paths = np.array(list(product(range(3), repeat=4)))
    scores = emissions[np.arange(1, 5), paths].sum(axis=1)
    scores += transitions[np.c_[np.full(81, 3), paths[:, :-1]], paths].sum(axis=1)
    best = np.array([[scores[column == k].max() for k in range(3)] for column in paths.T])
    found = max_marginals(emissions, transitions, np.array([1, 4]))[1:]
    np.testing.assert_allclose(found - found[:, :1], best - best[:, :1], atol=1e-12)


def test_a_chains_margin_is_positive_just_where_its_prediction_is_right():
    rng = np.random.default_rng(0)
    y = (rng.random((40, 20)) < 0.25).cumsum(axis=1) % 3
    x = y[..., None] + 1.5 * rng.normal(size=(40, 20, 1))
    model = fit(x, y, {"kind": "generative"}, task="sequence", loss=ZERO_ONE, validate=False)
    reply = predict(model, x, y)
    assert (np.argmax(reply["probabilities"], axis=2) != reply["prediction"]).any()
    np.testing.assert_array_equal(np.array(reply["margin"]) > 0, reply["prediction"] == y)
