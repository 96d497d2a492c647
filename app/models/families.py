"""The table of model families. The contract tests run on every entry."""

from typing import Any

from app.models.family import Family
from app.models.generative import GenerativeFamily
from app.models.knn import KnnFamily
from app.models.linear import LinearFamily
from app.models.tree import TreeFamily

FAMILIES: dict[str, Family[Any]] = {
    "linear": LinearFamily(),
    "knn": KnnFamily(),
    "tree": TreeFamily(),
    "generative": GenerativeFamily(),
}
