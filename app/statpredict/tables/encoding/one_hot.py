"""Turns category codes into indicator columns."""

import numpy as np

from statpredict.core.arrays import Indices, Matrix
from statpredict.core.kernels import kernel


@kernel
def one_hot(values: Matrix, edges: Indices) -> Matrix:
    """Feature j fills columns edges[j] to edges[j + 1]: with its value, or with a 1 at its code."""
    matrix = np.zeros((len(values), edges[-1]))
    for row in range(len(values)):
        for j in range(len(edges) - 1):
            if edges[j + 1] - edges[j] == 1:
                matrix[row, edges[j]] = values[row, j]
            else:
                matrix[row, edges[j] + int(values[row, j])] = 1.0
    return matrix
