"""Which features a fit uses, and what kind each one is."""

from typing import Annotated

from pydantic import Discriminator

from statpredict.errors import Invalid
from statpredict.tables.cells import are_numbers
from statpredict.tables.encoding.categories import CategoryFeature, Tally
from statpredict.tables.encoding.dates import spelling_of
from statpredict.tables.encoding.kinds import (
    MANY,
    are_measures,
    are_numbered_ids,
    is_nearly_distinct,
)
from statpredict.tables.encoding.numbers import NumberFeature
from statpredict.tables.encoding.training import Training
from statpredict.tables.schema import Schema
from statpredict.tables.table import Samples
from statpredict.tables.text import quoted

AnyFeature = Annotated[NumberFeature | CategoryFeature, Discriminator("kind")]

_DATES = "it holds dates or times; to use them, send numbers such as the year or the weekday"
_IDS = "it looks like an id; to use it as a quantity, give it another name"
_DISTINCT = (
    "its values are nearly all distinct, like names, ids or comments; to use them, list it in "
    "the session's `categorical`"
)


def choose_features(
    samples: Samples, schema: Schema
) -> tuple[tuple[AnyFeature, ...], tuple[str, ...]]:
    """The features worth using, and notes on those that are left out or may be misread."""
    training = Training(samples)
    slots, ignored = schema.slots(), schema.ignored()
    candidates = [at for at, name in enumerate(samples.x.names) if name not in ignored]
    declared = {slot.name for slot in slots if slot.verbatim}
    features: dict[str, AnyFeature] = {}
    feature: AnyFeature | None
    reasons, last_resorts = {}, {}
    for position in candidates:
        name = samples.x.names[position]
        if position not in samples.x.levels:
            feature, reason = NumberFeature.learn(training, name), "it has no values"
            if are_numbered_ids(name, training.table.values[:, position]):
                feature, reason = None, _IDS
        else:
            tally = Tally.of(training, name)
            reason = "it has one value throughout" if tally.texts else "it has no values"
            if name in declared:
                feature = CategoryFeature.learn(name, tally, declared=True)
            elif spelling_of(*training.column(name)):
                feature, reason = None, _DATES
            elif is_nearly_distinct(
                training.samples, training.weights, tally.codes, candidates, position
            ):
                feature, reason = None, _DISTINCT
                if len(tally.texts) < max(MANY, tally.counts.sum() / 2):
                    last_resorts[name] = CategoryFeature.learn(name, tally, declared=False)
            else:
                feature = CategoryFeature.learn(name, tally, declared=False)
        if feature is None:
            reasons[name] = reason
        else:
            features[name] = feature
    # Alone, a column whose rows repeat whole is likelier a few real categories than copied names.
    features = features or {name: feature for name, feature in last_resorts.items() if feature}
    notes = tuple(
        f"Feature {quoted(name)} was left out: {reason}."
        for name, reason in reasons.items()
        if name not in features
    )
    notes += tuple(
        f"Feature {quoted(samples.x.names[at])} holds text such as {quoted(texts[0])}; to use it "
        "as a quantity, send the numbers without their unit."
        for at, texts in samples.x.levels.items()
        if samples.x.names[at] not in declared and are_measures(texts)
    )
    if not features:
        raise Invalid(" ".join(("No feature is left to learn from.", *notes[:5])))
    notes += tuple(
        f"Feature {quoted(name)} was sent as text, so its numbers are taken as categories."
        for name, feature in features.items()
        if isinstance(feature, CategoryFeature)
        and not feature.declared
        and are_numbers(feature.categories)
    )
    return tuple(features.values()), notes
