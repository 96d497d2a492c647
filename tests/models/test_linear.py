import json
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.preprocessing import PolynomialFeatures

from statpredict.core.packing import pack, unpack
from statpredict.models.families.family import Design
from statpredict.models.families.linear import LinearFamily, LinearPredictor, logistic
from statpredict.models.families.linear.options import LinearOptions
from statpredict.models.predictor import Contrast
from statpredict.tables.encoding.columns import Columns

FAMILY = LinearFamily()
TASKS = pytest.mark.parametrize("n_classes", [0, 2, 4])


def design_of(x, y, n_classes=0, weights=None):
    x = np.array(x, float, order="C")
    y = np.array(y, int if n_classes else float)
    weights = np.ones(len(x)) if weights is None else np.array(weights, float)
    return Design(x, y, weights, tuple(range(n_classes)), Columns.numbered(x.shape[1]))


def sample(n_classes, rows=150, width=4):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1))
    scores = x @ rng.normal(size=(width, max(n_classes, 1))) / width**0.5
    scores += rng.gumbel(size=scores.shape)
    y = scores.argmax(axis=1) if n_classes else scores[:, 0]
    return design_of(x, y, n_classes, rng.integers(1, 4, rows))


def fit(design, **options):
    return FAMILY.fit(design, LinearOptions(**options))


def answers(design, x=None, **options):
    outputs = fit(design, **options).predictor.outputs(
        design.x if x is None else np.array(x, float, order="C")
    )
    return softmax(outputs, axis=1) if design.classes else outputs[:, 0]


def coefficients(fitted, design):
    learned = fitted.predictor.parameters(design.columns)
    return np.column_stack([learned["intercept"], learned["coefficients"]])


def distance_from_optimum(design, fitted):
    """The worst breach of the objective's optimality conditions, from the reported coefficients."""
    options, shares = fitted.options, design.weights / design.weights.sum()
    x, beta = design.x, coefficients(fitted, design)
    outputs = fitted.predictor.outputs(x)
    if design.classes:
        residuals = softmax(outputs, axis=1) - np.eye(len(design.classes))[design.y]
        residuals = residuals[:, -len(beta) :]
    else:
        residuals = 2 * (outputs - design.y[:, None])
    centred = x - shares @ x
    scales = np.sqrt(shares @ centred**2) if options.standardize else 1
    columns = centred if options.intercept else x
    slopes = (residuals.T * shares) @ columns + 2 * options.l2 * scales**2 * beta[:, 1:]
    l1 = options.l1 * scales
    breach = np.where(beta[:, 1:], abs(slopes + l1 * np.sign(beta[:, 1:])), abs(slopes) - l1)
    level = shares @ residuals if options.intercept else beta[:, 0]
    curvature = shares @ columns**2 + 2 * options.l2 * scales**2
    return max((breach / np.sqrt(curvature)).max(), abs(level).max())


@pytest.fixture(params=["newton", "lbfgs"])
def solver(request, monkeypatch):
    if request.param == "lbfgs":
        monkeypatch.setattr(logistic, "MAX_NEWTON_WEIGHTS", 0)
    return request.param


@TASKS
@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (0, 0.03), (0.02, 0), (0.01, 0.1), (1e100, 1e100)])
def test_the_objective_is_minimised_on_any_scale(n_classes, l1, l2, solver):
    design = sample(n_classes)
    design = replace(design, x=design.x * [1e-6, 1, 1e8, 30] + [0, 1.7e9, 0, 100])
    for standardize, intercept in product([True, False], repeat=2):
        fitted = fit(design, l1=l1, l2=l2, standardize=standardize, intercept=intercept)
        assert distance_from_optimum(design, fitted) < (1e-9 if solver == "newton" else 1e-6)
        assert fitted.notes == ()


@TASKS
@pytest.mark.parametrize(("rows", "width"), [(30, 80), (12_000, 3)])
@pytest.mark.parametrize(("l1", "l2"), [(0, None), (0.003, 0)])
def test_wide_and_long_tables_converge(n_classes, rows, width, l1, l2):
    design = sample(n_classes, rows, width)
    assert distance_from_optimum(design, fit(design, l1=l1, l2=l2)) < 1e-9


