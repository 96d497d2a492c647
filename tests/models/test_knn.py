from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from statpredict.core.packing import pack, unpack
from statpredict.models.families.family import Design
from statpredict.models.families.knn import KnnFamily, KnnPredictor
from statpredict.models.families.knn.options import KnnOptions
from statpredict.models.families.knn.tuning import QUERIES, LeaveOneOut
from statpredict.models.families.points import number_points
from statpredict.tables.encoding.columns import Columns


def design_of(x, y, weights=None, groups=None, miss=1):
    """Whole-number targets are classes, and missing class 1 costs `miss`."""
    x, y = np.array(x, float), np.array(y)
    classes = tuple("abcdefg"[: y.max() + 1]) if y.dtype.kind == "i" else ()

    def losses(outputs, rows):
        if not classes:
            return (outputs[:, 0] - y[rows]) ** 2
        costs = np.where(np.arange(len(classes)) == 1, miss, 1.0)
        return ((outputs + np.log(costs)).argmax(axis=1) != y[rows]) * costs[y[rows]]

    weights = np.ones(len(y)) if weights is None else np.array(weights, float)
    groups = np.random.default_rng(0).permutation(len(y)) if groups is None else groups
    return Design(x, y, weights, classes, Columns.numbered(x.shape[1]), groups, losses)


def fit(design, **options):
    return KnnFamily().fit(design, KnnOptions(**{"standardize": False, **options}))


def counts_at(predictor, x):
    return np.exp(predictor.outputs(np.array(x, float))) - predictor.prior_votes


@pytest.mark.parametrize("width", [2, 20])
@pytest.mark.parametrize("weighting", ["uniform", "distance"])
@pytest.mark.parametrize("standardize", [False, True])
def test_agrees_with_scikit_learn(width, weighting, standardize):
    rng = np.random.default_rng(width)
    x = rng.normal(size=(900, width)) * rng.uniform(1, 9, width)
    labels, targets = rng.integers(3, size=600), rng.normal(size=600)
    z = StandardScaler().fit(x[:600]).transform(x) if standardize else x
    options = {"k": 7, "weighting": weighting, "standardize": standardize}

    votes = KNeighborsClassifier(7, weights=weighting).fit(z[:600], labels).predict_proba(z[600:])
    classifier = fit(design_of(x[:600], labels), smoothing=2.0, **options).predictor
    expected = 7 * votes + 2 * np.bincount(labels) / 600
    np.testing.assert_allclose(np.exp(classifier.outputs(x[600:])), expected)

    means = KNeighborsRegressor(7, weights=weighting).fit(z[:600], targets).predict(z[600:])
    regressor = unpack(pack(fit(design_of(x[:600], targets), **options).predictor), KnnPredictor)
    np.testing.assert_allclose(regressor.outputs(x[600:])[:, 0], means)
    one_by_one = np.vstack([regressor.outputs(row[None]) for row in x[600:]])
    np.testing.assert_array_equal(one_by_one, regressor.outputs(x[600:]))
    assert regressor.outputs(x[:0]).shape == (0, 1)


def test_a_weight_scales_the_vote():
    x, weights = [[0], [1], [1], [9]], [3, 1, 2, 50]
    classifier = fit(design_of(x, [0, 1, 0, 1], weights), k=2).predictor
    np.testing.assert_allclose(counts_at(classifier, [[0]]), [[3 + 2 / 2, 1 / 2]])
    regressor = fit(design_of(x, [1.0, 2.0, 4.0, 8.0], weights), k=2).predictor
    np.testing.assert_allclose(regressor.outputs(np.zeros((1, 1))), [[(3 + 1 + 4) / 4.5]])


def test_classes_that_tie_do_so_exactly():
    x = [[0.1], [0.2], [1], [1], [1], [-1], [-1], [-1]]
    predictor = fit(design_of(x, [0, 1, 0, 0, 1, 1, 1, 0]), k=3).predictor
    first, second = predictor.outputs(np.zeros((1, 1)))[0]
    assert first == second


