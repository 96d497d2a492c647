"""What holds a model back: gathering the evidence on which `verdict` rules."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from statpredict.core.arrays import Vector
from statpredict.core.parallel import ParallelMap, Sealed
from statpredict.errors import Invalid
from statpredict.models.auto import AutoOptions, ModelChoice
from statpredict.models.evaluation import encode, sample_losses
from statpredict.models.families import Options
from statpredict.models.model import Model
from statpredict.models.selection.held_out import STANDARD_ERRORS, Difference
from statpredict.models.selection.problem import Problem
from statpredict.models.tasks.task import PredictOptions
from statpredict.studies.bounds import estimated_bounds
from statpredict.studies.neighbours import nearest_neighbour_error
from statpredict.studies.oracle import Oracle
from statpredict.studies.scoring import Curve, Scorer, leader_of
from statpredict.studies.sources import Data, Truth
from statpredict.studies.tryout import Entry, HeldOut, Run, Tryout
from statpredict.studies.verdict import Evidence, Outgrown, Showing, judge

# A version is checked against a new fit if it has learned from less than this share of the samples.
_UP_TO_DATE = 0.8


class Subject(NamedTuple):
    """What is diagnosed."""

    choice: ModelChoice
    """As a fit would ask for it."""
    version: Model | None = None
    """The fitted model, where there is one."""

    @classmethod
    def of(cls, version: Model) -> "Subject":
        """With more samples its options would be tuned again, so those of its request count."""
        asked = version.request["model"] if version.request else version.options
        return cls(TypeAdapter(ModelChoice).validate_python(asked), version)


def diagnose(
    data: Data, subject: Subject, truth: Truth | None, parallel_map: ParallelMap
) -> dict[str, Any]:
    """`truth` is the distribution of the samples, where that is known."""
    ((tryout, asked),) = parallel_map([partial(_plan, data, subject)], 0.05)
    runs = tryout.race(parallel_map, 0.65)
    own = runs[0]
    if asked is not None:
        same = (run for run in runs if run.entry.is_like(asked))
        own = next(same, None) or tryout.run(asked, parallel_map, 0.1)
    runs = [own, *(run for run in runs if run is not own)]
    (leader,) = parallel_map([partial(leader_of, tryout.problem, runs)], 0)
    curves = tryout.curves([own, runs[leader]] if leader else [own], parallel_map, 0.15)
    return parallel_map([partial(_conclude, tryout.problem, runs, curves, subject, truth)], 0.05)[0]


def _plan(data: Data, subject: Subject) -> tuple[Tryout, Entry | None]:
    """The tryout, and the entrant that stands for the subject unless that is the race's winner."""
    tryout, (choice, version) = Tryout(data), subject
    if not isinstance(choice, AutoOptions):
        return tryout, tryout.entry(choice)
    if version is None or (fitted := version.options) is None:
        return tryout, None
    origins = (options for options in tryout.models if _may_resolve_to(options, fitted))
    return tryout, tryout.entry(next(origins, fitted))


def _may_resolve_to(options: Options, fitted: Options) -> bool:
    return options.kind == fitted.kind and all(
        value in ("auto", None, getattr(fitted, name)) for name, value in options
    )


