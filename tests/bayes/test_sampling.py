import numpy as np
import pytest

from statpredict.bayes.sampling import probe, sample
from statpredict.errors import TooLarge
from tests.bayes.builders import EXAMPLES


def labels_of(samples):
    return samples.targets if samples.codes is None else samples.codes


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_seed_decides_the_sample(name):
    seed = np.random.SeedSequence(3)
    first, again, other = (sample(EXAMPLES[name], 50, each) for each in (seed, seed, 4))
    np.testing.assert_array_equal(first.x.values, again.x.values)
    np.testing.assert_array_equal(labels_of(first), labels_of(again))
    assert not np.array_equal(first.x.values, other.x.values)
    np.testing.assert_array_equal(*(probe(EXAMPLES[name], 50, seed).x for _ in range(2)))


def test_gaussian_samples_have_their_classes_moments():
    distribution = EXAMPLES["three_gaussians"]
    samples = sample(distribution, 100_000, 0)
    second = samples.x.values[samples.codes[:, 0] == 1]
    assert samples.x.names == ("x0", "x1")
    assert len(second) / len(samples) == pytest.approx(0.3, abs=0.005)
    np.testing.assert_allclose(second.mean(axis=0), [2, 0], atol=0.03)
    np.testing.assert_allclose(np.cov(second.T), [[2, 0.9], [0.9, 0.7]], atol=0.05)


def test_a_mixtures_components_come_in_their_weights():
    samples = sample(EXAMPLES["mixture"], 100_000, 0)
    first = samples.x.values[samples.codes[:, 0] == 0]
    np.testing.assert_allclose(first.mean(axis=0), [0.4, 0], atol=0.02)


def test_regression_samples_scatter_about_their_mean():
    samples = sample(EXAMPLES["linear_gaussian"], 100_000, 0)
    noise = samples.targets - samples.x.values @ [2, -1] - 3
    assert (noise.mean(), noise.var()) == pytest.approx((0, 0.25), abs=0.006)
    np.testing.assert_allclose(samples.x.values.var(axis=0), [1, 4], rtol=0.02)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_probe_averages_as_samples_do(name):
    samples = sample(EXAMPLES[name], 100_000, 0)
    x, weights, conditional = probe(EXAMPLES[name], 3000, 0)
    if samples.codes is None:
        y = samples.targets[:, None]
    else:
        y = np.eye(len(samples.labels))[samples.codes[:, 0]]
    assert weights.sum() == pytest.approx(1)
    expected = samples.x.values.T @ y / len(y)
    np.testing.assert_allclose(x.T * weights @ conditional, expected, rtol=0.02, atol=0.02)


def test_a_sample_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(TooLarge):
        sample(EXAMPLES["gaussian"], 10**10, 0)
