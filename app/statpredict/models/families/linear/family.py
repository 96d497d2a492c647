"""Fitting linear models, and the penalties that "auto" tries."""

from collections.abc import Iterator, Sequence

import numpy as np

from statpredict.core.arrays import Matrix
from statpredict.errors import Invalid
from statpredict.models.families.family import Design, Family, Fitted, Size
from statpredict.models.families.linear.basis import Basis
from statpredict.models.families.linear.coordinates import MAX_WHITENED_COLUMNS, Coordinates
from statpredict.models.families.linear.least_squares import LeastSquares
from statpredict.models.families.linear.logistic import MAX_NEWTON_WEIGHTS, Logistic
from statpredict.models.families.linear.options import LinearOptions
from statpredict.models.families.linear.polynomial import count_products
from statpredict.models.families.linear.predictor import boundary_rows, each_class
from statpredict.models.families.linear.solver import Solution
from statpredict.models.families.linear.zero_one import minimise_cost

# Past this many rows × weights², tuning a lasso or a polynomial takes longer than boosting does.
_MOST_TUNING_WORK = 5e8
_LASSO_COLUMNS = 8

_SEPARABLE = (
    "The features separate some of the training samples perfectly by class, so without a penalty "
    "no best fit exists. Fitting was stopped, and the model is more sure of itself than it should "
    "be; leave l2 at its default to avoid this."
)
_UNCONVERGED = (
    "Fitting was stopped before it had fully settled, so the coefficients are approximate. "
    "A larger penalty would help."
)
_BOUNDARY_ONLY = (
    "The boundary was placed to minimise the session's loss on the samples. The probabilities are "
    "only scaled to fit around it, so do not rely on them under other costs."
)
_DEPENDENT = (
    "Some columns can be worked out from the others, so many sets of coefficients fit equally "
    "well. The smallest was taken; read no single coefficient as the effect of its feature."
)


class LinearFamily(Family[LinearOptions]):
    options_type = LinearOptions
    title, noun = "Linear", "a linear model"
    fitting_modules = ("statpredict.models.families.linear.quadratic",)
    form_options = ("degree",)

    def default_candidates(self, size: Size) -> list[LinearOptions]:
        candidates = [LinearOptions(l2="auto")]
        # The lasso earns its time where many of the columns may be noise.
        others = [LinearOptions(l1="auto")] if size.columns >= _LASSO_COLUMNS else []
        others += [LinearOptions(degree=degree, l2="auto") for degree in (2, 3)]
        for options in others:
            weights = self.expanded_columns(size.columns, options) * size.outputs
            if max(size.rows, weights) * weights**2 <= _MOST_TUNING_WORK:
                candidates.append(options)
        return candidates

    def unregularised(self, options: LinearOptions) -> LinearOptions:
        return options.having(l1=0.0, l2=0.0)

    def loss_minimiser(self, options: LinearOptions, n_classes: int) -> LinearOptions | None:
        return options.having(l1=0.0, l2=None, objective="zero_one") if n_classes == 2 else None

    def fit(self, design: Design, options: LinearOptions) -> Fitted[LinearOptions]:
        return next(_fit_each(design, [options]))

    def sweep(
        self, design: Design, candidates: Sequence[LinearOptions], x: Matrix
    ) -> Iterator[Matrix]:
        return (fitted.predictor.outputs(x) for fitted in _fit_each(design, candidates))

    def expanded_columns(self, columns: int, options: LinearOptions) -> int:
        return count_products(columns, options.degree)

    def memory(self, size: Size, options: LinearOptions) -> float:
        terms = self.expanded_columns(size.columns, options) + 1
        if size.outputs > 1:
            weights = terms * size.outputs
            squares = 10 * min(terms, MAX_WHITENED_COLUMNS) ** 2 + 10 * MAX_NEWTON_WEIGHTS**2
            solver = 4 * size.rows * size.outputs + 80 * weights + squares
        else:
            square = options.l1 or not (options.standardize and options.intercept)
            solver = 8 * terms * (terms if square else min(terms, size.rows))
        copies = 5 if options.objective == "zero_one" else 3
        return 8.0 * (copies * size.rows * terms + solver)

    def candidates(self, design: Design, options: LinearOptions) -> list[LinearOptions]:
        """Penalties from strong to weak, all of them powers of √10."""
        if not options.automatic:
            return [options]
        basis = Basis.of(design.x, design.weights, options)
        penalised = basis.used & (basis.penalty_scales > 0)
        if not penalised.any():
            return [options.plain()]
        scales = basis.penalty_scales[penalised]
        both = len(options.automatic) == 2
        # A classifier with no penalty at all may have no best fit.
        none = [] if design.classes else [0.0]
        l1s, l2s = [options.l1], [options.l2]
        if options.l1 == "auto":
            # No weight leaves 0 while l1 is above every slope.
            top = np.max(_slopes(design, basis)[penalised] / scales)
            # With more columns than rows, the weakest penalties are slow and just fit the noise.
            count = 7 if len(design.x) > len(scales) else 5
            l1s = [*_below(top, range(1, count, 2) if both else range(count)), *none]
        if options.l2 == "auto":
            top = 10 / np.median(scales) ** 2
            steps = [2, 6, 12] if both else [0, 2, 3, 4, 5, 6, 8, 10, 12]
            l2s = [*_below(top, steps), *([] if both else none)]
        return [options.having(l1=l1, l2=l2) for l1 in l1s for l2 in l2s]


