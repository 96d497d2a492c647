from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from statpredict.bayes.loss import bayes_loss, expected_loss
from statpredict.bayes.rules import bayes_model
from statpredict.bayes.sampling import probe, sample
from statpredict.errors import Invalid
from statpredict.models.families.tree.options import TreeOptions
from statpredict.models.given import linear_model
from statpredict.models.losses import Priors
from statpredict.models.selection.problem import Problem, ProblemSpec
from statpredict.models.selection.training import fit
from statpredict.tables.labels import positions_of
from statpredict.tables.schema import Schema
from statpredict.tables.table import Table
from tests.bayes.builders import (
    EXAMPLES,
    assert_covers,
    boxes,
    cost_matrix,
    fitted,
    gaussians,
    parse,
)

MODELS = {
    "linear": {"kind": "linear"},
    "quadratic": {"kind": "linear", "degree": 2},
    "cubic": {"kind": "linear", "degree": 3},
    "qda": {"kind": "generative", "covariance": "full"},
    "tree": {"kind": "tree", "prune": 0},
    "knn": {"kind": "knn", "k": 5, "standardize": False},
}
C, Q, S = "closed_form", "quadrature", "sampling"
METHODS = {
    "gaussian": [C, Q, S, Q, C, S],
    "three_gaussians": [Q, Q, S, Q, S, S],
    "four_gaussians": [S, S, S, S, C, S],
    "mixture": [C, Q, S, Q, C, S],
    "discrete": [C, C, C, C, C, C],
    "uniform": [S, S, S, S, C, S],
    "linear_gaussian": [C, C, C, None, C, S],
    "correlated_regression": [C, C, C, None, S, S],
    "polynomial": [C, C, C, None, C, S],
}


def counted_loss(model, distribution, n=60_000):
    """The mean loss on fresh samples, and its standard error."""
    samples = sample(distribution, n, 1)
    outputs = model.predictor.outputs(model.blueprint.encode(samples.x, None)[0])
    if samples.codes is None:
        losses = (outputs[:, 0] - samples.targets) ** 2
    else:
        truth = positions_of(samples.labels, model.classes)[samples.codes[:, 0]]
        losses = model.rule().choose(outputs) != truth
    return losses.mean(), losses.std() / np.sqrt(n)


@pytest.mark.parametrize(
    ("name", "family", "method"),
    [
        (name, family, method)
        for name, methods in METHODS.items()
        for family, method in zip(MODELS, methods, strict=True)
        if method
    ],
)
def test_every_family_matches_a_count_and_never_beats_bayes(name, family, method):
    distribution = EXAMPLES[name]
    model = fitted(distribution, MODELS[family])
    estimate = expected_loss(model, distribution, tolerance=2e-2)
    best, _ = bayes_loss(distribution, tolerance=2e-2)
    counted, standard_error = counted_loss(model, distribution)
    assert estimate.method == method
    assert estimate.error <= (2e-2 if method == S else 1e-8)
    assert abs(estimate.value - counted) <= estimate.error + 4 * standard_error
    assert estimate.value >= best.value - best.error - estimate.error


@pytest.mark.parametrize("name", ["linear_gaussian", "polynomial"])
@pytest.mark.parametrize("family", ["linear", "quadratic", "cubic", "tree"])
def test_closed_forms_for_regression_match_a_dense_probe(name, family):
    distribution = EXAMPLES[name]
    model = fitted(distribution, MODELS[family], n=30)
    x, weights, means = probe(distribution, 2**17, 0)
    excess = weights @ (model.predictor.outputs(x) - means)[:, 0] ** 2
    found = expected_loss(model, distribution).value - distribution.noise_variance
    assert found == pytest.approx(excess, rel=5e-3)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_bayes_rule_has_no_excess_loss(name):
    distribution = EXAMPLES[name]
    found = expected_loss(bayes_model(distribution), distribution, tolerance=1e-3)
    assert found.value == bayes_loss(distribution, tolerance=1e-3)[0].value


def test_the_bayes_rule_stays_the_best_under_another_loss():
    distribution, loss = EXAMPLES["three_gaussians"], cost_matrix([[0, 1, 2], [5, 0, 1], [9, 3, 1]])
    assert (
        expected_loss(bayes_model(distribution), distribution, loss)
        == bayes_loss(distribution, loss)[0]
    )


