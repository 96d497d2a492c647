import itertools
import json
from pathlib import Path

import mpmath
import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy import stats

from statpredict.bayes.loss import bayes_loss
from statpredict.errors import Invalid
from statpredict.models.losses import SQUARED, ZERO_ONE, Loss
from tests.bayes.builders import (
    EXAMPLES,
    assert_covers,
    boxes,
    cost_matrix,
    gaussians,
    mixtures,
    parse,
    random_covariance,
)

CASES = json.loads((Path(__file__).parent.parent / "cases" / "bayes-loss.json").read_text())


def value_of(distribution, loss=None, tolerance=1e-4):
    return bayes_loss(distribution, loss, tolerance)[0]


def line_oracle(means, variances, priors):
    """The zero-one loss in one feature, from where each pair of densities crosses."""
    with mpmath.workdps(80):
        rows = zip(means, variances, priors, strict=True)
        classes = [(mpmath.mpf(m), mpmath.sqrt(v), mpmath.mpf(p)) for m, v, p in rows]
        cuts = [-(mpmath.mpf(10) ** 30), mpmath.mpf(10) ** 30]
        for (m, s, p), (n, t, q) in itertools.combinations(classes, 2):
            a, b = (t**-2 - s**-2) / 2, m / s**2 - n / t**2
            c = (n**2 / t**2 - m**2 / s**2) / 2 + mpmath.log(p * t / (q * s))
            if a == 0:
                cuts += [-c / b] if b else []
            elif b**2 > 4 * a * c:
                cuts += [(-b + sign * mpmath.sqrt(b**2 - 4 * a * c)) / (2 * a) for sign in (1, -1)]
        right = sum(
            max(p * (mpmath.ncdf(high, m, s) - mpmath.ncdf(low, m, s)) for m, s, p in classes)
            for low, high in itertools.pairwise(sorted(cuts))
        )
        return float(1 - right / sum(p for _, _, p in classes))


def grid_oracle(densities, costs, reach=9.0, steps=1200):
    """∫ of the least risk over the plane, by the midpoint rule. Good to about 1e-6."""
    axis = (np.arange(steps) + 0.5) * (2 * reach / steps) - reach
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    risks = np.transpose(costs) @ np.array([density(points) for density in densities])
    return risks.min(axis=0).sum() * (2 * reach / steps) ** 2


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_known_values(case):
    request = case["request"]
    loss = TypeAdapter(Loss | None).validate_python(request.get("loss"))
    estimate = value_of(parse(request["distribution"]), loss)
    assert abs(estimate.value - case["value"]) <= case["tolerance"]
    assert estimate.error <= case["tolerance"]


def test_the_textbook_mixture(shared_data):
    rows = np.loadtxt(shared_data / "esl_mixture_means.csv", delimiter=",", skiprows=1)
    classes = [[(0.1, mean, 0.2) for mean in rows[rows[:, 0] == k, 1:]] for k in (0, 1)]
    estimate = value_of(mixtures(*classes))
    assert (round(estimate.value, 4), estimate.method) == (0.2076, "quadrature")


@pytest.mark.parametrize(
    ("means", "variances", "priors"),
    [
        pytest.param([0, 0], [1, 1 + 1e-9], [0.5, 0.5], id="variances equal to nine digits"),
        pytest.param([0, 1], [1, 1 + 1e-9], [0.3, 0.7], id="the same, with means apart"),
        pytest.param([0, 30], [1, 4], [0.5, 0.5], id="a far tail"),
        pytest.param([0, 0], [1, 1e-12], [0.5, 0.5], id="a spike"),
        pytest.param([1e9, 1e9 + 1], [1, 3], [0.5, 0.5], id="an offset"),
        pytest.param([0, 0], [1, 0.9], [0.9, 0.1], id="a class that never wins"),
        pytest.param([-1, 0, 1], [1, 1, 1], [0.45, 0.1, 0.45], id="a third that never wins"),
        pytest.param([-1, 0, 1], [1, 1, 1], [0.38365, 0.2327, 0.38365], id="one that barely wins"),
        pytest.param([-20, 0, 20], [1, 1, 1], [0.25, 0.5, 0.25], id="three far tails"),
        pytest.param([0, 1, 1e8], [1, 2, 1], [0.25, 0.5, 0.25], id="one class far off"),
        pytest.param([0, 0.3, 2], [1, 1e-10, 5], [0.25, 0.5, 0.25], id="a spike among three"),
        pytest.param([0, 0, 2], [1, 1 + 1e-9, 1], [0.3, 0.2, 0.5], id="two of three alike"),
    ],
)
def test_one_feature_matches_the_crossing_points(means, variances, priors):
    estimate = value_of(gaussians(np.transpose([means]), variances, priors))
    truth = line_oracle(means, variances, priors)
    assert abs(estimate.value - truth) <= estimate.error <= 1e-8
    assert estimate.value == pytest.approx(truth, rel=1e-9, abs=0)


