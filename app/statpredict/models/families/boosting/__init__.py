"""Gradient-boosted trees: grown on histograms, and evaluated by a table of leaf masks."""

from statpredict.models.families.boosting.family import BoostingFamily
from statpredict.models.families.boosting.predictor import BoostingPredictor

__all__ = ["BoostingFamily", "BoostingPredictor"]
