"""Decision trees: grown by an exact search, pruned, shrunk, and walked as plain arrays."""

from statpredict.models.families.tree.family import TreeFamily
from statpredict.models.families.tree.predictor import TreePredictor

__all__ = ["TreeFamily", "TreePredictor"]
