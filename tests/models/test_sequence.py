from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from statpredict.core.packing import pack
from statpredict.errors import Invalid
from statpredict.models.tasks.sequence.crf import Likelihood
from statpredict.models.tasks.sequence.decoding import (
    LARGEST_TRANSITION,
    Messages,
    log_marginals,
    viterbi,
)
from statpredict.store.model_file import read_model
from tests.models.fitting import as_loss, fit, predict

KINDS = ["linear", "knn", "tree", "generative"]
ZERO_ONE = {"kind": "zero_one"}


def chains(lengths, seed=0, size=3, noise=0.8):
    """Labels that seldom change, seen through noise."""
    rng = np.random.default_rng(seed)
    y = [(rng.integers(size) + (rng.random(n) < 0.1).cumsum()) % size for n in lengths]
    x = [np.c_[labels, -labels] + noise * rng.normal(size=(len(labels), 2)) for labels in y]
    return [rows.tolist() for rows in x], [labels.tolist() for labels in y]


def joined(nested):
    return np.concatenate(nested)


def enumerate_labellings(emissions, transitions):
    paths = np.array(list(product(range(emissions.shape[1]), repeat=len(emissions))))
    scores = emissions[np.arange(len(emissions)), paths].sum(axis=1) + transitions[-1, paths[:, 0]]
    return paths, scores + transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)


@pytest.mark.parametrize("size", [2, 3, 11])
@pytest.mark.parametrize(("far", "firm"), [(1, 1), (2000, 1), (300, LARGEST_TRANSITION)])
def test_decoding_agrees_with_enumeration(size, far, firm):
    rng, lengths = np.random.default_rng(size), np.array([1, 4, 2, 1, 3])
    emissions = far * rng.normal(size=(lengths.sum(), size))
    transitions = firm * rng.uniform(-1, 1, (size + 1, size))
    marginals = log_marginals(emissions, transitions, lengths)
    marginals -= logsumexp(marginals, axis=1, keepdims=True)
    path = viterbi(emissions, transitions, lengths)
    log_scales = Messages.of(emissions, transitions, lengths).log_scales
    for start, stop in pairwise([0, *lengths.cumsum()]):
        paths, scores = enumerate_labellings(emissions[start:stop], transitions)
        assert path[start:stop].tolist() == paths[scores.argmax()].tolist()
        assert log_scales[start:stop].sum() == pytest.approx(logsumexp(scores))
        expected = [[logsumexp(scores[at == k]) for k in range(size)] for at in paths.T]
        np.testing.assert_allclose(marginals[start:stop], expected - logsumexp(scores), atol=1e-8)


def test_the_crfs_likelihood_agrees_with_enumeration_and_its_gradient_with_differences():
    rng, lengths = np.random.default_rng(0), np.array([3, 1, 4])
    columns, y = rng.normal(size=(2, 8)), rng.integers(3, size=8)
    shares = np.array([0.1, 0.3, 0.1])
    likelihood = Likelihood(columns, y, shares.repeat(lengths), lengths, 3)
    weights = rng.normal(size=(3, 6))
    value, gradient = likelihood.at(weights)
    expected = 0
    for share, ends in zip(shares, pairwise([0, *lengths.cumsum()]), strict=True):
        rows = slice(*ends)
        emissions = (weights[:, :2] @ columns[:, rows]).T
        paths, scores = enumerate_labellings(emissions, weights[:, 2:].T)
        expected += share * (logsumexp(scores) - scores[(paths == y[rows]).all(axis=1)].item())
    assert value == pytest.approx(expected)
    steps = 1e-6 * np.eye(weights.size).reshape(-1, *weights.shape)
    slopes = [likelihood.at(weights + step)[0] - likelihood.at(weights - step)[0] for step in steps]
    np.testing.assert_allclose(gradient.ravel(), np.array(slopes) / 2e-6, atol=1e-8)


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("options", [{"kind": "linear"}, {"kind": "linear", "l1": 0.03}], ids=str)
def test_a_crf_on_single_rows_is_logistic_regression(options, size):
    x, y = chains([1] * 100, size=size)
    crf = predict(fit(x, y, options, task="sequence", validate=False), x)
    logistic = predict(fit(joined(x), joined(y), options, validate=False), joined(x))
    np.testing.assert_allclose(joined(crf["probabilities"]), logistic["probabilities"], atol=1e-3)


def test_the_hmm_is_gaussians_and_counted_transitions():
    x, y = chains([6] * 20)
    model = fit(x, y, {"kind": "generative", "covariance": "diagonal"}, task="sequence")
    rows, labels = joined(x), joined(y)
    counts = np.tile(np.bincount(labels) / len(labels), (4, 1))
    for chain in y:
        for step in pairwise([3, *chain]):
            counts[step] += 1
    transitions = counts / counts.sum(axis=1, keepdims=True)
    shown = model.predictor.parameters(model.blueprint.columns)
    np.testing.assert_allclose([*shown["transitions"], shown["start"]], transitions)
    bells = [norm(rows[labels == k].mean(axis=0), rows[labels == k].std(axis=0)) for k in range(3)]
    emissions = np.transpose([bell.logpdf(x[0]).sum(axis=1) for bell in bells])
    paths, scores = enumerate_labellings(emissions, np.log(transitions))
    expected = [np.bincount(at, softmax(scores)) for at in paths.T]
    reply = predict(model, x[:1], loss=as_loss(ZERO_ONE))
    np.testing.assert_allclose(reply["probabilities"][0], expected, atol=1e-12)
    assert reply["prediction"] == [paths[scores.argmax()].tolist()]


