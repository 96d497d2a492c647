"""How low could any model's loss be: an estimate of the Bayes loss from samples alone.

A held-out loss bounds the Bayes loss from above. Nothing bounds it from below for every
distribution, so the lower end is an extrapolation that assumes the pattern has begun to show.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from statpredict.core.parallel import ParallelMap, Sealed
from statpredict.models.selection.held_out import Difference
from statpredict.models.selection.problem import Problem
from statpredict.studies.blend import blended
from statpredict.studies.neighbours import nearest_neighbour_error
from statpredict.studies.scoring import Scorer, falls_left, leader_of
from statpredict.studies.sources import Data
from statpredict.studies.tryout import HeldOut, Run, Tryout

# Endless samples may still gain up to this many times what the last doubling did, as they do where
# the excess loss shrinks as the cube root of their number.
_MOST_FALLS_LEFT = 4.0
# A steeper fall may be a model's sudden grasp of the pattern, which will not be repeated.
_STEEPEST_STEADY_FALL = 0.5
# The share of the loss that may be a bias which all of the models have, and no curve shows.
_COMMON_BIAS = 0.05
# With this many samples of ten columns, models that find nothing say nothing of the Bayes loss.
_BLIND_SAMPLES, _BLIND_COLUMNS = 300, 10
_MOST_BLENDED = 6


def bayes_bounds(data: Data, parallel_map: ParallelMap) -> dict[str, Any]:
    (tryout,) = parallel_map([partial(Tryout, data)], 0.05)
    runs = tryout.race(parallel_map, 0.8)
    (leader,) = parallel_map([partial(leader_of, tryout.problem, runs)], 0)
    (curve,) = tryout.curves([runs[leader]], parallel_map, 0.1)
    return parallel_map([partial(_conclude, tryout.problem, runs, curve)], 0.05)[0]


def _conclude(problem: Sealed[Problem], runs: list[Run], curve_runs: list[Run]) -> dict[str, Any]:
    scorer = Scorer(problem.open())
    curve = scorer.curve(curve_runs)
    return estimated_bounds(scorer, runs, curve.whole, scorer.trend(curve).fall)


def estimated_bounds(
    scorer: Scorer, runs: Sequence[Run], leader: HeldOut, fall: Difference
) -> dict[str, Any]:
    """`fall` is the share of its loss that the last doubling of the samples took off the leader."""
    tried = sorted(map(scorer.held_out, runs), key=lambda one: scorer.mean(one.scores))
    blend = scorer.losses(blended([one.outputs for one in tried[:_MOST_BLENDED]], scorer.rows))
    # The blend is better but has weights to learn, so the mean of the two is the steadiest.
    losses = min((blend + leader.losses) / 2, scorer.losses(scorer.constant()), key=scorer.mean)
    reached, floor = scorer.layout.having(losses), scorer.unavoidable
    low, high = reached.interval()

    avoidable = max(reached.loss - floor, 0.0)
    # Each later doubling takes its share of what is then left.
    steady_fall = min(max(fall.mean, 0.0), _STEEPEST_STEADY_FALL)
    endless = floor + avoidable * math.exp(-falls_left(leader.options) * steady_fall)
    estimate = min(endless, *(scorer.mean(one.losses) for one in tried))
    remains = (1 - _COMMON_BIAS) * (1 - _unseen_share(scorer, avoidable))
    remains *= min(max(1 - _MOST_FALLS_LEFT * (fall.mean + fall.error), 0.0), 1.0)
    figures = {
        "estimate": estimate,
        "lower": min(low, floor + (low - floor) * remains, estimate),
        "upper": max(high, scorer.mean(leader.losses)),
        "standard_error": reached.standard_error,
    }
    return {
        **{name: scorer.cleaned(figure) for name, figure in figures.items()},
        "nearest_neighbour_error": nearest_neighbour_error(scorer.problem),
        "method": (
            "An estimate: the held-out loss of the best models, less what their learning curve "
            "has still to fall. The lower end assumes that they have begun to see the pattern."
        ),
    }


def _unseen_share(scorer: Scorer, avoidable: float) -> float:
    """How much of the loss may be a pattern that no model has begun to learn.

    It is greatest where the samples are few and the models do no better than a constant.
    """
    rows, samples = scorer.rows, float(scorer.problem.grouping.n_groups)
    if rows.classes:  # A rare class shows its pattern only through its own samples.
        samples *= min(2 * (1 - np.bincount(rows.truth).max() / len(rows.x)), 1)
    at_stake = scorer.baseline - scorer.unavoidable
    unexplained = min(avoidable / at_stake, 1) if at_stake > 0 else 1
    needed = _BLIND_SAMPLES * math.sqrt(rows.x.shape[1] / _BLIND_COLUMNS)
    return min(unexplained**2 * needed / max(samples, 1), 1.0)
