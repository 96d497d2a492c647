"""From the evidence to a verdict, with its reasons in an analyst's words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from statpredict.models.families import FAMILIES, Options
from statpredict.models.selection.held_out import STANDARD_ERRORS, Difference
from statpredict.studies.compare import Contender, Survey
from statpredict.tables.labels import listed

Verdict = Literal["more_data", "other_model", "better_features", "unclear"]

# Shares of the avoidable loss: the gains that pay for another model and for twice the samples,
# and the gain that must be ruled out before the features are blamed.
_WORTH_A_CHANGE, _WORTH_A_DOUBLING, _RULED_OUT = 0.05, 0.08, 0.12
# The best of a dozen models is partly lucky, so its lead must pass more standard errors.
_LEAD_ERRORS = 2.5
# On pure noise, neighbours in different folds share their luck, which widens it by about √2.
_SIGNAL_ERRORS = 3.5
# The features are blamed only given so many samples a column, and a loss known so well.
_SAMPLES_A_COLUMN, _RELATIVE_ERROR = 10, 0.15
_LEAST_SAMPLES = 30
_NO_LOSS = 1e-12


class Trend(NamedTuple):
    """How far a model's held-out loss fell as its training samples doubled."""

    model: Options
    last: Difference
    last_two: Difference

    @property
    def is_falling(self) -> bool:
        """A clear fall over two doublings makes up for a less clear one over the last."""
        is_steady = self.last_two.mean > STANDARD_ERRORS * self.last_two.error
        return self.last.mean > (1 if is_steady else 3) * self.last.error


@dataclass(frozen=True)
class Evidence:
    survey: Survey
    own: Contender
    best: Contender
    trends: list[Trend]
    """Of the session's model and, if another did better on all of the features, of that one."""
    bounds: dict[str, Any] | None

    def cleaned(self, loss: float) -> float:
        """Zero for a loss, or a difference of losses, that is no more than rounding."""
        rounding = _NO_LOSS * (self.survey.baseline_loss - self.survey.unavoidable_loss)
        return loss if abs(loss) > rounding else 0.0

    @property
    def avoidable(self) -> float:
        return self.own.validation.loss - self.survey.unavoidable_loss

    @property
    def lead(self) -> Difference:
        return self.own.behind(self.best)

    @property
    def steepest(self) -> Trend:
        return max(self.trends, key=lambda trend: trend.last.mean)

    @property
    def beats_constant(self) -> bool:
        """Until some model clearly does, a lead or a falling curve is likely to be luck."""
        best = self.best.validation
        return self.survey.baseline_loss - best.loss > _SIGNAL_ERRORS * best.standard_error

    @property
    def is_outdone(self) -> bool:
        lead, own = self.lead, self.own.validation
        does_harm = own.loss - self.survey.baseline_loss > _LEAD_ERRORS * own.standard_error
        is_clear = lead.mean > max(_LEAD_ERRORS * lead.error, _WORTH_A_CHANGE * self.avoidable)
        return is_clear and (self.beats_constant or does_harm)

    @property
    def is_learning(self) -> bool:
        least = _WORTH_A_DOUBLING * self.avoidable
        return self.beats_constant and any(
            trend.is_falling and trend.last.mean > least for trend in self.trends
        )

    @property
    def has_levelled_off(self) -> bool:
        last = self.steepest.last
        return last.mean + STANDARD_ERRORS * last.error < _RULED_OUT * self.avoidable

    @property
    def is_well_measured(self) -> bool:
        return (
            self.survey.n_samples >= _SAMPLES_A_COLUMN * self.survey.n_columns
            and self.own.validation.standard_error <= _RELATIVE_ERROR * self.avoidable
        )


def judge(evidence: Evidence) -> tuple[Verdict, list[str]]:
    """The verdict and its reasons, of which the first is the conclusion."""
    verdict, conclusion = _conclude(evidence)
    return verdict, [conclusion, *_findings(evidence)]


def _conclude(evidence: Evidence) -> tuple[Verdict, str]:
    survey = evidence.survey
    if survey.n_samples < _LEAST_SAMPLES:
        return "unclear", f"{survey.n_samples} samples are too few to tell what would help."
    if evidence.cleaned(evidence.avoidable) <= 0:
        return "unclear", "The model makes no errors on held-out samples, so nothing shows a cause."
    # Where every model gains more from data than the best one leads by, data comes first.
    least_gain = min(trend.last.mean for trend in evidence.trends)
    if evidence.is_outdone and not (evidence.is_learning and least_gain > evidence.lead.mean):
        return "other_model", f"Change the model: {_name(evidence.best)} does clearly better."
    if evidence.is_learning:
        return "more_data", "Collect more samples: the loss is still falling as they are added."
    if not evidence.is_well_measured:
        return "unclear", "There are too few samples, or too few errors, to tell what would help."
    if evidence.has_levelled_off and evidence.lead.mean < _RULED_OUT * evidence.avoidable:
        return "better_features", (
            "Look for new features or cleaner labels: neither more samples nor another model is "
            "likely to lower the loss by much."
        )
    return "unclear", "More samples or another model may help, but the gains seen could be chance."


def _findings(evidence: Evidence) -> Iterator[str]:
    own, best = (evidence.cleaned(each.validation.loss) for each in (evidence.own, evidence.best))
    yield (
        f"The current model's loss on held-out samples is {_figure(own)}; the best "
        f"constant prediction has {_figure(evidence.survey.baseline_loss)}."
    )
    if evidence.cleaned(evidence.lead.mean) <= 0:
        yield "None of the other models that were tried did better."
    else:
        yield (
            f"The best model that was tried, {_name(evidence.best)}, has {_figure(best)}, "
            f"which is lower by {_roughly(evidence, evidence.lead)}."
        )
    for place, (options, last, _) in enumerate(evidence.trends):
        loss = f"the loss of {_describe(options) if place else 'the current model'}"
        if fall := evidence.cleaned(last.mean):
            effect = f"{'lowered' if fall > 0 else 'raised'} {loss} by {_roughly(evidence, last)}"
        else:
            effect = f"did not change {loss}"
        yield f"The last doubling of the training samples {effect}."
    if bounds := evidence.bounds:
        yield (
            "With these features, the least error rate that any model can reach is estimated at "
            f"{bounds['lower']:.1%} to {bounds['upper']:.1%}."
        )


def _roughly(evidence: Evidence, difference: Difference) -> str:
    margin = STANDARD_ERRORS * evidence.cleaned(difference.error)
    return f"{_figure(abs(difference.mean), 2)}, give or take {_figure(margin, 2)}"


def _figure(value: float, digits: int = 3) -> str:
    """88,300 rather than 8.83e+04."""
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.12g}"


def _name(contender: Contender) -> str:
    assert not isinstance(contender.model, str)
    name = _describe(contender.model)
    return f"{name} on {listed(contender.features)} alone" if contender.features else name


def _describe(options: Options) -> str:
    return FAMILIES[options.kind].in_words(options)