@pytest.mark.parametrize("kind", KINDS)
def test_chains_beat_single_rows_at_any_length(kind):
    x, y = chains([15] * 40)
    model = read_model(pack(fit(x, y, {"kind": kind}, task="sequence", folds=2)))
    by_row = fit(joined(x), joined(y), {"kind": kind}, validate=False)
    new_x, new_y = chains([1, 10_000], seed=1)
    new_x[1][5] = [1e12, -1e12]
    error = np.mean(predict(by_row, joined(new_x))["prediction"] != joined(new_y))
    for loss in (None, as_loss(ZERO_ONE)):
        reply = predict(model, new_x, new_y, loss=loss)
        assert np.mean(joined(reply["prediction"]) != joined(new_y)) < 0.75 * error
        assert np.isfinite(joined(reply["margin"])).all()
    assert model.n_samples == 40
    assert model.validation_loss < error < model.baseline_loss


@pytest.mark.parametrize(("copies", "folds"), [(1, None), (2, 2), (2, "time")])
def test_a_few_long_chains_are_enough_to_tune_by(copies, folds):
    x, y = (part * copies for part in chains([200] * 5))
    assert fit(x, y, {"kind": "knn"}, task="sequence", folds=folds).options.k > 1
    assert fit(x, y, {"kind": "tree"}, task="sequence", folds=folds).options.prune > 0
    assert "plain model" in fit(x[:4], y[:4], {"kind": "knn"}, task="sequence").notes[0]


def test_one_long_chain_is_enough_for_a_crf():
    x, y = chains([10_000])
    assert fit(x, y, {"kind": "linear"}, task="sequence").empirical_loss < 0.1


@pytest.mark.parametrize(
    "options", [{"kind": k} for k in ("linear", "tree", "generative")], ids=str
)
def test_weight_two_is_the_chain_twice(options):
    x, y = chains([3, 12, 7, 5, 9, 20])
    weighted = fit(x, y, options, task="sequence", weights=[2, 1, 0, 1, 1, 1])
    repeated = fit(
        *([part[k] for k in (0, 0, 1, 3, 4, 5)] for part in (x, y)), options, task="sequence"
    )
    one, other = (joined(predict(model, x)["probabilities"]) for model in (weighted, repeated))
    np.testing.assert_allclose(one, other, atol=1e-4)
    assert weighted.empirical_loss == pytest.approx(repeated.empirical_loss)


@pytest.mark.parametrize("loss", ["hamming", "zero_one"])
@pytest.mark.parametrize("options", [{"kind": "linear", "l2": "auto"}, {"kind": "knn"}], ids=str)
def test_folds_may_lack_classes(options, loss):
    x, _ = chains([2] * 30)
    y = [["b", "b"]] * 29 + [["a", "c"]]
    x[-1] = [[50, 0], [0, 50]]
    model = fit(x, y, options, task="sequence", loss={"kind": loss}, folds=2)
    assert model.validation_loss == model.baseline_loss == pytest.approx(1 / 30)


@pytest.mark.parametrize("weight", [1e4, 1e100])
def test_a_crf_fits_a_class_that_nothing_follows_under_any_weights(weight):
    x, y = chains([4] * 10, size=2, noise=0.01)
    x, y = [*x, [[5, 5]]], [*y, [2]]
    model = fit(x, y, {"kind": "linear"}, task="sequence", weights=[weight] * 11, validate=False)
    assert model.empirical_loss == 0


def test_separable_chains_without_a_penalty_are_noted():
    model = fit(*chains([5] * 8, noise=0.01), {"kind": "linear", "l2": 0}, task="sequence")
    assert "no best fit exists" in model.notes[0]


def test_an_overflow_names_its_chain():
    model = fit(*chains([5] * 8), {"kind": "linear", "degree": 4}, task="sequence")
    with pytest.raises(Invalid, match="Row 1 of sample 1 has values so large"):
        predict(model, [[[0, 0]], [[0, 0], [1e100, 0]]])


def test_inconsistent_predictors_are_refused():
    model = fit(*chains([5] * 8), {"kind": "generative"}, task="sequence")
    for change in (
        {"transitions": np.zeros((3, 3))},
        {"transitions": np.full((4, 3), np.nan)},
        {"transitions": np.full((4, 3), -800.0)},
        {"log_priors": np.zeros(2)},
        {"log_priors": np.full(3, -np.inf)},
    ):
        with pytest.raises(ValueError, match="expected"):
            replace(model.predictor, **change)
    for change in ({"classes": (0, 1)}, {"predictor": model.predictor.emitter}):
        with pytest.raises(Invalid, match="inconsistent"):
            read_model(pack(replace(model, **change)))
