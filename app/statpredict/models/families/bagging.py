"""Families whose model is the average of members that each hold out a fold."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

import numpy as np

from statpredict.core.arrays import Mask, Matrix
from statpredict.core.distinct import renumbered
from statpredict.models.families.family import Chosen, Design, Family, Fitted
from statpredict.models.predictor import Predictor

_MEMBERS = 5
_ONE_MEMBER_ABOVE = 100_000
_MOST_HELD_OUT = 40_000


@dataclass(frozen=True)
class Member(Generic[Chosen]):
    """One fold's model."""

    predictor: Predictor
    outputs: Matrix
    """For the held-out rows. No row's label has shaped its own outputs, so they can validate."""
    options: Chosen
    """Every option as resolved."""


class BaggedFamily(Family[Chosen]):
    """A family whose model is the average of one member a fold, so validating it also fits it."""

    @abstractmethod
    def fit_member(
        self, train: Design, held_out: Design, options: Chosen, seconds: float | None = None
    ) -> Member[Chosen]:
        """Fit on `train`, and settle the "auto" options on `held_out`, whose groups stay whole.

        Both have the columns and classes of the whole design, though a class may be absent from
        their rows. After `seconds`, it returns the best that it has.
        """

    @abstractmethod
    def typical(self, resolved: Sequence[Chosen]) -> Chosen:
        """Of some members' options, those that fit one model like most of them."""

    @abstractmethod
    def merge(
        self, members: Sequence[Member[Chosen]], design: Design, options: Chosen
    ) -> Fitted[Chosen]:
        """The members' average as one predictor."""

    def fit(self, design: Design, options: Chosen) -> Fitted[Chosen]:
        folds = _held_out(design) if options.automatic else [np.zeros(len(design.x), np.bool_)]
        members = [
            self.fit_member(
                design.take(np.flatnonzero(~fold)), design.take(np.flatnonzero(fold)), options
            )
            for fold in folds
        ]
        fitted = self.merge(members, design, options)
        # The latest rows say the most about the future, so the model must not do without them.
        refits = options.automatic and design.latest is not None
        return self.fit(design, fitted.options) if refits else fitted


def _held_out(design: Design) -> list[Mask]:
    """The rows that each member holds out. Among very many rows, one member is enough."""
    assert design.groups is not None
    if design.latest is not None:
        return [design.latest]
    groups, n_rows = renumbered(design.groups), len(design.x)
    n_groups = int(groups.max()) + 1
    if n_groups == 1:  # Such as one long chain, whose later rows must then serve.
        return [np.arange(n_rows) >= n_rows - n_rows // _MEMBERS]
    if n_rows > _ONE_MEMBER_ABOVE:
        return [groups % max(_MEMBERS, n_rows // _MOST_HELD_OUT) == 0]
    return [groups % _MEMBERS == fold for fold in range(min(_MEMBERS, n_groups))]
