"""One Gaussian a class, with per-class frequencies for categorical features."""

from app.models.generative.family import GenerativeFamily
from app.models.generative.predictor import GenerativePredictor

__all__ = ["GenerativeFamily", "GenerativePredictor"]
