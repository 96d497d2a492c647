"""From the evidence to a verdict, with its reasons in an analyst's words.

Each finding is worded by the same test that the verdict rests on, so the two cannot disagree.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from statpredict.models.families import FAMILIES, Options
from statpredict.models.selection.held_out import STANDARD_ERRORS, Difference
from statpredict.studies.scoring import falls_left
from statpredict.tables.labels import listed

Verdict = Literal["more_data", "other_model", "better_features", "unclear"]

# As shares of `Evidence.scale`: the gains that pay for another model and for more samples, and the
# gain that must be unlikely before the features are blamed. A known excess needs no such margin.
_WORTH_A_CHANGE, _WORTH_MORE_SAMPLES, _LITTLE_LEFT, _KNOWN_LITTLE = 0.07, 0.14, 0.16, 0.1
# The best of a dozen models is partly lucky, so its lead must pass more standard errors.
_LEAD_ERRORS = 2.3
_SIGNAL_ERRORS = 2.5
# The features are blamed only given so many samples a column, or more if no model found anything.
_SAMPLES_A_COLUMN, _SAMPLES_FOR_NO_SIGNAL = 10, 500
_LEAST_SAMPLES = 30


class Showing(NamedTuple):
    """How one model did."""

    model: Options
    features: tuple[str, ...] | None
    loss: float
    standard_error: float
    interval: tuple[float, float]


class Outgrown(NamedTuple):
    """A version that learned from only some of today's samples."""

    n_samples: int
    gain: Difference
    """What the same model gains on it when fitted on all of them."""

    @property
    def needs_refit(self) -> bool:
        return self.gain.mean > STANDARD_ERRORS * self.gain.error


@dataclass(frozen=True)
class Evidence:
    own: Showing
    best: Showing
    """`own`, unless another's loss is lower."""
    lead: Difference
    fall: Difference
    """What the last doubling of the training samples took off the loss of `best`."""
    signal: Difference
    """By how much the best model's smooth loss beats a constant's."""
    baseline_loss: float
    unavoidable_loss: float
    bounds: dict[str, Any]
    is_known: bool
    """Whether a distribution gave the losses and the bounds."""
    outgrown: Outgrown | None
    n_samples: int
    n_columns: int

    @property
    def avoidable(self) -> float:
        return self.own.loss - self.unavoidable_loss

    @property
    def scale(self) -> float:
        """What gains are weighed against: the avoidable loss, or down to half of it where it nears
        a constant's. For an error rate e among two equal classes, this is e(1 − e)."""
        at_stake = self.baseline_loss - self.unavoidable_loss
        return self.avoidable * (1 - self.avoidable / max(at_stake, self.avoidable, 1e-300) / 2)

    @property
    def has_signal(self) -> bool:
        """Until some model clearly beats a constant, a lead or a fall is likely to be luck."""
        return self.is_known or self.signal.mean > _SIGNAL_ERRORS * self.signal.error

    @property
    def is_outdone(self) -> bool:
        own, lead = self.own, self.lead
        does_harm = own.loss - self.baseline_loss > _LEAD_ERRORS * own.standard_error
        is_clear = lead.mean > max(_LEAD_ERRORS * lead.error, _WORTH_A_CHANGE * self.scale)
        return is_clear and (self.has_signal or does_harm)

    @property
    def is_learning(self) -> bool:
        """Whether the best model would gain from more samples."""
        fall = self.fall
        if self.is_known:
            is_worthwhile = not self.has_little_left
        else:
            gain = falls_left(self.best.model) * fall.mean
            is_worthwhile = gain > _WORTH_MORE_SAMPLES * self.scale
        return is_worthwhile and self.has_signal and fall.mean > STANDARD_ERRORS * fall.error

    @property
    def has_little_left(self) -> bool:
        excess: float = self.own.loss - self.bounds["estimate"]
        if self.is_known:
            return excess <= _KNOWN_LITTLE * self.scale
        steepest = max(self.fall.mean + self.fall.error, 0.0)
        left = max(self.lead.mean + falls_left(self.best.model) * steepest, excess)
        left += self.outgrown.gain.mean if self.outgrown else 0.0
        least = 0 if self.has_signal else _SAMPLES_FOR_NO_SIGNAL
        is_measured = self.n_samples >= max(_SAMPLES_A_COLUMN * self.n_columns, least)
        return is_measured and left <= _LITTLE_LEFT * self.scale