def test_new_priors_move_the_rule_and_not_the_distribution():
    distribution = gaussians([[-1], [1]], [1, 1])
    priors = Priors(classes=[1, 0], values=[0.1, 0.9])
    truth = stats.norm.cdf([np.log(9) / 2 - 1, -np.log(9) / 2 - 1]).mean()
    assert_covers(
        expected_loss(bayes_model(distribution), distribution, priors=priors), truth, C, 1e-14
    )


def test_three_linear_regions_match_bivariate_normal_orthants():
    distribution = EXAMPLES["three_gaussians"]
    means = np.array([[0.2, 0], [1.5, 0.5], [1, 1.5]])
    model, right = bayes_model(gaussians(means, [1] * 3)), 0.0
    for k, each in enumerate(distribution.classes):
        others = np.delete(means, k, axis=0)
        slopes, cuts = others - means[k], ((others**2).sum(axis=1) - means[k] @ means[k]) / 2
        covariance = stats.multivariate_normal(each.mean, each.covariance).cov
        scores = stats.multivariate_normal(slopes @ each.mean, slopes @ covariance @ slopes.T)
        right += each.prior * scores.cdf(cuts)
    assert_covers(expected_loss(model, distribution), 1 - right, Q, 1e-9)


def test_a_tiny_island_of_the_rule_is_not_missed():
    """The third class wins only in a disc of radius 0.001, far from any other boundary."""
    centre, radius = np.array([-2.3, 0.6]), 1e-3
    means, variances = [[-2.3, 0.6], [5, 0], centre], [1, 1, 0.5]
    odds = np.exp(radius**2 / 2) / 2
    rule = gaussians(means, variances, np.array([1, 1, odds]) / (2 + odds))
    without = gaussians(means, variances, [0.45, 0.45, 0.1])
    losses = [expected_loss(bayes_model(each), without) for each in (rule, without)]
    disc = [-np.expm1(-(radius**2) / (2 * variance)) for variance in (1, 0.5)]
    gained = 0.45 * disc[0] - 0.1 * disc[1]
    assert losses[0].value - losses[1].value == pytest.approx(gained, rel=1e-3)


def test_sampling_that_sees_no_mistake_still_admits_an_error():
    distribution = gaussians([[-5], [5]], [1, 1])
    estimate = expected_loss(fitted(distribution, MODELS["knn"]), distribution, tolerance=1e-2)
    assert estimate.method == S
    assert estimate.value + estimate.error >= stats.norm.cdf(-5)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("size", [2e-11, 1e-170, 1e-320])
def test_the_size_of_a_linear_rules_coefficients_changes_nothing(n_classes, size):
    steps = np.arange(n_classes)
    slopes, intercepts = size * np.outer(steps, [1, 1]), -size * steps**2
    model = linear_model(
        "classification", slopes.tolist(), intercepts.tolist(), None, range(n_classes)
    )
    found = expected_loss(
        model, gaussians(np.outer(steps, [1, 1]), [1] * n_classes), tolerance=1e-4
    )
    truth = 2 * (1 - 1 / n_classes) * stats.norm.cdf(-(0.5**0.5))
    assert abs(found.value - truth) <= found.error <= 1e-4


@pytest.mark.parametrize("kind", ["gaussian", "uniform"])
def test_a_sampled_error_covers_draws_that_round_to_few_values(kind):
    far = 2.0**60  # Floats lie 256 apart from here up.
    model = fitted(gaussians([[far - 256], [far + 256]], [1, 1]), MODELS["knn"])
    if kind == "gaussian":
        rounded, truth = gaussians([[far + 256], [far]], [1, 1]), 0.75
    else:
        rounded, truth = boxes([[far - 256], [far]], [[far], [far + 256]]), 0
    found = expected_loss(model, rounded, tolerance=1e-2)
    assert found.method == S
    assert abs(found.value - truth) <= found.error


