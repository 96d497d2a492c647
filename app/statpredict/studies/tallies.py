"""Many models' predictions at the same points, kept as sums from which the main one follows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.models.averages import mean_loss
from statpredict.models.model import Model
from statpredict.tables.labels import positions_of
from statpredict.tables.table import Label


class Parts(NamedTuple):
    """Losses at the points, beyond the least that their targets allow."""

    mean: float
    main: float
    variance: float | None = None
    """None where it is the difference of the other two, as under squared loss."""


@dataclass(frozen=True)
class Residuals:
    """Under squared loss, the main prediction is the mean."""

    targets: Vector
    weights: Vector

    def tally(self, model: Model, x: Matrix) -> Matrix:
        residuals = model.predictor.outputs(x)[:, 0] - self.targets
        return np.array([residuals, residuals**2])

    def parts(self, mean_tally: Matrix) -> Parts:
        residuals, squares = mean_tally
        mean = mean_loss(squares, self.weights)
        return Parts(mean, min(mean_loss(residuals**2, self.weights), mean))


@dataclass(frozen=True)
class Votes:
    """Among classes, the main prediction is the one that costs least against the votes."""

    classes: tuple[Label, ...]
    costs: Matrix
    risks: Matrix
    """The loss of each answer at each point."""
    weights: Vector

    def tally(self, model: Model, x: Matrix) -> Matrix:
        choice = model.rule().choose(model.predictor.outputs(x))
        votes = np.zeros_like(self.risks)
        votes[np.arange(len(x)), positions_of(model.classes, self.classes)[choice]] = 1
        return votes

    def parts(self, mean_tally: Matrix) -> Parts:
        # Agreeing with a prediction is no variance, even where a right answer has a cost.
        disagreement = mean_tally @ (self.costs - self.costs.diagonal()[:, None])
        later_first = disagreement[:, ::-1]
        main = np.arange(len(mean_tally)), -1 - later_first.argmin(axis=1)
        mean = np.sum(mean_tally * self.risks, axis=1)
        each = mean, self.risks[main], disagreement[main]
        return Parts(*(mean_loss(losses, self.weights) for losses in each))
