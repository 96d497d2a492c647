"""The decision rule against its definition, in 60-digit arithmetic."""

import mpmath
import numpy as np
import pytest

from statpredict.errors import Invalid
from statpredict.models.decision import Rule


def by_definition(log_p, costs, truth):
    with mpmath.workdps(60 + int(np.ptp(log_p))):
        p = [mpmath.exp(value) for value in log_p]
        p = [value / sum(p) for value in p]
        risks = [sum(p[k] * costs[k][j] for k in range(len(p))) for j in range(len(p))]

        def regret(taken, other):
            return sum(p[k] * max(costs[k][taken] - costs[k][other], 0) for k in range(len(p)))

        def evidence(a, b):
            return float(mpmath.log(regret(b, a) / regret(a, b)))

        ranked = sorted(range(len(p)), key=lambda j: (risks[j], -j))
        rival = next(j for j in ranked if j != truth)
        measures = [evidence(*ranked[:2]), evidence(1, 0), float(risks[ranked[0]])]
        return ranked[0], [float(value) for value in p], [*measures, evidence(truth, rival)]


@pytest.mark.parametrize("spread", [1, 400])
@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_every_measure_matches_its_definition(n_classes, spread):
    rng = np.random.default_rng(n_classes)
    costs = rng.integers(2, 6, (n_classes, n_classes)).astype(float)
    np.fill_diagonal(costs, rng.integers(-1, 2, n_classes))
    outputs, truth = rng.normal(size=(25, n_classes)) * spread, rng.integers(n_classes, size=25)
    found = Rule(costs, np.zeros(n_classes)).decide(outputs, truth)
    for row in range(len(outputs)):
        choice, probabilities, measures = by_definition(outputs[row], costs.tolist(), truth[row])
        assert found.choice[row] == choice
        assert found.probabilities[row] == pytest.approx(probabilities)
        ours = [found.confidence, found.score, found.risk, found.margin]
        assert [values[row] for values in ours] == pytest.approx(measures)


def test_zero_one_loss_is_the_matrix_of_ones():
    outputs = np.random.default_rng(0).integers(-2, 3, (200, 4)) * 500.0
    truth, shift = np.arange(200) % 4, np.zeros(4)
    plain, matrix = (Rule(costs, shift).decide(outputs, truth) for costs in (None, 1 - np.eye(4)))
    for left, right in zip(plain, matrix, strict=True):
        np.testing.assert_allclose(left, right, atol=1e-12)


def test_a_tie_goes_to_the_later_class():
    decisions = Rule(None, np.zeros(3)).decide(np.array([[1.0, 1.0, 0.0]]), np.array([0]))
    assert (decisions.choice[0], decisions.confidence[0], decisions.margin[0]) == (1, 0, 0)


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan])
def test_an_overflow_names_its_row(value):
    with pytest.raises(Invalid, match="Row 1"):
        Rule(None, np.zeros(2)).decide(np.array([[0.0, 0.0], [0.0, value]]))
