import re

import numpy as np
import pytest

from statpredict.core.parallel import serial_map
from statpredict.models.selection.validation import Validation
from statpredict.studies.compare import Contender, Difference, Survey
from statpredict.studies.diagnose import diagnose
from statpredict.studies.verdict import Evidence, Trend, judge
from tests.studies.subjects import KNN, LDA, LINEAR, bells, cube, data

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
    "many weak features": ("more_data", bells(100, 50, 3), LDA, {}),
    "fine checkerboard": ("more_data", cube(600, 2, checkerboard), KNN, {}),
    "many coefficients": ("more_data", cube(120, 40, total, 1), LINEAR, REGRESSION),
    "overlap": ("better_features", bells(800, 2, 1), LINEAR, {}),
    "noisy plane": ("better_features", cube(500, 3, total, 1), LINEAR, REGRESSION),
    "overlap under costs": ("better_features", bells(1500, 1, 1.5, 0.1), LINEAR, COSTS),
    "few samples": ("unclear", bells(20, 2, 1), LINEAR, {}),
    "a little noise": ("unclear", bells(60, 3, 0), LINEAR, {}),
    "no errors": ("unclear", bells(100, 2, 20), LINEAR, {}),
}


@pytest.mark.parametrize(("verdict", "samples", "model", "declared"), CASES.values(), ids=CASES)
def test_the_verdict_names_the_cause(verdict, samples, model, declared):
    result = diagnose(data(*samples, **declared), model, serial_map)
    assert result["verdict"] == verdict, result["reasons"]
    assert (result["bounds"] is None) == bool(declared)


def test_a_lucky_lead_on_pure_noise_is_no_reason_to_change():
    def contender(wrong):
        return Contender(LDA, Validation(1.0 * (samples < wrong), np.ones(400), samples, None))

    samples, flat = np.arange(400), Difference(0, 0.02)
    survey = Survey([], 400, 3, 2, baseline_loss=0.475, unavoidable_loss=0)
    evidence = Evidence(survey, contender(210), contender(158), [Trend(LDA, flat, flat)], None)
    assert judge(evidence)[0] == "unclear"


def test_the_reasons_hold_no_rounding_noise():
    result = diagnose(data(*cube(40, 2, total), **REGRESSION), LINEAR, serial_map)
    assert not re.search(r"\de-\d", " ".join(result["reasons"]))
    assert result["slope"] == result["slope_error"] == 0