def resolve_penalties(design: Design, options: LinearOptions) -> tuple[float, float]:
    """l1 and l2 as numbers."""
    plain = options.plain()
    default_l2 = 1 / (2 * design.weights.sum()) if design.classes else 0.0
    return float(plain.l1), float(default_l2 if plain.l2 is None else plain.l2)


def _fit_each(design: Design, path: Sequence[LinearOptions]) -> Iterator[Fitted[LinearOptions]]:
    """Fit options that differ in their penalties alone."""
    if path[0].objective == "zero_one" and len(design.classes) != 2:
        raise Invalid('The objective "zero_one" needs two classes.')
    basis = Basis.of(design.x, design.weights, path[0])
    penalties = [resolve_penalties(design, options) for options in path]
    solver: Logistic | LeastSquares
    if design.classes:
        coordinates = Coordinates.of(basis, penalties)
        solver = Logistic(coordinates, design.y.astype(int), basis.shares, len(design.classes))
    else:
        solver = LeastSquares(basis, np.asarray(design.y, np.float64))
    for options, (l1, l2) in zip(path, penalties, strict=True):
        solution = solver.solve(l1, l2)
        resolved = options.having(l1=l1, l2=l2)
        weights, notes = solution.weights, solution_notes(solution, design)
        if options.objective == "zero_one":
            log_odds = minimise_cost(design, basis, boundary_rows(weights)[0])
            weights, notes = each_class(log_odds[None]), (_BOUNDARY_ONLY,)
        yield Fitted(basis.predictor(weights), resolved, notes)


def solution_notes(solution: Solution, design: Design) -> tuple[str, ...]:
    if solution.separable:
        return (_SEPARABLE,)
    if not solution.converged:
        return (_UNCONVERGED,)
    # That a category's indicators sum to 1 is the encoding's doing, and no news of the data.
    expected = sum(stop - start > 1 for start, stop in design.columns.blocks)
    return (_DEPENDENT,) if solution.redundant > expected else ()


def _slopes(design: Design, basis: Basis) -> Matrix:
    """How steeply the loss falls along each column, from the model with no features."""
    if design.classes:
        targets = np.equal.outer(np.arange(len(design.classes)), design.y).astype(float)
    else:
        targets = 2.0 * design.y[None]
    targets -= (targets @ basis.shares)[:, None] * basis.used[0]
    return np.asarray(np.abs((targets * basis.shares) @ basis.values).max(axis=0))


def _below(top: float, steps: Sequence[int]) -> list[float]:
    """The powers of √10 that lie so many steps below the one nearest to `top`."""
    nearest = round(2 * np.log10(np.clip(top, 1e-100, 1e100)))
    return [10.0 ** ((nearest - step) / 2) for step in steps]
