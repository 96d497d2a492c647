"""One entrant of a race on one split: the task that a worker runs."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix
from statpredict.core.parallel import Sealed
from statpredict.errors import Invalid, StatpredictError, TooLarge
from statpredict.models.averages import mean_loss
from statpredict.models.encoded import Encoded
from statpredict.models.families import FAMILIES, Options
from statpredict.models.families.bagging import BaggedFamily, Member
from statpredict.models.families.family import Design
from statpredict.models.model import Model
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.racing.pace import Clock
from statpredict.models.selection.search import as_model
from statpredict.models.tasks.task import Trial

Split = tuple[Mask, Mask]
"""The samples to learn from, and those to be scored."""

FAILURES = (StatpredictError, MemoryError, ArithmeticError, ValueError)
"""What one entrant's fit may end in without ending the others'. `LinAlgError` is a `ValueError`."""

_SEEN_SAMPLES = 400
# On this many held-out samples a heat knows its best candidate, and keeps that one's outputs only.
_DECISIVE_SAMPLES = 5_000


class Detail(NamedTuple):
    """What a study needs of each candidate, beyond its trial."""

    outputs: list[Matrix]
    """For the held-out samples."""
    empirical_losses: list[float]
    """On some of the samples that it learned from."""


class Heat(NamedTuple):
    """How each of an entrant's candidates did on the held-out samples."""

    scores: Matrix
    """(candidates, samples)."""
    trials: Sealed[list[Trial]]
    member: Sealed[Member[Any]] | None
    """The fold's model, where the final one averages those."""
    seconds: float
    resolved: Options | None = None
    """The member's options, as its held-out samples settled them."""
    detail: Sealed[Detail] | None = None


Outcome = Heat | StatpredictError | None
"""A failure is returned, so that the others can go on. None if it was too late to start."""


def as_refusal(error: Exception) -> StatpredictError:
    if isinstance(error, StatpredictError):
        return error.with_traceback(None)
    if isinstance(error, MemoryError):
        return TooLarge("The fit ran out of memory.")
    return Invalid(f"The fit broke down on these samples: {error}.")


def is_bagged(problem: Problem, options: Options) -> bool:
    """Whether the fits that validate these options can be averaged into the model."""
    averages = isinstance(FAMILIES[options.kind], BaggedFamily)
    return averages and bool(options.automatic) and not problem.task.shape.is_structured


def run_heat(
    sealed: Sealed[Problem], path: Sequence[Options], split: Split, in_time: bool, clock: Clock
) -> Outcome:
    if (started := time.time()) > clock.latest_start:
        return None
    problem = sealed.open().for_family(path[0])
    task, loss, member = problem.task, problem.spec.loss, None
    try:
        train, held_out = _sides(problem, *split, in_time)
        if is_bagged(problem, path[0]):
            member = _member(path[0], train, held_out, clock.seconds_from(started))
            trials = [task.trial(member.outputs, held_out, loss)]
        else:
            trials = list(task.trials(train, path, loss, held_out))
        scores = _scores(trials)
    except FAILURES as error:
        return as_refusal(error)
    resolved = member.options if member else None
    kept = None if member is None or in_time else Sealed(member)
    return Heat(scores, Sealed(trials), kept, time.time() - started, resolved)


def run_detailed_heat(
    sealed: Sealed[Problem], path: Sequence[Options], split: Split, in_time: bool, clock: Clock
) -> Heat | StatpredictError:
    """A heat with its `detail`, and no member. It is for regression and classification."""
    started, problem = time.time(), sealed.open().for_family(path[0])
    train, held_out = _sides(problem, *split, in_time)
    assert train.groups is not None
    seen = train.take(first_groups(np.ones(len(train.x), np.bool_), train.groups, _SEEN_SAMPLES))
    task, loss, member = problem.task, problem.spec.loss, None
    try:
        if is_bagged(problem, path[0]):
            member = _member(path[0], train, held_out, clock.seconds_from(started))
            outputs, own = [member.outputs], [member.predictor.outputs(seen.x)]
        else:
            both = list(task.sweep(train, path, loss, np.vstack([held_out.x, seen.x])))
            outputs = [each[: len(held_out.x)] for each in both]
            own = [each[len(held_out.x) :] for each in both]
        trials = [task.trial(each, held_out, loss) for each in outputs]
        empirical = [mean_loss(task.trial(each, seen, loss).losses, seen.weights) for each in own]
        scores = _scores(trials)
    except FAILURES as error:
        return as_refusal(error)
    if len(held_out.x) >= _DECISIVE_SAMPLES:
        outputs = [outputs[np.argmin(scores @ held_out.weights)]] * len(outputs)
    resolved, detail = member.options if member else None, Sealed(Detail(outputs, empirical))
    return Heat(scores, Sealed(trials), None, time.time() - started, resolved, detail)


def first_groups(samples: Mask, groups: Indices, count: int) -> Mask:
    """About `count` of the samples, in whole groups. Groups are numbered at random."""
    last = int(np.sort(groups[samples])[: max(count, 1)][-1])
    return samples & (groups <= last)


def averaged(problem: Problem, options: Options, heats: Sequence[Heat]) -> Model:
    design = _design(problem.for_family(options).rows)
    members = [heat.member.open() for heat in heats if heat.member is not None]
    fitted = _bagged(options).merge(members, design, options)
    return as_model(
        problem, replace(fitted, priors=design.class_shares if design.classes else None)
    )


def typical(options: Options, heats: Sequence[Heat]) -> Options:
    settled: Options = _bagged(options).typical([heat.resolved for heat in heats])
    return settled


def _sides(
    problem: Problem, training: Mask, tested: Mask, in_time: bool
) -> tuple[Encoded, Encoded]:
    """Folds share the whole problem's encoding, in which no row has seen its own label.

    That encoding has seen the future, though, and in it a row's label may show in another's score.
    """
    if not in_time and not problem.scores_share_labels:
        return problem.grouped_rows.take(training), problem.grouped_rows.take(tested)
    train, held_out = problem.hold_out(training, tested, same_columns=not in_time)
    return train, held_out.grouped(problem.grouping.groups[tested])


def encode_ahead(problem: Problem, splits: Sequence[Split], in_time: bool) -> None:
    """The problem keeps the scores that folds learn, which each heat would otherwise learn anew."""
    if problem.blueprint.has_scores and (in_time or problem.scores_share_labels):
        for split in splits:
            _sides(problem, *split, in_time)


def _member(
    options: Options, train: Encoded, held_out: Encoded, seconds: float | None
) -> Member[Any]:
    return _bagged(options).fit_member(_design(train), _design(held_out), options, seconds)


def _scores(trials: Sequence[Trial]) -> Matrix:
    scores = np.array([trial.scores for trial in trials])
    # Refuses scores that are not finite, with which no other entrant's could be compared.
    mean_loss(scores.max(axis=0), np.ones(scores.shape[1]))
    return scores


def _bagged(options: Options) -> BaggedFamily[Any]:
    family = FAMILIES[options.kind]
    assert isinstance(family, BaggedFamily)
    return family


def _design(rows: Encoded) -> Design:
    return rows.design(rows.truth if rows.classes else rows.targets, rows.classes)