def test_identical_rows_are_one_point():
    y = (np.arange(100_000) % 4 == 0).astype(int)
    predictor = fit(design_of(np.ones((100_000, 3)), y), k=8, standardize="auto").predictor
    assert len(predictor.points) == 1
    np.testing.assert_allclose(counts_at(predictor, [[1, 1, 1], [5, 0, 0]]), [[6, 2], [6, 2]])


def test_k_is_lowered_to_the_number_of_samples():
    fitted = fit(design_of([[0], [1], [5]], [1.0, 2.0, 6.0]), k=10, standardize="auto")
    assert fitted.options.k == 3
    assert "lowered from 10 to 3" in fitted.notes[-1]
    assert fitted.predictor.outputs(np.zeros((1, 1))) == 3


@pytest.mark.parametrize("unit", [1e-290, 1e149])
def test_standardising_forgets_units_and_constants(unit):
    rng = np.random.default_rng(0)
    x, y = np.c_[rng.integers(5, size=(90, 2)), np.ones(90)], rng.normal(size=90)
    units, options = [unit, 0.1, 7], {"k": 4, "standardize": True, "weighting": "distance"}
    queries = x + np.array([0.5, 0, 3])
    np.testing.assert_allclose(
        fit(design_of(x * units, y), **options).predictor.outputs(queries * units),
        fit(design_of(x, y), **options).predictor.outputs(queries),
    )


def test_a_rare_category_is_no_farther_than_a_common_one():
    x = np.c_[np.eye(3)[[0] * 60 + [1] * 39 + [2]], np.arange(100) == 7]
    columns = Columns(("a", "b", "c", "d"), ("p", "p", "p", "q"), ((0, 3), (3, 4)))
    design = replace(design_of(x, np.zeros(100)), columns=columns)
    scale = fit(design, k=1, standardize=True).predictor.scale
    np.testing.assert_allclose(scale**2, [2, 2, 2, 4])


@pytest.mark.parametrize("weighting", ["uniform", "distance"])
def test_leave_one_out_equals_refitting_without_each_group(weighting):
    rng = np.random.default_rng(1)
    x, y = rng.integers(4, size=(80, 2)), rng.normal(size=80)
    design = design_of(x, y, rng.uniform(1, 3, 80), groups=rng.integers(12, size=80))
    trial = LeaveOneOut(design, number_points(design.x), design.groups, design.losses)
    ks = [1, 4, 25]
    losses, _ = trial.losses_and_scores(ks, KnnOptions(weighting=weighting), np.ones(2))
    for k, actual in zip(ks, losses, strict=True):
        expected = np.empty(80)
        for group in range(12):
            out = design.groups == group
            rest = fit(design_of(x[~out], y[~out], design.weights[~out]), k=k, weighting=weighting)
            expected[out] = (rest.predictor.outputs(design.x[out])[:, 0] - y[out]) ** 2
        np.testing.assert_allclose(actual, expected[trial.rows])


def test_a_rare_class_is_queried_in_full_at_its_own_weight():
    y = (np.arange(20_000) % 100 == 0).astype(int)
    design = design_of(np.arange(20_000)[:, None], y)
    trial = LeaveOneOut(design, number_points(design.x), design.groups, design.losses)
    assert len(trial.rows) <= 1.5 * QUERIES
    assert y[trial.rows].sum() == 200
    assert trial.weights @ y[trial.rows] == pytest.approx(0.01)


def test_auto_follows_the_noise_and_is_not_fooled_by_copies():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(size=(400, 1)), rng.normal(size=400)
    assert fit(design_of(x, np.sin(40 * x[:, 0]))).options.k <= 3
    twice = design_of(np.tile(x, (2, 1)), np.tile(noise, 2), groups=np.arange(800) % 400)
    assert fit(twice).options.k >= 45


@pytest.mark.parametrize(("noise_unit", "scales"), [(1000, True), (1, False), (0.01, False)])
def test_auto_scales_only_for_a_clear_gain(noise_unit, scales):
    x = np.random.default_rng(0).normal(size=(300, 3))
    design = design_of(x * [1, noise_unit, noise_unit], (x[:, 0] > 0).astype(int))
    fitted = fit(design, standardize="auto")
    assert fitted.options.standardize is scales
    assert bool(fitted.notes) is scales


