from dataclasses import replace

import numpy as np

from statpredict.core.limits import Limits
from statpredict.core.parallel import serial_map
from statpredict.models.families import FAMILIES
from statpredict.models.selection.validation import Validation
from statpredict.studies.compare import compare
from tests.studies.subjects import LDA, LINEAR, QDA, bells, cube, data


def test_the_default_models_cover_every_family_best_first():
    source = data(*cube(200, 2, lambda x: x.prod(axis=1) > 0))
    results = compare(source, None, None, serial_map)["results"]
    assert {result["model"].kind for result in results} == set(FAMILIES)
    assert not any(result["model"].automatic for result in results)
    assert np.all(np.diff([result["loss"] for result in results]) >= 0)
    assert results[0]["tied_with_best"]
    assert not any(result["tied_with_best"] for result in results if result["loss"] > 0.3)


def test_models_that_are_as_good_tie():
    results = compare(data(*bells(400, 2, 2)), [LINEAR, LDA, QDA], 4, serial_map)["results"]
    assert all(result["tied_with_best"] for result in results)


def test_pairing_finds_a_gap_far_under_each_loss_s_standard_error():
    losses = np.random.default_rng(0).exponential(size=100)
    best, other = (
        Validation(losses * factor, np.ones(100), np.arange(100)) for factor in (1, 1.01)
    )
    gap = other.behind(best)
    assert 2 * gap.error < gap.mean < best.standard_error / 2


def test_the_default_models_leave_out_what_does_not_apply_or_passes_a_limit():
    source = data(*cube(40, 5, lambda x: x[:, 0]), task="regression")
    narrow = replace(source, spec=replace(source.spec, limits=Limits(max_columns=10)))
    results = compare(narrow, None, None, serial_map)["results"]
    assert {result["model"].kind for result in results} == set(FAMILIES) - {"generative"}
    assert sum(result["model"].kind == "linear" for result in results) == 1
