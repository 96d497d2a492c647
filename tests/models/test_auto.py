"""`auto`: what it picks, that its loss is honest, and that workers change nothing."""

import pickle
from dataclasses import replace
from functools import cache
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

from statpredict.core.limits import Limits
from statpredict.core.packing import pack
from statpredict.errors import Invalid
from statpredict.models.auto import AUTO, AutoOptions
from statpredict.models.averages import loss_interval
from statpredict.models.families import FAMILIES
from statpredict.models.families.family import Size
from statpredict.models.selection import training
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.racing import entrants, heats, pace
from statpredict.models.selection.racing.standings import Standings
from statpredict.models.selection.training import Training, train
from statpredict.store.model_file import read_model
from tests.models.fitting import as_options, predict, problem

pytestmark = pytest.mark.simulation


def auto(x, y, choice=AUTO, **more):
    return train(*problem(x, y, **more), choice)


def checkerboard(n, seed=0):
    x = np.random.default_rng(seed).uniform(-2, 2, (n, 3))
    return x, (np.floor(x[:, 0]) + np.floor(x[:, 1])) % 2 == 0


@cache
def on_checkerboard():
    return auto(*checkerboard(900))


def test_it_finds_what_no_line_does_and_drops_the_hopeless_early():
    model = on_checkerboard()
    x, y = checkerboard(5000, seed=1)
    error = np.mean(predict(model, x)["prediction"] != y)
    assert error < 0.1
    assert error < model.validation_interval[1]
    winner, *others = model.candidates
    assert (winner.model, winner.n_samples) == (model.options, 900)
    assert [one.loss for one in others] == sorted(one.loss for one in others)
    assert {one.model.kind for one in others} >= {"linear", "generative", "knn"}
    assert all(one.n_samples == 180 for one in others if one.loss > 0.4)
    assert read_model(pack(model)).candidates == model.candidates


@pytest.mark.parametrize(("seed", "width"), [(0, 1), (1, 2), (2, 5)])
def test_on_two_gaussians_it_ends_at_the_bayes_loss(seed, width):
    rng = np.random.default_rng(seed)
    y = rng.random(2000) < 0.5
    shift = np.full(width, 2 / np.sqrt(width))
    model = auto(rng.normal(size=(2000, width)) + np.outer(y, shift), y)
    # Given x, the chance of a mistake is known, which leaves next to no sampling error.
    x = rng.normal(size=(100_000, width)) + np.outer(rng.random(100_000) < 0.5, shift)
    chance = 1 / (1 + np.exp(2 - x @ shift))
    chosen = model.rule().choose(model.predictor.outputs(x))
    excess = np.mean(np.where(chosen, 1 - chance, chance) - np.minimum(chance, 1 - chance))
    assert np.minimum(chance, 1 - chance).mean() == pytest.approx(norm.cdf(-1), abs=0.002)
    assert excess < 0.005


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_on_noise_it_validates_no_better_than_the_truth_allows(task):
    ratios = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        y = rng.normal(size=100) if task == "regression" else rng.permutation(100) % 2
        model = auto(rng.normal(size=(100, 4)), y, task=task)
        ratios.append(model.validation_loss / model.baseline_loss)
    assert np.mean(ratios) > 1 - np.std(ratios) / np.sqrt(len(ratios))


def test_the_luckiest_of_many_equal_entrants_does_not_flatter_the_loss():
    rng = np.random.default_rng(0)
    scores = {entrant: rng.exponential(size=(1, 200)) for entrant in range(100)}
    standings = Standings(scores, np.ones(200), np.arange(200))
    fifths = np.arange(200) % 5
    judged = [
        scores[standings.among(fifths != fifth).winner().entrant][0, fifths == fifth]
        for fifth in range(5)
    ]
    assert scores[standings.winner().entrant].mean() < 0.87
    assert np.mean(judged) == pytest.approx(1, abs=0.15)


def test_of_two_that_tie_the_simpler_wins():
    rng = np.random.default_rng(0)
    shared, noise = rng.exponential(size=(1, 400)), rng.normal(size=(1, 400)) / 10
    noise -= noise.mean()

    def winner(lead):
        scores = {0: shared + noise + lead, 1: shared}
        return Standings(scores, np.ones(400), np.arange(400)).winner().entrant

    assert (winner(0.002), winner(0.02)) == (0, 1)


def through_pickles(tasks, share=1):
    """As workers would run them: apart from the caller's memory, and in another order."""
    results = [pickle.dumps(pickle.loads(pickle.dumps(task))()) for task in reversed(tasks)]
    return list(map(pickle.loads, reversed(results)))