def _conclude(
    problem: Sealed[Problem],
    runs: list[Run],
    curve_runs: list[list[Run]],
    subject: Subject,
    truth: Truth | None,
) -> dict[str, Any]:
    """`curve_runs` has the subject's curve, and then the leader's unless they are the same."""
    scorer = Scorer(problem.open())
    oracle = truth and Oracle.of(scorer, truth)
    curves = [scorer.curve(each) for each in curve_runs]
    outgrown, trend = _outgrown(scorer, subject.version, curves[0]), scorer.trend(curves[-1])
    if oracle:
        bounds = _known_bounds(oracle)
        curves = [_expected(oracle, curve) for curve in curves]
    else:
        bounds = estimated_bounds(scorer, runs, curves[-1].whole, trend.fall)
    own, rival = curves[0].whole.losses, curves[-1].whole.losses
    if oracle and truth and subject.version and not (outgrown and outgrown.needs_refit):
        # The version's own expected loss is known, so the folds' models need not stand in for it.
        own, outgrown = np.full_like(own, truth.expected_loss(subject.version)), None
    is_beaten = len(curves) > 1 and scorer.cleaned(scorer.mean(own - rival)) > 0
    best, at = (rival, -1) if is_beaten else (own, 0)

    if oracle:
        fall = scorer.last_fall(*(point.losses for point in curves[at]))
    else:
        share = trend.fall if curves[at] is curves[-1] else scorer.trend(curves[at]).fall
        avoidable = max(scorer.mean(best) - scorer.unavoidable, 0.0)
        fall = Difference(share.mean * avoidable, share.error * avoidable)
    current = _showing(scorer, curves[0].whole, own, oracle is not None)
    evidence = Evidence(
        own=current,
        best=_showing(scorer, curves[-1].whole, best, oracle is not None) if is_beaten else current,
        lead=_cleaned(scorer, scorer.measured(own - best)),
        fall=_cleaned(scorer, fall),
        signal=trend.signal,
        baseline_loss=scorer.baseline,
        unavoidable_loss=scorer.unavoidable,
        bounds=bounds,
        is_known=oracle is not None,
        outgrown=outgrown,
        n_samples=len(scorer.problem.samples),
        n_columns=scorer.problem.size.columns,
    )
    verdict, reasons = judge(evidence)
    return {
        "verdict": verdict,
        "reasons": reasons,
        "current": evidence.own._asdict(),
        "best": evidence.best._asdict(),
        "baseline_loss": scorer.baseline,
        "bounds": bounds,
        **({"bayes_loss": oracle.bayes_loss} if oracle else {}),
        "slope": 0.0 - evidence.fall.mean,
        "slope_error": evidence.fall.error,
        "curves": [
            _points(scorer, curve, each[-1].entry.options)
            for curve, each in zip(curves[: 1 + is_beaten], curve_runs, strict=False)
        ],
    }


def _showing(scorer: Scorer, tried: HeldOut, losses: Vector, is_known: bool) -> Showing:
    loss, error = _cleaned(scorer, scorer.measured(losses))
    low, high = loss - STANDARD_ERRORS * error, loss + STANDARD_ERRORS * error
    if not is_known:
        low, high = scorer.layout.having(losses).interval()
    return Showing(tried.options, tried.features, loss, error, (min(low, loss), high))


def _cleaned(scorer: Scorer, figure: Difference) -> Difference:
    return Difference._make(map(scorer.cleaned, figure))


def _expected(oracle: Oracle, curve: Curve) -> Curve:
    return Curve._make(point._replace(losses=oracle.losses(point.outputs)) for point in curve)


def _known_bounds(oracle: Oracle) -> dict[str, Any]:
    least = oracle.bayes_loss
    return {
        "estimate": least.value,
        "lower": least.value - least.error,
        "upper": least.value + least.error,
        "standard_error": 0.0,
        "nearest_neighbour_error": nearest_neighbour_error(oracle.scorer.problem),
        "method": "Computed from the known distribution.",
    }


def _outgrown(scorer: Scorer, version: Model | None, curve: Curve) -> Outgrown | None:
    """Its own samples are among those that score a version, so the gain is understated."""
    if version is None or version.n_samples >= _UP_TO_DATE * scorer.problem.n_given:
        return None
    try:
        rows, _ = encode(version, scorer.rows.samples, "impute")
        losses, _ = sample_losses(version, rows, PredictOptions(scorer.problem.spec.loss))
    except Invalid:  # It cannot answer them, as when a column of numbers has become one of codes.
        return None
    gain = scorer.measured(losses - curve.whole.losses)
    return Outgrown(version.n_samples, gain) if scorer.cleaned(gain.mean) > 0 else None


def _points(scorer: Scorer, curve: Curve, options: Options) -> dict[str, Any]:
    measured = [scorer.measured(point.losses) for point in curve]
    return {
        "model": options,
        "sizes": [point.size for point in curve],
        "empirical_loss": [point.empirical_loss for point in curve],
        "expected_loss": [loss.mean for loss in measured],
        "standard_error": [loss.error for loss in measured],
    }