def test_explanations_list_the_voters_nearest_first():
    design = design_of([[3], [0], [-3], [8]], [0, 1, 1, 0], [1, 2, 3, 1])
    (reasons,) = fit(design, k=2).predictor.explain(np.zeros((1, 1)), design.columns, "ab", None)
    nearest, *tied = reasons["neighbours"]
    assert nearest == {"x": {"x0": 0}, "y": "b", "distance": 0, "vote": 0.5}
    assert sorted((n["y"], n["distance"], n["vote"]) for n in tied) == [
        ("a", 3, 0.125),
        ("b", 3, 0.375),
    ]


def test_explanations_are_bounded():
    design = design_of(np.zeros((500, 1)), np.arange(500.0))
    (reasons,) = fit(design, k=1).predictor.explain(np.ones((1, 1)), design.columns, (), None)
    assert [n["vote"] for n in reasons["neighbours"]] == pytest.approx([1 / 500] * 50)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("k", 0),
        ("k", 4),
        ("starts", [0, 1, 2, 9]),
        ("starts", [0, 2, 1, 3]),
        ("starts", [0, 0, 2, 3]),
        ("starts", [0, 3]),
        ("y", [0.0, 2.0, 1.0]),
        ("y", [0.0, 0.5, 1.0]),
        ("weights", [1.0, 0.0, 1.0]),
        ("weights", [1.0, 1.0]),
        ("points", [[0.0], [np.nan], [1.0]]),
        ("points", [[0.0], [1e308], [-1e308]]),
        ("scale", [1e300]),
        ("scale", [1.0, 1.0]),
        ("prior_votes", [1.0, np.inf]),
    ],
)
def test_inconsistent_arrays_are_refused(field, value):
    predictor = fit(design_of([[0], [1], [2]], [0, 1, 1]), k=1).predictor
    with pytest.raises(ValueError, match="expected"):
        replace(predictor, **{field: value if field == "k" else np.array(value)})


def test_every_sample_votes_where_ties_outgrow_all_the_lists():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60_000, 12)), rng.normal(size=60_000)
    outputs = fit(design_of(x, y), k=3).predictor.outputs(np.full((20, 12), 1e150))
    np.testing.assert_allclose(outputs, y.mean())


@pytest.mark.parametrize("weighting", ["uniform", "distance"])
@pytest.mark.parametrize("target", [int, float])
def test_a_sweep_equals_separate_fits(weighting, target):
    rng, family = np.random.default_rng(0), KnnFamily()
    x, queries = rng.integers(5, size=(2, 40, 2)) * [1.0, 3.0]
    design = design_of(x, rng.integers(3, size=40).astype(target), rng.uniform(1, 3, 40))
    plain = KnnOptions(k=3, weighting=weighting, standardize=False)
    by_k = [plain.having(k=k) for k in (3, 99, 1, 3, 8)]
    for candidates in (by_k, [plain, plain.having(standardize=True)]):
        for options, swept in zip(
            candidates, family.sweep(design, candidates, queries), strict=True
        ):
            assert swept == pytest.approx(family.fit(design, options).predictor.outputs(queries))


def test_rows_in_time_are_predicted_from_earlier_rows_alone():
    x = np.arange(100.0)
    design = Design(x[:, None], x, np.ones(100), (), Columns.numbered(1), times=np.arange(100))
    trial = LeaveOneOut(design, np.arange(100), np.arange(100), lambda outputs, _: outputs[:, 0])
    (nearest,), _ = trial.losses_and_scores([1], KnnOptions(), np.ones(1))
    assert sorted(trial.rows) == list(range(80, 100))
    assert set(nearest) == {79}


def test_a_regression_with_wider_neighbours_is_refused():
    predictor = fit(design_of([[0], [1], [2]], [0.0, 1.0, 1.5]), k=1, wide_k=2).predictor
    with pytest.raises(ValueError, match="wide_k for classes only"):
        replace(predictor, wide_k=2)
