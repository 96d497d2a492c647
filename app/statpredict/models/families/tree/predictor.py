"""A frozen tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statpredict.core.arrays import Indices, Matrix, OutMatrix, Vector, freeze
from statpredict.core.kernels import kernel
from statpredict.core.packing import require
from statpredict.models.families.tree.nodes import LEAF, ancestors_among, is_tree, subtree_ends
from statpredict.models.families.votes import CsrMatrix, are_counts, smooth
from statpredict.models.predictor import Boxes, Contrast, Predictor
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.table import Label

NANOSECONDS_A_LEVEL = 6.0


@dataclass(frozen=True)
class TreePredictor(Predictor, kind="tree"):
    """Arrays with an entry for each node, depth first. A row goes left if value ≤ threshold."""

    width: int
    column: Indices
    """The column that the node tests, or LEAF."""
    threshold: Vector
    weight: Vector
    """The summed weight of the node's samples."""
    mean: Vector
    """The mean target of the node's samples; empty for a classifier."""
    leaf_counts: CsrMatrix
    """Nodes by classes, filled in for a classifier's leaves only; see `class_counts`."""
    prior_votes: Vector
    """Empty for a regression."""
    shrunk_outputs: Matrix | None = None
    """Each node's outputs, where they do not follow from its own samples alone."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self._walk_arguments, self.row_cost  # Derived now, so that no request waits for them.
        freeze(self)

    def check(self) -> None:
        size, counts, n_classes = len(self.column), self.leaf_counts, len(self.prior_votes)
        require(0 < self.width < 2**31, "a positive width")
        require(((self.column >= LEAF) & (self.column < self.width)).all(), "known columns")
        require(is_tree(self.column), "nodes that form one tree")
        require(
            len(self.threshold) == len(self.weight) == len(counts.starts) - 1 == size,
            "a threshold, a weight and class counts for each node",
        )
        require(len(self.mean) == (0 if n_classes else size), "either classes or each node's mean")
        require(np.isfinite(self.threshold).all(), "finite thresholds")
        require(np.isfinite(self.mean).all(), "finite means")
        require(((counts.columns >= 0) & (counts.columns < n_classes)).all(), "known classes")
        require(
            all(map(are_counts, (self.weight, counts.amounts, self.prior_votes))),
            "positive, finite weights and counts",
        )
        if (shrunk := self.shrunk_outputs) is not None:
            require(shrunk.shape == (size, n_classes or 1), "outputs for each node")
            require(np.isfinite(shrunk).all(), "finite outputs")

    @property
    def n_columns(self) -> int:
        return self.width

    @cached_property
    def n_outputs(self) -> int:
        return len(self.prior_votes) or 1

    @cached_property
    def row_cost(self) -> float:
        leaves = self.column == LEAF
        levels = np.average(self.depths[leaves], weights=self.weight[leaves])
        return float(NANOSECONDS_A_LEVEL * (levels + 1) + self.n_outputs)

    @cached_property
    def ends(self) -> Indices:
        """For each node, the first node past its subtree."""
        return subtree_ends(self.column)

    @cached_property
    def depths(self) -> Indices:
        """The number of splits above each node."""
        return ancestors_among(np.flatnonzero(self.column != LEAF), self.ends)

    def children(self, node: int) -> tuple[int, int]:
        """A split's left and right nodes."""
        return node + 1, int(self.ends[node + 1])

    def class_counts(self, node: int) -> Vector:
        """The weight of each class among the samples of any node."""
        counts = self.leaf_counts
        below = slice(counts.starts[node], counts.starts[self.ends[node]])
        totals = np.bincount(counts.columns[below], counts.amounts[below], len(self.prior_votes))
        return totals.astype(np.float64)

    def node_outputs(self, node: int) -> Vector:
        """The outputs that any node would give as a leaf."""
        if self.shrunk_outputs is not None:
            return np.asarray(self.shrunk_outputs[node])
        if len(self.prior_votes):
            return np.log(self.class_counts(node) + self.prior_votes)
        return self.mean[node : node + 1]

    def outputs(self, x: Matrix) -> Matrix:
        outputs = np.empty((len(x), self.n_outputs))
        _walk(x, outputs, *self._walk_arguments)
        return outputs

    def parameters(self, columns: Columns) -> dict[str, Any]:
        return {"depth": int(self.depths.max()), "leaves": (len(self.column) + 1) // 2}

    def explain(
        self, x: Matrix, columns: Columns, classes: Sequence[Label], contrast: Contrast | None
    ) -> list[dict[str, Any]]:
        return [self._path(row, columns) for row in x]

    def geometry(self) -> Boxes:
        n_leaves = (len(self.column) + 1) // 2
        low = np.full((n_leaves, self.width), -np.inf)
        high = np.full((n_leaves, self.width), np.inf)
        leaves_before = np.concatenate([[0], np.cumsum(self.column == LEAF)])
        for node in np.flatnonzero(self.column != LEAF).tolist():
            first, middle, last = leaves_before[[*self.children(node), self.ends[node]]]
            left, right = (side[:, self.column[node]] for side in (high, low))
            left[first:middle] = np.minimum(left[first:middle], self.threshold[node])
            right[middle:last] = np.maximum(right[middle:last], self.threshold[node])
        # A box holds its upper corner, unless an imported tree has a leaf that no row can reach.
        reached = (low < high).all(axis=1)
        return Boxes(low[reached], high[reached], self.outputs(high[reached]))

    def _path(self, row: Vector, columns: Columns) -> dict[str, Any]:
        node, path = 0, []
        while (column := self.column[node]) != LEAF:
            value, threshold = float(row[column]), float(self.threshold[node])
            goes_right = value > threshold
            name, feature = columns.names[column], columns.features[column]
            names = {"column": name} if name == feature else {"feature": feature, "column": name}
            side = ">" if goes_right else "<="
            path.append({**names, "threshold": threshold, "side": side, "value": value})
            node = self.children(node)[goes_right]
        return {"path": path, "n_samples": float(self.weight[node])}

    @cached_property
    def _walk_arguments(self) -> tuple[Indices, Vector, Indices, Indices, Indices, Vector, Vector]:
        """The splits, each leaf's outputs as a sparse row, and the outputs of absent classes."""
        absent = np.zeros((1, self.n_outputs))
        if self.shrunk_outputs is not None:
            size, width = self.shrunk_outputs.shape
            starts, classes = np.arange(size + 1) * width, np.tile(np.arange(width), size)
            present = self.shrunk_outputs.reshape(1, -1)
        elif len(self.prior_votes):
            starts, classes = self.leaf_counts.starts, self.leaf_counts.columns
            present = np.array([self.leaf_counts.amounts])
            smooth(present, self.prior_votes[classes])
            smooth(absent, self.prior_votes)
        else:
            starts, classes = np.arange(len(self.mean) + 1), np.zeros_like(self.column)
            present = self.mean[None]
        return self.column, self.threshold, self.ends, starts, classes, present[0], absent[0]


@kernel
def _walk(
    x: Matrix,
    outputs: OutMatrix,
    column: Indices,
    threshold: Vector,
    ends: Indices,
    starts: Indices,
    classes: Indices,
    present: Vector,
    absent: Vector,
) -> None:
    for row in range(len(x)):
        node = 0
        while column[node] != LEAF:
            node = node + 1 if x[row, column[node]] <= threshold[node] else ends[node + 1]
        for output in range(len(absent)):
            outputs[row, output] = absent[output]
        for entry in range(starts[node], starts[node + 1]):
            outputs[row, classes[entry]] = present[entry]
