"""Has anything changed since the fit: the features, the predictions or the loss?"""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from statpredict.core.arrays import Mask, Matrix, Vector
from statpredict.errors import Conflict
from statpredict.models.averages import loss_interval, mean_loss, relative
from statpredict.models.evaluation import encode
from statpredict.models.model import Model
from statpredict.models.profiles.measures import Measured, measure_features, measure_predictions
from statpredict.models.profiles.profile import ColumnProfile, Profile
from statpredict.models.profiles.profiling import cluster_size, profile_of
from statpredict.models.seen import seen_among
from statpredict.models.selection.held_out import STANDARD_ERRORS
from statpredict.models.selection.problem import Problem, ProblemSpec
from statpredict.models.selection.uncertainty import Draws
from statpredict.models.tasks import TASKS
from statpredict.models.tasks.task import PredictOptions
from statpredict.studies.drift import LEAST_SIZE, Sampling, movement
from statpredict.studies.new_rows import History, NewRows
from statpredict.tables.labels import listed
from statpredict.tables.table import Table
from statpredict.tables.text import quoted

Health = Literal["steady", "drifted", "worse"]

# The loss may raise a false alarm 2.5% of the time, which leaves as much for all of the columns.
_FALSE_ALARMS = 0.025
_LEAST_RISE = 0.1
# A category of fewer rows may be someone's name, and the result is kept.
_ROWS_TO_BE_NAMED, _MOST_NAMED = 5, 10


def monitor(
    model: Model, rows: NewRows | None, history: History | None, spec: ProblemSpec | None
) -> dict[str, Any]:
    """Without `rows`, of the samples that the session has had since the fit.

    `history` and `spec` are None where the version was not fitted here.
    """
    own = None
    if history is not None and spec is not None:
        own, later = history()
        if model.profile is None and len(own):
            problem = Problem(own, spec, model.classes, model.blueprint)
            model = replace(model, profile=profile_of(model, problem))
        if rows is None and len(later):
            rows = NewRows.of_session(model, later)
    if model.profile is None:
        raise Conflict(
            "This version keeps no summary of its training rows, and they are not here, so there "
            "is nothing to set new rows beside. Fit it again, or evaluate it on labelled rows."
        )
    if rows is None:
        raise Conflict(
            "The session has had no new samples since this version was fitted; send rows as `x`."
        )
    rows = rows.counted()
    seen = seen_among(own, rows.samples, model.task) if own is not None and rows.labelled else None
    return _report(model, model.profile, rows, seen)


def _report(model: Model, profile: Profile, rows: NewRows, seen: Mask | None) -> dict[str, Any]:
    samples, clusters = rows.samples, rows.clusters()
    weights = relative(samples.weights[samples.row_owners])
    known_size = cluster_size(weights, clusters[samples.row_owners])
    # Rows that come without their group column are taken to be grouped as training's were.
    group_size = known_size if rows.groups is not None else max(known_size, profile.group_size)
    group_size = min(group_size, len(weights))
    columns = len(profile.features) + 1
    sampling = Sampling(weights, group_size, profile.period_size, _FALSE_ALARMS / columns)

    features = []
    for at, measured in enumerate(measure_features(model, samples.x, profile.time)):
        found = _column(profile.features[at], measured, sampling)
        new = _commonest(samples.x, at, measured.unusual) if measured.categories else []
        features.append({"name": samples.x.names[at], **found, "new_categories": new})
    features.sort(key=lambda feature: (not feature["drifted"], -feature["size"]))

    encoded, _ = encode(model, samples, "impute")
    outputs = model.predictor.outputs(encoded.x)
    allowance = 0.0 if features[0]["drifted"] else _optimism(model)
    predicted = measure_predictions(model, encoded, outputs)
    predictions = _column(profile.predictions, predicted, sampling, allowance)

    unseen = np.ones(len(samples), np.bool_) if seen is None else ~seen
    performance = None
    if rows.labelled and unseen.any():
        fresh = replace(rows, groups=clusters).take(unseen)
        fresh_outputs = outputs[unseen[samples.row_owners]]
        performance = _performance(model, fresh, fresh_outputs, group_size / known_size)
    verdict: Health = "drifted" if features[0]["drifted"] or predictions["drifted"] else "steady"
    result = {
        "verdict": "worse" if performance and performance["worse"] else verdict,
        "n_samples": len(samples),
        "n_seen": None if seen is None else int(seen.sum()),
        "features": features,
        "predictions": predictions,
        "performance": performance,
        "least_size": LEAST_SIZE,
    }
    return result | {"reasons": _reasons(result)}


