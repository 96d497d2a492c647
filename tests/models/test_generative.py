from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax, softmax
from scipy.stats import multivariate_normal
from sklearn.metrics import confusion_matrix
from sklearn.naive_bayes import CategoricalNB

from statpredict.core.packing import pack, unpack
from statpredict.models.families.family import Design
from statpredict.models.families.generative import GenerativeFamily, GenerativePredictor
from statpredict.models.families.generative.options import GenerativeOptions
from statpredict.models.losses import Priors
from statpredict.models.predictor import Contrast
from statpredict.tables.encoding.columns import Columns

FAMILY = GenerativeFamily()
FORMS = pytest.mark.parametrize("form", ["shared", "spherical", "diagonal", "full"])
UNITLESS_FORMS = pytest.mark.parametrize("form", ["shared", "diagonal", "full"])


def design_of(x, y, weights=None, blocks=()):
    x = np.array(x, float, order="C")
    classes, y = np.unique(y, return_inverse=True)
    weights = np.ones(len(x)) if weights is None else np.array(weights, float)
    columns = replace(Columns.numbered(x.shape[1]), blocks=blocks)
    return Design(x, y, weights, tuple(classes.tolist()), columns)


def sample(n_classes=3, rows=300, width=3):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % n_classes
    mixing = np.eye(width) + rng.normal(size=(n_classes, width, width)) / 3
    x = np.einsum("ij,ijk->ik", rng.normal(size=(rows, width)), mixing[y])
    x += rng.normal(size=(n_classes, width))[y]
    return design_of(np.round(x * 64) / 64, y, rng.integers(1, 4, rows))


def with_categories(design):
    """Adds a feature of three categories and one of two, and also gives their codes."""
    codes = np.random.default_rng(1).integers(0, [3, 2], (len(design.x), 2))
    codes[design.y == 0, 0] %= 2
    width = design.x.shape[1]
    x = np.c_[design.x, np.eye(3)[codes[:, 0]], codes[:, 1]]
    blocks = (width, width + 3), (width + 3, width + 4)
    return design_of(x, design.y, design.weights, blocks), codes


def fit(design, form, **options):
    return FAMILY.fit(design, GenerativeOptions(covariance=form, **options))


def log_p(fitted, x):
    return log_softmax(fitted.predictor.outputs(np.array(x, float, order="C")), axis=1)


def oracle(design, form, shrinkage):
    """Each class's mean, covariance and log-density at the training rows."""
    groups = [design.y == k for k in range(len(design.classes))]
    means = [np.average(design.x[g], axis=0, weights=design.weights[g]) for g in groups]
    own = [np.cov(design.x[g].T, aweights=design.weights[g], ddof=0) for g in groups]
    pooled = np.average(own, axis=0, weights=design.class_shares)
    eye = np.eye(len(pooled))
    forms = {
        "shared": [pooled] * len(own),
        "spherical": [eye * pooled.diagonal().mean()] * len(own),
        "diagonal": own * eye,
        "full": own,
    }
    covariances = (1 - shrinkage) * np.array(forms[form]) + shrinkage * pooled * eye
    bells = map(multivariate_normal, means, covariances)
    return means, covariances, np.column_stack([bell.logpdf(design.x) for bell in bells])


@FORMS
@pytest.mark.parametrize("shrinkage", [0, 0.3, 1])
def test_well_posed_data_match_the_definition(form, shrinkage):
    design = sample()
    means, covariances, densities = oracle(design, form, shrinkage)
    priors = Priors(classes=[2, 1, 0], values=[0.7, 0.2, 0.1])
    fitted = fit(design, form, shrinkage=shrinkage, priors=priors)
    expected = log_softmax(densities + np.log([0.1, 0.2, 0.7]), axis=1)
    assert_allclose(log_p(fitted, design.x), expected, atol=1e-11)
    assert_allclose(fitted.priors, [0.1, 0.2, 0.7])
    assert fitted.notes == ()
    learned = fitted.predictor.parameters(design.columns)
    assert_allclose(learned["means"], means)
    last = learned["covariances"][-1]
    assert_allclose(last if last.ndim == 2 else np.diag(last), covariances[-1])


@FORMS
def test_categories_are_smoothed_frequencies(form):
    numeric = sample()
    design, codes = with_categories(numeric)
    counted = CategoricalNB().fit(codes, design.y, design.weights).predict_log_proba(codes)
    expected = log_softmax(oracle(numeric, form, 0)[2] + counted, axis=1)
    assert_allclose(log_p(fit(design, form), design.x), expected, atol=1e-11)
    alone = design_of(design.x[:, 3:], design.y, design.weights, ((0, 3), (3, 4)))
    assert_allclose(log_p(fit(alone, form), alone.x), counted)


