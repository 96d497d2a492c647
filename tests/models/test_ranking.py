from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest

from statpredict.core.limits import Limits
from statpredict.core.packing import pack
from statpredict.errors import Invalid, TooLarge
from statpredict.models.selection.training import train
from statpredict.models.tasks.ranking.ordering import count_pairs, decide
from statpredict.store.model_file import read_model
from tests.models.fitting import as_options, fit, predict, problem

FIXED = [
    {"kind": "linear"},
    {"kind": "linear", "degree": 2, "l1": 0.01},
    {"kind": "knn", "k": 5, "standardize": False},
    {"kind": "knn", "k": 4, "standardize": True, "weighting": "distance"},
    {"kind": "tree", "prune": 0.01},
    {"kind": "generative"},
    {"kind": "generative", "covariance": "full"},
]


def rankings(n=80, n_objects=4, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 3))
    worth = x @ rng.normal(size=(3, n_objects)) + noise * rng.normal(size=(n, n_objects))
    return x, np.argsort(-worth, axis=1).tolist()


def summed(ordering, probabilities):
    pairs = combinations(range(len(ordering)), 2)
    return sum(
        p if ordering.index(a) < ordering.index(b) else 1 - p
        for (a, b), p in zip(pairs, probabilities, strict=True)
    )


@pytest.mark.parametrize("size", [2, 3, 4, 5, 6])
def test_the_ordering_is_the_best_of_all(size):
    log_odds = np.random.default_rng(size).normal(size=(30, count_pairs(size))) * 2
    log_odds[:10] = log_odds[:10].round()
    best, probabilities, *_ = decide(log_odds, size)
    np.testing.assert_allclose(probabilities, 1 / (1 + np.exp(-log_odds)))
    for ordering, p in zip(best.tolist(), probabilities.tolist(), strict=True):
        most = max(summed(other, p) for other in permutations(range(size)))
        assert summed(ordering, p) == pytest.approx(most)


def test_twelve_objects_gain_by_no_single_move_and_thirteen_go_by_borda_count():
    rng = np.random.default_rng(0)
    (best,), (p,), *_ = decide(rng.normal(size=(1, 66)), 12)
    for taken, put in permutations(range(12), 2):
        moved = best.tolist()
        moved.insert(put, moved.pop(taken))
        assert summed(moved, p) <= summed(best.tolist(), p) + 1e-12
    (best,), (p,), *_ = decide(rng.normal(size=(1, 78)), 13)
    first, second = np.triu_indices(13, 1)
    borda = np.bincount(first, p, 13) + np.bincount(second, 1 - p, 13)
    assert best.tolist() == np.argsort(-borda).tolist()


def test_ties_keep_the_order_of_the_objects():
    assert decide(np.zeros((1, 6)), 4).best.tolist() == [[0, 1, 2, 3]]


@pytest.mark.parametrize("options", FIXED, ids=str)
def test_each_pair_is_the_familys_classifier(options):
    x, y = rankings()
    x[:10] = x[10:20]
    weights = np.random.default_rng(1).integers(1, 4, len(x))
    model = read_model(pack(fit(x, y, options, task="ranking", weights=weights, validate=False)))
    reply = predict(model, x, y)
    alone = []
    for a, b in reply["pairs"]:
        before = [ranking.index(a) < ranking.index(b) for ranking in y]
        alone.append(predict(fit(x, before, options, weights=weights, validate=False), x, before))
    expected = np.transpose([one["probabilities"][:, 1] for one in alone])
    np.testing.assert_allclose(reply["probabilities"], expected, atol=1e-9)
    for measure in ("confidence", "margin"):
        weakest = np.min([one[measure] for one in alone], axis=0)
        np.testing.assert_allclose(reply[measure], weakest, atol=1e-9)


@pytest.mark.parametrize("options", FIXED, ids=str)
def test_a_pair_that_never_varies_is_a_smoothed_constant(options):
    x, y = rankings(n=40, n_objects=3)
    reply = predict(fit(x, [[*ranking, 3] for ranking in y], options, task="ranking"), x[:5])
    assert [ranking[-1] for ranking in reply["prediction"]] == [3] * 5
    always = reply["probabilities"][:, [2, 4, 5]]
    np.testing.assert_allclose(always, 40.5 / 41, atol=0.011)
    assert (always < 1).all()
    same = fit(x, [[1, 0, 2]] * 40, {"kind": options["kind"]}, task="ranking")
    assert predict(same, x[:1])["prediction"] == [[1, 0, 2]]
    assert same.validation_loss == same.baseline_loss == 0


@pytest.mark.parametrize("loss", ["kendall", "zero_one"])
@pytest.mark.parametrize(
    "options",
    [
        {"kind": "linear", "l2": "auto"},
        {"kind": "knn"},
        {"kind": "tree"},
        {"kind": "generative", "shrinkage": "auto"},
    ],
    ids=str,
)
def test_tuned_models_beat_the_best_constant(options, loss):
    x, y = rankings(n_objects=3)
    model = fit(x, y, options, task="ranking", loss={"kind": loss}, folds=2)
    assert not model.options.automatic
    wrong = [
        [
            1
            - summed(ranking, [one.index(a) < one.index(b) for a, b in [(0, 1), (0, 2), (1, 2)]])
            / 3
            for ranking in y
        ]
        for one in permutations(range(3))
    ]
    least = (np.array(wrong) if loss == "kendall" else np.ceil(wrong)).mean(axis=1).min()
    assert model.baseline_loss == pytest.approx(least)
    assert model.validation_loss < least


def test_neighbours_are_scaled_where_that_ranks_better():
    x, y = rankings(n=200)
    model = fit(x * [1, 1, 1000], y, {"kind": "knn"}, task="ranking", validate=False)
    assert model.options.standardize is True


def test_limits_count_the_pairs():
    samples, spec = problem(*rankings(n=400, n_objects=50), task="ranking")
    for limit in ({"max_columns": 1000}, {"max_job_bytes": 50 * 2**20}):
        with pytest.raises(TooLarge, match="1,225"):
            train(samples, replace(spec, limits=Limits(**limit)), as_options(FIXED[2]))


def test_an_overflow_names_its_row():
    with pytest.raises(Invalid, match="Row 1 "):
        decide(np.array([[0, 0, 0], [0, 0, np.nan]]), 3)


def test_inconsistent_predictors_are_refused():
    x, y = rankings()
    near, trees = (fit(x, y, FIXED[k], task="ranking", validate=False) for k in (2, 4))
    classifiers = trees.predictor.pairs.classifiers
    for part, change in [
        (near.predictor, {"n_objects": 5}),
        (near.predictor, {"n_objects": -3}),
        (near.predictor.pairs, {"precedes": np.zeros(7, bool)}),
        (near.predictor.pairs, {"prior_votes": np.ones(13)}),
        (near.predictor.pairs, {"prior_votes": np.zeros(12)}),
        (trees.predictor.pairs, {"classifiers": ()}),
        (trees.predictor.pairs, {"classifiers": (*classifiers[1:], near.predictor)}),
    ]:
        with pytest.raises(ValueError, match="expected"):
            replace(part, **change)
    for change in ({"classes": (0, 1, 2)}, {"predictor": near.predictor.pairs}):
        with pytest.raises(Invalid, match="inconsistent"):
            read_model(pack(replace(near, **change)))
