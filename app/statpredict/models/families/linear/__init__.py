"""Least squares and logistic regression, with penalties and products of features."""

from statpredict.models.families.linear.family import LinearFamily
from statpredict.models.families.linear.predictor import LinearPredictor

__all__ = ["LinearFamily", "LinearPredictor"]
