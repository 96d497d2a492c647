"""k nearest neighbours: an exact search, and the votes of the samples that it finds."""

from statpredict.models.families.knn.family import KnnFamily
from statpredict.models.families.knn.predictor import KnnPredictor

__all__ = ["KnnFamily", "KnnPredictor"]
