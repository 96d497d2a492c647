"""Samples as a task sees them: a matrix of columns, and labels as indices into known classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from statpredict.core.arrays import IndexMatrix, Indices, Mask, Matrix, Vector
from statpredict.models.families.family import Design
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.labels import positions_of
from statpredict.tables.schema import Range
from statpredict.tables.table import Label, Samples


@dataclass(frozen=True)
class Encoded:
    x: Matrix
    columns: Columns
    samples: Samples
    classes: tuple[Label, ...]
    """The model's classes, then any other labels that the samples carry."""
    codes: IndexMatrix | None
    groups: Indices | None = None
    """Each sample's group, as in `Design`."""
    times: Indices | None = None
    range: Range | None = None
    """The session's, within which predictions for these rows are kept."""

    @classmethod
    def of(
        cls,
        x: Matrix,
        columns: Columns,
        samples: Samples,
        classes: tuple[Label, ...],
        range: Range | None = None,
    ) -> "Encoded":
        if samples.codes is None:
            return cls(x, columns, samples, classes, None, range=range)
        present = labels_present(samples)
        unknown = np.flatnonzero(positions_of(present, classes) < 0)
        classes += tuple(present[position] for position in unknown)
        return cls(
            x, columns, samples, classes, positions_of(samples.labels, classes)[samples.codes]
        )

    @property
    def weights(self) -> Vector:
        return self.samples.weights

    @property
    def labelled(self) -> bool:
        return self.codes is not None or self.samples.targets is not None

    @property
    def targets(self) -> Vector:
        assert self.samples.targets is not None
        return self.samples.targets

    @property
    def truth(self) -> Indices:
        """Each row's class."""
        assert self.codes is not None
        return self.codes.reshape(-1)

    @property
    def lengths(self) -> Indices:
        """The number of rows in each chain."""
        assert self.samples.lengths is not None
        return self.samples.lengths

    def take(self, chosen: Mask) -> "Encoded":
        """Some of the samples, in the same columns and with the same classes."""
        rows = chosen[self.samples.row_owners]
        return replace(
            self,
            x=self.x[rows],
            samples=self.samples.take(chosen),
            codes=None if self.codes is None else self.codes[rows],
            groups=None if self.groups is None else self.groups[chosen],
            times=None if self.times is None else self.times[chosen],
        )

    def grouped(self, groups: Indices | None, times: Indices | None = None) -> "Encoded":
        return replace(self, groups=groups, times=times)

    def design(
        self,
        y: Vector | Indices,
        classes: tuple[Label, ...],
        losses: Callable[[Matrix, Indices], Vector] | None = None,
        scores: Callable[[Matrix, Indices], Vector] | None = None,
    ) -> Design:
        """The rows as a family fits them; a chain's rows share its weight and group."""
        owners = self.samples.row_owners
        groups = None if self.groups is None else self.groups[owners]
        times = None if self.times is None else self.times[owners]
        return Design(
            self.x, y, self.weights[owners], classes, self.columns, groups, losses, scores, times
        )


def labels_present(samples: Samples) -> list[Label]:
    if samples.codes is None:
        return []
    return [samples.labels[code] for code in np.flatnonzero(np.bincount(samples.codes.ravel()))]
