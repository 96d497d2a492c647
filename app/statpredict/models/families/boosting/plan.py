"""The settings that follow from a fit's options and its size."""

from dataclasses import dataclass

from statpredict.models.families.boosting.options import BoostingOptions
from statpredict.models.families.family import Size


@dataclass(frozen=True)
class Plan:
    leaves: int
    most_trees: int
    first_rate: float
    last_rate: float
    doubling: float = 200
    row_share: float = 0.7
    column_share: float = 1.0
    node_share: float = 0.5
    slots: int = 64
    tries: int = 255
    penalty: float = 0.5
    leaf_penalty: float = 0.3
    least_hessian: float = 0.1
    chance: float = 1.0
    smoothing: float = 20.0
    noise: float = 0.0
    keep: float = 1.0

    @classmethod
    def of(cls, size: Size, options: BoostingOptions) -> "Plan":
        rate = options.learning_rate
        return cls(
            leaves=options.leaves,
            most_trees=1500 if options.trees == "auto" else options.trees,
            first_rate=rate or 0.03,
            last_rate=rate or 0.15,
            tries=1 if options.splits == "random" else 6,
        )

    def rate(self, tree: int) -> float:
        return min(self.first_rate * (1 + tree / self.doubling), self.last_rate)