def packed(trained):
    return pack(trained.model)


def test_workers_give_the_result_of_one_process():
    samples, spec = problem(*checkerboard(900))
    training = Training(samples.compact, spec, AUTO)
    assert training.run(through_pickles, packed) == pack(on_checkerboard())


def test_it_holds_out_whole_groups():
    losses = []
    for rng in map(np.random.default_rng, range(5)):
        x, y = rng.normal(size=(60, 3)).repeat(6, axis=0), (np.arange(60) % 2).repeat(6)
        rows = np.column_stack([np.arange(60).repeat(6), x + rng.normal(size=x.shape) / 100])
        model = auto(rows, y, features=("patient_id", "a", "b", "c"))
        assert model.validation.scheme == "group"
        losses.append(model.validation_loss)
    assert np.mean(losses) > 0.4  # The truth is 0.5, and a patient on both sides would give 0.


def test_in_time_the_model_learns_from_the_latest_rows():
    rng = np.random.default_rng(0)
    day, x = np.arange(600), rng.normal(size=600)
    y = 5 * (day >= 540) + np.sign(x) + rng.normal(size=600) / 10
    model = auto(np.column_stack([day, x]), y, task="regression", features=("t", "x"), time="t")
    assert model.validation.scheme == "time"
    assert model.validation_loss > 1  # No block saw the jump coming.
    assert predict(model, [[600, 1.0]])["prediction"][0] == pytest.approx(6, abs=1)


@pytest.mark.parametrize("choice", [AUTO, as_options({"kind": "boosting"})], ids=["auto", "boost"])
def test_in_time_the_drift_that_a_block_shares_does_not_flatter(choice):
    wins = []
    for seed in range(14):
        steps = np.random.default_rng(seed).normal(size=(240, 5))
        y, *unrelated = lfilter([1], [1, -0.95], steps, axis=0).T
        x = np.column_stack([*unrelated, np.arange(240)])
        model = auto(x, y, choice, task="regression", features=tuple("abcdt"), time="t")
        wins.append(model.validation_loss < model.baseline_loss)
    assert np.mean(wins) < 0.7


def test_a_held_out_label_does_not_show_in_the_scores_of_its_category():
    rng = np.random.default_rng(0)
    town = rng.integers(200, size=600)
    y = rng.normal(size=200)[town] + rng.normal(size=600)
    x = [{"town": f"t{one}{'abc'[one % 3]}", "a": rng.normal()} for one in town]
    posed = Problem(*problem(x, y, "regression"))
    assert posed.blueprint.has_scores
    folds = posed.folds()
    training, tested = map(folds.members, folds.splits[0])
    moved = np.where(tested, -y, y)
    other = Problem(replace(posed.samples, targets=moved), posed.spec, blueprint=posed.blueprint)
    sides = (heats._sides(one, training, tested, in_time=False) for one in (posed, other))
    for ours, theirs in zip(*sides, strict=True):
        np.testing.assert_array_equal(ours.x, theirs.x)


def test_costs_move_its_decisions():
    rng = np.random.default_rng(0)
    y = rng.random(1000) < 0.05
    costs = {"kind": "binary_costs", "positive": True, "false_negative": 50}
    model = auto(rng.normal(size=(1000, 1)) + 2 * y[:, None], y, loss=costs)
    # The Bayes rule's threshold is 1 − ln(50 · 0.05 / 0.95) / 2 = 0.52.
    assert predict(model, [[0.0], [1.1]])["prediction"] == [False, True]


def test_rankings_and_chains_are_raced_too():
    x = np.random.default_rng(0).normal(size=(80, 3))
    ranker = auto(x, x.argsort(axis=1), task="ranking")
    tagger = auto(x.reshape(20, 4, 3), (x[:, 0] > 0).reshape(20, 4), task="sequence")
    for model in (ranker, tagger):
        assert len(model.candidates) > 4
        assert model.validation_loss < 0.15


def test_too_few_samples_get_the_simplest_model_and_a_note():
    model = auto([[0], [1], [2], [3]], list("aabb"))
    assert (model.options.kind, model.candidates) == ("linear", None)
    assert "no models were compared" in model.notes[-1]


class SlowClock:
    """Each reading is a tenth of a second later."""

    def __init__(self):
        self.now = 0.0

    def time(self):
        self.now += 0.1
        return self.now


@pytest.fixture
def clock(monkeypatch):
    slow = SlowClock()
    monkeypatch.setattr(heats, "time", slow)
    for module in (pace, training):  # Only heats take time.
        monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: slow.now))
    return slow


