"""A model with the samples that its pictures show, and the distribution that they compare it to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.features import names_in
from statpredict.bayes.sampling import sample
from statpredict.core.arrays import Indices, Matrix
from statpredict.models.encoded import Encoded
from statpredict.models.evaluation import scored
from statpredict.models.losses import BinaryCosts, CostMatrix
from statpredict.models.model import Model
from statpredict.models.predictor import Predictor
from statpredict.models.tasks.task import PredictOptions
from statpredict.plots.canvas import Caption
from statpredict.plots.wording import class_name, label, number, plural
from statpredict.tables.table import Samples, Table

_DRAWN_SAMPLES = 600
_NANOSECONDS = 2e9
_VALUES = 2e7


def affordable_rows(predictor: Predictor) -> int:
    """How many rows one step of a picture may put to the predictor, in time and in memory."""
    width = predictor.n_columns + predictor.n_outputs
    return max(int(min(_NANOSECONDS / predictor.row_cost, _VALUES / width)), 100)


def thinned(count: int, most: int) -> Indices:
    """Up to `most` of the indices below `count`, at random but always the same."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


@dataclass(frozen=True)
class PlotContext:
    ref: str
    model: Model
    asked: PredictOptions
    stored: Samples | None
    """The samples of the session that the model was fitted in."""
    distribution: Distribution | None
    target: str | None = None

    @cached_property
    def samples(self) -> Samples:
        """The session's as they are now, or else some from the distribution."""
        return self.drawn if self.stored is None else self.stored

    @cached_property
    def drawn(self) -> Samples:
        """Samples from the distribution, under the model's names for its features."""
        assert self.distribution is not None
        drawn = sample(self.distribution, _DRAWN_SAMPLES, 0)
        names = names_in(self.model, self.distribution)
        return replace(drawn, x=Table(names, drawn.x.values, {}))

    @cached_property
    def rows(self) -> Encoded:
        """As many of the samples that have weight as the model can answer in good time."""
        samples = self.samples
        weighty = np.flatnonzero(samples.weights)
        most = max(affordable_rows(self.model.predictor) * len(samples) // len(samples.x.values), 1)
        if len(weighty) > most:
            samples = samples.take(weighty[thinned(len(weighty), most)])
        return scored(self.model, samples, "impute")

    @cached_property
    def outputs(self) -> Matrix:
        return self.model.predictor.outputs(self.rows.x)

    def caption(self, title: str, *notes: str) -> Caption:
        return Caption(
            f"{title} of {label(self.ref, 32)}", [*notes, *self._predict_options()], self.target
        )

    def source(self, shown: int) -> str:
        """Which samples a picture shows, as a phrase."""
        total = len(self.samples)
        some = "" if shown == total else f"{shown:,} of "
        if self.stored is None:
            return f"{some}{total:,} samples drawn from the distribution"
        return f"{some}the session's {plural(total, 'sample')}"

    def _predict_options(self) -> list[str]:
        notes = []
        match self.asked.loss or self.model.loss:
            case BinaryCosts(positive=positive, false_negative=miss, false_positive=alarm):
                notes.append(
                    f"Missing {class_name(positive)} costs {number(miss)}, "
                    f"and a false alarm {number(alarm)}."
                )
            case CostMatrix():
                notes.append("Predictions follow a cost matrix.")
        if self.asked.priors is not None:
            notes.append("Priors are the request's.")
        return notes