def test_elastic_net_matches_scikit_learn():
    design = sample(0)
    peer = ElasticNet(alpha=0.2, l1_ratio=0.5, tol=1e-14, max_iter=10_000)
    peer.fit(design.x, design.y, design.weights)
    assert_allclose(answers(design, l1=0.2, l2=0.1, standardize=False), peer.predict(design.x))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_default_penalty_is_scikit_learns(n_classes):
    design = sample(n_classes)
    peer = LogisticRegression(solver="newton-cg", tol=1e-11).fit(design.x, design.y, design.weights)
    assert_allclose(answers(design, standardize=False), peer.predict_proba(design.x), atol=1e-8)
    assert fit(design).options.l2 == 1 / (2 * design.weights.sum())


@TASKS
@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize("l1", [0, 0.01])
def test_offsets_units_order_and_constant_columns_change_nothing(n_classes, degree, l1):
    design = sample(n_classes, width=3)
    x = np.round(design.x * 100)
    design, options = replace(design, x=x), {"degree": degree, "l1": l1, "l2": 0.01}
    expected = answers(design, **options)
    constant = np.where(np.arange(len(x)) % 2, 0.3, 0.1 + 0.2)
    for other in x + 1.7e9, x * [1e-140, 1, 1e140], x[:, ::-1].copy(), np.c_[x, constant]:
        assert_allclose(answers(replace(design, x=other), **options), expected, atol=1e-7)
    plain = answers(design, standardize=False, **options)
    moved = answers(replace(design, x=x + 1.7e9), standardize=False, **options)
    assert_allclose(moved, plain, atol=1e-7)


@TASKS
def test_a_weight_repeats_its_row(n_classes):
    design = sample(n_classes)
    rows = np.repeat(np.arange(len(design.x)), design.weights.astype(int))
    repeated = design_of(design.x[rows], design.y[rows], n_classes)
    assert_allclose(answers(repeated, design.x, l1=0.01), answers(design, l1=0.01), atol=1e-9)


def test_dependent_columns_take_the_least_norm():
    times = 1.7e9 + np.random.default_rng(0).normal(size=(40, 2))
    design = design_of(np.c_[times, times.sum(axis=1)], times[:, 0] - 1.7e9)
    fitted, scales = fit(design), design.x.std(axis=0)
    centred = (times - 1.7e9) @ [[1, 0, 1], [0, 1, 1]]
    least = np.linalg.pinv((centred - centred.mean(axis=0)) / scales, 1e-10) @ design.y
    assert_allclose(coefficients(fitted, design)[0, 1:], least / scales, rtol=1e-5)
    assert "worked out from the others" in fitted.notes[0]


def test_more_columns_than_rows_take_the_least_norm():
    design = sample(0, rows=30, width=80)
    design = replace(design, weights=np.ones(30))
    scales = design.x.std(axis=0)
    least = np.linalg.pinv((design.x - design.x.mean(axis=0)) / scales, 1e-10) @ design.y
    assert_allclose(coefficients(fit(design), design)[0, 1:], least / scales, atol=1e-12)


def test_a_full_block_of_indicators_gives_each_category_its_share(solver):
    x = np.eye(3)[[0, 0, 0, 1, 1, 2, 2, 2, 2]]
    y = [0, 0, 1, 0, 1, 0, 1, 1, 1]
    assert_allclose(answers(design_of(x, y), np.eye(3)), [1 / 3, 1 / 2, 3 / 4])
    design = design_of(x, y, 2)
    assert_allclose(answers(design, np.eye(3), l2=0)[:, 1], [1 / 3, 1 / 2, 3 / 4], atol=1e-7)
    assert fit(design, l2=0).notes == ()
    block = Columns(("c=a", "c=b", "c=c"), ("c",) * 3, ((0, 3),))
    assert fit(replace(design_of(x, y), columns=block)).notes == ()


