"""Fitting k-NN: settling k and the scaling, and gathering the samples."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.models.families.family import Design, Family, Fitted, Size, Tags
from statpredict.models.families.knn.options import KnnOptions
from statpredict.models.families.knn.predictor import KnnPredictor
from statpredict.models.families.knn.tuning import K_GRID, LeaveOneOut
from statpredict.models.families.knn.voting import Ballots, Casting, gather
from statpredict.models.families.points import number_points
from statpredict.models.families.votes import prior_votes

RARE = 0.2
"""A class is rare if it has under this part of an equal share."""
CATEGORY_DISTANCE = 2.0
"""Between two categories, once standardised: as between the values of a fair coin."""
EVEN_SCALES = 1.2
"""Columns whose spreads are all within this ratio are on a common scale already."""

# Past this many rows² × columns, searching for every row's neighbours takes minutes.
_MOST_SEARCH_WORK = 2e11


class KnnFamily(Family[KnnOptions]):
    options_type = KnnOptions
    title, noun = "k-NN", "k-NN"
    tags = Tags(weights_count_copies=False)

    def __init__(self, casting: Casting = Ballots.of) -> None:
        """`casting` is how samples vote while k and the scaling are chosen."""
        self._casting = casting

    def default_candidates(self, size: Size) -> list[KnnOptions]:
        return [self.defaults] if size.rows**2 * size.columns <= _MOST_SEARCH_WORK else []

    def fit(self, design: Design, options: KnnOptions) -> Fitted[KnnOptions]:
        point = number_points(design.x)
        notes = []
        if options.automatic:
            chosen = _resolve(design, point, options, self._casting)
            if options.standardize == "auto" and chosen.standardize:
                notes.append(
                    "The features were put on a common scale before measuring distances, "
                    "because that predicted clearly better."
                )
            options = chosen
        if int(options.k) > len(point):
            notes.append(
                f"k was lowered from {options.k:,} to {len(point):,}, the number of samples."
            )
            options = options.having(k=len(point))
        if options.wide_k:
            wide = min(options.wide_k, len(point))
            options = options.having(wide_k=wide if design.classes else None)
        scale = _scale(design, bool(options.standardize))
        order, starts = gather(design.x, point, design.y, design.weights, scale)
        predictor = KnnPredictor(
            points=design.x[order[starts[:-1]]],
            starts=starts,
            y=design.y[order].astype(np.float64),
            weights=design.weights[order],
            scale=scale,
            k=int(options.k),
            by_distance=options.weighting == "distance",
            prior_votes=prior_votes(design, options.smoothing),
            wide_k=options.wide_k or 0,
        )
        return Fitted(predictor, options, tuple(notes))

    def sweep(
        self, design: Design, candidates: Sequence[KnnOptions], x: Matrix
    ) -> Iterator[Matrix]:
        """Candidates that turn out to differ in their numbers of neighbours share one search."""
        fits = [self.fit(design, options) for options in candidates]
        models = [cast(KnnPredictor, fitted.predictor) for fitted in fits]
        if len({fitted.options.having(k=1, wide_k=None) for fitted in fits}) > 1:
            return (model.outputs(x) for model in models)
        reaches = [max(model.k, model.wide_k) for model in models]
        ks = sorted({*reaches, *(model.k for model in models)})
        votes = dict(zip(ks, models[reaches.index(ks[-1])].voting.outputs_by_k(x, ks), strict=True))
        return (
            model.blended(votes[model.k], votes[reach])
            for model, reach in zip(models, reaches, strict=True)
        )

    def memory(self, size: Size, options: KnnOptions) -> float:
        return size.rows * (40.0 * size.columns + 200) + 2.0**25


def _resolve(design: Design, point: Indices, options: KnnOptions, casting: Casting) -> KnnOptions:
    if design.groups is None or design.losses is None or np.ptp(design.groups) == 0:
        return options.plain()
    trial = LeaveOneOut(design, point, design.groups, design.losses, casting)
    standardize = options.standardize is True
    k, losses = trial.best(options, _scale(design, standardize))
    if options.standardize == "auto" and not _is_even(scale := _scale(design, True)):
        scaled_k, scaled_losses = trial.best(options, scale)
        if trial.is_clear_gain(losses - scaled_losses):
            k, standardize = scaled_k, True
    if options.k == "auto":
        options = options.having(k=k, wide_k=options.wide_k or _wide_k(design, k))
    return options.having(standardize=standardize)


def _is_even(scale: Vector) -> bool:
    return bool(scale.max() <= EVEN_SCALES * scale.min(where=scale > 0, initial=np.inf))


def _wide_k(design: Design, k: int) -> int | None:
    """Enough neighbours to expect one of the rarest class, if it is rare and k are too few."""
    shares = design.class_shares if design.classes else np.ones(1)
    wide = min(int(1 / max(shares.min(), 1 / K_GRID[-1])), len(design.y) // 4)
    return wide if wide > k and shares.min() < RARE * shares.mean() else None


def _scale(design: Design, standardize: bool) -> Vector:
    """Ones, or the factors that give numeric columns unit variance and drop constant ones.

    Indicators of categories are scaled alike, however rare: at unit variance, a category of 1% of
    the rows would lie ten standard deviations from all the others.
    """
    if not standardize:
        return np.ones(design.x.shape[1])
    shares = design.weights / design.weights.sum()
    extent = np.ptp(design.x, axis=0)
    # Within the unit interval, no offset cancels and no square overflows.
    unit = design.x - design.x.min(axis=0)
    unit /= np.where(extent > 0, extent, 1.0)
    unit -= shares @ unit
    deviation = extent * np.sqrt(shares @ np.square(unit, out=unit))
    scale: Vector = (extent > 0) / np.maximum(deviation, np.maximum(extent * 1e-100, 1e-300))
    for start, stop in design.columns.blocks:
        scale[start:stop] = CATEGORY_DISTANCE / np.sqrt(min(stop - start, 2))
    return scale
