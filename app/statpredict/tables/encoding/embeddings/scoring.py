"""What features learn from the target: its responses, and their embeddings' scores."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from statpredict.core.arrays import Matrix
from statpredict.tables.encoding.categories import CategoryFeature
from statpredict.tables.encoding.columns import Style
from statpredict.tables.encoding.feature import Feature
from statpredict.tables.encoding.layout import Layout
from statpredict.tables.encoding.responses import Responses
from statpredict.tables.encoding.training import Training

if TYPE_CHECKING:
    from statpredict.tables.encoding.embeddings.corpus import Corpus

Kind = TypeVar("Kind", bound=Feature)


def corpus_of(training: Training, name: str) -> "Corpus":
    from statpredict.tables.encoding.embeddings.corpus import Corpus  # SciPy is slow to import.

    return Corpus(training, name)


def responses_beside(training: Training, features: Sequence[Feature]) -> Responses:
    """The responses that go with these features, those without an embedding being the others."""
    others = [feature for feature in features if feature.embedding is None]
    names = next((one.embedding.score_names for one in features if one.embedding), ())
    if not others or len(names) == 1:
        return Responses.of(training, None, names)
    layout = Layout(others, Style())
    values = np.hstack([feature.read(*training.column(feature.name))[0] for feature in others])
    return Responses.of(training, layout.matrix(np.ascontiguousarray(values)), names)


def rescored(training: Training, features: Sequence[Kind]) -> tuple[Kind, ...]:
    """The features with their scores learned from these rows."""
    if not any(feature.embedding for feature in features):
        return tuple(features)
    responses = responses_beside(training, features)
    return tuple(
        replace(one, embedding=corpus_of(training, one.name).relearn(one.embedding, responses))
        if one.embedding
        else one
        for one in features
    )


def cross_fit(training: Training, features: Sequence[Feature], values: Matrix) -> None:
    """Overwrite the scores in the training rows' values with those that other groups give."""
    if len(features) == 1 and isinstance(features[0], CategoryFeature):
        training = training.with_copies_apart()
    responses = responses_beside(training, features)
    for feature, stop in zip(features, accumulate(one.width for one in features), strict=True):
        if feature.embedding:
            scores = corpus_of(training, feature.name).cross_fitted(feature.embedding, responses)
            start = stop - feature.embedding.width
            values[:, start : start + scores.shape[1]] = scores
