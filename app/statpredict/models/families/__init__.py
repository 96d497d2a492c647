"""The table of model families. The contract tests run on every entry."""

from typing import Any

from statpredict.models.families.family import Family
from statpredict.models.families.generative import GenerativeFamily
from statpredict.models.families.knn import KnnFamily
from statpredict.models.families.linear import LinearFamily
from statpredict.models.families.tree import TreeFamily

FAMILIES: dict[str, Family[Any]] = {
    "linear": LinearFamily(),
    "knn": KnnFamily(),
    "tree": TreeFamily(),
    "generative": GenerativeFamily(),
}
