"""Fitting a generative model from moments, whether of all its samples at once or in batches."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from statpredict.core.arrays import Indices, Matrix
from statpredict.models.families.family import Design, Family, Fitted, Size, Tags
from statpredict.models.families.generative.clustering import LADDER, Clustering
from statpredict.models.families.generative.gaussians import Repairs
from statpredict.models.families.generative.mixture import MixturePredictor
from statpredict.models.families.generative.moments import (
    Form,
    Moments,
    is_pooled,
    scatter_shape,
)
from statpredict.models.families.generative.options import GenerativeOptions
from statpredict.models.families.generative.predictor import GenerativePredictor
from statpredict.models.families.generative.rules import classifier
from statpredict.models.families.linear.options import LinearOptions
from statpredict.tables.labels import listed, positions_of
from statpredict.tables.table import Label

_SHRINKAGES = (1.0, 0.75, 0.5, 0.25, 0.1, 0.03, 0.01, 0.0)
# Mixtures are tried unasked up to so many columns, and from so many rows a class.
_MIXTURE_COLUMNS: dict[Form, int] = {"shared": 64, "full": 10}
_MIXTURE_ROWS = 50
# QDA factors a matrix for each class and each shrinkage that it tries.
_MOST_FACTORING_WORK = 5e8


class GenerativeFamily(Family[GenerativeOptions]):
    options_type = GenerativeOptions
    title, noun = "Generative", "a generative model"
    tags = Tags(regression=False)
    form_options = ("covariance", "components")

    def default_candidates(self, size: Size) -> list[GenerativeOptions]:
        candidates = [self.defaults, GenerativeOptions(covariance="diagonal")]
        if size.outputs * size.columns**3 <= _MOST_FACTORING_WORK:
            candidates.append(GenerativeOptions(covariance="full", shrinkage="auto"))
        return candidates + [
            GenerativeOptions(covariance=form, components="auto")
            for form, most_columns in _MIXTURE_COLUMNS.items()
            if size.columns <= most_columns and size.rows >= _MIXTURE_ROWS * size.outputs
        ]

    def unregularised(self, options: GenerativeOptions) -> GenerativeOptions | None:
        return None if options.components == "auto" else options.having(shrinkage=0.0)

    def loss_minimiser(self, options: GenerativeOptions, n_classes: int) -> LinearOptions | None:
        is_line = is_pooled(options.covariance) and options.components == 1 and n_classes == 2
        return LinearOptions(objective="zero_one") if is_line else None

    def fit(self, design: Design, options: GenerativeOptions) -> Fitted[GenerativeOptions]:
        return next(_fits(design, [options]))

    def update(
        self,
        predictor: GenerativePredictor,
        old_classes: Sequence[Label],
        design: Design,
        options: GenerativeOptions,
    ) -> Fitted[GenerativeOptions]:
        """The fit on the old rows and those of `design`, whose classes include the old ones."""
        positions = positions_of(old_classes, design.classes)
        moments = predictor.moments.among(positions, len(design.classes))
        return _estimate(moments.adding(design), design, options)

    def memory(self, size: Size, options: GenerativeOptions) -> float:
        count = _most_components(options)
        scatters, depth, width = scatter_shape(
            options.covariance, count * size.outputs, size.columns
        )
        # A mixture copies each row for every component that shares it, which is seldom over 8.
        rows = size.rows * (3 if count == 1 else 3 + 3 * min(count, 8))
        values = width * (rows + (5 * scatters + 5) * depth + 10 * count * size.outputs)
        return 8.0 * (values + 6 * (count - 1) * size.rows)

    def model_bytes(self, size: Size, options: GenerativeOptions) -> float:
        count = _most_components(options)
        scatters, depth, width = scatter_shape(
            options.covariance, count * size.outputs, size.columns
        )
        return count * super().model_bytes(size, options) + 32.0 * scatters * depth * width

    def candidates(self, design: Design, options: GenerativeOptions) -> list[GenerativeOptions]:
        if options.shrinkage != "auto":
            return [options]
        # Shrinkage gives a spherical model a variance for each feature, and so is the less simple.
        order = reversed(_SHRINKAGES) if options.covariance == "spherical" else _SHRINKAGES
        return [options.having(shrinkage=shrinkage) for shrinkage in order]

    def sweep(
        self, design: Design, candidates: Sequence[GenerativeOptions], x: Matrix
    ) -> Iterator[Matrix]:
        return (fitted.predictor.outputs(x) for fitted in _fits(design, candidates))


def _fits(
    design: Design, candidates: Sequence[GenerativeOptions]
) -> Iterator[Fitted[GenerativeOptions]]:
    """Candidates of one covariance form, which share their moments and their clustering."""
    whole = Moments.empty(candidates[0].covariance, design).adding(design)
    clustering = cache(lambda: Clustering(design, whole))
    divided = cache(lambda count: clustering().moments(count))
    for options in candidates:
        count = clustering().best_count() if options.components == "auto" else options.components
        chosen = options.having(components=count)
        if count == 1:
            yield _estimate(whole, design, chosen)
        else:
            yield _estimate_mixture(*divided(count), design, chosen)


def _most_components(options: GenerativeOptions) -> int:
    return LADDER[-1] if options.components == "auto" else options.components


def _estimate(
    moments: Moments, design: Design, options: GenerativeOptions
) -> Fitted[GenerativeOptions]:
    options = options.plain()
    priors = options.priors.vector(design.classes) if options.priors else moments.shares
    predictor, repairs = classifier(moments, priors, float(options.shrinkage), design.columns)
    return Fitted(predictor, options, tuple(_notes(repairs, moments, design)), priors)


def _estimate_mixture(
    moments: Moments, owners: Indices, design: Design, options: GenerativeOptions
) -> Fitted[GenerativeOptions]:
    """`moments` has a class for each component, and `owners` gives each one's real class."""
    options, shares = options.plain(), design.class_shares
    priors = options.priors.vector(design.classes) if options.priors else shares
    joint = moments.shares * (priors / shares)[owners]
    components, repairs = classifier(moments, joint, float(options.shrinkage), design.columns)
    repairs.borrowers = np.unique(owners[repairs.borrowers]).tolist()
    notes = list(_notes(repairs, moments, design))
    sizes = np.bincount(owners)
    if short := [design.classes[k] for k in np.flatnonzero(sizes < int(options.components))]:
        notes.append(
            f"Some classes have too few distinct samples for {options.components} components, "
            f"and so have fewer: {listed(short)}."
        )
    predictor = MixturePredictor(components, np.r_[0, sizes.cumsum()])
    return Fitted(predictor, options, tuple(notes), priors)


def _notes(repairs: Repairs, moments: Moments, design: Design) -> Iterator[str]:
    if repairs.constant.any():
        names = [design.columns.names[j] for j in np.flatnonzero(moments.numeric)[repairs.constant]]
        yield f"Features that have the same value in every sample were left out: {listed(names)}."
    if repairs.dependent:
        yield (
            "Some features can be worked out from the others, as is always so with more features "
            "than samples. The covariance was regularised by leaving out what they repeat."
        )
    if repairs.decisive:
        yield (
            "A feature, or a combination of features, differs between classes but never within "
            "one. The covariance was regularised by giving it a tiny spread, so it decides nearly "
            "alone and the model may be too sure of itself."
        )
    if repairs.borrowers:
        yield (
            "Some classes have too few or too similar samples to show their spread in every "
            "direction, so their covariance was regularised with the average spread of all "
            f"classes: {listed([design.classes[k] for k in repairs.borrowers])}."
        )
