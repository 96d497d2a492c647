"""The picture of each kind of study, from its stored result."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from statpredict.models.families import FAMILIES
from statpredict.plots.canvas import Caption
from statpredict.plots.losses import (
    STANDARD_ERRORS,
    Curve,
    Dot,
    Parts,
    Reference,
    curves,
    dots,
    stacks,
)
from statpredict.plots.scenes.versions import draw_importance, draw_monitoring
from statpredict.plots.wording import label, number

Result = dict[str, Any]

_MOST_ROWS = 60
# A baseline this many times the worst model's loss would squeeze the models into a corner.
_FAR_BASELINE = 3
_REACH = f"{STANDARD_ERRORS} standard errors to each side."

_LOSSES = {
    "zero_one": "error rate",
    "squared": "mean squared error",
    "kendall": "share of pairs in the wrong order",
    "hamming": "share of wrong positions",
}
_VERDICTS = {
    "more_data": "more data should help",
    "other_model": "another model should help",
    "better_features": "it will take better features",
    "unclear": "no clear answer",
}


def draw_study(study: Result) -> Figure:
    scenes: dict[str, Callable[[Result, str], Figure]] = {
        "compare": _comparison,
        "learning-curve": _learning_curves,
        "bias-variance": _decomposition,
        "bayes-bounds": _bounds,
        "diagnose": _diagnosis,
        "importance": draw_importance,
        "monitor": draw_monitoring,
    }
    return scenes[study["kind"]](study, _LOSSES.get(study["loss"]["kind"], "mean cost"))


def _comparison(study: Result, loss_name: str) -> Figure:
    rows = [
        Dot(_name(each["model"]), each["loss"], _interval(each), each["tied_with_best"])
        for each in study["results"]
    ]
    notes = ["Filled dots tie with the best. Bars are 95% intervals."]
    references = _floor(study)
    if (baseline := study["baseline_loss"]) is not None:
        if baseline <= _FAR_BASELINE * rows[-1].loss:
            references.append(Reference("best constant", baseline, baseline, "-."))
        else:
            notes.append(f"The best constant prediction has {number(baseline, 3)}.")
    return dots(Caption("Models compared on held-out samples", notes), loss_name, rows, references)


def _interval(tried: Result) -> tuple[float, float]:
    """A study that an early release stored has only a standard error."""
    low, high = tried.get("interval") or _around(tried["loss"], tried["standard_error"])
    return low, high


def _around(loss: float, error: float) -> tuple[float, float]:
    return loss - STANDARD_ERRORS * error, loss + STANDARD_ERRORS * error


def _learning_curves(study: Result, loss_name: str) -> Figure:
    caption = Caption("Learning curves", [f"Bands reach {_REACH}"])
    return curves(caption, loss_name, _curves(study), _floor(study))


def _decomposition(study: Result, loss_name: str) -> Figure:
    results = study["results"]
    sizes, noise = {each["n"] for each in results}, results[0]["noise"]
    rows = [
        Parts(
            _name(each["model"]) + (f"; n {each['n']:,}" if len(sizes) > 1 else ""),
            noise or 0.0,
            each["bias"],
            each["variance_effect"],
        )
        for each in results[:_MOST_ROWS]
    ]
    notes = [f"Each model learns from {min(sizes):,} samples."] if len(sizes) == 1 else []
    if len(rows) < len(results):
        notes.append(f"Shows the first {len(rows)} of {len(results):,} results.")
    if any(row.variance_effect < 0 for row in rows):
        notes.append("A thin bar is negative: it runs back from the end of the one before.")
    floor = None if noise is None else Reference("Bayes loss", noise, noise)
    return stacks(Caption("Bias and variance", notes), loss_name, rows, floor)


def _bounds(study: Result, loss_name: str) -> Figure:
    ends = study["lower"], study["upper"]
    # A study that an early release stored has only the two ends.
    rows = [Dot("estimated Bayes loss", study.get("estimate", sum(ends) / 2), ends, True)]
    if (nearest := study["nearest_neighbour_error"]) is not None:
        rows.append(Dot("nearest neighbour", nearest, (nearest, nearest), False))
    caption = Caption("How low could the loss be?", [study["method"]])
    return dots(caption, loss_name, rows, _floor(study))


def _diagnosis(study: Result, loss_name: str) -> Figure:
    best, references = study["best"]["loss"], _floor(study)
    if (bounds := study["bounds"]) and (bounds["standard_error"] or not references):
        references.append(Reference("estimated Bayes loss", bounds["lower"], bounds["upper"]))
    references.append(Reference("best model tried", best, best, "-."))
    conclusion = label(study["reasons"][0], 400)
    caption = Caption(
        f"Diagnosis: {_VERDICTS[study['verdict']]}", [conclusion, f"Bands reach {_REACH}"]
    )
    return curves(caption, loss_name, _curves(study), references)


def _curves(study: Result) -> list[Curve]:
    fields = ("sizes", "expected_loss", "standard_error", "empirical_loss")
    lines = []
    for curve in study["curves"]:
        table = np.array([curve[field] for field in fields], dtype=np.float64)
        lines.append(Curve(_name(curve["model"]), *table[:, table[0].argsort()]))
    return lines


def _floor(study: Result) -> list[Reference]:
    least = study.get("bayes_loss")
    return [Reference("Bayes loss", least["value"], least["value"])] if least else []


def _name(model: str | dict[str, Any]) -> str:
    """A version's ref, or a family with the options that differ from its defaults."""
    if isinstance(model, str):
        return label(model, 44)
    family = FAMILIES[model["kind"]]
    options = [
        _option(name, value)
        for name, value in model.items()
        if value != (default := getattr(family.defaults, name)) and (value or default is not None)
    ]
    return label(", ".join([family.title, *options]), 48)


def _option(name: str, value: object) -> str:
    match value:
        case bool():
            return name if value else f"no {name}"
        case int() | float():
            return f"{name} {number(value, 2)}"
        case str():
            return f"{name} {value}"
    return f"own {name}"
