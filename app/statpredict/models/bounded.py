"""A regression whose predictions are kept within the range that its target can take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from statpredict.core.arrays import Matrix
from statpredict.core.packing import require
from statpredict.models.predictor import Contrast, Predictor
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.schema import Range
from statpredict.tables.table import Label


@dataclass(frozen=True)
class Bounded(Predictor, kind="bounded"):
    inner: Predictor
    low: float | None
    high: float | None

    def check(self) -> None:
        ends = [end for end in (self.low, self.high) if end is not None]
        require(ends and ends == sorted(ends) and np.isfinite(ends).all(), "a range")
        require(self.inner.n_outputs == 1, "a regression")

    @property
    def n_columns(self) -> int:
        return self.inner.n_columns

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def row_cost(self) -> float:
        return self.inner.row_cost

    @property
    def reasons_a_row(self) -> int:
        return self.inner.reasons_a_row

    def outputs(self, x: Matrix) -> Matrix:
        return np.clip(self.inner.outputs(x), self.low, self.high)

    def parameters(self, columns: Columns) -> dict[str, Any]:
        return self.inner.parameters(columns) | {"range": [self.low, self.high]}

    def explain(
        self, x: Matrix, columns: Columns, classes: Sequence[Label], contrast: Contrast | None
    ) -> list[dict[str, Any]]:
        """What the range takes off goes into the base, so that the parts still add up."""
        reasons = self.inner.explain(x, columns, classes, contrast)
        free = self.inner.outputs(x)[:, 0]
        for reason, cut in zip(reasons, np.clip(free, self.low, self.high) - free, strict=True):
            if "base" in reason:
                reason["base"] += float(cut)
        return reasons


def bounded(predictor: Predictor, range: Range | None) -> Predictor:
    return predictor if range is None else Bounded(predictor, *range)


def unbounded(predictor: Predictor) -> Predictor:
    return predictor.inner if isinstance(predictor, Bounded) else predictor
