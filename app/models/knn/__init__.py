"""k nearest neighbours: an exact search, and the votes of the samples that it finds."""

from app.models.knn.family import KnnFamily
from app.models.knn.predictor import KnnPredictor

__all__ = ["KnnFamily", "KnnPredictor"]
