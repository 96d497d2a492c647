"""The target as columns of numbers, and tests of whether a text or a date is related to it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.tables.encoding.training import Training, totals

_MOST_LABELS = 16
# A test errs this often on unrelated data. A feature is put to several.
_SIGNIFICANCE = 1e-3
# Held-out scores are made of each other's labels, which doubles their correlation's variance.
_HELD_OUT_VARIANCE = 2
_MOST_EXPLAINING_COLUMNS = 500


@dataclass(frozen=True)
class Responses:
    values: Matrix
    """(rows, responses), each of mean 0."""
    names: tuple[str, ...]
    """What the score for each is called."""
    shares: Vector
    """The rows' weights, summing to 1."""
    size: float
    """How many independent rows of equal weight would tell as much."""

    @classmethod
    def of(cls, training: Training, others: Matrix | None, names: tuple[str, ...] = ()) -> Self:
        """The target's columns. A single one comes with its residuals on the `others` columns.

        Beside a strong feature, only the residuals show a weaker one's effect. A fold passes the
        `names` of the whole fit's responses, and gets the same ones.
        """
        shares = training.weights / training.total
        columns = _target_columns(training, names)
        columns = {name: _standardised(column, shares) for name, column in columns.items()}
        if len(columns) == 1 and others is not None:
            ((name, column),) = columns.items()
            columns[f"partial {name}"] = _unexplained(column, others, shares)
        size = training.original_share / float(shares @ shares)
        return cls(np.column_stack(list(columns.values())), tuple(columns), shares, size)

    def correlations(self, scores: Matrix) -> Vector:
        """Of each column with the response in the same place, over the rows that have scores."""
        rows = ~np.isnan(scores[:, 0])
        shares = self.shares[rows] / self.shares[rows].sum()
        y = _standardised(self.values[rows, : scores.shape[1]], shares)
        return np.asarray(shares @ (_standardised(scores[rows], shares) * y))

    def are_predicted(self, correlations: Vector, share_of_rows: float) -> bool:
        """Whether held-out scores correlate with the responses beyond chance."""
        size = self.size * share_of_rows
        variance = _HELD_OUT_VARIANCE if share_of_rows == 1 else 1
        # Only a positive correlation counts, which halves the chance of it.
        chances = _chances(correlations.clip(0) ** 2, 1, size, variance) / 2
        return bool(chances.min() * len(chances) < 5 * _SIGNIFICANCE)

    def follow(self, values: Vector) -> bool:
        """Whether a response rises or falls with the values."""
        correlations = self.correlations(np.tile(values[:, None], len(self.names)))
        size = self.size * self.shares[~np.isnan(values)].sum()
        return _is_significant(_chances(correlations**2, 1, size))

    def differ_by(self, codes: Indices) -> bool:
        """Whether a response's mean differs between the codes, by analysis of variance."""
        shares = np.bincount(codes, self.shares)
        sums = np.array([np.bincount(codes, self.shares * column) for column in self.values.T])
        between = (sums[:, shares > 0] ** 2 / shares[shares > 0]).sum(axis=1)
        explained = between / np.maximum(self.shares @ self.values**2, 1e-300)
        return _is_significant(_chances(explained, int(np.count_nonzero(shares)) - 1, self.size))

    def detrended(self, values: Vector) -> Self:
        """Without what a line through the values explains."""
        rest = [_unexplained(column, values[:, None], self.shares) for column in self.values.T]
        return replace(self, values=np.column_stack(rest))


def _target_columns(training: Training, names: tuple[str, ...]) -> dict[str, Vector]:
    samples = training.samples
    if samples.codes is None:
        assert samples.targets is not None
        return {"score": samples.targets}
    codes = samples.codes
    # A ranking has a column for each place, and a label's response is the place that it has.
    counts = totals(codes[:, 0], training.weights, len(samples.labels))
    places = {f"score for {label}": place for place, label in enumerate(samples.labels)}
    if names:
        chosen = [name for name in names if not name.startswith("partial ")]
    else:
        chosen = sorted(places, key=lambda name: (-counts[places[name]], name))
        chosen = [name for name in chosen if counts[places[name]] or codes.shape[1] > 1]
        chosen = chosen[-1:] if len(chosen) == 2 else chosen[:_MOST_LABELS]
    earliness = np.arange(codes.shape[1], 0, -1.0)
    return {name: (codes == places[name]) @ earliness for name in chosen}


def _standardised(values: Matrix, shares: Vector) -> Matrix:
    """With mean 0 and variance 1 in each column, or else all 0."""
    unit = values - values.min(axis=0)
    unit /= np.maximum(unit.max(axis=0), 1e-300)  # Squares must not overflow.
    unit -= shares @ unit
    unit /= np.maximum(np.sqrt(shares @ unit**2), 1e-300)
    return np.asarray(unit)


def _unexplained(response: Vector, others: Matrix, shares: Vector) -> Vector:
    """The residuals of a ridge regression, without those that are mere rounding."""
    x = _standardised(others[:, :_MOST_EXPLAINING_COLUMNS], shares)
    weighted = x.T * shares
    # The penalty is slight unless there are nearly as many columns as rows.
    penalty = 1e-9 + (x.shape[1] * float(shares @ shares)) ** 2
    gram = weighted @ x + penalty * np.eye(x.shape[1])
    residuals = response - x @ np.linalg.solve(gram, weighted @ response)
    return np.asarray(residuals * (shares @ residuals**2 > 1e-12))


def _chances(explained: Vector, degrees: int, size: float, variance: float = 1) -> Vector:
    """How often unrelated data has such shares of its variance explained, by the F test."""
    from scipy.special import fdtrc

    if degrees < 1 or (rest := size - degrees - 1) < 1:
        return np.ones(len(explained))
    ratio = explained / degrees / np.maximum((1 - explained) / rest, 1e-300)
    return np.asarray(fdtrc(degrees, rest, ratio / variance))


def _is_significant(chances: Vector) -> bool:
    return bool(chances.min() * len(chances) < _SIGNIFICANCE)
