"""Which features a fit uses, and what kind each one is."""

from dataclasses import replace
from itertools import compress
from typing import Annotated

import numpy as np
from pydantic import Discriminator

from statpredict.errors import Invalid
from statpredict.tables.cells import are_numbers
from statpredict.tables.encoding.categories import MANY, CategoryFeature, Tally
from statpredict.tables.encoding.dates.feature import DateFeature
from statpredict.tables.encoding.dates.spelling import Spelling, spelling_of
from statpredict.tables.encoding.embeddings.scoring import corpus_of, responses_beside
from statpredict.tables.encoding.kinds import (
    Repetition,
    are_measures,
    are_numbered_ids,
    are_sentences,
    are_serial_ids,
    named_like_id,
)
from statpredict.tables.encoding.numbers import NumberFeature
from statpredict.tables.encoding.texts import TextFeature
from statpredict.tables.encoding.training import COMMON, Training
from statpredict.tables.labels import listed
from statpredict.tables.schema import Schema
from statpredict.tables.text import quoted

AnyFeature = Annotated[
    NumberFeature | CategoryFeature | DateFeature | TextFeature, Discriminator("kind")
]

_TEXT_TOPICS, _CATEGORY_TOPICS = 24, 16

_IDS = "it looks like an id; to use it as a quantity, give it another name"
_UNRELATED_DATES = "its dates show no relation to the target"
_DISTINCT = (
    "its values are nearly all distinct, like names, ids or comments, and {}; to use them, list "
    "it in the session's `text` or `categorical`"
)
_UNRELATED_TEXTS = _DISTINCT.format("show no relation to the target")
_SERIAL_IDS = _DISTINCT.format("look like ids")


def choose_features(
    training: Training, schema: Schema
) -> tuple[tuple[AnyFeature, ...], tuple[str, ...]]:
    """The features worth using, and notes on those that are left out or may be misread."""
    choice = _Choice(training, schema)
    # Dates and texts are judged by what they tell beside the features that are chosen before them.
    choice.read_columns()
    choice.judge_dates()
    choice.judge_texts()
    chosen = choice.features or choice.last_resorts
    declared = schema.named((*schema.categorical, *schema.text, *schema.ignore))
    measures = {
        name: f"holds text such as {quoted(texts[0])}; to use it as a quantity, send the numbers "
        "without their unit"
        for at, texts in training.table.levels.items()
        if (name := training.table.names[at]) not in declared and are_measures(texts)
    }
    reasons = choice.reasons | {name: f"it {remedy}" for name, remedy in measures.items()}
    notes = [
        f"Feature {quoted(name)} was left out: {reasons[name]}."
        for name in training.table.names
        if name in reasons and name not in chosen
    ]
    notes += [f"Feature {quoted(name)} {measures[name]}." for name in measures if name in chosen]
    notes += choice.doubts
    if not chosen:
        raise Invalid(" ".join(("No feature is left to learn from.", *notes[:5])))
    notes += [
        f"Feature {quoted(name)} was sent as text, so its numbers are taken as categories."
        for name, one in chosen.items()
        if isinstance(one, CategoryFeature) and not one.declared and are_numbers(one.categories)
    ]
    return tuple(chosen[name] for name in training.table.names if name in chosen), tuple(notes)


