"""Making the profile of a model from the rows that it was fitted on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.core.distinct import renumbered
from statpredict.models.averages import relative
from statpredict.models.evaluation import encode
from statpredict.models.model import Model
from statpredict.models.profiles.measures import (
    WORDING,
    WORDING_BUCKETS,
    Measured,
    bins_of,
    magnitude_of,
    measure_features,
    measure_predictions,
    totals_of,
)
from statpredict.models.profiles.profile import ColumnProfile, Histogram, Profile
from statpredict.models.selection.problem import Problem
from statpredict.tables.encoding.categories import CategoryFeature
from statpredict.tables.selecting import with_features
from statpredict.tables.table import Samples, Table

# So many rows pin a share to within a tenth of the least change that counts.
_MOST_ROWS = 4_000
_LEAST_ROWS, _PREDICTING_NANOSECONDS = 500, 2e7
_LEAST_GROUPS = 500
_PERIODS = 20
_LEVELS = np.array([1, 2.5, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 97.5, 99]) / 100


def cluster_size(weights: Vector, clusters: Indices) -> float:
    """How many rows the average row's cluster has, counted by weight."""
    totals = np.bincount(clusters, weights)
    return float(totals @ totals / (weights @ weights))


def effective_count(weights: Vector) -> float:
    """Kish's number of equally weighted rows that these are worth."""
    return float(weights.sum() ** 2 / (weights @ weights))


