import re

import numpy as np
import pytest
from scipy.stats import norm

from statpredict.core.parallel import serial_map
from statpredict.models.auto import AUTO
from statpredict.models.losses import BinaryCosts
from statpredict.models.selection.held_out import Difference
from statpredict.models.selection.training import train
from statpredict.studies.diagnose import Subject, diagnose
from statpredict.studies.verdict import Evidence, Showing, judge
from tests.bayes.builders import gaussians
from tests.studies.subjects import EXCLUSIVE_OR, KNN, LDA, LINEAR, bells, cube, data, truth

pytestmark = pytest.mark.simulation

REGRESSION = {"task": "regression"}
COSTS = {"loss": {"kind": "binary_costs", "positive": 1, "false_negative": 10}}


def total(x):
    return x.sum(axis=1)


def checkerboard(x):
    return total(np.floor(4 * x)) % 2 == 0


CASES = {
    "exclusive or": ("other_model", cube(200, 2, lambda x: x.prod(axis=1) > 0), LINEAR, {}),
    "needless variance": ("other_model", bells(800, 2, 2), KNN.having(k=1), {}),
    "wave": ("other_model", cube(200, 2, lambda x: np.sin(5 * x[:, 0]), 0.3), LINEAR, REGRESSION),
    "sum of steps": ("other_model", cube(400, 5, lambda x: total(x > 0), 0.2), LINEAR, REGRESSION),
    "many weak features": ("more_data", bells(100, 50, 3), LDA, {}),
    "fine checkerboard": ("more_data", cube(600, 2, checkerboard), AUTO, {}),
    "many coefficients": ("more_data", cube(120, 40, total, 1), LINEAR, REGRESSION),
    "overlap": ("better_features", bells(800, 2, 1), LINEAR, {}),
    "noisy plane": ("better_features", cube(500, 3, total, 1), LINEAR, REGRESSION),
    "overlap under costs": ("better_features", bells(1500, 1, 1.5, 0.1), LINEAR, COSTS),
    "few samples": ("unclear", bells(20, 2, 1), LINEAR, {}),
    "a little noise": ("unclear", bells(60, 3, 0), LINEAR, {}),
    "no errors": ("unclear", bells(100, 2, 20), LINEAR, {}),
}


def diagnosis(source, model, known=None, version=None):
    return diagnose(source, Subject(model, version), known, serial_map)


@pytest.mark.parametrize(("verdict", "samples", "model", "declared"), CASES.values(), ids=CASES)
def test_the_verdict_names_the_cause(verdict, samples, model, declared):
    result = diagnosis(data(*samples, **declared), model)
    assert result["verdict"] == verdict, result["reasons"]
    assert result["bounds"]["lower"] <= result["best"]["loss"] <= result["bounds"]["upper"]
    assert result["best"]["loss"] <= result["current"]["loss"]


def test_features_that_only_matter_together_are_named():
    result = diagnosis(data(*cube(400, 10, lambda x: x[:, 2:6].prod(axis=1) > 0)), AUTO)
    assert result["verdict"] == "other_model"
    assert result["best"]["features"] == ("x2", "x3", "x4", "x5")


def test_a_known_distribution_settles_what_few_samples_cannot():
    known = truth(gaussians([[0], [1]], [1, 1]))
    source = known.data(80)
    version = train(source.load(), source.spec, LDA)
    result = diagnosis(source, LDA, known, version)
    assert result["verdict"] == "better_features"
    assert result["bounds"]["estimate"] == pytest.approx(0.3085375)
    assert result["current"]["loss"] == pytest.approx(known.expected_loss(version))


def test_a_version_is_judged_under_the_loss_of_the_study():
    distribution = gaussians([[0], [1]], [1, 1])
    source = truth(distribution).data(5000)
    version = train(source.load(), source.spec, LDA, validate=False)
    known = truth(distribution, BinaryCosts(kind="binary_costs", positive=1, false_negative=3))
    result = diagnosis(known.data(80), LDA, known, version)
    # The best cut is at 1/2 - log 3.
    least = (norm.sf(0.5 - np.log(3)) + 3 * norm.cdf(-0.5 - np.log(3))) / 2
    assert least < result["current"]["loss"] < least + 0.005


def test_expected_losses_match_those_of_the_distribution():
    known = truth(EXCLUSIVE_OR)
    result = diagnosis(known.data(150), LDA, known)
    assert result["verdict"] == "other_model"
    assert result["current"]["loss"] == pytest.approx(0.5, abs=0.15)
    assert 0 < result["best"]["loss"] - known.bayes_loss().value < 0.01


@pytest.mark.parametrize(("n", "verdict"), [(600, "more_data"), (300, "unclear")])
def test_the_features_are_not_blamed_for_a_version_that_learned_from_few_samples(n, verdict):
    source = data(*bells(n, 10, 2))
    version = train(source.load().take(slice(20)), source.spec, LDA, validate=False)
    result = diagnosis(source, LDA, version=version)
    assert result["verdict"] == verdict
    assert result["reasons"][0].startswith("Fit again") == (verdict == "more_data")


def test_the_reasons_agree_with_the_verdict():
    random = np.random.default_rng(0)
    for _ in range(300):
        lead, fall, signal = (Difference(*random.uniform(0, [0.06, 0.02])) for _ in range(3))
        own = Showing(LINEAR, None, 0.3, 0.02, (0.26, 0.34))
        best = own._replace(model=LDA, loss=0.3 - lead.mean)
        bounds = {"estimate": 0.3 - lead.mean - fall.mean, "lower": 0.1, "upper": 0.33}
        verdict, reasons = judge(
            Evidence(own, best, lead, fall, signal, 0.5, 0, bounds, False, None, 600, 3)
        )
        gains = [reason for reason in reasons if "give or take" in reason]
        is_outdone, is_learning = (":" not in reason for reason in gains)
        assert is_outdone == (verdict == "other_model")
        assert (is_learning and not is_outdone) == (verdict == "more_data")
        for gain, counts in ((lead, is_outdone), (fall, is_learning)):
            assert not counts or gain.mean > 2 * gain.error


def test_the_reasons_hold_no_rounding_noise():
    result = diagnosis(data(*cube(40, 2, total), **REGRESSION), LINEAR)
    assert not re.search(r"\de-\d", " ".join(result["reasons"]))
    assert result["slope"] == result["slope_error"] == 0
