import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from statpredict.core.parallel import Sealed, serial_map
from statpredict.errors import Invalid
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.splitting.folds import draw_folds
from statpredict.models.selection.splitting.grouping import Grouping
from statpredict.models.selection.validation import CrossValidation
from tests.models.fitting import as_options, fit, predict, problem

pytestmark = pytest.mark.simulation

TREE, LINEAR = {"kind": "tree", "prune": 0}, {"kind": "linear"}


def noisy_classes(n, seed=0, rare=0.5):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < rare
    return rng.normal(size=(n, 2)) + y[:, None], y


def noisy_line(n, seed=0, width=2):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, width))
    return x, x[:, 0] + rng.normal(size=n)


def test_the_validation_loss_is_that_of_held_out_predictions():
    x, y = noisy_line(103)
    parts = Problem(*problem(x, y, "regression")).folds().parts
    losses = (y - cross_val_predict(LinearRegression(), x, y, cv=PredefinedSplit(parts))) ** 2
    model = fit(x, y, LINEAR, task="regression")
    assert model.validation_loss == pytest.approx(losses.mean())
    assert model.standard_error == pytest.approx(losses.std(ddof=1) / np.sqrt(103))
    assert model.baseline_loss == pytest.approx(y.var())


def test_tuning_is_repeated_without_each_fold():
    x, y = noisy_line(100, width=30)
    posed, penalties = Problem(*problem(x, y, "regression")), [10, 1, 0.5, 0.25, 0.01]
    parts, predictions = posed.folds().parts, np.empty(100)
    for part in range(5):
        train = parts != part
        ridge = make_pipeline(StandardScaler(), Ridge())
        grid = {"ridge__alpha": [60 * l2 for l2 in penalties]}
        inner = PredefinedSplit(parts[train])
        search = GridSearchCV(ridge, grid, cv=inner, scoring="neg_mean_squared_error", refit=False)
        alpha = search.fit(x[train], y[train]).best_params_["ridge__alpha"] * 80 / 60
        ridge.set_params(ridge__alpha=alpha).fit(x[train], y[train])
        predictions[~train] = ridge.predict(x[~train])
    candidates = [as_options(LINEAR | {"l2": l2}) for l2 in penalties]
    search = CrossValidation(posed, candidates, None, validates=True)
    search.run(Sealed(posed), serial_map, 1)
    _, validation = search.conclude(posed)
    assert validation.loss == pytest.approx(np.mean((y - predictions) ** 2))


def test_a_file_posted_twice_does_not_flatter_the_model():
    x, y = noisy_classes(300)
    once, twice = fit(x, y, TREE), fit(np.vstack([x, x]), np.tile(y, 2), TREE)
    assert twice.validation_loss == pytest.approx(once.validation_loss)
    assert twice.standard_error == pytest.approx(once.standard_error)
    assert any("300 of 600" in note for note in twice.notes)


@pytest.mark.parametrize("whole", [False, True])
def test_many_copies_do_not_flatter_the_model(whole):
    x, y = noisy_classes(100)
    x, times = ((1000 * x).round(), np.full(100, 8)) if whole else (x, 6 + np.arange(100) % 5)
    copied = fit(x.repeat(times, axis=0), y.repeat(times), TREE)
    assert copied.validation_loss == pytest.approx(fit(x, y, TREE, weights=times).validation_loss)
    assert copied.validation_loss > 0.2


@pytest.mark.parametrize("n", [6, 20])
@pytest.mark.parametrize("options", [{"kind": "tree"}, {"kind": "linear", "l2": "auto"}])
def test_weights_count_toward_enough_samples_to_validate_and_tune(n, options):
    x, y = noisy_classes(n)
    weighted, twice = fit(x, y, options, weights=[2] * n), fit(np.r_[x, x], np.r_[y, y], options)
    assert weighted.validation_loss == pytest.approx(twice.validation_loss)
    assert weighted.options.model_dump() == pytest.approx(twice.options.model_dump())


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_row_number_of_a_sorted_table_is_noted(task):
    x, y = noisy_classes(60) if task == "classification" else noisy_line(60)
    x = np.c_[x, np.arange(60)]
    assert any("row number" in note for note in fit(x, np.sort(y), TREE, task=task).notes)
    assert not any("row number" in note for note in fit(x, y, TREE, task=task).notes)


