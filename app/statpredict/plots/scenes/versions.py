"""The pictures of the studies of one fitted version, from their stored results."""

from typing import Any

from matplotlib.figure import Figure

from statpredict.models.selection.held_out import STANDARD_ERRORS
from statpredict.plots.bars import Bar, bars
from statpredict.plots.canvas import Caption
from statpredict.plots.losses import Reference
from statpredict.plots.wording import label, number, plural

_MOST_FEATURES = 25


def draw_importance(study: dict[str, Any], loss_name: str) -> Figure:
    rows = []
    for feature in study["features"][:_MOST_FEATURES]:
        rise, reach = feature["importance"], STANDARD_ERRORS * feature["standard_error"]
        rows.append(Bar(label(feature["name"]), rise, reach, rise > reach, number(rise, 3)))
    notes = [
        f"On {plural(study['n_samples'], 'held-out sample')}, the {loss_name} is "
        f"{number(study['held_out_loss'], 3)} with nothing shuffled.",
        f"Whiskers reach {STANDARD_ERRORS:g} standard errors, and a grey bar may be chance.",
        *_left_off(study),
    ]
    caption = Caption(f"What each feature is worth to {label(study['model'], 32)}", notes)
    return bars(caption, f"rise in {loss_name} when the feature is shuffled", rows)


def draw_monitoring(study: dict[str, Any], loss_name: str) -> Figure:
    columns = [
        *study["features"][:_MOST_FEATURES],
        {"name": "(prediction)", **study["predictions"]},
    ]
    rows = [
        Bar(label(column["name"]), column["size"], 0.0, column["drifted"], _kinds(column))
        for column in columns
    ]
    notes = [
        label(study["reasons"][0], 400),
        "A grey bar is too short to matter, or may be chance.",
        *_left_off(study),
    ]
    title = f"{label(study['model'], 32)} on {plural(study['n_samples'], 'sample')}"
    least = Reference("enough to matter", study["least_size"], study["least_size"])
    caption = Caption(f"{title}: {study['verdict']}", notes)
    return bars(caption, "greatest move in a share of the rows (Cohen's h)", rows, [least])


def _kinds(column: dict[str, Any]) -> str:
    return ", ".join(change["kind"].replace("_", " ") for change in column["changes"])


def _left_off(study: dict[str, Any]) -> list[str]:
    count = len(study["features"])
    return [f"Shows {_MOST_FEATURES} of {count:,} features."] * (count > _MOST_FEATURES)
