"""Boosting as a family: one early-stopped model a fold, averaged."""

from collections.abc import Sequence
from typing import cast

from statpredict.models.families.bagging import BaggedFamily, Member
from statpredict.models.families.boosting.masks import LARGEST_TABLE
from statpredict.models.families.boosting.options import BoostingOptions
from statpredict.models.families.boosting.plan import Plan
from statpredict.models.families.boosting.predictor import BoostingPredictor
from statpredict.models.families.boosting.workspace import NARROW, WIDE
from statpredict.models.families.family import Design, Fitted, Size, Tags

_FEW_ROWS, _MANY_ROWS = 300, 100_000
_MOST_PAIRED_ROWS = 30_000
_MEMBERS = 5
_TABLE_TO_FOREST = 3


class BoostingFamily(BaggedFamily[BoostingOptions]):
    options_type = BoostingOptions
    title, noun = "Boosting", "boosted trees"
    fitting_modules = ("statpredict.models.families.boosting.fitting",)
    # Its learning rate follows the number of rows, whatever their weights.
    tags = Tags(weights_count_copies=False, native_categories=True, native_gaps=True)

    def default_candidates(self, size: Size) -> list[BoostingOptions]:
        """The best guess first. Small trees suit noisy tables, and diagonals measurements."""
        small, large = BoostingOptions(leaves=8), BoostingOptions(leaves=64)
        # A fit for each pair of a ranking's objects multiplies the work.
        if size.fits > 1:
            return [small] if size.fits * (size.rows + _FEW_ROWS) <= _MOST_PAIRED_ROWS else []
        if size.rows < _FEW_ROWS:
            return [small]
        if size.rows > _MANY_ROWS:
            return [large]
        return [self.defaults, BoostingOptions(diagonals=True), small]

    def fit_member(
        self,
        train: Design,
        held_out: Design,
        options: BoostingOptions,
        seconds: float | None = None,
    ) -> Member[BoostingOptions]:
        from statpredict.models.families.boosting.fitting import boost

        return boost(train, held_out, options, seconds)

    def typical(self, resolved: Sequence[BoostingOptions]) -> BoostingOptions:
        return sorted(resolved, key=lambda one: one.trees)[len(resolved) // 2]

    def merge(
        self, members: Sequence[Member[BoostingOptions]], design: Design, options: BoostingOptions
    ) -> Fitted[BoostingOptions]:
        predictors = [cast(BoostingPredictor, member.predictor) for member in members]
        typical = self.typical([member.options for member in members])
        return Fitted(BoostingPredictor.average(predictors), typical)

    def memory(self, size: Size, options: BoostingOptions) -> float:
        plan, lanes = Plan.of(size, options), NARROW if size.outputs <= 2 else WIDE
        histograms = 8.0 * lanes * plan.leaves * plan.columns * (plan.slots + 2)
        rows = size.rows * (20.0 * size.columns + 40.0 * size.outputs + 200)
        return rows + histograms + 3 * self.model_bytes(size, options)

    def model_bytes(self, size: Size, options: BoostingOptions) -> float:
        plan = Plan.of(size, options)
        forest = plan.trees * plan.tree_bytes(size) * (_MEMBERS if options.automatic else 1)
        return forest + min(_TABLE_TO_FOREST * forest, LARGEST_TABLE)
