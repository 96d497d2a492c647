"""The types of the options that the client's methods take."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any, Literal, TypedDict

from statpredict.prediction import Label

Task = str
"""The name of one of the catalog's tasks, such as "classification"."""
Study = Literal[
    "compare",
    "learning-curve",
    "bias-variance",
    "bayes-bounds",
    "diagnose",
    "importance",
    "monitor",
]
Tagged = Mapping[str, Any]
"""A model's options, a loss or a distribution: a `kind`, and the fields of that kind."""


class Declarations(TypedDict, total=False):
    loss: Tagged | None
    target: str | None
    features: Sequence[str] | None
    categorical: Sequence[str] | None
    text: Sequence[str] | None
    ignore: Sequence[str] | None
    classes: Sequence[Label] | None
    positive: Label | None
    group: str | None
    """Like `time`, it is guessed if absent, and None turns the guess off."""
    time: str | None
    range: Sequence[float | None] | None
    distribution: Tagged | None


class DecisionOptions(TypedDict, total=False):
    loss: Tagged | None
    priors: Mapping[str, Sequence[Any]] | None
    unknown: Literal["impute", "refuse"] | None


class PredictOptions(DecisionOptions, total=False):
    level: float | None


class BesideRows(TypedDict, total=False):
    weights: Sized | None
    ids: Sized | None


class AliasCondition(TypedDict, total=False):
    if_version: int | None
    """Raise `Conflict` unless the alias points at this version or, for None, is unset."""


def model_options(model: str | Tagged | None) -> Tagged | None:
    """A family's name stands for its default options."""
    return {"kind": model} if isinstance(model, str) else model