def test_a_sampled_error_covers_a_true_mean_that_is_lost_in_rounding():
    far = 1e17
    line = {"kind": "linear_gaussian", "coefficients": [1], "noise_variance": 0}
    line = parse(line | {"mean": [far], "intercept": -far})
    # Every sample's target rounds to 0, so the model is 0 and loses the feature's variance.
    found = expected_loss(fitted(line, MODELS["knn"]), line)
    assert found.method == S
    assert abs(found.value - 1) <= found.error


def test_a_class_that_the_model_lacks_is_always_missed():
    model = bayes_model(gaussians([[-1], [1]], [1, 1], labels=[0, 2]))
    distribution = gaussians([[-1], [0], [1]], [1, 1, 1], [0.4, 0.2, 0.4])
    estimate = expected_loss(model, distribution, allow_unseen_classes=True)
    assert_covers(estimate, 0.2 + 0.8 * stats.norm.cdf(-1), C, 1e-14)
    with pytest.raises(Invalid, match="classes are 0, 1, 2; the model's are 0, 2"):
        expected_loss(model, distribution)


@pytest.mark.parametrize("family", ["linear", "qda", "tree", "knn"])
def test_an_ignored_feature_may_be_described_or_left_out(family):
    whole = EXAMPLES["gaussian"]
    second = gaussians([[0], [1]], [2, 1], [0.6, 0.4], ["b", "a"])
    model = fitted(whole, MODELS[family], features=("x0", "x1"), ignore=("x0",))
    one, other = (expected_loss(model, each, tolerance=1e-2) for each in (whole, second))
    assert one.method == other.method
    assert abs(one.value - other.value) <= one.error + other.error


def test_categories_are_matched_by_their_codes():
    distribution = EXAMPLES["discrete"]
    samples = sample(distribution, 2000, 0)
    coded = replace(samples, x=Table(samples.x.names, samples.x.values, {0: ("0", "1", "2")}))
    spec = ProblemSpec(Schema("classification"), bayes_model(distribution).loss)
    model, _ = fit(Problem(coded, spec), TreeOptions(prune=0))
    assert expected_loss(model, distribution).value == pytest.approx(0.26)
    with pytest.raises(Invalid, match="takes categories for 'x0'"):
        expected_loss(model, gaussians([[0, 0], [1, 1]], [1, 1], labels="+-"))


@pytest.mark.parametrize(
    ("distribution", "cause"),
    [
        (EXAMPLES["linear_gaussian"], "is for regression; the model is for classification"),
        (gaussians([[0], [1]], [1, 1], labels="ab"), "has 1 features; the model takes 2"),
        (gaussians([[0, 0], [1, 1]], [1, 1]), "classes are 0, 1; the model's are 'a', 'b'"),
    ],
)
def test_a_distribution_that_does_not_match_is_refused(distribution, cause):
    with pytest.raises(Invalid, match=cause):
        expected_loss(bayes_model(EXAMPLES["gaussian"]), distribution)


def test_a_line_against_a_parabola():
    def curve(*coefficients):
        return parse(EXAMPLES["polynomial"].model_dump() | {"coefficients": list(coefficients)})

    # The gap is x², and x⁴ averages 33/15 from −1 to 2.
    assert_covers(expected_loss(bayes_model(curve(1, 2)), curve(1, 2, 1)), 0.25 + 2.2, C, 1e-12)


def test_a_loss_that_overflows_is_refused():
    def spread(variance):
        return parse(EXAMPLES["correlated_regression"].model_dump() | {"covariance": variance})

    with pytest.raises(Invalid, match="overflow on this distribution"):
        expected_loss(fitted(spread(1e-59), MODELS["cubic"]), spread(1e59))


@pytest.mark.parametrize("family", ["linear", "quadratic", "qda", "tree"])
@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-12), (1e15, 1e8)])
def test_offsets_and_units_change_nothing(family, offset, unit):
    def loss(offset, unit):
        means, variances = np.array([[0, 0], [1, 2], [2, 0]]), np.array([[1, 2], [2, 1], [1, 1]])
        distribution = gaussians(offset + unit * means, unit**2 * variances)
        return expected_loss(fitted(distribution, MODELS[family]), distribution).value

    assert loss(offset, unit) == pytest.approx(loss(0, 1), abs=1e-6)
