"""A Gaussian or a mixture of them a class, with per-class frequencies for categorical features."""

from statpredict.models.families.generative.family import GenerativeFamily
from statpredict.models.families.generative.predictor import GenerativePredictor

__all__ = ["GenerativeFamily", "GenerativePredictor"]
