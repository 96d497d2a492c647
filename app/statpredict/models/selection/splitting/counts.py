"""Tables of counts, in which one row stands for many samples, such as a page's clicks.

Held out whole, the row of clicks would be predicted from the row of the visits with no click. So
such rows are cut into pieces, which folds share as they would the samples themselves.
"""

from collections.abc import Sequence

import numpy as np

from statpredict.core.arrays import Indices
from statpredict.core.distinct import row_ranks
from statpredict.models.selection.splitting.roles import comparable_matrix
from statpredict.tables.selecting import with_features
from statpredict.tables.table import Samples

_MOST_PIECES, _LEAST_PIECES_A_ROW = 20_000, 5
_LEAST_MIXED_SHARE = 0.25


def is_table_of_counts(samples: Samples, features: Sequence[str]) -> bool:
    """Whether a classification's weights count the samples that have each row's features and class.

    Such weights are whole, and no row is listed twice, though features recur with other classes.
    """
    assert samples.codes is not None
    weights, labels = samples.weights, samples.codes[:, 0]
    if weights.min() == weights.max() or (weights % 1).any():
        return False
    a_class = np.empty(labels.max() + 1)
    a_class[labels] = weights
    if (a_class[labels] == weights).all():  # These weigh the classes.
        return False
    table = with_features(samples, features).x
    points = row_ranks(comparable_matrix(table, range(len(features))))
    if len(np.unique(points * len(a_class) + labels)) < len(points):
        return False
    is_mixed = np.bincount(points)[points] > 1
    return bool(weights @ is_mixed >= _LEAST_MIXED_SHARE * weights.sum())


def pieces_of(samples: Samples) -> Indices:
    """Into how many each row is cut: one a sample, as far as that keeps the table small."""
    most = max(_MOST_PIECES // len(samples), _LEAST_PIECES_A_ROW)
    return np.minimum(samples.weights, most).astype(np.int64)