@pytest.mark.parametrize(
    ("x", "y", "separable"),
    [
        ([1, 2, 8, 9], [0, 0, 1, 1], True),
        ([1, 2, 2, 3], [0, 0, 1, 1], True),
        ([1, 2, 3, 4, 9, 10], [0, 1, 0, 1, 2, 2], True),
        ([1, 2, 3, 4, 5, 6], [0, 0, 1, 0, 1, 1], False),
        ([1, 2, 3, 4, 5, 6, 1000], [0, 0, 1, 0, 1, 1, 1], False),
        ([1, 2, 3.01, 3, 5, 6], [0, 0, 0, 1, 1, 1], False),
    ],
)
def test_separable_classes_and_no_others_get_a_note(x, y, separable, solver):
    design = design_of(np.c_[x], y, max(y) + 1)
    notes = fit(design, l2=0).notes
    assert ["separate" in note for note in notes] == [True] * separable
    assert answers(design, l2=0)[[0, -1]].argmax(axis=1).tolist() == [y[0], y[-1]]
    assert fit(design).notes == ()


def test_a_far_outlier_on_its_own_side_changes_nothing():
    near = design_of(np.c_[1:7], [0, 0, 1, 0, 1, 1], 2)
    far = design_of(np.r_[near.x, [[1e7]]], [*near.y, 1], 2)
    assert_allclose(answers(far, near.x, l2=0), answers(near, l2=0), atol=1e-6)
    assert fit(far, l2=0).notes == ()


@TASKS
def test_the_lasso_settles_on_dependent_columns(n_classes):
    design = sample(n_classes)
    x = np.c_[design.x, design.x[:, 0], np.eye(3)[np.arange(150) % 3]]
    design = design_of(x, design.y, n_classes)
    fitted = fit(design, l1=1e-4, l2=0)
    assert distance_from_optimum(design, fitted) < 1e-9
    assert fitted.notes == ()


@TASKS
@pytest.mark.parametrize("auto", [["l1"], ["l2"], ["l1", "l2"]])
@pytest.mark.parametrize("standardize", [True, False])
def test_a_sweep_equals_separate_fits(n_classes, auto, standardize):
    design = sample(n_classes)
    options = LinearOptions(standardize=standardize, **dict.fromkeys(auto, "auto"))
    candidates = FAMILY.candidates(design, options)
    penalties = [(candidate.l1, candidate.l2 or 0) for candidate in candidates]
    assert 6 <= len(candidates) <= 12
    assert penalties == sorted(penalties, reverse=True)
    for candidate, swept in zip(
        candidates, FAMILY.sweep(design, candidates, design.x), strict=True
    ):
        alone = FAMILY.fit(design, candidate).predictor.outputs(design.x)
        if n_classes:
            swept, alone = softmax(swept, axis=1), softmax(alone, axis=1)
        assert_allclose(swept, alone, atol=1e-8)


@pytest.mark.parametrize("n_classes", [0, 2, 6])
@pytest.mark.parametrize("degree", [1, 2, 4])
def test_parameters_explanations_and_geometry_describe_the_outputs(n_classes, degree):
    design = sample(n_classes, rows=300, width=3)
    x = design.x * [1, 5, 0.2] + [3, -2, 1]
    design = replace(design, x=x)
    fitted = fit(design, degree=degree)
    predictor = unpack(pack(fitted.predictor), LinearPredictor)
    outputs = predictor.outputs(x)
    assert_allclose(predictor.outputs(x[:1]), outputs[:1])

    products = PolynomialFeatures(degree).fit(x)
    names = [name.replace(" ", "*") for name in products.get_feature_names_out()[1:]]
    assert predictor.parameters(design.columns)["columns"] == names
    raw = products.transform(x) @ coefficients(fitted, design).T
    assert_allclose(raw, outputs[:, -raw.shape[1] :], atol=1e-8)

    contrast = Contrast(design.y, (design.y + 1) % n_classes) if n_classes else None
    columns = Columns(("a", "b=1", "b=2"), ("a", "b", "b"))
    for i, reason in enumerate(predictor.explain(x, columns, design.classes, contrast)):
        row = outputs[i]
        expected = row[contrast.favoured[i]] - row[contrast.other[i]] if contrast else row[0]
        parts = reason["contributions"]
        assert reason["base"] + parts["a"] + parts["b"] == pytest.approx(expected)

    if degree > 2:
        assert predictor.geometry() is None
    else:
        shape = predictor.geometry()
        z = x - shape.center
        curved = np.einsum("ij,kjl,il->ik", z, shape.quadratic, z) if degree == 2 else 0
        assert_allclose(curved + z @ shape.linear.T + shape.constant, outputs, atol=1e-10)