@pytest.mark.parametrize("choice", [None, 2, 3, 4, 10])
def test_a_large_fold_is_tuned_once_and_within_its_own_samples(choice):
    folds = draw_folds(Grouping(np.arange(25_001)), None, choice)
    inner = set()
    for train, _ in folds.splits:
        (split,) = folds.within(train)
        assert split.train == train - split.test
        assert frozenset() < split.test < train
        inner.add(split.train)
    if choice is None:
        assert len(inner) == 3


def test_repeats_of_a_few_discrete_features_are_real_samples():
    x = np.random.default_rng(0).integers(2, size=(200, 2))
    model = fit(x, x[:, 0] ^ x[:, 1], TREE)
    assert (model.validation_loss, model.notes) == (0, ())


def test_draws_of_one_whole_number_are_real_samples():
    x = np.random.default_rng(0).integers(40, size=(800, 1))
    assert fit(x, x[:, 0] % 2, TREE).validation_loss == 0


def test_time_folds_never_see_the_future():
    x = np.arange(120.0)[:, None]
    shuffled, in_time = (fit(x, x[:, 0], TREE, task="regression", folds=f) for f in (None, "time"))
    assert shuffled.validation_loss < 3
    assert in_time.validation_loss == pytest.approx(np.mean(np.arange(1, 21) ** 2))


@pytest.mark.parametrize("folds", [None, 2, 3, 7, 31, "time"])
@pytest.mark.parametrize("kind", ["tree", "knn", "generative"])
def test_a_class_of_one_sample_counts_as_a_miss(kind, folds):
    x, y = np.arange(31.0)[:, None], np.arange(31) == 30
    assert fit(x, y, {"kind": kind}, folds=folds).validation_loss >= 1 / 31 - 1e-12


def test_folds_are_stratified_and_a_large_table_gets_one_hold_out():
    groups = Grouping(np.random.default_rng(0).permutation(120_000))
    common, rare = (np.arange(120_000) % period == 0 for period in (10, 100))
    assert len(draw_folds(groups, common.astype(int), None).splits) == 1
    folds = draw_folds(groups, rare.astype(int), None)
    assert [rare[folds.members(split.test)].sum() for split in folds.splits] == [240] * 5


def test_small_tables_get_the_plain_model():
    x, y = noisy_classes(29)
    assert fit(x, y, {"kind": "knn"}).options.k == 1
    assert fit(x[:9], y[:9], {"kind": "tree"}).validation_loss is None
    with pytest.raises(Invalid, match="there are 29"):
        fit(x, y, LINEAR, folds=30)


def test_a_model_no_better_than_a_constant_says_so():
    x, _ = noisy_line(100)
    assert "constant" in fit(x, noisy_line(100, seed=1)[1], TREE, task="regression").notes[-1]


@pytest.mark.parametrize("kind", ["linear", "knn", "tree"])
def test_intervals_cover_at_their_level(kind):
    model, (x, y) = fit(*noisy_line(2000), {"kind": kind}, task="regression"), noisy_line(5000, 1)
    low, high = predict(model, x, level=0.8)["interval"].T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.8, abs=0.03)


def coverage_by_class(kind, seed):
    model = fit(*noisy_classes(10_000, seed, rare=0.03), {"kind": kind})
    x, y = noisy_classes(30_000, seed=99, rare=0.03)
    sets = predict(model, x, level=0.9)["sets"]
    covered = np.array([label in found for label, found in zip(y, sets, strict=True)])
    return covered[~y].mean(), covered[y].mean()


@pytest.mark.parametrize("kind", ["linear", "generative"])
def test_sets_cover_each_class_at_their_level(kind):
    common, rare = coverage_by_class(kind, seed=0)
    assert rare == pytest.approx(0.9, abs=0.06)
    assert common > 0.99  # A set holds the prediction, which is nearly always the common class.


@pytest.mark.parametrize("kind", ["knn", "tree"])
def test_sets_from_tied_votes_cover_at_least_their_level(kind):
    # The level holds on average over fits. One tree may overfit more than its folds' trees did.
    common, rare = np.array([coverage_by_class(kind, seed) for seed in range(4)]).T
    assert common.min() > 0.9 - 0.015
    assert rare.mean() > 0.9 - 0.015
    assert rare.min() > 0.8


def test_a_level_says_how_many_rows_it_needs():
    x, y = np.arange(49.0)[:, None], np.arange(49) < 9
    model = fit(x, y, LINEAR)
    assert predict(model, x, level=0.9)["sets"][0] == [True]
    with pytest.raises(Invalid, match="at least 19 validated rows of class True; the model has 9"):
        predict(model, x, level=0.95)
