"""What a user should know about the samples that a model was fitted and validated on."""

import numpy as np

from statpredict.models.selection.held_out import STANDARD_ERRORS, Difference, Validation
from statpredict.models.selection.leaks import leaking_feature
from statpredict.models.selection.problem import Problem
from statpredict.tables.labels import listed, positions_of
from statpredict.tables.text import quoted


def data_notes(problem: Problem) -> list[str]:
    notes = []
    if len(problem.samples) > problem.n_given:
        notes.append(
            "The weights look like counts of equal samples, so validation spread each row over "
            "the folds: the loss is that for more samples of these same kinds."
        )
    declared = problem.spec.schema.classes or ()
    if absent := [declared[k] for k in np.flatnonzero(positions_of(declared, problem.classes) < 0)]:
        notes.append(f"No sample has the class {listed(absent)}, so the model never predicts it.")
    return notes


def validation_notes(problem: Problem, validation: Validation, baseline: float) -> list[str]:
    notes = []
    if copies := problem.grouping.copies:
        notes.append(
            f"Copies of other samples: {copies:,} of {len(problem.samples):,}. Validation held "
            "each out together with its original, so that the copies do not flatter the model."
        )
    if leak := leaking_feature(problem):
        notes.append(
            f"Feature {quoted(leak)} alone all but gives the target away. If it is not known until "
            "the target is, validation_loss is far too low: list it in the session's `ignore`."
        )
    if validation.loss >= baseline - 1e-9 * abs(baseline):
        note = "On held-out samples this model is no better than a constant prediction."
        if _probabilities_inform(problem, validation):
            note += (
                " Its probabilities are better, though: if missing a rare class costs more than a "
                "false alarm, give those costs as the `loss`."
            )
        notes.append(note)
    return notes


def _probabilities_inform(problem: Problem, validation: Validation) -> bool:
    """Whether a classifier's log loss is clearly below that of the classes' shares."""
    if not problem.classes or validation.nonconformity is None:
        return False
    truth, weights = problem.rows.truth[validation.samples], validation.weights
    shares = np.bincount(truth, weights)[truth] / weights.sum()
    gain = Difference.of(-np.log(shares) - validation.nonconformity, weights, validation.groups)
    return gain.mean > STANDARD_ERRORS * gain.error
