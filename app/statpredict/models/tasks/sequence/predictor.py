"""A frozen sequence model. Its outputs are each row's emissions, which decoding then joins."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.core.packing import require
from statpredict.models.predictor import Predictor
from statpredict.models.tasks.sequence.decoding import LARGEST_TRANSITION, decoding_cost
from statpredict.tables.encoding.columns import Columns


@dataclass(frozen=True)
class ChainPredictor(Predictor, kind="chain"):
    emitter: Predictor
    transitions: Matrix
    """Log-scores, laid out as `decoding` describes."""
    log_priors: Vector | None
    """What a classifier's outputs are divided by, since the transitions hold it. None in a CRF."""

    def check(self) -> None:
        size = self.n_outputs
        require(self.transitions.shape == (size + 1, size), "a transition between any two classes")
        require((np.abs(self.transitions) <= LARGEST_TRANSITION).all(), "moderate transitions")
        if self.log_priors is not None:
            require(len(self.log_priors) == size, "a prior for each class")
            require((np.abs(self.log_priors) < 1e3).all(), "positive, finite priors")

    @property
    def n_columns(self) -> int:
        return self.emitter.n_columns

    @property
    def n_outputs(self) -> int:
        return self.emitter.n_outputs

    @cached_property
    def row_cost(self) -> float:
        return self.emitter.row_cost + decoding_cost(self.n_outputs)

    def outputs(self, x: Matrix) -> Matrix:
        outputs = self.emitter.outputs(x)
        if self.log_priors is not None:
            outputs -= self.log_priors
        return outputs

    def parameters(self, columns: Columns) -> dict[str, Any]:
        """A CRF's transitions are log-scores, and counted ones are probabilities."""
        shown = self.transitions if self.log_priors is None else np.exp(self.transitions)
        return self.emitter.parameters(columns) | {"start": shown[-1], "transitions": shown[:-1]}
