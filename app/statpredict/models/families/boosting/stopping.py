"""Early stopping that leaves the held-out rows fit to validate with.

The loss at the best number of trees is flattered by the choice of that number. So the model keeps
the number that all the rows choose, and each half of them is scored at the other half's choice.
"""

import numpy as np

from statpredict.core.arrays import Matrix
from statpredict.core.distinct import renumbered
from statpredict.models.families.boosting.objectives import Objective
from statpredict.models.families.boosting.plan import Plan
from statpredict.models.families.family import Design

# It waits for a gain until the learning rates add up to about 1, and a fifth longer than so far.
_SHORTEST_WAIT, _LONGEST_WAIT, _WAIT_SHARE = 12, 40, 0.2
# A gain is worth waiting for if it is this share of the loss, and this share of one row's loss.
_LEAST_GAIN, _LEAST_GAIN_IN_ROWS = 1e-3, 0.2
_TIE = 1 - 1e-7


class EarlyStopping:
    def __init__(self, objective: Objective, held_out: Design, plan: Plan) -> None:
        assert held_out.groups is not None
        self._objective = objective
        self._in_second = renumbered(held_out.groups) % 2 == 1
        parts = np.array([~self._in_second, self._in_second, np.ones_like(self._in_second)])
        self._weights = parts * (held_out.weights / held_out.weights.max(initial=0))
        wait = min(max(1 / plan.rates[0], _SHORTEST_WAIT), _LONGEST_WAIT)
        self._judges = [
            _Judge(loss, objective.held_out_state, n_rows, wait, bool(held_out.classes))
            for loss, n_rows in zip(self._losses(), parts.sum(axis=1).tolist(), strict=True)
        ]

    def is_due(self, trees: int) -> bool:
        """Take note of the objective's predictions after this many trees."""
        for judge, loss in zip(self._judges, self._losses(), strict=True):
            judge.see(trees, loss, self._objective.held_out_state)
        return all(judge.done for judge in self._judges)

    def outcome(self) -> tuple[int, Matrix]:
        """The number of trees to keep, and the objective's state for each held-out row."""
        first, second, both = self._judges
        return both.trees, np.where(self._in_second[:, None], first.state, second.state)

    def _losses(self) -> list[float]:
        losses: list[float] = (self._weights @ self._objective.held_out_losses()).tolist()
        return losses


class _Judge:
    """Chooses the number of trees with the least loss on some of the held-out rows."""

    def __init__(
        self, loss: float, state: Matrix, n_rows: int, wait: float, classifies: bool
    ) -> None:
        self.trees, self.done = 0, False
        self.state = state.copy()
        """The predictions for all the held-out rows, at the number chosen."""
        self._least, self._wait = loss, wait
        one_row = _LEAST_GAIN_IN_ROWS / max(n_rows, 1)
        # Where classes separate, log loss shrinks by a steady share for ever, to no purpose.
        self._negligible = one_row * loss * classifies
        self._kept = 1 - max(_LEAST_GAIN, one_row)
        self._goal, self._last_gain = loss, 0

    def see(self, trees: int, loss: float, state: Matrix) -> None:
        if self.done:
            return
        if loss < self._least * _TIE:
            self._least, self.trees = loss, trees
            self.state[:] = state
        if loss < self._goal * _TIE:
            self._goal, self._last_gain = self._kept * loss - self._negligible, trees
        self.done = trees - self._last_gain >= self._wait + _WAIT_SHARE * self._last_gain
