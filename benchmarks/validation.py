"""How true the validated loss is, and how often its interval and a prediction's interval hold.

The tables are made up, so that the true loss can be measured on many new rows. None of them was
used to set a constant of the validation.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.harness import heading, row
from statpredict.models.model import Model
from tests.models.fitting import fit, predict

REPEATS, SIZES, NEW_ROWS = 8, (120, 800), 2000
KINDS = ("linear", "knn", "tree")
NAMES = ("a", "b", "c", "d")
Array = NDArray[Any]


class Drawn(NamedTuple):
    """Samples to fit, then new ones. A label is made from a row's level."""

    x: Array
    level: Array
    fitted: Array
    """The rows that are posted; the last `NEW_ROWS` are the new ones."""
    declared: dict[str, Any]


def _signal(x: Array) -> Array:
    return np.asarray(np.sin(1.5 * x[:, 0]) + 0.6 * x[:, 1] + 0.4 * x[:, 1] * x[:, 2])


def _table(rng: Generator, x: Array, shared: Any = 0) -> Drawn:
    level = _signal(x) + shared + rng.logistic(0, 0.35, len(x))
    return Drawn(x, level, np.arange(len(x) - NEW_ROWS), {"features": NAMES})


def independent(rng: Generator, n: int) -> Drawn:
    return _table(rng, rng.uniform(-1.7, 1.7, (n + NEW_ROWS, 4)))


def copied(rng: Generator, n: int) -> Drawn:
    """Each row is posted one to five times."""
    table = independent(rng, n // 2)
    return table._replace(fitted=table.fitted.repeat(rng.integers(1, 6, n // 2)))


def discrete(rng: Generator, n: int) -> Drawn:
    return _table(rng, rng.binomial(3, [0.5, 0.4, 0.2, 0.7], (n + NEW_ROWS, 4)) - 1.0)


def grouped(rng: Generator, n: int) -> Drawn:
    """Sites of uneven sizes, whose rows are alike."""
    site = np.r_[rng.integers(n // 4, size=n), n + rng.integers(NEW_ROWS, size=NEW_ROWS)]
    own = rng.normal(size=(n + NEW_ROWS, 5))[site]
    table = _table(rng, 0.9 * own[:, :4] + rng.normal(0, 0.2, (len(site), 4)), 0.7 * own[:, 4])
    return table._replace(x=np.c_[site, table.x], declared={"features": ("site_id", *NAMES)})


def drifting(rng: Generator, n: int) -> Drawn:
    """A random walk moves the level. The new rows come from the next sixth of the time."""
    step = np.r_[np.arange(n), n + rng.integers(n // 6, size=NEW_ROWS)]
    walk = rng.normal(0, 1 / np.sqrt(n), 2 * n).cumsum()
    table = _table(rng, rng.uniform(-1.7, 1.7, (len(step), 4)), walk[step])
    declared = {"features": ("step", *NAMES), "time": "step"}
    return table._replace(x=np.c_[step, table.x], declared=declared)


COSTS = {"kind": "binary_costs", "positive": True, "false_negative": 25}
TARGETS: dict[str, tuple[Callable[[Array], Array], dict[str, Any]]] = {
    "number": (lambda level: level, {"task": "regression"}),
    "skewed number": (lambda level: np.exp(0.7 * level), {"task": "regression"}),
    "two classes": (lambda level: level > 0, {}),
    "rare, miss costs 25": (lambda level: level > 1.8, {"loss": COSTS}),
}


def run(only: str) -> None:
    heading(
        "Validation",
        "rows",
        "target",
        *(f"reported / true, {n} rows" for n in SIZES),
        "95% interval holds",
        "± 2 standard errors holds",
        "90% intervals or sets cover",
    )
    for draw, target in product((independent, copied, discrete, grouped, drifting), TARGETS):
        if only not in f"{draw.__name__} {target}":
            continue
        cases = product(SIZES, KINDS, range(REPEATS))
        figures = [_measure(draw, target, n, kind, seed) for seed, (n, kind, _) in enumerate(cases)]
        reported, true, holds, naive, covered = np.array(figures).T.reshape(5, len(SIZES), -1)
        ratios = (f"{ratio:.2f}" for ratio in np.nansum(reported, 1) / np.nansum(true, 1))
        shares = (f"{np.nanmean(one):.0%}" for one in (holds, naive, covered))
        row(draw.__name__, target, *ratios, *shares)


def _measure(
    draw: Callable[[Generator, int], Drawn], target: str, n: int, kind: str, seed: int
) -> tuple[float, ...]:
    x, level, fitted, declared = draw(np.random.default_rng(seed), n)
    label, task = TARGETS[target]
    y = label(level)
    if len(np.unique(y[fitted])) < 2:
        return (np.nan,) * 5
    model = fit(x[fitted], y[fitted], {"kind": kind}, **declared, **task)
    true, covered = _on_new_rows(model, x[-NEW_ROWS:], y[-NEW_ROWS:])
    loss, error, (low, high) = (
        model.validation_loss,
        model.standard_error,
        model.validation_interval,
    )
    return loss, true, low <= true <= high, abs(loss - true) <= 2 * error, covered


def _on_new_rows(model: Model, x: Array, y: Array) -> tuple[float, float]:
    """The loss, and the coverage at level 0.9 where the model has the rows to give one."""
    has_level = model.calibration is None or model.calibration.counts.min() >= 9
    reply = predict(model, x, level=0.9 if has_level else None)
    if model.shape.numeric:
        low, high = reply["interval"].T
        return np.mean((reply["prediction"] - y) ** 2), np.mean((low <= y) & (y <= high))
    costs = model.loss.matrix(model.classes)[y.astype(int), np.array(reply["prediction"], int)]
    held = [label in found for label, found in zip(y, reply.get("sets", ()), strict=False)]
    return costs.mean(), np.mean(held) if held else np.nan
