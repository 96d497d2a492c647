"""Boosting as a family: one early-stopped model a fold, averaged."""

from collections.abc import Sequence
from typing import cast

from statpredict.models.families.boosting.options import BoostingOptions
from statpredict.models.families.boosting.predictor import BoostingPredictor
from statpredict.models.families.family import BaggedFamily, Design, Fitted, Member, Size, Tags


class BoostingFamily(BaggedFamily[BoostingOptions]):
    options_type = BoostingOptions
    title, noun = "Boosting", "boosted trees"
    fitting_modules = ("statpredict.models.families.boosting.fitting",)
    tags = Tags(native_categories=True, native_gaps=True)

    def default_candidates(self, size: Size) -> list[BoostingOptions]:
        return [self.defaults, BoostingOptions(splits="random")]

    def fit_member(
        self,
        train: Design,
        held_out: Design,
        options: BoostingOptions,
        seconds: float | None = None,
    ) -> Member[BoostingOptions]:
        from statpredict.models.families.boosting.fitting import boost

        predictor, outputs = boost(train, held_out, options, seconds)
        return Member(predictor, outputs, _resolved(options, predictor.forest.n_trees))

    def merge(
        self, members: Sequence[Member[BoostingOptions]], design: Design, options: BoostingOptions
    ) -> Fitted[BoostingOptions]:
        predictors = [cast(BoostingPredictor, member.predictor) for member in members]
        average = BoostingPredictor.average(predictors)
        return Fitted(average, _resolved(options, average.forest.n_trees / len(members)))

    def memory(self, size: Size, options: BoostingOptions) -> float:
        return size.rows * (24.0 * size.columns + 60.0 * size.outputs + 200)


def _resolved(options: BoostingOptions, trees: float) -> BoostingOptions:
    return options.having(trees=max(round(trees), 1)) if options.automatic else options