def test_coefficients_that_no_float_holds_are_null():
    design = design_of(np.c_[np.arange(9.0) * 1e-140], np.arange(9.0) ** 3)
    learned = fit(design, degree=3).predictor.parameters(design.columns)
    assert learned["coefficients"][0][2] is None


def test_a_given_model():
    given = LinearPredictor.given(np.array([[2.0, -1.0]]), np.array([0.5]), classifies=True)
    assert given.outputs(np.array([[1.0, 1.0]])).tolist() == [[0, 1.5]]
    assert given.parameters(Columns.numbered(2))["coefficients"].tolist() == [[2, -1]]


@pytest.mark.parametrize(
    "damage",
    [
        {"degree": 2},
        {"degree": -1},
        {"frame": np.ones((1, 2))},
        {"frame": np.ones((2, 3))},
        {"weights": np.ones((0, 3))},
        {"weights": np.full((1, 3), np.nan)},
    ],
)
def test_an_inconsistent_predictor_is_refused(damage):
    sound = LinearPredictor.given(np.ones((1, 2)), np.ones(1), classifies=False)
    with pytest.raises(ValueError, match="expected"):
        replace(sound, **damage)


def test_any_degree_is_counted_without_expanding():
    assert FAMILY.expanded_columns(20, LinearOptions(degree=2)) == 230
    assert FAMILY.expanded_columns(1, LinearOptions(degree=10**9)) == 10**9
    assert FAMILY.expanded_columns(10_000, LinearOptions(degree=10**9)) > 10**15


@pytest.mark.parametrize("expanded", [False, True])
def test_nist_certified_coefficients(shared_data, expanded):
    for name, case in json.loads((shared_data / "nist.json").read_text()).items():
        table = pd.read_csv(shared_data / case["file"])
        x, degree = table.drop(columns="y").to_numpy(float), case["polynomial_degree"]
        if expanded and degree > 1:
            x, degree = x ** np.arange(1, degree + 1), 1
        design = design_of(x, table["y"])
        fitted = fit(design, degree=degree, intercept=case["intercept"])
        found = coefficients(fitted, design)[0, not case["intercept"] :]
        assert_allclose(found, np.array(case["coefficients"], float), rtol=1e-7, err_msg=name)


def test_heart_coefficients(shared_data):
    table = pd.read_csv(shared_data / "esl_saheart.csv")
    table["famhist"] = table["famhist"] == "Present"
    x = table[["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]]
    design = design_of(x, table["chd"], 2)
    published = [-4.130, 0.006, 0.080, 0.185, 0.939, -0.035, 0.001, 0.043]
    assert coefficients(fit(design, l2=0), design)[0].round(3).tolist() == published


def test_prostate_test_error(shared_data):
    table = pd.read_csv(shared_data / "esl_prostate.csv")
    y, train = table.pop("lpsa"), table.pop("train").isin([True, "T"])
    errors = answers(design_of(table[train], y[train]), table[~train]) - y[~train]
    assert np.mean(errors**2) == pytest.approx(0.5213, abs=5e-5)


def test_vowel_errors(shared_data, solver):
    train, test = (pd.read_csv(shared_data / f"esl_vowel_{part}.csv") for part in ("train", "test"))
    y, truth = train.pop("y") - 1, test.pop("y") - 1
    design = design_of(train, y, 11)
    assert np.sum(answers(design, test, l2=0).argmax(axis=1) != truth) == 237
    assert fit(design, l2=0).notes == ()
