"""Fitted versions against each other, on samples that none of them was fitted on."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Mask, Vector
from statpredict.core.limits import Limits
from statpredict.core.parallel import ParallelMap
from statpredict.errors import Conflict, Invalid
from statpredict.models.evaluation import sample_losses, scored
from statpredict.models.losses import Loss
from statpredict.models.model import Model
from statpredict.models.seen import seen_among
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.problem import Problem
from statpredict.models.standing import Standing
from statpredict.models.tasks import TASKS
from statpredict.models.tasks.task import LossRange, PredictOptions
from statpredict.studies.compare import Contender, ranked
from statpredict.studies.new_rows import History, NewRows
from statpredict.tables.batch import Batch
from statpredict.tables.encoding.blueprint import Unknown
from statpredict.tables.selecting import with_features


class Rival(NamedTuple):
    model: Model
    history: History | None
    """None where it was not fitted here, so that nothing can be known of what it saw."""


class _Tested(NamedTuple):
    """One entry a sample of positive weight."""

    losses: Vector
    weights: Vector
    possible: LossRange | None
    groups: Indices | None
    seen: Mask

    def on(self, kept: Mask, groups: Indices) -> Validation:
        possible = self.possible and self.possible._replace(greatest=self.possible.greatest[kept])
        return Validation.on_new(self.losses[kept], self.weights[kept], possible, groups[kept])


def compare_versions(
    rivals: Mapping[str, Rival],
    batch: Batch,
    loss: Loss,
    unknown: Unknown,
    limits: Limits,
    parallel_map: ParallelMap,
) -> dict[str, Any]:
    tasks = [partial(_test, rival, batch, loss, unknown, limits) for rival in rivals.values()]
    tested = parallel_map(tasks)
    seen = np.logical_or.reduce([one.seen for one in tested])
    if seen.all():
        culprits = [ref for ref, one in zip(rivals, tested, strict=True) if one.seen.any()]
        raise Conflict(
            f"All {len(seen):,} samples are ones that {' or '.join(map(repr, culprits))} was "
            "fitted on, by their ids or their content, and would flatter it. Compare on others."
        )
    groups = next((one.groups for one in tested if one.groups is not None), np.arange(len(seen)))
    contenders = list(map(Contender, rivals, (one.on(~seen, groups) for one in tested)))
    return {
        "results": ranked(contenders),
        "baseline_loss": None,
        "n_samples": int((~seen).sum()),
        "n_seen": int(seen.sum()),
    }


def standing_against(
    ref: str, promoted: Rival, problem: Problem, held_out: Validation | None
) -> Standing:
    """How a new fit of the problem does beside a version that was fitted on its first samples."""
    if held_out is None or held_out.samples is None or promoted.history is None:
        return Standing(ref)
    model, own = promoted.model, promoted.history()[0]
    places = np.flatnonzero(problem.origins[held_out.samples] >= len(own))
    if not len(places):
        return Standing(ref)
    places = places[held_out.samples[places].argsort()]  # Copies are known by their order too.
    later = with_features(problem.samples.take(held_out.samples[places]), model.blueprint.names)
    unseen = ~seen_among(own, later, model.task)
    places = places[unseen]
    if len(np.unique(held_out.groups[places])) < 2:
        return Standing(ref)
    try:
        rows = scored(model, later.take(unseen), "impute")
        losses, weights = sample_losses(model, rows, PredictOptions(problem.spec.loss))
    except Invalid:  # It cannot answer them, as when a column of numbers has become one of codes.
        return Standing(ref)
    possible = problem.task.loss_range(rows, problem.spec.loss)
    old = Validation.on_new(losses, weights, possible, held_out.groups[places])
    new = replace(old, losses=held_out.losses[places])
    gap = new.behind(old)
    leader, follower = (new, old) if gap.mean < 0 else (old, new)
    return Standing(
        ref,
        "tie" if follower.ties_with(leader) else "better" if leader is new else "worse",
        len(places),
        new.loss,
        old.loss,
        *gap,
    )


def _test(rival: Rival, batch: Batch, loss: Loss, unknown: Unknown, limits: Limits) -> _Tested:
    model, history = rival
    sent = NewRows.read(model, batch, limits)
    rows, counted = scored(model, sent.samples, unknown), sent.counted()
    losses, weights = sample_losses(model, rows, PredictOptions(loss))
    seen = np.zeros(len(losses), np.bool_) if history is None else counted.seen_in(history)
    return _Tested(losses, weights, TASKS[model.task].loss_range(rows, loss), counted.groups, seen)