def _column(
    before: ColumnProfile, now: Measured, sampling: Sampling, allowance: float = 0.0
) -> dict[str, Any]:
    changes, size = movement(before, now, sampling, allowance)
    return {
        "drifted": bool(changes),
        "size": max(change.size for change in changes) if changes else size,
        "changes": [change._asdict() for change in changes],
        "missing": float(np.average(now.missing, weights=sampling.weights)),
        "missing_in_training": before.missing,
    }


def _commonest(table: Table, at: int, marked: Mask) -> list[str]:
    counts = np.bincount(table.values[marked, at].astype(np.int64))
    top = np.argsort(-counts, kind="stable")[:_MOST_NAMED]
    return [table.levels[at][level] for level in top[counts[top] >= _ROWS_TO_BE_NAMED].tolist()]


def _optimism(model: Model) -> float:
    """How far a model's predictions for its own rows may lie from those for fresh rows like them.

    One that has memorised its rows predicts their labels, however it treats others. That shows as
    the gap between its empirical and its validated loss.
    """
    if model.validation_loss is None or model.empirical_loss is None or not model.baseline_loss:
        return 1.0
    return min(max(model.validation_loss - model.empirical_loss, 0.0) / model.baseline_loss, 1.0)


def _performance(model: Model, rows: NewRows, outputs: Matrix, inflation: float) -> dict[str, Any]:
    """`inflation` multiplies the loss's variance, for groups that the rows do not show."""
    task, asked = TASKS[model.task], PredictOptions()
    encoded, _ = encode(model, rows.samples, "impute")
    losses = task.losses(model, outputs, asked, encoded)
    weights, clusters = task.loss_weights(rows.samples, model.loss), rows.clusters()
    bounds = task.assess(model, outputs, asked, encoded).loss_bounds

    def estimate(losses: Vector) -> tuple[float, float, float]:
        loss = mean_loss(losses, weights)
        low, high = loss_interval(*Draws.of(losses, weights, clusters), bounds)
        widening, (least, most) = float(np.sqrt(inflation)), bounds or (0.0, np.inf)
        return (
            loss,
            max(loss - (loss - low) * widening, least),
            min(loss + (high - loss) * widening, most),
        )

    validated, expected, worse = model.validation_loss, _validated_interval(model), False
    if validated is not None and expected is not None:
        # Validation could not show losses rarer than one in its samples, and one bad row proves
        # nothing, so the largest count as no more than the next.
        rarest = min(len(losses) // max(model.n_samples, 1) + 1, len(losses) - 1)
        usual, low, _ = estimate(np.minimum(losses, np.sort(losses)[-1 - rarest]))
        # The margin of a difference, from its terms' margins on the sides that face each other.
        margin = np.hypot(usual - low, expected[1] - validated)
        worse = bool(usual - validated > max(margin, _LEAST_RISE * abs(validated)))
    loss, *interval = estimate(losses)
    return {
        "worse": worse,
        "n_samples": len(rows.samples),
        "loss": loss,
        "interval": interval,
        "validation_loss": validated,
        "validation_interval": expected,
    }


def _validated_interval(model: Model) -> tuple[float, float] | None:
    """A version of format 1 has only a standard error."""
    if model.validation_interval or model.validation_loss is None or model.standard_error is None:
        return model.validation_interval
    margin = STANDARD_ERRORS * model.standard_error
    return model.validation_loss - margin, model.validation_loss + margin


def _reasons(result: dict[str, Any]) -> list[str]:
    reasons = [_about_the_loss(result["performance"], result["n_seen"])]
    for feature in result["features"]:
        if feature["drifted"]:
            details = "; ".join(change["detail"] for change in feature["changes"])
            new = feature["new_categories"]
            named = f" New: {listed(new)}." if new else ""
            reasons.append(f"Feature {quoted(feature['name'])}: {details}.{named}")
    if len(reasons) == 1:
        reasons.append("No feature has moved by more than chance, and by enough to matter.")
    changes = result["predictions"]["changes"]
    return reasons + [f"The prediction: {change['detail']}." for change in changes]


def _about_the_loss(performance: dict[str, Any] | None, n_seen: int | None) -> str:
    if performance is None:
        cause = "the version was fitted on these samples" if n_seen else "the rows have no labels"
        return f"The loss was not measured, since {cause}."
    measured = f"The loss on {performance['n_samples']:,} new samples is {performance['loss']:.4g}"
    if (validated := performance["validation_loss"]) is None:
        return f"{measured}. The version has no validated loss to set beside it."
    if performance["worse"]:
        return f"{measured}, which is worse than the validated {validated:.4g}."
    return f"{measured}, which is not clearly worse than the validated {validated:.4g}."