@pytest.mark.parametrize("seconds", [0.01, 6])
def test_a_time_limit_ends_the_race_with_what_it_has(clock, seconds):
    model = auto(*checkerboard(900), AutoOptions(seconds=seconds))
    assert clock.now < seconds + 3
    assert (len(model.candidates) == 1) == (seconds < 1)
    assert model.validation_loss < (0.6 if seconds < 1 else 0.2)
    assert seconds > 1 or "There was time for only 1 of 5 folds." in model.notes


@pytest.mark.parametrize("limit", [0.1, 3, 7])
def test_a_race_ends_before_the_time_limit_of_a_job(clock, limit):
    samples, spec = problem(*checkerboard(900))
    model = train(samples, replace(spec, limits=Limits(max_job_seconds=limit)), AUTO)
    assert clock.now < max(limit, 3)
    assert any("ended early" in note for note in model.notes)
    assert model.validation_loss < (0.6 if limit < 1 else 0.3)


def break_down(*_):
    raise np.linalg.LinAlgError("no convergence")


def test_a_family_that_breaks_down_does_not_take_the_others_with_it(monkeypatch):
    monkeypatch.setattr(FAMILIES["knn"], "sweep", break_down)
    monkeypatch.setattr(FAMILIES["tree"], "candidates", break_down)
    model = auto(*checkerboard(300))
    assert {one.model.kind for one in model.candidates} == {"linear", "generative", "boosting"}
    assert sum("no convergence" in note for note in model.notes) == 2


def saddle():
    x = np.random.default_rng(0).normal(size=(100, 2))
    return x, x[:, 0] * x[:, 1]


def test_when_the_last_ones_running_fail_the_dropped_ones_start_again(monkeypatch):
    sweep, calls = FAMILIES["linear"].sweep, count()
    # After two rounds of three polynomials and two, no other family is left.
    monkeypatch.setattr(
        FAMILIES["linear"],
        "sweep",
        lambda *given: (sweep if next(calls) < 5 else break_down)(*given),
    )
    model = auto(*saddle(), task="regression")
    assert model.options.kind != "linear"
    assert model.candidates[0].n_samples == 100
    assert sum("went on without" in note for note in model.notes) == 3


def test_a_winner_that_cannot_be_fitted_on_everything_gives_way(monkeypatch):
    fitted_on_all = entrants.fitted_on_all
    monkeypatch.setattr(
        entrants,
        "fitted_on_all",
        lambda one, options: (
            break_down() if options.kind == "linear" else fitted_on_all(one, options)
        ),
    )
    model = auto(*saddle(), task="regression")
    assert model.options.kind != "linear"
    assert model.options == model.candidates[0].model
    assert 0.01 < model.validation_loss < model.baseline_loss


def test_without_folds_it_fits_unvalidated_or_is_refused():
    x, y = saddle()
    same_day = problem(x * [0, 1], y, task="regression", features=("t", "x"), time="t")
    assert "no models were compared" in train(*same_day, AUTO, validate=False).notes[-1]
    with pytest.raises(Invalid, match="2 distinct times"):
        train(*same_day, AUTO)


def test_one_overwhelming_weight_leaves_the_interval_finite():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        losses, weights = 1.0 * (rng.random(40) < 0.3), np.exp(30 * rng.normal(size=40))
        low, high = loss_interval(losses, weights, (0, 1))
        assert 0 <= low <= np.average(losses, weights=weights) + 1e-9 <= high + 2e-9


def test_a_large_table_is_screened_on_a_part():
    x = np.random.default_rng(0).normal(size=(9000, 2))
    model = auto(
        x, x[:, 0] * x[:, 1] + np.random.default_rng(1).normal(size=9000), task="regression"
    )
    assert model.options.having(l2=0.0) == as_options({"kind": "linear", "degree": 2, "l2": 0.0})
    assert model.candidates[0].n_samples == 9000
    assert model.validation_loss == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("slope", [0, 0.5])
def test_a_rare_class_that_is_never_predicted_is_told_from_noise(slope):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (3000, 1))
    y = rng.logistic(size=3000) < slope * x[:, 0] - 2.5
    note = train(*problem(x, y), as_options({"kind": "linear"})).notes[-1]
    assert "no better than a constant" in note
    assert ("give those costs" in note) == (slope > 0)


def test_a_covariance_for_each_class_is_not_tried_on_thousands_of_columns():
    for width, is_tried in ((30, True), (4096, False)):
        tried = FAMILIES["generative"].default_candidates(Size(200, width, 3))
        assert any(one.covariance == "full" for one in tried) == is_tried
