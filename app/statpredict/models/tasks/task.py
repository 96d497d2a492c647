"""What a kind of prediction problem supplies to training, validation and serving."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.core.limits import Limits
from statpredict.core.packing import require
from statpredict.errors import Conflict, Invalid
from statpredict.models.encoded import Encoded, labels_present
from statpredict.models.families import FAMILIES, Options
from statpredict.models.families.family import Family, Fitted, Size
from statpredict.models.losses import Loss, Priors
from statpredict.models.model import Model
from statpredict.prediction import Decided
from statpredict.tables.labels import listed
from statpredict.tables.schema import Schema, check_label_case, order_classes
from statpredict.tables.shapes import SHAPES, SampleShape, TaskName
from statpredict.tables.table import Label, Samples


class PredictOptions(NamedTuple):
    """A request's own loss, priors and coverage level. None leaves the model's in force."""

    loss: Loss | None = None
    priors: Priors | None = None
    level: float | None = None


class Trial(NamedTuple):
    """How one candidate did on held-out samples, one entry a sample."""

    losses: Vector
    nonconformity: Vector | None = None
    """The conformal scores, where the task has intervals or sets."""
    proper_scores: Vector | None = None
    """Where the losses are too coarse to choose by, as an error rate is."""

    @property
    def scores(self) -> Vector:
        """What candidates are compared by; lower is better."""
        return self.losses if self.proper_scores is None else self.proper_scores

    def of(self, chosen: Mask) -> "Trial":
        return Trial._make(None if field is None else field[chosen] for field in self)


class LossRange(NamedTuple):
    least: float
    greatest: Vector
    """The most that each sample can lose."""


class Assessment(NamedTuple):
    metrics: dict[str, Any]
    confusion: Matrix | None = None
    loss_bounds: tuple[float, float] | None = None
    """The least and the greatest loss that a sample can have."""


class Task(ABC):
    name: ClassVar[TaskName]
    default_loss: ClassVar[Loss]
    loss_kinds: ClassVar[tuple[str, ...]]
    pictures: ClassVar[tuple[str, ...]]
    """The pictures that a model of any family has."""
    bytes_an_output: ClassVar[int] = 64
    """What answering takes: the output, a probability and about 20 characters, twice."""

    @property
    def shape(self) -> SampleShape:
        return SHAPES[self.name]

    def takes(self, family: Family[Any]) -> bool:
        return family.tags.regression or not self.shape.numeric

    def pictures_of(self, options: Options | None) -> tuple[str, ...]:
        """The pictures of a model that was fitted with these options, or given."""
        if options is None or self.shape.is_structured:
            return self.pictures
        return self.pictures + FAMILIES[options.kind].tags.pictures

    def check_loss(self, loss: Loss) -> None:
        if loss.kind not in self.loss_kinds:
            raise Invalid(
                f"The loss {loss.kind!r} does not apply to {self.name}; "
                f"choose from {listed(self.loss_kinds)}."
            )

    def check_predict_options(self, asked: PredictOptions) -> None:
        if asked.loss is not None:
            self.check_loss(asked.loss)

    def check_options(self, options: Options) -> None:
        """Refuse options that do not apply to the task."""
        if not self.takes(family := FAMILIES[options.kind]):
            *others, last = [kind for kind, other in FAMILIES.items() if self.takes(other)]
            raise Invalid(
                f"{family.noun[0].upper()}{family.noun[1:]} needs classes; "
                f"for {self.name} use {', '.join(others)} or {last}."
            )

    def check_model(self, model: Model) -> None:
        """`require` that a model read from a file is one of this task."""
        require(model.predictor.n_outputs == self.n_outputs(model.classes), "other outputs")

    def classes(self, schema: Schema, samples: Samples) -> tuple[Label, ...]:
        check_label_case(samples, schema)
        classes = order_classes(schema, labels_present(samples))
        if len(classes) < 2:
            raise Conflict(f"A fit needs two classes, but every sample is {listed(classes)}.")
        return classes

    def n_outputs(self, classes: Sequence[Label]) -> int:
        return len(classes)

    def n_fits(self, classes: Sequence[Label]) -> int:
        return 1

    def check_size(self, size: Size, options: Options, limits: Limits) -> None:
        family = FAMILIES[options.kind]
        limits.check_columns(family.expanded_columns(size.columns, options), "This degree")
        limits.check_memory(family.memory(size, options), "This fit")

    def loss_weights(self, samples: Samples, loss: Loss) -> Vector:
        """How much each sample counts in the mean loss."""
        return samples.weights

    def loss_range(self, rows: Encoded, loss: Loss) -> LossRange | None:
        """None where the loss has no bound."""
        costs, strata = loss.matrix(rows.classes), self.strata(rows)
        greatest = (
            np.full(len(rows.samples), costs.max()) if strata is None else costs.max(1)[strata]
        )
        return LossRange(float(costs.min()), greatest)

    def strata(self, rows: Encoded) -> Indices | None:
        """What folds are balanced on, and conformal scores are calibrated by."""
        return None

    def nonconformity(self, outputs: Matrix, rows: Encoded) -> Vector | None:
        """Each sample's conformal score, where the task has intervals or sets."""
        return None

    def trial(self, outputs: Matrix, held_out: Encoded, loss: Loss) -> Trial:
        """How some outputs do on held-out samples, where a row's outputs are all of its answer."""
        raise NotImplementedError(f"A {self.name} is tried only through `trials`.")

    @abstractmethod
    def candidates(self, rows: Encoded, options: Options, loss: Loss) -> list[Options]:
        """The options to cross-validate, simplest first."""

    @abstractmethod
    def fit(self, rows: Encoded, options: Options, loss: Loss) -> Fitted[Any]: ...

    def sweep(
        self, rows: Encoded, candidates: Sequence[Options], loss: Loss, x: Matrix
    ) -> Iterator[Matrix]:
        """Each candidate's outputs at `x`, once it is fitted on `rows`."""
        raise NotImplementedError(f"A {self.name} is tried only through `trials`.")

    def trials(
        self, rows: Encoded, candidates: Sequence[Options], loss: Loss, held_out: Encoded
    ) -> Iterator[Trial]:
        """Fit each candidate on `rows`, which may lack some classes, and try it."""
        for outputs in self.sweep(rows, candidates, loss, held_out.x):
            yield self.trial(outputs, held_out, loss)

    @abstractmethod
    def baseline(self, rows: Encoded, loss: Loss) -> float:
        """The loss of the best constant prediction."""

    @abstractmethod
    def answer(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded | None
    ) -> Decided:
        """The decisions that the outputs lead to.

        `rows` may be None for unlabelled rows, unless a level is asked for.
        """

    @abstractmethod
    def losses(self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded) -> Vector:
        """Each sample's loss."""

    @abstractmethod
    def assess(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded
    ) -> Assessment: ...

    def explain(
        self, model: Model, outputs: Matrix, asked: PredictOptions, rows: Encoded
    ) -> list[dict[str, Any]]:
        raise Invalid(f"Explanations are for regression and classification, not {self.name}.")
