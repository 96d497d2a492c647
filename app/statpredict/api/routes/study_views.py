"""The replies of studies."""

from typing import Literal

from statpredict.api.http.replies import View
from statpredict.api.routes.distributions import EstimateView
from statpredict.api.routes.monitoring_views import Importance, Monitoring
from statpredict.models.families import Options
from statpredict.models.losses import Loss
from statpredict.studies.verdict import Verdict


class StudyView(View):
    id: str
    """The result is kept at /v1/studies/{id}."""
    loss: Loss


class FlooredStudy(StudyView):
    bayes_loss: EstimateView | None
    """The least loss of any model, where the study was given a distribution."""


class Tried(View):
    model: Options | str
    """The options as resolved, or the ref of a fitted version."""
    loss: float
    standard_error: float
    interval: tuple[float, float]
    """Holds the expected loss 95% of the time."""


class Placing(Tried):
    tied_with_best: bool
    """Chance may explain its gap to the best, allowing for a costly error that no sample showed."""


class Comparison(FlooredStudy):
    kind: Literal["compare"]
    results: list[Placing]
    """Best first."""
    baseline_loss: float | None
    """The loss of the best constant prediction; null for fitted versions."""
    n_samples: int | None = None
    """With `refs`: the samples that they were compared on."""
    n_seen: int | None = None
    """With `refs`: the samples left out because one of the versions was fitted on them."""


class Curve(View):
    model: Options
    sizes: list[int]
    empirical_loss: list[float]
    """On the training samples."""
    expected_loss: list[float]
    """Under the distribution, or on a session's held-out samples."""
    standard_error: list[float]


class LearningCurves(FlooredStudy):
    kind: Literal["learning-curve"]
    curves: list[Curve]


class LossTerms(View):
    model: Options
    n: int
    expected_loss: float
    """`noise` + `bias` + `variance_effect`."""
    noise: float | None
    """The Bayes loss. On a session it is null, and part of `bias`."""
    bias: float
    hard_bias: float | None
    """What no amount of data removes; null on a session, and for k-NN and trees."""
    soft_bias: float | None
    """What the penalty and the small sample add to the hard bias."""
    variance: float
    """The mean loss between a prediction and the main one."""
    variance_effect: float
    """What that variation adds to the loss."""


class Decomposition(StudyView):
    kind: Literal["bias-variance"]
    results: list[LossTerms]
    """By model, and then by `n`."""


class Bounds(View):
    estimate: float | None = None
    """The best single figure for the Bayes loss. A study of format 1 has none."""
    lower: float
    upper: float
    """The range allows for sampling error, and holds the best held-out loss."""
    standard_error: float
    """Of the held-out loss that the estimate starts from."""
    nearest_neighbour_error: float | None
    """Under zero-one loss: that of one neighbour on the standardised features."""
    method: str


class BayesBounds(Bounds, FlooredStudy):
    kind: Literal["bayes-bounds"]


class Candidate(Tried):
    features: list[str] | None
    """Where the model did best on some of the features alone."""


class Diagnosis(FlooredStudy):
    kind: Literal["diagnose"]
    ref: str | None = None
    """The version that was judged, if it was one."""
    verdict: Verdict
    reasons: list[str]
    """The conclusion, then the findings behind it."""
    current: Candidate
    best: Candidate
    baseline_loss: float
    bounds: Bounds | None
    """Null only in a study of format 1."""
    slope: float
    """The smoothed change in the loss of `best` over the last doubling of the samples."""
    slope_error: float
    curves: list[Curve]
    """Of the current model and, where another does better, of that one."""


AnyStudy = (
    Comparison | LearningCurves | Decomposition | BayesBounds | Diagnosis | Monitoring | Importance
)