def profile_of(model: Model, problem: Problem) -> Profile:
    samples, grouping = with_features(problem.samples, model.blueprint.names), problem.grouping
    roles, names = problem.roles, problem.samples.x.names
    group, time = (None if at is None else names[at] for at in (roles.group, roles.time))
    owners, times = samples.row_owners, grouping.times
    periods = None
    if times is not None:
        earlier = np.bincount(times).cumsum() - np.bincount(times)
        periods = (earlier * _PERIODS // len(times))[times]
    dependent = grouping.named or samples.lengths is not None

    def part(most_rows: float) -> tuple[Samples, _Rows]:
        chosen = _some(grouping.groups, most_rows / len(owners))
        some = samples.take(chosen)
        rows = chosen[some.row_owners]
        groups = renumbered(grouping.groups[rows])
        weights = relative(samples.weights[rows])
        return some, _Rows(weights, groups, None if periods is None else periods[rows], dependent)

    whole = _Rows(relative(samples.weights[owners]), grouping.groups[owners], None, dependent)
    some, rows = part(_MOST_ROWS)
    features = [rows.profile(measured) for measured in measure_features(model, some.x, time)]
    for at, feature in enumerate(model.blueprint.features):
        if isinstance(feature, CategoryFeature):
            features[at] = replace(features[at], unusual=whole.lone_share(samples.x, at))
    affordable = max(_PREDICTING_NANOSECONDS / model.predictor.row_cost, _LEAST_ROWS)
    if affordable < len(rows.weights):
        some, rows = part(affordable)
    encoded, _ = encode(model, some, "impute")
    predictions = measure_predictions(model, encoded, model.predictor.outputs(encoded.x))
    return Profile(
        tuple(features),
        rows.profile(predictions),
        group,
        time,
        whole.group_size if grouping.named else 1.0,
        1.0 if periods is None else cluster_size(whole.weights, periods[owners]),
    )


def _some(groups: Indices, share: float) -> Indices:
    """About this share of the samples: in whole groups if there are many, to keep pairs."""
    if share >= 1:
        return np.arange(len(groups))
    # Groups are numbered at random, so the first ones are a fair draw.
    kept = np.flatnonzero(groups < max(share * groups.max(), _LEAST_GROUPS))
    count = min(int(share * len(groups)) + 1, len(kept))
    return np.sort(np.random.default_rng(0).choice(kept, count, replace=False))


@dataclass(frozen=True)
class _Rows:
    """Each row's weight, group and period."""

    weights: Vector
    groups: Indices
    periods: Indices | None
    dependent: bool
    """Whether a group is rows that belong together, and not just a row with its copies."""

    @cached_property
    def group_size(self) -> float:
        return cluster_size(self.weights, self.groups)

    def profile(self, measured: Measured) -> ColumnProfile:
        missing = min(float(self.weights @ measured.missing / self.weights.sum()), 1.0)
        histograms, binned = {}, [(np.where(measured.missing, 0.0, 1.0), Histogram((missing,)))]
        for name, values in measured.measures.items():
            if (present := ~np.isnan(values)).any():
                n_codes = WORDING_BUCKETS if name == WORDING else len(measured.categories)
                found = _histogram(values[present], self.weights[present], n_codes)
                histograms[name] = found
                binned.append((values, found))
        within_group, within_period, inflation = 1.0, 0.0, 1.0
        if self.dependent:
            within_group = max(self._correlation(*one, self.groups) for one in binned)
        if self.periods is not None:
            within_period = max(self._correlation(*one, self.periods) for one in binned)
            inflation += within_period * (cluster_size(self.weights, self.periods) - 1)
        inflation = max(inflation, 1 + within_group * (self.group_size - 1))
        unusual = min(float(self.weights @ measured.unusual / self.weights.sum()), 1.0)
        draws = effective_count(self.weights) / inflation
        return ColumnProfile(histograms, missing, unusual, draws, within_group, within_period)

    def lone_share(self, table: Table, at: int) -> float:
        """The share of rows whose category occurs in one group alone.

        It is Good and Turing's estimate of the share of new rows that will bring a new category.
        """
        present = ~np.isnan(table.values[:, at])
        codes, groups = table.values[present, at].astype(np.int64), self.groups[present]
        some_group = np.zeros(len(table.levels.get(at, ())), np.int64)
        some_group[codes] = groups
        shared = np.bincount(codes, groups != some_group[codes]) > 0
        return min(float(self.weights[present] @ ~shared[codes] / self.weights.sum()), 1.0)

    def _correlation(self, values: Vector, histogram: Histogram, clusters: Indices) -> float:
        """The intraclass correlation of falling in a bin, for the bin where it is greatest."""
        present, shares = ~np.isnan(values), np.array(histogram.shares)
        varies = (shares > 0) & (shares < 1)
        weights, clusters = self.weights[present], clusters[present]
        sizes, squares = np.bincount(clusters, weights), weights @ weights
        pairs, count = sizes @ sizes - squares, np.count_nonzero(sizes)
        if not varies.any() or pairs <= 1e-9 * squares:
            return 0.0
        if count < 2:
            return 1.0
        bins = bins_of(values[present], histogram)
        residuals = totals_of(bins, weights, histogram, clusters) - np.outer(sizes, shares)
        between = (residuals**2).sum(axis=0)[varies] * count / (count - 1)
        variances = (shares * (1 - shares))[varies]
        return float(np.clip(((between / variances).max() - squares) / pairs, 0, 1))


def _histogram(values: Vector, weights: Vector, n_categories: int) -> Histogram:
    total = weights.sum()
    if n_categories:
        totals = np.bincount(values.astype(np.int64), weights, n_categories)[:n_categories]
        return Histogram(tuple((totals / total).round(6).tolist()))
    ordered = np.sort(values)
    low = ordered[(_LEVELS * (len(ordered) - 1)).astype(np.int64)]
    # A level that falls on the greatest value takes the cut below that value.
    above = np.minimum(ordered.searchsorted(low, "right"), ordered.searchsorted(ordered[-1]))
    above = np.unique(above[above > 0])
    cuts = ordered[above - 1] / 2 + ordered[above] / 2
    in_order = weights if weights.min() == weights.max() else weights[values.argsort()]
    shares = in_order.cumsum()[ordered.searchsorted(cuts, "right") - 1] / total
    mean, magnitude = values @ weights / total, magnitude_of(values, weights)
    rounded = (float(f"{number:.4g}") for number in (mean, magnitude))
    return Histogram(tuple(shares.round(6).tolist()), tuple(cuts.tolist()), *rounded)