@pytest.mark.parametrize("variance", [1e-12, 1e-16, 1e-20, 1e-40])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_error_covers_digits_lost_to_a_spike_off_centre(variance, n_classes):
    means, variances = [0, 1, -2][:n_classes], [1, variance, 3][:n_classes]
    truth = line_oracle(means, variances, [1] * n_classes)
    assert_covers(value_of(gaussians(np.transpose([means]), variances)), truth, "quadrature", 1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_plane_matches_a_grid(seed):
    random = np.random.default_rng(seed)
    means, priors = random.normal(size=(4, 2)), random.dirichlet([3] * 4)
    covariances = [random_covariance(random, 2) / 2 for _ in means]
    costs = random.uniform(1, 3, (4, 4)) - np.diag(random.uniform(2, 4, 4))
    normals = map(stats.multivariate_normal, means, covariances)
    truth = grid_oracle([normal.pdf for normal in normals], priors[:, None] * costs)
    estimate = value_of(gaussians(means, covariances, priors), cost_matrix(costs))
    assert (estimate.method, estimate.value) == ("quadrature", pytest.approx(truth, abs=3e-6))
    assert estimate.error < 1e-8


@pytest.mark.parametrize("covariance", [1e-8, [1e-6, 1], [[1, 0.9999], [0.9999, 1]], 1e6])
def test_islands_and_slivers_are_found(covariance):
    """Splitting a class in equal halves sends it through the plane instead of the chi-square."""
    other = [0.7, 0.4], covariance
    exact, exact_confusion = bayes_loss(mixtures([(1, [0, 0], 1)], [(1, *other)]))
    found, confusion = bayes_loss(mixtures([(0.5, [0, 0], 1)] * 2, [(1, *other)]))
    assert abs(found.value - exact.value) <= found.error + exact.error <= 1e-4
    np.testing.assert_allclose(confusion, exact_confusion, rtol=1e-6)


@pytest.mark.parametrize("size", [3, 300, 5000])
def test_many_features_match_the_chi_square_law(size):
    wider = 1 + 3 / np.sqrt(size)
    cut = size * mpmath.log(wider) / (1 - 1 / mpmath.mpf(wider)) / 2
    outside = mpmath.gammainc(size / 2, cut, regularized=True)
    inside = mpmath.gammainc(size / 2, 0, cut / wider, regularized=True)
    estimate = value_of(gaussians(np.zeros((2, size)), [1, wider]))
    assert_covers(estimate, float(outside + inside) / 2, "quadrature", 1e-10)


@pytest.mark.parametrize(
    ("n_classes", "size", "shared", "method"),
    [
        (2, 3, True, "closed_form"),
        (2, 3, False, "quadrature"),
        (3, 1, False, "quadrature"),
        (3, 4, True, "quadrature"),
        (4, 2, False, "quadrature"),
        (3, 3, False, "sampling"),
        (5, 4, True, "sampling"),
    ],
)
def test_noise_features_and_affine_maps_change_nothing(n_classes, size, shared, method):
    random, total = np.random.default_rng(size), 120
    means = random.normal(size=(n_classes, size))
    covariances = [random_covariance(random, size) for _ in means]
    covariances = [covariances[0]] * n_classes if shared else covariances
    mixing = np.linalg.qr(random.normal(size=(total, total)))[0] * random.uniform(1, 3, total)
    mixing *= 10 ** random.uniform(-8, 8, (total, 1))
    padded = np.tile(np.eye(total), (n_classes, 1, 1))
    padded[:, :size, :size] = covariances
    moved = (np.pad(means, [(0, 0), (0, total - size)]) + 100) @ mixing.T
    before = value_of(gaussians(means, covariances), tolerance=1e-3)
    after = value_of(gaussians(moved, mixing @ padded @ mixing.T), tolerance=1e-3)
    assert before.method == after.method == method
    assert abs(before.value - after.value) <= before.error + after.error
    assert after.error <= (1e-3 if method == "sampling" else 1e-8)


@pytest.mark.parametrize(("n_classes", "distance"), [(4, 1.0), (6, 3.0), (15, 2.0), (5, 12.0)])
def test_sampling_covers_the_simplex(n_classes, distance):
    def wrong(z):
        return mpmath.npdf(z) * (1 - mpmath.ncdf(z + distance) ** (n_classes - 1))

    truth = float(mpmath.quad(wrong, [-20, -10, -5, 0, 10]))
    estimate = value_of(gaussians(distance * np.eye(n_classes), [1] * n_classes), tolerance=2e-3)
    assert_covers(estimate, truth, "sampling", 2e-3)


@pytest.mark.parametrize(("offset", "variance"), [(1e17, 1), (1e25, 1), (1, 1e-40), (0, 1e-60)])
def test_sampling_keeps_a_spread_that_is_tiny_beside_its_mean(offset, variance):
    means, variances = np.eye(3) * [0, 1, 1], np.array([[1, 1, 1], [4, 2, 1], [16, 1, 3]])
    plain = value_of(gaussians(means, variances))
    moved = gaussians(np.add(means, [offset, 0, 0]), variances * [variance, 1, 1])
    assert_covers(value_of(moved, tolerance=1e-3), plain.value, "sampling", 1e-3)


@pytest.mark.parametrize("far", [1e9, 1e17, 1e29])
def test_far_classes_do_not_hide_the_gap_between_near_ones(far):
    means = np.diag([far, 0, far, far, 0])[[0, 1, 1, 2, 3]]
    means[0, 1], means[2, 0] = far, 1
    found = value_of(gaussians(means, [1] * 5), tolerance=1e-3)
    assert found.value == pytest.approx(0.4 * stats.norm.cdf(-0.5), abs=min(found.error, 1e-3))


def test_nearly_equal_mixtures_are_a_coin_toss():
    def components(shift):
        return [(0.5, [-1, shift], 1), (0.5, [1 + shift, 0], 2)]

    estimate = value_of(mixtures(components(0), components(1e-9)))
    assert abs(estimate.value - 0.5) <= estimate.error + 1e-9 <= 1e-4


def test_the_confusion_is_in_the_order_given():
    _, confusion = bayes_loss(gaussians([[1], [-1]], [1, 1], [0.1, 0.9], labels="ba"))
    cut = np.log(9) / 2
    expected = [stats.norm.cdf([1 - cut, cut - 1]), stats.norm.cdf([-1 - cut, cut + 1])]
    np.testing.assert_allclose(confusion, expected, rtol=1e-13)


@pytest.mark.parametrize("name", [name for name, each in EXAMPLES.items() if each.labels])
def test_the_confusion_accounts_for_the_loss(name):
    estimate, confusion = bayes_loss(EXAMPLES[name], tolerance=1e-3)
    np.testing.assert_allclose(confusion.sum(axis=1), 1)
    loss = 1 - EXAMPLES[name].priors @ confusion.diagonal()
    assert loss == pytest.approx(estimate.value, abs=2 * estimate.error)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_tie_goes_to_the_later_class(n_classes):
    estimate, confusion = bayes_loss(gaussians([[0]] * n_classes, [1] * n_classes))
    assert estimate.value == pytest.approx(1 - 1 / n_classes)
    np.testing.assert_array_equal(confusion[:, -1], 1)


def test_a_finite_support_is_a_sum():
    truth = 0.06 + 0.12 + 0.08
    assert_covers(value_of(EXAMPLES["discrete"]), truth, "closed_form", 1e-14)


@pytest.mark.parametrize("seed", range(5))
def test_boxes_match_a_count_of_unit_cells(seed):
    random = np.random.default_rng(seed)
    low = random.integers(0, 3, (4, 3))
    high = low + random.integers(1, 4, (4, 3))
    cells = np.array(list(np.ndindex(6, 6, 6)))[:, None]
    masses = np.all((cells >= low) & (cells < high), axis=2) / (high - low).prod(axis=1) / 4
    truth = np.sum(masses.sum(axis=1) - masses.max(axis=1))
    assert_covers(value_of(boxes(low, high)), truth, "closed_form", 1e-13)


def test_a_regressions_bayes_loss_is_its_noise():
    estimate, confusion = bayes_loss(EXAMPLES["polynomial"], SQUARED)
    assert (estimate.value, estimate.method, confusion) == (0.25, "closed_form", None)


@pytest.mark.parametrize(
    ("name", "loss", "cause"),
    [
        ("gaussian", SQUARED, "does not apply to classification"),
        ("polynomial", ZERO_ONE, "does not apply to regression"),
        ("three_gaussians", cost_matrix([[0, 1], [1, 0]]), "without 2"),
    ],
)
def test_a_loss_that_does_not_fit_is_refused(name, loss, cause):
    with pytest.raises(Invalid, match=cause):
        bayes_loss(EXAMPLES[name], loss)
