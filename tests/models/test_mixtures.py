import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from statpredict.errors import Invalid
from statpredict.models.families import FAMILIES
from statpredict.models.families.family import Size
from statpredict.models.predictor import Contrast
from statpredict.models.updating import can_update
from tests.models.fitting import fit, predict

FORMS = ["shared", "spherical", "diagonal", "full"]
MEANS = np.random.default_rng(0).normal(size=(8, 6)) * 2


def clusters(n, seed=0):
    """Four clusters a class, and the Bayes rule's answers."""
    rng = np.random.default_rng(seed)
    cluster = rng.integers(8, size=n)
    x = MEANS[cluster] + rng.normal(size=(n, 6))
    densities = np.exp(-((x[:, None] - MEANS) ** 2).sum(axis=2) / 2)
    return x, cluster % 2, densities[:, 1::2].sum(axis=1) > densities[:, ::2].sum(axis=1)


def mixture(x, y, components, form="shared", **more):
    options = {"kind": "generative", "components": components, "covariance": form}
    return fit(x, y, options, validate=False, **more)


@pytest.mark.parametrize("form", FORMS)
def test_it_finds_the_clusters_and_nears_the_bayes_rule(form):
    model = mixture(*clusters(3000)[:2], "auto", form)
    x, y, best = clusters(5000, seed=1)
    assert model.options.components == 4
    assert np.mean(predict(model, x)["prediction"] != y) < np.mean(best != y) + 0.004


def test_gaussian_classes_keep_one_component():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    model = mixture(rng.normal(size=(900, 4)) + y[:, None], y, "auto")
    assert model.options.components == 1
    assert can_update(model)


def test_it_is_as_likely_as_scikit_learns_mixture():
    x, y, _ = clusters(4000)
    model = mixture(x, y, 4, "full")
    found = model.predictor.parameters(model.blueprint.columns)
    parts = zip(found["weights"], found["means"], found["covariances"], strict=True)
    logs = np.array([np.log(w) + multivariate_normal(m, c).logpdf(x) for w, m, c in parts])
    by_class = np.array([logsumexp(logs[found["component_classes"] == k], axis=0) for k in (0, 1)])
    for k in (0, 1):
        oracle = GaussianMixture(4, random_state=0, n_init=2).fit(x[y == k])
        assert by_class[k, y == k].mean() == pytest.approx(oracle.score(x[y == k]), abs=0.003)
    expected = softmax(by_class.T + np.log(found["priors"]), axis=1)
    np.testing.assert_allclose(predict(model, x)["probabilities"], expected, atol=1e-9)
    assert not can_update(model)


@pytest.mark.parametrize("form", FORMS)
def test_order_units_and_copies_are_irrelevant(form):
    x, y, _ = clusters(300)
    weights = np.arange(300) % 2 + 1
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(300), weights))
    units = 1e6 if form == "spherical" else 10.0 ** np.arange(-9, 9, 3)
    moved = x[:, ::-1] * units
    np.testing.assert_allclose(
        predict(mixture(moved[rows], y[rows], 5, form), moved)["probabilities"],
        predict(mixture(x, y, 5, form, weights=weights), x)["probabilities"],
        atol=1e-7,
    )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("columns", ["abc", "bc", "c"])
def test_few_rows_constants_and_categories_fit(form, columns):
    rows = [{"a": i % 3, "b": 7, "c": "uv"[i % 2]} for i in range(40)]
    x = [{name: row[name] for name in columns} for row in rows]
    model = mixture(x, [*[i % 2 for i in range(39)], 2], 4, form)
    assert predict(model, x[:2])["prediction"] == [0, 1]
    assert any("have fewer" in note for note in model.notes)


@pytest.mark.parametrize("form", ["shared", "full"])
def test_contributions_sum_to_the_log_odds(form):
    x, y, _ = clusters(300)
    model, ones = mixture(x, y, 6, form), np.ones(300, np.int64)
    reasons = model.predictor.explain(x, model.blueprint.columns, (0, 1), Contrast(ones, 0 * ones))
    sums = [reason["base"] + sum(reason["contributions"].values()) for reason in reasons]
    np.testing.assert_allclose(sums, predict(model, x)["score"], atol=1e-9)


def test_mixtures_are_tried_unasked_only_where_they_are_cheap():
    def tried(*size):
        candidates = FAMILIES["generative"].default_candidates(Size(*size))
        return [one.covariance for one in candidates if one.components == "auto"]

    assert tried(1000, 5, 2) == ["shared", "full"]
    assert tried(1000, 500, 2) == tried(40, 5, 2) == []


def test_squares_that_overflow_are_refused():
    x = np.array([[0], [1], [1e140], [1e140]])
    with pytest.raises(Invalid, match="too large"):
        mixture(x, [0, 0, 1, 1], 2, weights=np.full(4, 1e99))


@pytest.mark.parametrize("copies", [True, False], ids=["copies", "weight"])
def test_a_common_point_gets_a_component_among_many_rows(copies):
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=(40_000, 2)), np.full((10_000 if copies else 1, 2), 2.0)]
    y = (np.arange(len(x)) >= 100).astype(int)
    weights = np.r_[np.ones(len(x) - 1), 1 if copies else 10_000]
    found = mixture(x, y, 2, "diagonal", weights=weights).predictor.components.moments
    spike = np.abs(found.origin + found.means - 2.0).max(axis=1).argmin()
    np.testing.assert_allclose((found.origin + found.means)[spike], 2.0, atol=0.01)
    assert found.counts[spike] == pytest.approx(10_000, rel=0.02)