@FORMS
def test_offsets_and_constant_features_change_nothing(form):
    design = sample()
    expected = log_p(fit(design, form), design.x)
    constant = np.where(design.y, 0.3, 0.1 + 0.2)
    moved = design_of(np.c_[design.x + 1.7e9, constant], design.y, design.weights)
    fitted = fit(moved, form)
    assert_allclose(log_p(fitted, moved.x), expected, atol=1e-10)
    assert fitted.notes == (
        "Features that have the same value in every sample were left out: 'x3'.",
    )


@pytest.mark.parametrize("form", ["shared", "full"])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_dependent_features_add_nothing(form, offset):
    design = sample()
    x = np.c_[design.x, design.x[:, 0], design.x @ [0.1, 0.7, 0]] + offset
    fitted = fit(design_of(x, design.y, design.weights), form)
    assert_allclose(log_p(fitted, x), log_p(fit(design, form), design.x), atol=1e-4)
    assert ["worked out from the others" in note for note in fitted.notes] == [True]


SINGULAR = {
    "a class on a line": ([[0, 0], [1, 2], [2, 4], [5, 0], [6, 1], [7, 0]], "aaabbb"),
    "no spread within classes": ([[2], [2], [7], [7]], "aabb"),
    "a class of one sample": ([[1], [2], [3], [9]], "aaab"),
    "one sample in every class": ([[0, 1], [3, 1], [5, 4]], "abc"),
    "a flag beside noise": ([[0, 1], [0, 9], [0, 4], [1, 2], [1, 8], [1, 6]], "aaabbb"),
    "a difference decides": ([[0, 0], [5, 5], [9, 9], [1, 1.5], [4, 4.5], [8, 8.5]], "aaabbb"),
    "more features than rows": (np.random.default_rng(0).normal(size=(9, 30)), "aaabbbccc"),
}


@pytest.mark.parametrize("form", ["shared", "full"])
@pytest.mark.parametrize("case", SINGULAR)
def test_singular_data_are_classified(case, form):
    x, y = SINGULAR[case]
    design = design_of(x, list(y))
    fitted = fit(design, form)
    assert (log_p(fitted, x).argmax(axis=1) == design.y).all()
    if form == "full":
        assert any("regularised" in note for note in fitted.notes)


@UNITLESS_FORMS
@pytest.mark.parametrize("case", SINGULAR)
def test_repairs_do_not_depend_on_units_or_order(case, form):
    x, y = SINGULAR[case]
    design, rng = design_of(x, list(y)), np.random.default_rng(0)
    units = 10.0 ** rng.integers(-100, 100, design.x.shape[1])
    queries = design.x + rng.normal(size=design.x.shape)
    fitted = fit(design, form)
    other = fit(design_of((design.x * units)[::-1, ::-1], list(y)[::-1]), form)
    found = log_p(other, (queries * units)[:, ::-1])
    assert_allclose(found, log_p(fitted, queries), rtol=1e-6, atol=1e-7)
    assert other.notes == fitted.notes


@pytest.mark.parametrize("form", ["diagonal", "full"])
def test_a_class_of_one_takes_the_pooled_variance(form):
    fitted = fit(design_of([[1], [2], [3], [9]], list("aaab")), form)
    joint = [0.75 * multivariate_normal(2, 2 / 3).pdf(6), 0.25 * multivariate_normal(9, 0.5).pdf(6)]
    assert_allclose(np.exp(log_p(fitted, [[6]])[0]), joint / np.sum(joint))
    assert fitted.notes[0].endswith("'b'.")


@pytest.mark.parametrize("form", ["diagonal", "full"])
def test_a_narrow_class_keeps_its_own_variance(form):
    fitted = fit(design_of([[-1e-9], [1e-9], [-1], [1]], list("aabb")), form)
    assert np.diff(log_p(fitted, [[0]])).item() == pytest.approx(np.log(1e-9))
    assert fitted.notes == ()


def test_a_far_query_keeps_its_digits():
    fitted = fit(design_of([[0], [1], [5], [6]], list("aabb")), "shared")
    assert np.diff(log_p(fitted, [[1e15]])).item() == pytest.approx(20 * (1e15 - 3), rel=1e-14)


@FORMS
def test_an_update_equals_a_refit(form):
    whole, _ = with_categories(sample(n_classes=4))
    whole = replace(whole, x=whole.x + np.eye(7)[0] * 1.7e9)
    old = (whole.y != 1) & ((np.arange(300) > 100) | (whole.y == 3))
    first = design_of(whole.x[old], whole.y[old], whole.weights[old], whole.columns.blocks)
    priors = Priors(classes=[0, 1, 2, 3], values=[0.1, 0.2, 0.3, 0.4])
    options = GenerativeOptions(covariance=form, shrinkage=0.1)
    fitted, classes = FAMILY.fit(first, options), first.classes
    for rows, new in (~old, options), (slice(0), options.having(priors=priors)):
        batch = replace(whole, x=whole.x[rows], y=whole.y[rows], weights=whole.weights[rows])
        fitted, classes = FAMILY.update(fitted.predictor, classes, batch, new), whole.classes
        assert_allclose(log_p(fitted, whole.x), log_p(FAMILY.fit(whole, new), whole.x), atol=1e-10)