class _Choice:
    def __init__(self, training: Training, schema: Schema) -> None:
        self._training = training
        self._categorical, self._text = map(schema.named, (schema.categorical, schema.text))
        ignored = schema.ignored()
        self._candidates = [at for name, at in training.positions.items() if name not in ignored]
        self._repetition = Repetition(training.samples, training.weights, self._candidates)
        self.features: dict[str, AnyFeature] = {}
        self.reasons: dict[str, str] = {}
        """Why each of the others is left out."""
        self.last_resorts: dict[str, AnyFeature] = {}
        """Features that were left out, and are used after all if no other one remains."""
        self.doubts: list[str] = []
        self._dates: dict[str, Spelling] = {}
        self._texts: list[str] = []
        self._dirty: dict[str, tuple[CategoryFeature, Tally]] = {}

    def read_columns(self) -> None:
        for name in map(self._training.table.names.__getitem__, self._candidates):
            cells, levels = self._training.column(name)
            is_declared = name in self._categorical or name in self._text
            if not is_declared and (spelling := spelling_of(cells, levels)):
                if spelling.doubt:
                    self.reasons[name] = f"{spelling.doubt}, or list it in `categorical`"
                else:
                    self._dates[name] = spelling
            elif levels:
                self._read_texts(name)
            elif are_numbered_ids(name, cells):
                self.reasons[name] = _IDS
            else:
                self._keep(name, NumberFeature.learn(self._training, name), "it has no values")

    def judge_dates(self) -> None:
        if not self._dates:
            return
        responses = responses_beside(self._training, list(self.features.values()))
        for name, spelling in self._dates.items():
            feature, related = DateFeature.learn(self._training, name, spelling, responses)
            self._keep(name, feature if related else None, _UNRELATED_DATES)
            self.last_resorts[name] = feature
            texts = self._training.column(name)[1] if related and feature.had_missing else ()
            if odd := sorted(compress(texts, feature.read_texts(texts)[1])):
                self.doubts.append(
                    f"Feature {quoted(name)} holds dates, so {listed(odd)} counted as missing."
                )

    def judge_texts(self) -> None:
        if not self._texts and not self._dirty:
            return
        training = self._training
        if len(self._dirty) == 1 and not self._texts and not self.features:
            training = training.with_copies_apart()
        responses = responses_beside(training, list(self.features.values()))
        for name in self._texts:
            embedding = corpus_of(training, name).learn(responses, _TEXT_TOPICS, name in self._text)
            text = TextFeature.of(training, name, embedding) if embedding else None
            self._keep(name, text, _UNRELATED_TEXTS)
        for name, (feature, tally) in self._dirty.items():
            # The parts of a code such as `S0412` describe nothing.
            n_topics = 0 if are_serial_ids(tally.texts) else _CATEGORY_TOPICS
            embedding = corpus_of(training, name).learn(responses, n_topics, required=False)
            # Categories of many rows each may yet matter in combination with other features.
            is_sparse = tally.is_long and np.quantile(tally.counts, 0.9) < COMMON
            kept = embedding or feature.declared or not is_sparse
            reason = "its many values show no relation to the target"
            self._keep(name, replace(feature, embedding=embedding) if kept else None, reason)
            self.last_resorts[name] = feature

    def _read_texts(self, name: str) -> None:
        training, declared = self._training, name in self._categorical
        tally = Tally.of(training, name)
        category = CategoryFeature.learn(name, tally, declared)
        if category is None:
            self.reasons[name] = "it has " + (
                "one value throughout" if tally.texts else "no values"
            )
        elif name in self._text or (not declared and tally.is_long and are_sentences(tally.texts)):
            self._texts.append(name)
        elif not declared and self._repetition.is_nearly_distinct(
            training.positions[name], tally.codes
        ):
            # A file that is sorted by its labels would give them away through its ids.
            if named_like_id(name) or are_serial_ids(tally.texts):
                self.reasons[name] = _SERIAL_IDS
            else:
                self._texts.append(name)
            # If this is the only feature, equal rows are likelier a category than copies.
            if len(tally.texts) < max(MANY, tally.counts.sum() / 2):
                self.last_resorts[name] = category
        elif tally.is_long or len(category.pool) >= MANY:
            self._dirty[name] = category, tally
        else:
            self.features[name] = category

    def _keep(self, name: str, feature: AnyFeature | None, otherwise: str) -> None:
        if feature is None:
            self.reasons[name] = otherwise
        else:
            self.features[name] = feature