def judge(evidence: Evidence) -> tuple[Verdict, list[str]]:
    """The verdict and its reasons, of which the first is the conclusion."""
    if evidence.n_samples < _LEAST_SAMPLES and not evidence.is_known:
        too_few = f"{evidence.n_samples} samples are too few to tell what would help."
        return "unclear", [too_few, _standing(evidence), _floor(evidence)]
    verdict, conclusion = _conclude(evidence)
    return verdict, [conclusion, _standing(evidence), *_findings(evidence), _floor(evidence)]


def _conclude(evidence: Evidence) -> tuple[Verdict, str]:
    if evidence.is_outdone:
        return "other_model", f"Change the model: {_best_name(evidence)} does clearly better."
    if (outgrown := evidence.outgrown) and outgrown.needs_refit:
        return "more_data", (
            f"Fit again: this version learned from {outgrown.n_samples:,} samples, and there are "
            f"now {evidence.n_samples:,}."
        )
    if evidence.avoidable <= 0:
        return "unclear", "The model makes no errors on held-out samples, so nothing shows a cause."
    if evidence.is_learning:
        return "more_data", "Collect more samples: the loss is still falling as they are added."
    if evidence.has_little_left:
        return "better_features", (
            "Look for new features or cleaner labels: neither more samples nor another model is "
            "likely to lower the loss by much."
        )
    if evidence.is_known:
        return "unclear", "These features allow a lower loss, but nothing tried clearly nears it."
    return "unclear", "The samples cannot show whether more of them or another model would help."


def _standing(evidence: Evidence) -> str:
    which = "expected loss" if evidence.is_known else "loss on held-out samples"
    whose = "Fitted again, the model's" if evidence.outgrown else "The current model's"
    return (
        f"{whose} {which} is {_figure(evidence.own.loss)}; the best constant prediction has "
        f"{_figure(evidence.baseline_loss)}."
    )


def _findings(evidence: Evidence) -> Iterator[str]:
    best, lead, fall = evidence.best, evidence.lead, evidence.fall
    if outgrown := evidence.outgrown:
        weighed = _weighed(outgrown.gain, outgrown.needs_refit, STANDARD_ERRORS)
        yield f"That is lower than this version's by {_roughly(outgrown.gain)}{weighed}."
    if not evidence.has_signal:
        yield "No model that was tried does clearly better than a constant."
    if best is evidence.own:
        yield "None of the other models that were tried did clearly better."
    else:
        yield (
            f"The best model that was tried, {_best_name(evidence)}, has {_figure(best.loss)}, "
            f"which is lower by {_roughly(lead)}"
            f"{_weighed(lead, evidence.is_outdone, _LEAD_ERRORS)}."
        )
    whose = "the loss" if best is evidence.own else "that model's loss"
    if fall.mean > 0:
        yield (
            f"The last doubling of the training samples lowered {whose} by about "
            f"{_roughly(fall)}{_weighed(fall, evidence.is_learning, STANDARD_ERRORS)}."
        )
    else:
        yield f"The last doubling of the training samples did not lower {whose}."


def _weighed(gain: Difference, counts: bool, errors: float) -> str:
    if counts:
        return ""
    return ": too little to act on" if gain.mean > errors * gain.error else ": that may be chance"


def _floor(evidence: Evidence) -> str:
    estimate, lower, upper = (evidence.bounds[end] for end in ("estimate", "lower", "upper"))
    least = "the least loss that any model can reach"
    if evidence.is_known:
        return f"Under the known distribution, {least} is {_figure(estimate)}."
    return (
        f"With these features, {least} is estimated at {_figure(estimate)}, "
        f"in a range of {_figure(lower)} to {_figure(upper)}."
    )


def _roughly(difference: Difference) -> str:
    margin = STANDARD_ERRORS * difference.error
    return f"{_figure(difference.mean, 2)}, give or take {_figure(margin, 2)}"


def _figure(value: float, digits: int = 3) -> str:
    """88,300 rather than 8.83e+04."""
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.12g}"


def _best_name(evidence: Evidence) -> str:
    """With whatever tells it from the current model."""
    own, best = evidence.own.model, evidence.best.model
    own_name, name = (FAMILIES[one.kind].in_words(one) for one in (own, best))
    if features := evidence.best.features:
        return f"{name} on {listed(features)} alone"
    return f"{name} with other settings" if name == own_name else name
