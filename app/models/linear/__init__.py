"""Least squares and logistic regression, with penalties and products of features."""

from app.models.linear.family import LinearFamily
from app.models.linear.predictor import LinearPredictor

__all__ = ["LinearFamily", "LinearPredictor"]
