"""A generative model whose classes are mixtures of Gaussians."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from statpredict.core.arrays import Indices, Matrix
from statpredict.core.kernels import kernel
from statpredict.core.packing import require
from statpredict.models.families.generative.predictor import GenerativePredictor
from statpredict.models.families.votes import divides
from statpredict.models.predictor import Contrast, Predictor
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.table import Label


@dataclass(frozen=True)
class MixturePredictor(Predictor, kind="generative_mixture"):
    components: GenerativePredictor
    """A classifier with a class for each component."""
    starts: Indices
    """Class k has the components from starts[k] up to starts[k + 1]."""

    def check(self) -> None:
        require(divides(self.starts, self.components.n_outputs), "components in class order")
        require(self.n_outputs > 1 and np.diff(self.starts).all(), "a component in each class")

    @property
    def n_columns(self) -> int:
        return self.components.n_columns

    @property
    def n_outputs(self) -> int:
        return len(self.starts) - 1

    @property
    def row_cost(self) -> float:
        return self.components.row_cost + 8.0 * self.components.n_outputs

    def outputs(self, x: Matrix) -> Matrix:
        return _log_sums(self.components.rule.outputs(x), self.starts)

    def parameters(self, columns: Columns) -> dict[str, Any]:
        """Means and covariances are the components', and `weights` their shares of their class."""
        described = self.components.parameters(columns)
        owners = np.repeat(np.arange(self.n_outputs), np.diff(self.starts))
        priors = np.bincount(owners, self.components.priors)
        kept = ("columns", "means", "numeric_columns", "covariances")
        return {name: described[name] for name in kept} | {
            "priors": priors,
            "component_classes": owners,
            "weights": self.components.priors / priors[owners],
        }

    @np.errstate(all="ignore")
    def explain(
        self, x: Matrix, columns: Columns, classes: Sequence[Label], contrast: Contrast | None
    ) -> list[dict[str, Any]]:
        """Contrasts the two classes' likeliest components. What the others add joins the base."""
        assert contrast is not None
        logs, each = self.components.outputs(x), np.arange(len(x))
        sums, places = _log_sums(logs, self.starts), np.arange(logs.shape[1])

        def likeliest(k: Indices) -> tuple[Indices, Any]:
            own = (self.starts[k, None] <= places) & (places < self.starts[k + 1, None])
            component = np.where(own, logs, -np.inf).argmax(axis=1)
            return component, sums[each, k] - logs[each, component]

        (favoured, added), (other, opposed) = (
            likeliest(contrast.favoured),
            likeliest(contrast.other),
        )
        reasons = self.components.explain(x, columns, classes, Contrast(favoured, other))
        for reason, rest in zip(reasons, (added - opposed).tolist(), strict=True):
            reason["base"] += rest
        return reasons


@kernel
def _log_sums(logs: Matrix, starts: Indices) -> Matrix:
    sums = np.empty((len(logs), len(starts) - 1))
    for row in range(len(logs)):
        for k in range(len(starts) - 1):
            top, total = -math.inf, 0.0
            for component in range(starts[k], starts[k + 1]):
                top = max(top, logs[row, component])
            for component in range(starts[k], starts[k + 1]):
                total += math.exp(max(logs[row, component] - top, -60.0))
            sums[row, k] = top + math.log(total)
    return sums
