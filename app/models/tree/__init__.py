"""Decision trees: grown by scikit-learn, then pruned and walked as plain arrays."""

from app.models.tree.family import TreeFamily
from app.models.tree.predictor import TreePredictor

__all__ = ["TreeFamily", "TreePredictor"]