@FORMS
def test_a_sweep_equals_separate_fits(form):
    design = sample()
    candidates = FAMILY.candidates(design, GenerativeOptions(covariance=form, shrinkage="auto"))
    assert {0, 1} < {candidate.shrinkage for candidate in candidates}
    for candidate, swept in zip(
        candidates, FAMILY.sweep(design, candidates, design.x), strict=True
    ):
        assert_allclose(swept, FAMILY.fit(design, candidate).predictor.outputs(design.x))


@FORMS
@pytest.mark.parametrize("n_classes", [2, 3])
def test_parameters_explanations_and_geometry_describe_the_outputs(form, n_classes):
    design, _ = with_categories(sample(n_classes))
    predictor = unpack(pack(fit(design, form).predictor), GenerativePredictor)
    x, outputs = design.x, predictor.outputs(design.x)

    learned = predictor.parameters(design.columns)
    boundary = x @ learned["coefficients"].T + learned["intercept"]
    if form == "diagonal":
        boundary += x**2 @ learned["quadratic"].T
    if form == "full":
        boundary += np.einsum("ij,kjl,il->ik", x, learned["quadratic"], x)
    assert_allclose(boundary, np.diff(outputs) if n_classes == 2 else outputs, atol=1e-10)

    contrast, rows = Contrast(design.y, (design.y + 1) % n_classes), np.arange(len(x))
    reasons = predictor.explain(x, design.columns, design.classes, contrast)
    totals = [reason["base"] + sum(reason["contributions"].values()) for reason in reasons]
    assert_allclose(totals, outputs[rows, contrast.favoured] - outputs[rows, contrast.other])

    shape = predictor.geometry()
    z = x - shape.center
    curved = 0 if shape.quadratic is None else np.einsum("ij,kjl,il->ik", z, shape.quadratic, z)
    assert_allclose(curved + z @ shape.linear.T + shape.constant, outputs, atol=1e-10)


def test_an_inconsistent_predictor_is_refused():
    sound = fit(sample(), "diagonal").predictor
    for part, damage in [
        (sound, {"priors": np.ones(2)}),
        (sound, {"varying": np.ones(2, bool)}),
        (sound.moments, {"form": "full"}),
        (sound.moments, {"counts": -np.ones(3)}),
        (sound.rule, {"constants": np.ones(2)}),
        (sound.rule, {"bells": sound.rule.bells[:, :2]}),
        (sound.rule, {"bells": sound.rule.bells * np.nan}),
    ]:
        with pytest.raises(ValueError, match="expected"):
            replace(part, **damage)


@pytest.mark.parametrize(("form", "wrong"), [("shared", 257), ("full", 244)])
def test_vowel_errors(shared_data, form, wrong):
    train, test = (pd.read_csv(shared_data / f"esl_vowel_{part}.csv") for part in ("train", "test"))
    y, truth = train.pop("y"), test.pop("y")
    assert np.sum(log_p(fit(design_of(train, y), form), test).argmax(axis=1) + 1 != truth) == wrong


def test_default_confusions(shared_data):
    table = pd.read_csv(shared_data / "islr_default.csv")
    design = design_of(np.c_[table["balance"], table["student"] == "Yes"], table["default"])
    p = softmax(fit(design, "shared").predictor.outputs(design.x), axis=1)[:, 1]
    assert confusion_matrix(design.y, p > 0.5).tolist() == [[9644, 23], [252, 81]]
    assert confusion_matrix(design.y, p > 0.2).tolist() == [[9431, 236], [138, 195]]


@pytest.mark.parametrize("form", ["diagonal", "full"])
def test_a_huge_value_in_the_first_row_leaves_other_classes_alone(form):
    y = np.arange(60) % 2
    x = np.random.default_rng(0).normal(size=(60, 2)) + y[:, None]
    x[0, 0] = 9.97e36
    fitted = FAMILY.fit(design_of(x, y), GenerativeOptions(covariance=form))
    own = np.cov(x[1::2].T, ddof=0)
    bell = multivariate_normal(x[1::2].mean(axis=0), own if form == "full" else own.diagonal())
    assert_allclose(np.diff(fitted.predictor.outputs(x[1:])[:, 1]), np.diff(bell.logpdf(x[1:])))
